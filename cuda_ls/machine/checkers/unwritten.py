"""Finds garbage that is used: it decides a branch or an address, or it reaches an output.

Loading garbage is no fault, nor is computing with it: reductions do both in lanes whose result is dropped.
"""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Buffer
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.loop_facts import unconverted
from cuda_ls.machine.process import Origin
from cuda_ls.machine.reach import assumptions
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.values import FIRST_TAINT, UNWRITTEN, Array, Unknown, Value, is_tainted
from cuda_ls.machine.witnesses import AccessKind, Place, UnwrittenRead

_ADDING = (ir.Operator.ADD, ir.Operator.SUBTRACT)
_OUTPUTS = (Space.GLOBAL, Space.MANAGED)


class Garbage(Observer):
    def access(self, machine: Machine, access: Access) -> None:
        """A sum into an array that nothing has written at all is wrong, whoever adds to whichever element."""
        array = access.allocation
        if not isinstance(array, Buffer) or array.data is not None or array.uniform_state != UNWRITTEN:
            return
        if not array.may_be_written and not machine.is_summarising and _adds(machine, access):
            touch = machine.touch(access, 0)._replace(is_update=True)
            machine.report(UnwrittenRead(access.place, touch, access.place))

    def possible_access(self, machine: Machine, access: Access) -> None:
        if all(each.tests for each in assumptions(machine)):
            self.access(machine, access)

    def scattered(self, machine: Machine, access: Access, address: Unknown) -> None:
        self.possible_access(machine, access)

    def decided(self, machine: Machine, value: Unknown, site: ir.Site | None) -> None:
        # A reduction for a maximum compares its partial results in every lane.
        for state, lane in _taints(machine, value):
            if machine.process.origin(state).is_unwritten:
                _report(machine, machine.process.origin(state), lane, machine.place(site))

    def stored(self, machine: Machine, access: Access, value: Value) -> None:
        if access.allocation is None or access.allocation.space not in _OUTPUTS:
            return
        for state, lane in _taints(machine, value):
            origin = machine.process.origin(state)
            # Padding may be copied from one array to another.
            is_copied = state % 2 == 0 and origin.allocation and origin.allocation.space in _OUTPUTS
            if not is_copied:
                _report(machine, origin, lane, access.place)

    def cutting(self, machine: Machine, loop: ir.Loop) -> None:
        """A local array loses its taints here. A sum over an input that nobody wrote at all is no padding."""
        if not machine.process.origins:
            return
        held = (value for cells in machine.locals for _, value in cells.contents.values())
        for state, lane in (taint for value in held for taint in _taints(machine, value)):
            origin = machine.process.origin(state)
            source = origin.allocation
            if state % 2 and isinstance(source, Buffer) and source.space in _OUTPUTS and source.data is None:
                _report(machine, origin, lane, machine.place(loop.site))


def _adds(machine: Machine, access: Access) -> bool:
    if access.kind is not AccessKind.READ:
        return access.kind is AccessKind.ATOMIC_ADD
    update = running_code(machine).updates.get(access.address)
    if not isinstance(update, ir.Store):
        return update is not None and update.operator in _ADDING
    total = unconverted(update.value)
    terms = [total.left, total.right] if isinstance(total, ir.Binary) and total.operator in _ADDING else []
    return any(
        isinstance(term, ir.Load) and term.address is access.address for term in map(unconverted, terms)
    )


def _taints(machine: Machine, value: Value) -> list[tuple[int, int]]:
    """Each with the first lane that has it."""
    if not isinstance(value, Unknown) or not is_tainted(value):
        return []
    states, positions = np.unique(machine.gather(value.state), return_index=True)
    found = zip(states.tolist(), machine.active[positions].tolist(), strict=True)
    return [(state, lane) for state, lane in found if FIRST_TAINT <= state < UNWRITTEN]


def _report(machine: Machine, origin: Origin, lane: int, use: Place) -> None:
    if not origin.is_harmless:
        machine.report(origin.describe(lane, use))
        origin.is_harmless = True  # Once is enough.


def check_written(machine: Machine, access: Access, source: Buffer) -> None:
    """Of device memory that the host copies back, or hands to a library."""
    is_exact = not machine.region and not source.may_be_written
    if source.space is not Space.GLOBAL or not is_exact or not isinstance(access.offsets, int):
        return
    start = access.offsets
    states = (
        np.array([source.uniform_state])
        if source.states is None
        else source.states[start : start + access.size]
    )
    is_garbage = states >= FIRST_TAINT
    if not is_garbage.any():
        return
    first, end = (0, access.size) if source.states is None else _longest_run(is_garbage)
    if end - first < source.record_size:
        return
    source.may_be_written = True
    state = int(states[first])
    if state != UNWRITTEN:
        _report(machine, machine.process.origin(state), 0, access.place)
        return
    witness = UnwrittenRead(access.place, machine.touch(access, 0), access.place, launch=source.last_writer)
    witness.unwritten = start + first, start + end
    machine.report(witness)


def _longest_run(flags: Array) -> tuple[int, int]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    longest = int(np.argmax(edges[1::2] - edges[::2]))
    return int(edges[2 * longest]), int(edges[2 * longest + 1])
