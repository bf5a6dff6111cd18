"""Runs host code whose inputs are open: finds what a launch rests on, and chooses it."""
