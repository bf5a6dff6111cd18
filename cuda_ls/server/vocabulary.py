"""The commands of lenses and the legend of semantic tokens: advertised at the start, and used in answers."""

SHOW_LAUNCHES = "cuda-ls.server.showLaunches"
EXPLAIN = "cuda-ls.server.explain"
ADD_LAUNCH_COMMENT = "cuda-ls.server.addLaunchComment"
TOKEN_TYPES = ["function", "method", "variable", "parameter", "property", "comment"]
TOKEN_MODIFIERS = [
    "declaration",
    "defaultLibrary",
    "kernel",
    "device",
    "host",
    "shared",
    "constant",
    "managed",
    "pinned",
]

INCLUDE_TRIGGERS = ("<", '"', "/")
"""Characters that start a completion only in an `#include`."""
