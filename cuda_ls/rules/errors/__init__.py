"""Errors that nobody reads."""
