"""Work on the wrong stream or device."""
