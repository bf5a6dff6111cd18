"""Comments that are meant for cuda-ls."""
