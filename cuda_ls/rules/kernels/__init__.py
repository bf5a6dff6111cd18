"""Launches and kernels."""
