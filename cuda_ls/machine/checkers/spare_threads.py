"""Tells an access by threads that lie past the end of their data along an axis of the grid.

Such an access grows evenly with the thread's index along that axis, and nothing tests that index, or only a
guard that is off by one.
"""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.state import Access, Machine
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.uniformity import DATA, OPAQUE
from cuda_ls.machine.values import Bits, in_lane
from cuda_ls.machine.witnesses import Guard, Spare

_MEETINGS = (
    Primitive.SYNC_BLOCK,
    Primitive.SYNC_GRID,
    Primitive.SYNC_WARP,
    Primitive.BALLOT,
    Primitive.MATCH,
)
_SHUFFLES = (Primitive.SHUFFLE, Primitive.SHUFFLE_UP, Primitive.SHUFFLE_DOWN, Primitive.SHUFFLE_XOR)


class Lattice:
    """The lanes of one access, by their indices in the grid."""

    def __init__(self, threads: Threads, access: Access) -> None:
        self.lanes = np.asarray(access.lanes)
        self.offsets = np.broadcast_to(access.offsets, self.lanes.shape)
        indices = (np.broadcast_to(threads.in_grid(axis), threads.count) for axis in range(3))
        self.points = np.stack([along.take(self.lanes) for along in indices], axis=1)

    def moved(self, position: int, axis: int, index: int) -> int | None:
        """The position of the lane that differs only in having this index along the axis."""
        point = self.points[position].copy()
        point[axis] = index
        found = np.flatnonzero((self.points == point).all(axis=1))
        return int(found[0]) if len(found) else None

    def stride(self, position: int, axis: int) -> int | None:
        """In bytes, if the offset grows evenly from index 0 to that lane."""
        index = int(self.points[position, axis])
        first, previous = self.moved(position, axis, 0), self.moved(position, axis, index - 1)
        if first is None:
            return None
        stride, rest = divmod(int(self.offsets[position] - self.offsets[first]), max(index, 1))
        is_even = previous is None or self.offsets[position] - self.offsets[previous] == stride
        return stride if stride > 0 and not rest and is_even else None

    def is_padded(self, axis: int, stride: int, threads: int) -> bool:
        """Its rows have room for all the threads along that axis."""
        steps = [self.moved(0, other, int(self.points[0, other]) + 1) for other in range(3) if other != axis]
        pitches = [int(self.offsets[at] - self.offsets[0]) for at in steps if at is not None]
        return min((pitch for pitch in pitches if pitch > stride), default=0) >= stride * threads


def past_counts(machine: Machine, access: Access) -> tuple[int, Spare, Guard | None] | None:
    """Of memory whose end is unknown. The position of a lane beyond the count that the grid was made for."""
    threads, record = machine.threads, machine.launch
    assert threads and record
    for axis, count in record.counts.items():
        along = np.atleast_1d(machine.gather(threads.in_grid(axis)))
        if along.max() >= count:
            position, lattice = int(np.argmax(along >= count)), Lattice(threads, access)
            stride = lattice.stride(position, axis)
            if stride and not lattice.is_padded(axis, stride, threads.grid[axis] * threads.block[axis]):
                found = _untested(machine, lattice, position, axis)
                if found:
                    return position, *found
    return None


def spare_among(machine: Machine, access: Access, position: int) -> Spare | None:
    """Of an overrun by the lane at that position."""
    assert machine.threads and access.allocation and access.allocation.size is not None
    if running_code(machine).sources(access.address) & (DATA | OPAQUE):
        return None
    lattice = Lattice(machine.threads, access)
    for axis in (2, 1, 0):
        first, stride = lattice.moved(position, axis, 0), lattice.stride(position, axis)
        # In `a[i + 1]` the fault is the offset, and not the count of threads.
        if first is None or not stride or lattice.offsets[0] >= stride:
            continue
        is_inside = lattice.offsets[first] + access.size <= access.allocation.size
        if is_inside and (found := _untested(machine, lattice, position, axis)):
            return found[0]
    return None


def _untested(
    machine: Machine, lattice: Lattice, position: int, axis: int
) -> tuple[Spare, Guard | None] | None:
    lane, first = int(lattice.lanes[position]), int(lattice.lanes[lattice.moved(position, axis, 0)])
    tests = [
        Guard(node, in_lane(left, lane), in_lane(right, lane))
        for node, left, right in machine.guards
        if any(in_lane(side, lane) != in_lane(side, first) for side in (left, right))
    ]
    if any(test.left != test.right for test in tests):
        return None
    spare = Spare(axis, int(lattice.points[position, axis]))
    if tests:
        spare.guards = _loose_guards(machine, tests[-1])
    elif machine.depth == 1:
        spare.index, spare.may_return = _index_variable(machine, axis), _may_return(machine)
    return spare, tests[-1] if tests else None


def _loose_guards(machine: Machine, guard: Guard) -> list[ir.Binary]:
    """With those along the other axes that let their count through in the same way."""
    assert machine.launch
    counts = {guard.right, *machine.launch.counts.values()}

    def is_loose(left: Bits, right: Bits) -> bool:
        bounds = [side for side in (left, right) if isinstance(side, int)]
        return len(bounds) == 1 and bounds[0] in counts and bool(np.any(machine.gather(left == right)))

    others = [node for node, left, right in machine.guards if is_loose(left, right)]
    return list(dict.fromkeys([*others, guard.node]))


def _index_variable(machine: Machine, axis: int) -> ir.Variable | None:
    assert machine.threads
    index, code = machine.threads.in_grid(axis), running_code(machine)
    for variable, value in machine.frame.registers.items():
        is_index = isinstance(value, np.ndarray) and bool(np.all(value == index))
        if is_index and variable.name and code.is_set_once(variable):
            return variable
    return None


def _may_return(machine: Machine) -> bool:
    """No other thread would miss it."""
    code = running_code(machine)
    is_unseen = any(isinstance(node, ir.Opaque) and ir.Effect.BARRIER in node.effects for node in code.nodes)
    return not is_unseen and not any(any(code.uses(primitive)) for primitive in (*_MEETINGS, *_SHUFFLES))
