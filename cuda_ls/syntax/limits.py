"""How much of each thing is read. docs/limits.md states these."""

MAX_DECLARATIONS = 50_000
"""At the top level of one file."""
MAX_DECLARATION_LENGTH = 2_000_000
"""Characters, with macros expanded and without tables."""
LONGEST_TABLE = 250_000
"""Characters. A longer list of literals is passed over."""
MAX_NESTED_BRACKETS = 500
MAX_NESTED_NAMESPACES = 100
MAX_UNPARSED = 200_000
"""Characters of one file that the parser can make nothing of. It is slowest on those."""
PARSE_SECONDS = 5
"""Of CPU time, for one declaration."""

MAX_TOKENS = 400_000
"""That the macros of one declaration expand to."""
MAX_TOKENS_OF_A_UNIT = 1_000_000
"""Of those declarations of a file and its headers that have more than `FEW_TOKENS`."""
FEW_TOKENS = 5_000
"""Every declaration and every `#if` may expand to this many."""
MAX_NESTED_MACROS = 200

MAX_INCLUDE_DEPTH = 200
MAX_READINGS = 200
"""Of one file in one unit."""
MAX_DOUBTFUL_READINGS = 16
"""Of a file within itself, or from branches that may not be compiled."""


class TooLarge(Exception):
    """The message completes "not checked, because"."""
