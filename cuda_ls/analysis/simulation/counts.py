"""The launch whose counts stand for a kernel, and which of its accesses are wasteful."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.machine.profile import BANK_BYTES as BANK_BYTES
from cuda_ls.machine.profile import BANKS as BANKS
from cuda_ls.machine.profile import SECTOR_BYTES as SECTOR_BYTES
from cuda_ls.machine.profile import Branch as Branch
from cuda_ls.machine.profile import Index as Index
from cuda_ls.machine.profile import Neighbour as Neighbour
from cuda_ls.machine.profile import Profile as Profile
from cuda_ls.machine.profile import Traffic as Traffic
from cuda_ls.machine.witnesses import Dim3, LaunchRecord
from cuda_ls.text.source import Span

_WASTEFUL = 1.9
"""Twice the least, but for the odd request at an edge."""
_LEAST_WASTED_SECTORS = 2


class Counted(NamedTuple):
    profile: Profile
    basis: str
    """The launch and its sizes, in words."""
    grid: Dim3 | None
    """None if it is not known. Then the sums are those of one block."""
    block: Dim3
    dynamic_shared: int | None
    is_block_assumed: bool
    has_chosen_sizes: bool
    is_block_chosen: bool

    @property
    def certainty(self) -> tuple[bool, bool, bool]:
        return not self.is_block_assumed, not self.has_chosen_sizes, self.grid is not None

    def moved(self, move: Callable[[Span], Span | None]) -> "Counted":
        """This is done at each key, so it keeps only what the lens and the inlay hints show."""
        traffic = tuple(
            each._replace(span=span) for each in self.profile.traffic if (span := move(each.span))
        )
        return self._replace(profile=self.profile._replace(traffic=traffic, branches=(), indices=()))

    def wasteful(self) -> list[Traffic]:
        """The worst first."""
        found = [each for each in self.profile.traffic if _is_wasteful(each) and not self._may_be_dense(each)]
        return sorted(found, key=lambda each: (-round(each.excess), each.least - each.cost))

    def _may_be_dense(self, traffic: Traffic) -> bool:
        """The stride may be a chosen size, such as the `incx` of BLAS, which is mostly 1.

        It is the length of a row if full warps go along their rows, or if the kernel transposes.
        """
        if not self.has_chosen_sizes or not traffic.is_stride_open:
            return False
        if traffic.example.count(None) > WARP_SIZE // 2:
            return True
        if traffic.neighbour is Neighbour.OTHER_THREAD:
            return not any(is_dense(each) for each in self.profile.traffic if not each.is_shared)
        return traffic.neighbour is None


def typical_launch(records: Iterable[LaunchRecord]) -> LaunchRecord | None:
    """Of one kernel's: the largest of those that rest on the fewest choices."""

    def rank(record: LaunchRecord) -> tuple[int, ...]:
        is_sound = not record.has_fault and not record.is_inconclusive
        known = not record.is_block_assumed, not record.chosen, not record.is_explored
        return is_sound, *known, math.prod(record.grid) * math.prod(record.block)

    return max((record for record in records if record.profile), key=rank, default=None)


def counted(record: LaunchRecord, basis: str) -> Counted:
    assert record.profile
    return Counted(
        record.profile(),
        basis,
        None if record.is_grid_assumed else record.grid,
        record.block,
        record.shared_bytes,
        record.is_block_assumed,
        bool(record.chosen),
        record.is_block_chosen,
    )


def _is_wasteful(traffic: Traffic) -> bool:
    """Even if the compiler merges it with its neighbours."""
    excess = min(traffic.excess, traffic.merged.excess) if traffic.merged else traffic.excess
    is_much = traffic.is_shared or traffic.cost - traffic.least >= _LEAST_WASTED_SECTORS * traffic.requests
    return traffic.is_certain and excess >= _WASTEFUL and is_much


def strides(traffic: Traffic) -> list[int]:
    """The bytes from each active lane of the example to the next."""
    offsets = [offset for offset in traffic.example if offset is not None]
    return [after - before for before, after in pairwise(offsets)]


def is_dense(traffic: Traffic) -> bool:
    return traffic.width in map(abs, strides(traffic)[:1])
