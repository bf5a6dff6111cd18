"""Calls that go against what a library asks."""
