"""Rules about launches from Python."""
