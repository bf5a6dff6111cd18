"""Runs from entry points whose inputs are open: reaches each launch, and confirms what it shows."""
