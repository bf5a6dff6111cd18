"""Text that no compiler accepts."""
