"""What each name of a file means. The other features build on this."""
