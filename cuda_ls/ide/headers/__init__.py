"""The index of installed headers. It serves the editor's features, and no finding depends on it."""
