"""Where memory lives, and for how long."""
