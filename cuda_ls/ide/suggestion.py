"""One thing that completion offers."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from cuda_ls.text.edits import Edit


class Rank(IntEnum):
    """The first comes first."""

    EXPECTED = 0
    """The very value that the call wants."""
    FITTING = 1
    """Of the parameter's type."""
    LOCAL = 2
    PROJECT = 3
    SNIPPET = 4
    CUDA = 5
    KEYWORD = 6
    DOUBTFUL = 7
    """The target lacks it, or it suits only one of the sides that this code runs on."""


class Details(NamedTuple):
    detail: str = ""
    documentation: str = ""
    snippet: str | None = None
    edits: tuple[Edit, ...] = ()
    """Elsewhere in the file."""


class Suggestion(NamedTuple):
    label: str
    kind: str
    """A declaration's kind, or macro, namespace, keyword, constant, type or snippet."""
    rank: Rank
    details: Callable[[], Details] = Details
    """Asked of only those that are sent."""
