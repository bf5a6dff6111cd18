"""Source text, positions and edits. Knows nothing of CUDA."""
