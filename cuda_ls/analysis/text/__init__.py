"""Mistakes in the text itself."""
