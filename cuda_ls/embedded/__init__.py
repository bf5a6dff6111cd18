"""Finds the CUDA within Python, notebooks and C++ strings. Nothing of the user's is run or imported."""
