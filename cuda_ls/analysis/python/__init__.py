"""Passes about launches from Python."""
