"""The demo in words, and its index page."""
