"""What outlives a run: the job folder and the seen file."""
