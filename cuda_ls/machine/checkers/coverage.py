"""Finds a launch that never reaches part of the range that its own guard describes.

Two things must agree: the values that a guard such as `i < n` never sees, and the share of an array that the
launch never touches. Either alone is common in correct code. But a gap at the end that one more block would
close needs no array of known size.
"""

from collections import defaultdict
from dataclasses import field

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.process import Process
from cuda_ls.machine.state import Access, Machine, Observer, root_name
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.uniformity import BLOCK_AXES
from cuda_ls.machine.values import Array, Bits
from cuda_ls.machine.witnesses import AccessKind, Guard, Place, Uncovered
from cuda_ls.text.structs import struct

_MAX_BOUND = 1 << 20
_MAX_GUARDS = 16
_MAX_LOGGED = 1_000_000

_Use = tuple[Allocation, bool]
"""An array, and whether it is written."""


@struct
class _Range:
    """The values that one guard has seen."""

    place: Place
    index: ir.Expression
    bound: int
    is_loop: bool
    seen: Array | None
    """None if only the highest is kept."""
    highest: int = -1
    lowest: int = -1
    spacing: int = 0
    """Between the values of neighbouring threads."""
    is_linear: bool = True
    """In the block's index, so that the blocks which ran stand for the others."""
    is_steady: bool = True
    """The bound has always been the same."""


@struct
class History:
    """Of all launches, for another one may do the rest."""

    suspects: list[tuple[_Use, object, Uncovered]] = field(default_factory=list)
    partial_uses: dict[_Use, set[object]] = field(default_factory=dict)

    def note_unseen(self, allocations: list[Allocation], signature: object) -> None:
        for allocation in allocations:
            for is_write in (False, True):
                self.partial_uses.setdefault((allocation, is_write), set()).add(signature)

    def witnesses(self) -> list[Uncovered]:
        """Launches that leave the same gap do not excuse each other."""
        leavers: dict[tuple[_Use, int, int], set[object]] = defaultdict(set)
        for use, signature, witness in self.suspects:
            leavers[use, witness.guard.left, witness.guard.right].add(signature)
        return [
            witness
            for use, _, witness in self.suspects
            if self.partial_uses[use] == leavers[use, witness.guard.left, witness.guard.right]
        ]


def history(process: Process) -> History:
    found: History = process.checkers.setdefault(History, History())
    return found


