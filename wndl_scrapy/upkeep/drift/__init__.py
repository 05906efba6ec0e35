"""Noticing that a site no longer looks as its snapshot does."""
