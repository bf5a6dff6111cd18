"""Where device code computes in `double`."""
