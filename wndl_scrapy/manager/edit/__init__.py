"""Changing agents from the page. Each change is checked first, and one that is refused changes nothing."""
