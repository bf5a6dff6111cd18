"""What the code needs of the architecture and the toolkit."""
