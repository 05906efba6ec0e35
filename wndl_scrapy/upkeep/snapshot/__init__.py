"""Saving a run beside its script, and replaying it offline."""
