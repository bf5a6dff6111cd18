"""Launches, and what the threads of a kernel do."""
