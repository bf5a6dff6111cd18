"""Data-flow analysis: walks each function once, with symbols for its inputs, into a summary."""
