"""Finds accesses outside an allocation or an array, and through null."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.checkers.spare_threads import past_counts, spare_among
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.state import Access, Halt, Machine, Observer
from cuda_ls.machine.uniformity import SIZE, THREAD
from cuda_ls.machine.values import NOT_INTEGER, Array, in_lane
from cuda_ls.machine.witnesses import AccessKind, Guard, NullAccess, OutOfBounds, Witness


class Bounds(Observer):
    def __init__(self) -> None:
        self.hidden_returns: set[tuple[ir.Site, ...]] = set()
        """The calls in which a macro that we cannot see may have made the spare threads return."""

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        if is_opaque and site and site.text.partition("(")[0].strip().isupper():
            self.hidden_returns.add(machine.calls)

    def access(self, machine: Machine, access: Access) -> None:
        witness = _null(machine, access) if access.allocation is None else _overrun(machine, access)
        if (
            witness
            and not _is_of_guessed_size(machine, access)
            and not self._may_have_returned(machine, witness)
        ):
            machine.report(witness)
            raise Halt

    def _may_have_returned(self, machine: Machine, witness: Witness) -> bool:
        is_spare = isinstance(witness, OutOfBounds) and witness.spare is not None
        return is_spare and any(machine.calls[: len(calls)] == calls for calls in self.hidden_returns)


def _is_of_guessed_size(machine: Machine, access: Access) -> bool:
    """Where even the block is assumed, that says nothing, and the rest is still worth running."""
    record = machine.launch
    is_guessed = record is not None and record.is_block_assumed and bool(record.chosen)
    return is_guessed and running_code(machine).sources(access.address) & (SIZE | THREAD) == SIZE


def _null(machine: Machine, access: Access) -> Witness | None:
    if not machine.threads:
        return None  # The host's pointers may be set by code that we do not see.
    root = ir.root_pointer(access.address)
    assigned = machine.process.nulls.get(root.variable) if isinstance(root, ir.Read) else None
    return NullAccess(access.place, machine.touch(access, 0), assigned)


def _overrun(machine: Machine, access: Access) -> Witness | None:
    for subscript, length in access.subscripts:
        index = machine.settle(subscript)
        if not isinstance(index, NOT_INTEGER):
            indices = machine.gather(index)
            is_outside = (indices < 0) | (indices >= length)
            if is_outside is True or (is_outside is not False and is_outside.any()):
                witness = _witness(machine, access, np.atleast_1d(is_outside))
                witness.dimension = in_lane(indices, int(np.argmax(is_outside))), length
                axes = map(machine.threads.thread_index, range(3)) if machine.threads else ()
                witness.is_thread_index = any(np.array_equal(indices, machine.gather(own)) for own in axes)
                return witness
    if not access.is_outside:
        return _past_counts(machine, access)
    assert access.allocation and access.allocation.size is not None
    offsets = np.atleast_1d(access.offsets)
    is_outside = (offsets < 0) | (offsets + access.size > access.allocation.size)
    witness = _witness(machine, access, is_outside)
    if machine.threads and access.is_global and witness.touch.offset > 0 and not _is_in_later_round(machine):
        witness.spare = spare_among(machine, access, int(np.argmax(is_outside)))
    return witness


def _past_counts(machine: Machine, access: Access) -> Witness | None:
    if not (machine.launch and machine.launch.counts and access.is_global):
        return None
    is_open = access.allocation is not None and access.allocation.size is None and access.allocation.is_open
    found = past_counts(machine, access) if is_open else None
    return found and OutOfBounds(
        access.place, machine.touch(access, found[0]), guard=found[2], spare=found[1]
    )


def _is_in_later_round(machine: Machine) -> bool:
    return any(each.number for each in machine.rounds)


def _witness(machine: Machine, access: Access, is_outside: Array) -> OutOfBounds:
    witness = OutOfBounds(access.place, machine.touch(access, int(np.argmax(is_outside))))
    lanes, threads = access.lanes, machine.threads
    at_fault = np.zeros(1, int) if lanes is None else lanes[np.broadcast_to(is_outside, lanes.shape)]
    witness.guard = _loose_guard(machine, at_fault)
    if threads and lanes is not None:
        elements, rank = access.offsets // access.size, threads.rank[lanes]
        witness.is_thread_index = bool(np.all(elements == rank))
        is_filling = (
            access.kind is AccessKind.WRITE and not _is_in_later_round(machine) and not is_outside.all()
        )
        if is_filling or witness.is_thread_index:
            witness.highest = int(np.max(elements))
            shifts = np.unique(elements - rank)
            witness.shift = int(shifts[0]) if len(shifts) == 1 else 0
        is_chosen = machine.launch is not None and bool(machine.launch.chosen)
        witness.is_switched = is_chosen and any(
            isinstance(left, int) and isinstance(right, int) and running_code(machine).sources(node) & SIZE
            for node, left, right in machine.guards
        )
    return witness


def _loose_guard(machine: Machine, at_fault: Array) -> Guard | None:
    """The nearest comparison whose two sides are equal in just the threads that go wrong."""
    for node, left, right in reversed(machine.guards):
        is_equal = left == right
        if is_equal if isinstance(is_equal, bool) else is_equal[at_fault].all():
            lane = int(at_fault[0])
            return Guard(node, in_lane(left, lane), in_lane(right, lane))
    return None
