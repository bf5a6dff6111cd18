"""The walk of one function: gives each expression a value, and records the effects."""

# With what they import, these register the handler of every kind of node.
from cuda_ls.model.walk import calls as calls
from cuda_ls.model.walk import statements as statements
