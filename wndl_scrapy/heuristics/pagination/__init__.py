"""Recognising pagination: the words, links, numbers and cursors that lead to more records."""
