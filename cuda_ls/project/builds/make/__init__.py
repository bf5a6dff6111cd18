"""GNU Make: an interpreter that finds the commands which `make` would run, without running any."""
