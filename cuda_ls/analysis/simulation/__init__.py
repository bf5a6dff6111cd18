"""Runs a file on the machine, and hands rules the witnesses in terms of the source."""
