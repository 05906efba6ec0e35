"""Rendering pages in Chromium. Importing this package does not import Playwright."""
