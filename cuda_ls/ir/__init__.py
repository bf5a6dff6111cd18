"""The intermediate representation: structured, typed code that `lower` writes and `machine` runs."""
