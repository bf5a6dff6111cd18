"""Hints about speed."""
