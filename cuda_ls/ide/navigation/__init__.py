"""Definitions, references, renaming and the outline."""
