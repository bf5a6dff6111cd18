"""Who calls whom in one file, as far as the check of another file needs to know."""

from typing import NamedTuple


class Callee(NamedTuple):
    name: str
    path: str | None
    """Of its definition, if the caller's file sees that."""
    is_private: bool = False
    scope: str = ""


CallTable = dict[Callee, set[Callee]]
"""For each function that a file calls, the callers that do not check after it."""
