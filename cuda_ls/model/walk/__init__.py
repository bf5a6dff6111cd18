"""The walk of one function: gives each expression a value, and records the effects."""

from cuda_ls.model.walk import statements as statements  # With what it imports, registers every handler.
