"""Each watches a run for one kind of fault, and records a witness of it."""
