"""From text to a small typed tree. Knows nothing of meaning."""
