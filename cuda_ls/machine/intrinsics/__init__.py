"""The primitives that the prelude builds the libraries from."""
