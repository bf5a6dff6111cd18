"""Finds grid-stride loops with the wrong start or step, or whose bodies keep to the thread's first index.

One round shows all three, so they are found also with sizes that fit the grid.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.loop_facts import loop_facts, unconditional_writes, unconverted
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.uniformity import BLOCK, BLOCK_AXES, BLOCK_SIZE, GRID_SIZE, ROUND, SIZE, VARYING
from cuda_ls.machine.values import NOT_INTEGER, Array, Bits, Value
from cuda_ls.machine.witnesses import AccessKind, Place, StrideFault, WrongStride

_MAX_LOGGED = 200


class _GridLoop(NamedTuple):
    node: ir.Loop
    step: ir.Write
    axis: int
    start: Array
    bound: int | None
    lanes: int
    accesses: list[Access]
    """To global memory, in its first round."""


class Strides(Observer):
    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self.accesses: dict[ir.Loop, list[Access]] = defaultdict(list)
        self.seen: set[ir.Loop] = set()
        self.right_ones: list[_GridLoop] = []

    def access(self, machine: Machine, access: Access) -> None:
        for loop in machine.loops if access.is_global else ():
            if loop not in self.seen and len(self.accesses[loop]) < _MAX_LOGGED:
                self.accesses[loop].append(access)

    def first_round(self, machine: Machine, loop: ir.Loop, before: dict[ir.Variable, Value]) -> None:
        if loop in self.seen:
            return
        self.seen.add(loop)
        accesses, test = (
            self.accesses.pop(loop, []),
            machine.process.session.fact(loop_facts, loop).comparison,
        )
        counter = unconverted(test.left) if test and test.operator is ir.Operator.LESS else None
        if not test or not isinstance(counter, ir.Read):
            return
        start, now = before.get(counter.variable), machine.frame.registers.get(counter.variable)
        writes = (write for part in (loop.step, loop.body) for write in unconditional_writes(part))
        step = next((write for write in writes if write.variable is counter.variable), None)
        if not isinstance(start, np.ndarray) or now is None or isinstance(now, NOT_INTEGER) or step is None:
            return
        stride = machine.uniform(now - start)
        bound = next((right for node, _, right in reversed(machine.guards) if node is test), None)
        if not stride or stride < 0:
            return
        for axis in range(3):
            if self._is_thread_index(machine, start, axis) and not _is_own_range(machine, test):
                count = bound if isinstance(bound, int) else None
                found = _GridLoop(loop, step, axis, start, count, len(machine.active), accesses)
                self._check_stride(machine, found, stride)

    def _is_thread_index(self, machine: Machine, start: Array, axis: int) -> bool:
        """In the block or in the grid."""
        own = self.threads.thread_index(axis)
        firsts = () if isinstance(own, int) else (own, self.threads.in_grid(axis))
        return any(machine.uniform(start - first) == 0 for first in firsts)

    def _check_stride(self, machine: Machine, loop: _GridLoop, stride: int) -> None:
        code, axis, amount = running_code(machine), loop.axis, unconverted(loop.step.value)
        blocks, width = self.threads.grid[axis], self.threads.block[axis]
        sources = code.sources(amount.right) if isinstance(amount, ir.Binary) else 0
        if not sources & (BLOCK_SIZE | GRID_SIZE) or sources & (SIZE | VARYING):
            return
        fault = None
        if not code.sources(amount) & BLOCK_AXES[axis]:
            is_of_grid = sources & GRID_SIZE and blocks > 1 and stride == blocks * width
            fault = StrideFault.START if is_of_grid and axis not in code.axes(Primitive.BLOCK_INDEX) else None
        elif machine.uniform(loop.start - self.threads.in_grid(axis)) != 0:
            return
        elif stride == blocks * width:
            self.right_ones.append(loop)
        elif stride % (blocks * width) and not self._may_be_meant(machine, loop, stride, sources):
            fault = StrideFault.STEP
        if fault:
            machine.report(WrongStride(machine.place(loop.node.site), fault, loop.node, loop.step, axis))

    def _may_be_meant(self, machine: Machine, loop: _GridLoop, stride: int, sources: int) -> bool:
        assert machine.launch
        if machine.launch.is_block_assumed and not sources & BLOCK_SIZE:
            return stride != self.threads.grid[loop.axis]  # Its factor may be the real block's size.
        # If the block picks the row that the loop writes, no element is done twice.
        writes = [
            access
            for access in loop.accesses
            if access.kind is not AccessKind.READ and _moves(machine, access)
        ]
        has_own_rows = bool(writes) and all(
            np.ptp(_elements(access) - loop.start[access.lanes]) for access in writes
        )
        return stride == self.threads.block[loop.axis] and has_own_rows

    def finish(self, machine: Machine) -> None:
        for loop in self.right_ones:
            if places := [access.place for access in loop.accesses if self._is_stuck(machine, loop, access)]:
                place = min(places, key=_position)
                machine.report(WrongStride(place, StrideFault.INDEX, loop.node, loop.step, loop.axis))

    def _is_stuck(self, machine: Machine, loop: _GridLoop, access: Access) -> bool:
        """A slot for each thread is fine where it gathers the rounds' results, or is the thread's state."""
        array, lanes = access.allocation, np.asarray(access.lanes)
        if (
            not array
            or _moves(machine, access)
            or not np.array_equal(_elements(access), loop.start.take(lanes))
        ):
            return False
        threads = self.threads.grid[loop.axis] * self.threads.block[loop.axis]
        holds_bound = loop.bound is not None and array.size == loop.bound * access.size
        if holds_bound and loop.bound != threads:
            return True
        if access.kind is not AccessKind.READ:
            is_read = any(
                other.allocation is array and other.kind is not AccessKind.WRITE for other in loop.accesses
            )
            return not is_read and len(lanes) == loop.lanes
        moving = [other for other in loop.accesses if _moves(machine, other)]
        feeds_output = not moving or any(other.kind is not AccessKind.READ for other in moving)
        return array not in machine.written and feeds_output and (array.size is None or holds_bound)


def _is_own_range(machine: Machine, test: ir.Binary) -> bool:
    return bool(running_code(machine).sources(test.right) & (BLOCK | VARYING))


def _moves(machine: Machine, access: Access) -> bool:
    return bool(running_code(machine).sources(access.address) & ROUND)


def _elements(access: Access) -> Bits:
    return access.offsets // access.size


def _position(place: Place) -> int:
    site = (*place.calls, place.site)[0]
    return site.span.start if site else 0
