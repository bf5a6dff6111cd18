"""Open documents, project files and caches: ties the layers together. Knows nothing of LSP."""
