"""The address space, and what becomes of it when code runs that we do not follow."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation, Buffer, Cells, End
from cuda_ls.machine.values import ADDRESS_BITS, FIRST_ALLOCATION, Unknown, Value
from cuda_ls.machine.witnesses import Place

MAX_TRACKED_BYTES = 4 << 20
"""A larger buffer has bounds, but no contents: its first store counts for all of it."""
MAX_TOTAL_TRACKED_BYTES = 16 << 20
_MAX_POINTEES = 256

_Kind = TypeVar("_Kind", bound=Allocation)


class Memory:
    def __init__(self) -> None:
        self.allocations: dict[int, Allocation] = {}
        self.escaped: set[Allocation] = set()
        """Those that a pointer which we have lost may lead to."""
        self.losses = 0
        """How often a store in doubt has cost known contents."""
        self.has_dropped_contents = False
        self._ended: dict[int, Allocation] = {}
        self._count = FIRST_ALLOCATION
        self._tracked: list[Buffer] = []

    def allocate(self, kind: type[_Kind], name: str, space: Space, size: int | None, place: Place) -> _Kind:
        self._count += 1
        allocation = self.allocations[self._count] = kind(self._count, name, space, size, place)
        return allocation

    def free(self, allocation: Allocation) -> None:
        self.allocations.pop(allocation.number, None)
        self.escaped.discard(allocation)
        if isinstance(allocation, Buffer):
            allocation.forget()
        if allocation.end:
            self._ended[allocation.number] = allocation

    def end_local(self, allocation: Allocation) -> None:
        """One of the user's is remembered, in case a pointer to it is used later."""
        if allocation.name and allocation.place.site:
            allocation.end = End(None)
            allocation.forget()
            if isinstance(allocation, Cells):
                allocation.owner = allocation.writable = None
        self.free(allocation)

    def at(self, address: int) -> Allocation | None:
        number = address >> ADDRESS_BITS
        return self.allocations.get(number) or self._ended.get(number)

    def track(self, buffer: Buffer) -> bool:
        """Gives the buffer contents, if they fit."""
        needed = buffer.pitch * buffer.copies
        if buffer.data is not None and len(buffer.data) >= needed:
            return True
        if buffer.data is not None:
            needed *= 2  # It grows as a vector does.
        self._tracked = [other for other in self._tracked if other.data is not None and other is not buffer]
        in_use = sum(len(other.data) for other in self._tracked if other.data is not None)
        if needed > MAX_TRACKED_BYTES or in_use + needed > MAX_TOTAL_TRACKED_BYTES:
            self.has_dropped_contents = True
            return False
        buffer.track(needed)
        self._tracked.append(buffer)
        return True

    def pointees(self, value: Value) -> list[Allocation]:
        """The allocations that a value points into, in any lane."""
        if isinstance(value, Unknown):
            mixed = [] if isinstance(value.state, int) else self.pointees(value.bits)
            return mixed + self.pointees(value.base)
        if isinstance(value, float):
            return []
        if isinstance(value, int):
            numbers = [value >> ADDRESS_BITS]
        else:
            lanes = value >> ADDRESS_BITS
            numbers = np.unique(lanes[(lanes > FIRST_ALLOCATION) & (lanes <= self._count)]).tolist()
        return [self.allocations[number] for number in numbers[:_MAX_POINTEES] if number in self.allocations]

    def reachable(self, values: Iterable[Value]) -> list[Allocation]:
        found = dict.fromkeys(allocation for value in values for allocation in self.pointees(value))
        pending = list(found)
        while pending:
            for pointer in pending.pop().held_pointers():
                fresh = [allocation for allocation in self.pointees(pointer) if allocation not in found]
                found.update(dict.fromkeys(fresh))
                pending += fresh
        return list(found)

    def escape(self, values: Iterable[Value]) -> None:
        self.escaped.update(self.reachable(values))

    def forget(self, allocations: Iterable[Allocation]) -> None:
        for allocation in list(allocations):
            if not allocation.is_const and not allocation.is_forgotten:
                self.escape(allocation.held_pointers())
                allocation.forget()

    def store_anywhere(self) -> None:
        """A store through a pointer of which nothing is known."""
        self.forget(self.escaped)
        for allocation in self.allocations.values():
            allocation.may_be_written = True
