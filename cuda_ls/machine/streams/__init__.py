"""When work happens. It runs at once, and these modules keep track of when the device would be free to."""
