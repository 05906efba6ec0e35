"""Snapshots: taking a sample of a run with its secrets masked, storing it, and replaying it offline."""
