"""Rules from examples, or from a page alone. Nothing here opens a socket."""
