"""Facts about CUDA, as data. Knows nothing of files or syntax."""
