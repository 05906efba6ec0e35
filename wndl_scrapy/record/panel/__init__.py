"""The recorder's window, and what the user can do in it."""
