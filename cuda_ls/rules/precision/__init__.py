"""Precision: doubles that the architecture demotes, or runs slowly."""
