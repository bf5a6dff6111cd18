"""Runs the IR: the host with one lane, and each launch with a NumPy lane for each thread."""
