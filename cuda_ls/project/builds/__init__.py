"""One reader for each kind of build. They interpret build files, and never run anything."""
