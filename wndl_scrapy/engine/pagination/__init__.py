"""Following a list's next pages, and telling when it has ended."""
