"""Text that no compiler accepts. It is found from tokens, since the parser has faults of its own."""
