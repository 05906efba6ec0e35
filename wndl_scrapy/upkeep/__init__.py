"""Keeping a script working as its site changes: snapshots, the drift check, repair and tracing."""
