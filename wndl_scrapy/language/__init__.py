"""Script text in, a checked and frozen model out."""
