"""From the pages that a visit went through to a next-page loop."""
