"""Downloading the files that rows link to."""
