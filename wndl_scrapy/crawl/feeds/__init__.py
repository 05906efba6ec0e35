"""Writing rows to feeds."""
