"""Reads installed headers. That serves the editor's features, and no finding depends on it."""
