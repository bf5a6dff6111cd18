"""What was counted in a launch, as plain values. Nothing here needs NumPy."""

import enum
from typing import NamedTuple

from cuda_ls.text.source import Span

SECTOR_BYTES = 32
BANKS, BANK_BYTES = 32, 4

Lanes = tuple[int | None, ...]
"""A number for each lane of one warp. None is an idle lane."""


class Neighbour(enum.Enum):
    """Who accesses the element after a thread's own."""

    SAME_THREAD = enum.auto()
    NEXT_IN_Y = enum.auto()
    """The thread whose `threadIdx.y` is one more."""
    OTHER_THREAD = enum.auto()


class Merged(NamedTuple):
    """What an access would cost if the compiler joined it with those next to it."""

    width: int
    cost: float
    """Of one request."""
    excess: float


class Traffic(NamedTuple):
    """Of one access in the source. The sums are over the whole launch."""

    span: Span
    text: str
    verb: str
    """`read`, `write` or `atomic`."""
    is_shared: bool
    array: int
    """The same for all accesses to one allocation."""
    declared: Span | None
    size: int
    width: int
    """The bytes that each lane moves in one request. A struct may take several."""
    requests: float
    bytes: float
    cost: float
    """Sectors of global memory, or wavefronts of shared memory."""
    least: float
    """The cost if the same bytes lay as well as they can."""
    worst: float
    """The excess of `example`."""
    example: Lanes
    """The byte offsets of the costliest request."""
    phase: int
    """How many consecutive lanes of `example` the hardware serves together."""
    merged: Merged | None
    neighbour: Neighbour | None
    is_in_loop: bool
    is_certain: bool
    """False under a branch on data, where every lane that may take the branch is counted."""
    is_stride_open: bool
    """An argument of the kernel decides how far apart the lanes are."""

    @property
    def excess(self) -> float:
        return self.cost / self.least


class Branch(NamedTuple):
    span: Span
    """From the keyword to the end of the condition."""
    is_loop: bool
    shares: tuple[float | None, ...]
    """For each arm, the share of lanes that are active in the warps that enter it. None if none does."""


class Index(NamedTuple):
    """A subscript, or the first value of an integer that differs between threads."""

    span: Span
    text: str
    low: int
    high: int
    first: Lanes
    is_complete: bool
    """The range is that of every thread and round."""


class LocalArray(NamedTuple):
    """One that cannot live in registers."""

    span: Span
    name: str
    size: int
    subscript: Span


class Profile(NamedTuple):
    traffic: tuple[Traffic, ...]
    branches: tuple[Branch, ...]
    indices: tuple[Index, ...]
    local_arrays: tuple[LocalArray, ...]
    operations: float
    """Floating-point additions, subtractions, multiplications and divisions."""
    shared_bytes: int
    is_scaled: bool
    """The sums are scaled up from the blocks and rounds that ran."""
    has_gaps: bool
    """The run could not follow some accesses, or a loop to its end."""

    @property
    def is_partial(self) -> bool:
        """The sums of what is certain leave something out."""
        return self.has_gaps or not all(each.is_certain for each in self.traffic)
