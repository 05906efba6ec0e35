"""Writing local files and databases safely."""
