"""Hover, inlay hints, lenses and colours."""
