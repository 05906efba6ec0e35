"""A visit's traffic, from a browser or a HAR file, and what each of its requests was made of."""
