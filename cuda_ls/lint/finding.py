"""Findings and their fixes."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Literal, NamedTuple

from cuda_ls.cuda.archs import Arch
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span
from cuda_ls.text.structs import struct

_FORMER_RULES = {"out-of-bounds": "missing-bounds-check"}


def former_rule(name: str) -> str:
    """The rule that reported some of this one's findings before. Baselines and comments may name it."""
    return _FORMER_RULES.get(name, name)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    HINT = "hint"


class Related(NamedTuple):
    span: Span
    message: str


class Cause(NamedTuple):
    """Mistakes that would explain what a run showed."""

    rules: frozenset[str]
    call: Span | None
    """Their finding stands in this code, or leads into it. None if it may stand anywhere."""


class Fix(NamedTuple):
    """Edits over any files, applied all or none."""

    title: str
    edits: list[Edit]
    safe: bool
    """It cannot change what a correct program does, nor break a build. `--fix` and fix-all apply it."""
    needs_vetting: bool = False
    """Offered only if checking the result shows no new finding."""
    is_choice: bool = False
    """One of several that are equally good."""


def offer(title: str, edits: list[Edit] | None, safe: bool = False, is_sure: bool = False) -> Fix | None:
    """A fix, if its edits could be made.

    Unless it is sure to end its finding and add none, it is tried first.
    """
    return Fix(title, edits, safe, needs_vetting=not is_sure) if edits else None


ArchAction = Literal["raise", "add", "drop", "choose"]
"""To choose an arch is to build for it alone."""


class ChangeArch(NamedTuple):
    """A fix to the target. The workspace finds the file in which it takes effect."""

    arch: Arch
    action: ArchAction = "raise"
    is_choice: bool = False


Fixes = Callable[[], Iterable[Fix | ChangeArch | None]]


@struct
class Finding:
    span: Span
    message: str
    related: tuple[Related, ...] = ()
    fixes: Fixes = tuple
    """Built on demand, the best first."""
    severity: Severity | None = None
    """None for the rule's own."""
    rule: str = ""
    causes: tuple[Cause, ...] = ()

    @property
    def key(self) -> tuple[Span, str]:
        return self.span, self.rule
