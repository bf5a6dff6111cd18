"""The wasteful accesses that are worth a hint: they are certain, they matter, and something can be done."""

import enum
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.simulation.counts import (
    Counted,
    Neighbour,
    Profile,
    Traffic,
    counted,
    is_dense,
    strides,
    typical_launch,
)
from cuda_ls.analysis.simulation.kernel_runs import basis
from cuda_ls.cuda.archs import DEFAULT_SHARED_LIMIT, WARP_SIZE
from cuda_ls.machine.witnesses import LaunchRecord, Outcome

_EXCESSIVE = 3.9
"""Four times the least, but for the odd request at an edge."""
_LEAST_SECTORS = 8
"""In a request. A few lanes cannot waste much."""
_MAIN_SHARE, _LOOP_SHARE = 0.5, 0.1
"""Of a kernel's sectors."""
_VECTOR_BYTES = (8, 16)
_MAX_STRIDES = 3
"""Lanes that step in more ways than this follow data, such as the columns of a sparse matrix."""


class Remedy(enum.Enum):
    SWAP_AXES = enum.auto()
    TILE = enum.auto()
    WIDEN = enum.auto()
    """Each thread has a run of elements of its own, which one access could move."""
    INTERLEAVE = enum.auto()
    """The run is longer."""
    LAYOUT = enum.auto()


class Waste(NamedTuple):
    record: LaunchRecord
    accesses: list[Traffic]
    """The costliest first."""


def typical_launches(outcome: Outcome) -> Iterator[tuple[LaunchRecord, Counted]]:
    """Those that the lenses show."""
    records: dict[object, list[LaunchRecord]] = defaultdict(list)
    for record in outcome.launches:
        records[record.kernel.site].append(record)
    for record in filter(None, map(typical_launch, records.values())):
        yield record, counted(record, basis(record))


def _sound_launches(outcome: Outcome) -> Iterator[tuple[LaunchRecord, Counted]]:
    for record, counts in typical_launches(outcome):
        if not record.is_block_assumed and not record.has_fault and not record.is_inconclusive:
            yield record, counts


def _is_regular(traffic: Traffic) -> bool:
    return len(set(strides(traffic))) <= _MAX_STRIDES


def _matters(accesses: list[Traffic], profile: Profile) -> bool:
    """What the run could not follow may be the main work."""
    total = sum(each.cost for each in profile.traffic if not each.is_shared)
    is_main_work = not profile.has_gaps and sum(each.cost for each in accesses) >= _MAIN_SHARE * total
    return is_main_work or sum(each.cost for each in accesses if each.is_in_loop) >= _LOOP_SHARE * total


def _by_cost(accesses: list[Traffic]) -> list[Traffic]:
    return sorted(accesses, key=lambda each: each.least - each.cost)


def uncoalesced(outcome: Outcome) -> Iterator[tuple[Waste, Remedy]]:
    for record, counts in _sound_launches(outcome):
        every = [each for each in counts.profile.traffic if not each.is_shared and each.is_certain]
        # The column at the edge of a tile lies as it must, if the rows are read whole.
        read_in_rows = {each.array for each in every if is_dense(each)}
        found = [
            each
            for each in counts.wasteful()
            if not each.is_shared and each.cost >= _LEAST_SECTORS * each.requests and _is_regular(each)
            if min(each.excess, each.merged.excess if each.merged else each.excess) >= _EXCESSIVE
            # A struct that is copied whole may be a library's, such as cuRAND's state.
            if each.size == each.width
            if each.neighbour or each.array not in read_in_rows
        ]
        if found and _matters(found, counts.profile):
            found = _by_cost(found)
            remedy = _remedy(found[0], every)
            tile_bytes = WARP_SIZE * (WARP_SIZE + 1) * found[0].width
            if remedy is not Remedy.TILE or counts.profile.shared_bytes + tile_bytes <= DEFAULT_SHARED_LIMIT:
                yield Waste(record, found), remedy


def _remedy(worst: Traffic, every: list[Traffic]) -> Remedy:
    has_dense = any(map(is_dense, every))
    if not has_dense and any(each.neighbour is Neighbour.NEXT_IN_Y for each in every):
        return Remedy.SWAP_AXES
    if worst.neighbour is Neighbour.SAME_THREAD:
        return Remedy.WIDEN if abs(strides(worst)[0]) in _VECTOR_BYTES else Remedy.INTERLEAVE
    return Remedy.TILE if worst.neighbour and has_dense else Remedy.LAYOUT


def conflicts(outcome: Outcome) -> Iterator[Waste]:
    """One for each array. In a reduction the conflict grows from round to round, so its worst counts."""
    for record, counts in _sound_launches(outcome):
        arrays: dict[int, list[Traffic]] = defaultdict(list)
        for each in counts.wasteful():
            if each.is_shared and each.worst >= _EXCESSIVE and _is_regular(each):
                arrays[each.array].append(each)
        for found in arrays.values():
            yield Waste(record, _by_cost(found))
