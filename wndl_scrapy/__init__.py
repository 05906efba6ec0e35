"""Turn a web site into a table."""
