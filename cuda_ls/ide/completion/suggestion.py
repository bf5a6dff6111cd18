"""One thing that completion offers."""

from collections.abc import Callable
from enum import IntEnum
from functools import cache, partial
from typing import NamedTuple

from cuda_ls.cuda import libraries, reference
from cuda_ls.cuda.catalog import Symbol
from cuda_ls.cuda.target import Target
from cuda_ls.ide.display import manual
from cuda_ls.text.edits import Edit

MAX_SUGGESTIONS = 60
_KINDS = {"builtin": "variable", "qualifier": "keyword", "error": "constant"}


class Rank(IntEnum):
    """The first comes first."""

    EXPECTED = 0
    """It is exactly the value that the call needs here."""
    FITTING = 1
    """Of the parameter's type."""
    LOCAL = 2
    PROJECT = 3
    SNIPPET = 4
    CUDA = 5
    """Of CUDA, or of a library."""
    KEYWORD = 6
    DOUBTFUL = 7
    """The target lacks it, or it suits only one of the sides that this code runs on."""
    DEPRECATED = 8


class Details(NamedTuple):
    detail: str = ""
    documentation: str = ""
    snippet: str | None = None
    edits: tuple[Edit, ...] = ()
    """Further edits that accepting it makes elsewhere in the file."""


class Suggestion(NamedTuple):
    label: str
    kind: str
    """A declaration's kind, or macro, namespace, keyword, constant, type or snippet."""
    rank: Rank
    details: Callable[[], Details] = Details
    """Computed lazily, since only some suggestions are sent to the editor."""


def commonness(name: str, written: set[str]) -> tuple[object, ...]:
    """Sorts what the file already uses first, and then what projects use most."""
    ranks = libraries.ranks()
    return name not in written, ranks.get(name, len(ranks)), len(name), name


def of_entry(entry: reference.Entry, target: Target, rank: Rank) -> Suggestion:
    def details() -> Details:
        needs = f"needs {entry.lowest_arch}: " if manual.archs_lacking(entry, target) else ""
        label = entry.signatures[0].label if entry.signatures else ""
        return Details(needs + label, manual.explanation(entry, target))

    return Suggestion(entry.name, _KINDS.get(entry.kind, entry.kind), rank, cache(details))


def of_symbol(name: str, symbol: Symbol, rank: Rank) -> Suggestion:
    label = symbol.signatures[0].label if symbol.signatures else ""
    return Suggestion(name, symbol.kind, rank, partial(Details, label, symbol.documentation))
