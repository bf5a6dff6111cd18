"""`setup.py`: an interpreter for the little Python that builds a list of flags. It never runs the file."""
