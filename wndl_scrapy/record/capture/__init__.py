"""A visit's traffic, from a browser or a HAR file."""
