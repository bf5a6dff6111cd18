"""Where statuses go, and how the program checks them."""
