"""What large code bases get wrong."""
