"""The drift check: whether a run extracts something else than the script's snapshot says it should."""
