"""The branches, loops and calls around an event, and which events can follow which."""

from __future__ import annotations

from dataclasses import field
from enum import StrEnum
from typing import NamedTuple

from cuda_ls.flow.symbolic import Symbol, SymInt
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct


class Counter(NamedTuple):
    """An integer that a loop changes. `symbol` is its value at the start of a round."""

    symbol: Symbol
    first: SymInt | None
    next: SymInt | None
    name: str

    @property
    def stride(self) -> SymInt | None:
        return self.next and self.next - SymInt({(self.symbol,): 1})


class RegionKind(StrEnum):
    CALL = "call"
    BODY = "body"
    BRANCH = "branch"
    SWITCH = "switch"
    LOOP = "loop"
    MAYBE = "maybe"
    """It may not be compiled."""
    DEFERRED = "deferred"
    """A lambda that may run later, or never."""


class Choice:
    """One `if` or `switch`. Regions that share it are its arms, and only one of them runs."""

    __slots__ = ()


@struct
class Region:
    """A part of a function that runs as a whole or not at all, such as an arm of an `if` or a loop."""

    kind: RegionKind
    parent: Region | None = None
    site: Site | None = None
    """Where its condition is written."""
    condition: SymInt | None = None
    choice: Choice | None = None
    """The arms of one `if` or `switch` share it."""
    statement: Site | None = None
    jumps_past: Region | None = None
    """If it ends in a jump: the region that the jump leaves."""
    counters: tuple[Counter, ...] = ()
    jumps: list[Region] = field(default_factory=list)
    """For a loop, the branches that end in `break` or `continue`."""
    is_doubtful: bool = field(init=False)
    around: list[Region] = field(init=False)

    def __post_init__(self) -> None:
        parent = self.parent
        self.is_doubtful = self.kind in (RegionKind.MAYBE, RegionKind.DEFERRED) or (
            parent is not None and parent.is_doubtful
        )
        self.around = [parent, *parent.around] if parent else []

    @property
    def chain(self) -> list[Region]:
        """Itself and those around it, innermost first."""
        return [self, *self.around]

    @property
    def loops(self) -> list[Region]:
        return [region for region in self.chain if region.kind is RegionKind.LOOP]

    def holds(self, other: Region | None) -> bool:
        return other is self or self is EVERYTHING or (other is not None and self in other.around)

    def leads_to(self, later: Region) -> bool:
        """Code here may be followed by code that is written further down, in `later`."""
        if self is later:
            return True
        theirs = later.chain
        for region in self.chain:
            if region in theirs:
                break
            if region.jumps_past and region.jumps_past.holds(later):
                return False
            if region.choice and any(region.choice is other.choice for other in theirs):
                return False
        return True

    def goes_round(self, loop: Region) -> bool:
        """Code here may be followed by another round of a loop that holds it."""
        for region in self.chain:
            if region is loop:
                return True
            if region.jumps_past and region.jumps_past.holds(loop):
                return False
        return False

    def conditions_beyond(self, other: Region) -> list[Region]:
        """The branches that decide whether this runs, but not whether the other does."""
        theirs = other.chain
        return [
            region
            for region in self.chain
            if region.kind in (RegionKind.BRANCH, RegionKind.MAYBE) and region not in theirs
        ]


EVERYTHING = Region(RegionKind.CALL)
"""The region that holds all others. `exit`, `throw` and `goto` count as leaving it."""
