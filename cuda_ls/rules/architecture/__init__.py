"""Architecture: code and builds that the target cannot compile or run."""
