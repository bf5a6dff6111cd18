"""What makes a kernel slow, and could be mended."""
