"""Small demo sites for the example scripts. They exist only on this computer, while a crawl runs."""
