"""Page in, records out."""