class Coverage(Observer):
    def __init__(self, signature: object) -> None:
        self.signature = signature
        """Launches with the same one touch the same elements."""
        self.ranges: dict[tuple[ir.Binary, Place], _Range] = {}
        self.accesses: dict[_Use, list[Access]] = {}
        self.lost: set[Allocation | None] = set()
        self.logged = 0

    def access(self, machine: Machine, access: Access) -> None:
        allocation = access.allocation
        if allocation and access.is_global:
            self.logged += np.size(access.offsets)
            if self.logged > _MAX_LOGGED:
                self.lost.add(allocation)
            else:
                self.accesses.setdefault((allocation, access.kind is not AccessKind.READ), []).append(access)

    def lost_access(self, machine: Machine, allocation: Allocation | None) -> None:
        self.lost.add(allocation)

    def compared(self, machine: Machine, node: ir.Binary, left: Bits, right: Bits) -> None:
        index_node, index, bound = node.left, left, right
        if node.operator in (ir.Operator.GREATER, ir.Operator.LESS_EQUAL):
            index_node, index, bound = node.right, right, left
        if not isinstance(bound, int) or bound < 2 or not machine.threads:
            return
        place = machine.place(node.site)
        found = self.ranges.get((node, place))
        if found is None:
            if isinstance(index, int) or len(self.ranges) == _MAX_GUARDS:
                return
            seen = np.zeros(bound, bool) if bound <= _MAX_BOUND and machine.threads.is_whole_grid else None
            found = self.ranges[node, place] = _Range(place, index_node, bound, bool(machine.loops), seen)
        found.is_steady &= bound == found.bound
        if found.is_steady:
            values = np.atleast_1d(machine.gather(index))
            _note(found, values)
            if found.seen is None and found.is_linear and not found.is_loop:
                found.is_linear = _is_linear(machine.threads, machine.active, values)

    def finish(self, machine: Machine) -> None:
        record = history(machine.process)
        record.note_unseen([allocation for allocation in self.lost if allocation], self.signature)
        for use, accesses in self.accesses.items():
            if use[0].size is None or _span(accesses) != (0, use[0].size):
                record.partial_uses.setdefault(use, set()).add(self.signature)
        if machine.witnesses or machine.launch is None or machine.launch.obstacle:
            return
        self._note_dense_arrays(machine)
        for (node, _), found in self.ranges.items():
            self._check(machine, node, found)

    def _check(self, machine: Machine, node: ir.Binary, found: _Range) -> None:
        assert machine.launch
        axis = _short_axis(machine, found)
        tail = None if axis is None else (found.highest + found.spacing, found.bound - 1)
        gap = tail or _gap(found, machine.launch.is_cut)
        if gap is None:
            return
        names = {
            use: root_name(accesses[0].address)
            for use, accesses in self.accesses.items()
            if use[0] not in self.lost and use[0].size and _agrees(found, use[0], accesses, machine.is_exact)
        }
        for array in machine.given if tail else ():
            writes = self.accesses.get((array, True))
            is_filled = writes and array.size and _span(writes)[1] == array.size
            if array in machine.written and not is_filled:
                names[array, True] = root_name(writes[0].address) if writes else ""
        text, record = found.index.site.text if found.index.site else "", history(machine.process)
        for use, name in names.items():
            guard = Guard(node, gap[0], found.bound)
            witness = Uncovered(found.place, guard, text, gap[1], use[0].storage, name, found.is_loop, axis)
            witness.launch = machine.launch
            record.partial_uses.setdefault(use, set()).add(self.signature)
            record.suspects.append((use, self.signature, witness))

    def _note_dense_arrays(self, machine: Machine) -> None:
        threads, record = machine.threads, machine.launch
        if (
            self.ranges
            or not threads
            or not record
            or record.chosen
            or running_code(machine).axes(Primitive.GRID_SIZE)
        ):
            return
        for (array, _), accesses in self.accesses.items():
            for axis in range(3):
                index = threads.in_grid(axis)
                if not isinstance(index, int) and all(
                    _takes_own_element(access, index) for access in accesses
                ):
                    lengths = record.dense_lengths.setdefault(axis, set())
                    lengths.update([array.size // accesses[0].size] if array.size else [])


def _takes_own_element(access: Access, index: Array) -> bool:
    return np.size(access.offsets) == len(index) and np.array_equal(access.offsets, index * access.size)


def _short_axis(machine: Machine, found: _Range) -> int | None:
    """The guard's values stop less than one block's share before its bound."""
    threads, record, reached = machine.threads, machine.launch, found.highest + found.spacing
    assert threads and record
    is_followed = found.is_steady and found.is_linear and not (record.is_cut and found.is_loop)
    if (
        not is_followed
        or found.lowest != 0
        or not found.spacing
        or reached >= found.bound
        or record.is_explored
    ):
        return None
    code = running_code(machine)
    for axis, blocks in enumerate(threads.grid):
        is_short = reached % blocks == 0 and found.bound - reached < reached // blocks
        # A kernel that asks for the grid's size shares the work out itself.
        if (
            is_short
            and code.sources(found.index) & BLOCK_AXES[axis]
            and axis not in code.axes(Primitive.GRID_SIZE)
        ):
            return axis
    return None


def _note(found: _Range, values: Array) -> None:
    steps = np.diff(values)
    found.lowest = int(values.min()) if found.highest < 0 else found.lowest
    found.highest = max(found.highest, int(values.max()))
    if not found.spacing and np.any(steps > 0):
        found.spacing = int(steps[steps > 0].min())
    if found.seen is not None:
        found.seen[values[(values >= 0) & (values < found.bound)]] = True


def _is_linear(threads: Threads, lanes: Array, values: Array) -> bool:
    highest = np.full(len(threads.blocks), -1)
    np.maximum.at(highest, threads.slot.take(lanes), values)
    of_block = dict(zip(threads.blocks, highest.tolist(), strict=True))
    start = of_block[0, 0, 0]
    steps = [of_block.get(neighbour, start) - start for neighbour in ((1, 0, 0), (0, 1, 0), (0, 0, 1))]
    return bool(np.all(np.array(threads.blocks) @ steps + start == highest))


def _gap(found: _Range, is_cut: bool) -> tuple[int, int] | None:
    """The first run of values that no thread has. One at the very start is a deliberate offset."""
    if not found.is_steady or found.spacing != 1 or (is_cut and found.is_loop):
        return None
    if found.seen is None:
        stops_short = found.is_linear and not found.is_loop and 0 <= found.highest < found.bound - 1
        return (found.highest + 1, found.bound - 1) if stops_short else None
    edges = np.flatnonzero(np.diff(found.seen, prepend=False, append=True))
    return (int(edges[1]), int(edges[2]) - 1) if len(edges) > 2 else None


def _span(accesses: list[Access]) -> tuple[int, int]:
    low = min(int(np.min(access.offsets)) for access in accesses)
    return low, max(int(np.max(access.offsets)) + access.size for access in accesses)


def _agrees(found: _Range, allocation: Allocation, accesses: list[Access], is_exact: bool) -> bool:
    """Whether the launch misses the same share of the array as of the guard's range."""
    total, size = allocation.size or 0, accesses[0].size
    if total % (found.bound * size) or any(access.size != size for access in accesses):
        return False
    if found.seen is not None and is_exact:
        touched = np.unique(np.concatenate([np.atleast_1d(access.offsets) for access in accesses]))
        return len(touched) * size * found.bound == int(np.count_nonzero(found.seen)) * total
    # With blocks or rounds skipped, only the end can be told: of the outer axis, or of the inner one.
    end, reached = _span(accesses)[1], found.highest + 1
    return reached < found.bound and (
        end * found.bound == reached * total or total - end == (found.bound - reached) * size
    )
