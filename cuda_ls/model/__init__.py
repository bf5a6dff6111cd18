"""What a program means: names, types, values and effects. Knows nothing of rules or the disk."""
