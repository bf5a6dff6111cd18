"""The bytes that a piece of work certainly reads and writes."""

from functools import cached_property

import numpy as np

from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.state import Access, root_name
from cuda_ls.machine.values import Array
from cuda_ls.machine.witnesses import AccessKind, Place, Touch

_MAX_LOGGED = 100_000
"""Accesses by single threads. Past it, conflicts are missed."""
_MAX_PER_EXTENT = 16_384
_EDGE = 2_048
"""Of a wide access, so many threads at each end are kept. That is where parts of an array overlap."""


class Extent:
    """What the accesses from one place in the code do to one allocation."""

    def __init__(self, place: Place, kind: AccessKind, size: int, name: str, is_early: bool) -> None:
        self.place, self.kind, self.size, self.name = place, kind, size, name
        self.is_early = is_early
        """They come before the kernel's `cudaGridDependencySynchronize()`."""
        self.offsets: list[Array] = []
        self.count = 0

    @cached_property
    def starts(self) -> Array:
        starts = np.unique(np.concatenate(self.offsets))
        self.offsets = []
        return starts

    def meets(self, starts: Array, size: int) -> int | None:
        """The first byte that it shares with accesses of this size."""
        following = np.searchsorted(self.starts, starts - self.size, "right")
        nearest = self.starts.take(following, mode="clip")
        hits = np.flatnonzero((following < len(self.starts)) & (nearest < starts + size))
        return int(max(nearest[hits[0]], starts[hits[0]])) if len(hits) else None

    def touch(self, allocation: Allocation, offset: int) -> Touch:
        return Touch(self.place, None, self.kind, self.name, allocation.storage, offset, self.size)


Footprint = dict[Allocation, list[Extent]]


class Recording:
    def __init__(self) -> None:
        self.footprint: Footprint = {}
        self.is_early = False
        self._extents: dict[object, Extent] = {}
        self._logged = 0

    def add(self, access: Access) -> None:
        allocation = access.allocation
        # Copies to and from pageable memory go through a buffer of the driver's. `volatile` marks a flag.
        if not isinstance(allocation, Buffer) or access.is_volatile or self._logged > _MAX_LOGGED:
            return
        if allocation.space is Space.SHARED or (allocation.space is Space.HOST and not allocation.is_pinned):
            return
        key = (allocation, access.place, access.kind, access.size, self.is_early)
        if key not in self._extents:
            name = root_name(access.address) or allocation.name
            self._extents[key] = Extent(access.place, access.kind, access.size, name, self.is_early)
            self.footprint.setdefault(allocation, []).append(self._extents[key])
        extent, offsets = self._extents[key], np.atleast_1d(access.offsets)
        if extent.count < _MAX_PER_EXTENT:
            kept = np.concatenate([offsets[:_EDGE], offsets[_EDGE:][-_EDGE:]])
            extent.offsets.append(kept)
            extent.count += len(kept)
            self._logged += len(kept)


def may_conflict(first: AccessKind, second: AccessKind) -> bool:
    """Atomics are made to meet, and reading what they change is a way to poll."""
    return AccessKind.WRITE in (first, second)
