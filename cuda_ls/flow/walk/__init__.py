"""The walk of one function: gives each expression a value, and records the effects."""

# These register the handler of every kind of node.
from cuda_ls.flow.walk import calls, expressions, invocation, memory, statements, variables

__all__ = ["calls", "expressions", "invocation", "memory", "statements", "variables"]
