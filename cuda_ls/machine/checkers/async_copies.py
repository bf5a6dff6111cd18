"""Finds a read of shared memory that an asynchronous copy may still be filling.

The copy is done at once. Each thread numbers its groups of copies, and each word of shared memory remembers
the thread and the group that filled it last.
"""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.state import Access, Halt, Machine, Observer
from cuda_ls.machine.streams.witnesses import PendingRead
from cuda_ls.machine.values import Array, Bits
from cuda_ls.machine.witnesses import AccessKind, Place

_WORD = 4
_MAX_WORDS = 1 << 21
_LANE, _GROUP, _COPY = range(3)


class AsyncCopies(Observer):
    def __init__(self, width: int) -> None:
        self.committed, self.complete, self.published = np.zeros((3, width), np.int32)
        """For each thread, how many groups it has committed, waited for, and passed a barrier with."""
        self.words: dict[Allocation, Array] = {}
        self.copies: list[tuple[Place, int]] = []
        """Each with the number of barriers before it."""
        self.barriers = 0

    def issue(self, machine: Machine, access: Access) -> None:
        buffer = access.allocation
        if machine.region or not isinstance(buffer, Buffer) or buffer.space is not Space.SHARED:
            return
        length = buffer.pitch * buffer.copies // _WORD
        if length > _MAX_WORDS or np.any((access.offsets | access.size) % _WORD):
            return
        if buffer not in self.words:
            self.words[buffer] = np.full((3, length), -1, np.int32)
        words, table, lanes = _words(machine, access, buffer), self.words[buffer], machine.active[:, None]
        table[_LANE, words], table[_GROUP, words] = lanes, self.committed[lanes]
        table[_COPY, words] = len(self.copies)
        self.copies.append((access.place, self.barriers))

    def commit(self, machine: Machine) -> None:
        self.committed += machine.mask
        if machine.region:
            self.forget()

    def wait(self, machine: Machine, left: Bits | None) -> None:
        """For all but the newest `left` groups. With None, for the oldest one."""
        complete = np.minimum(self.complete + 1, self.committed) if left is None else self.committed - left
        np.maximum(self.complete, complete, out=self.complete, where=machine.mask)
        if machine.region:
            self.forget()

    def forget(self) -> None:
        self.words.clear()
        self.complete[:] = self.committed

    def access(self, machine: Machine, access: Access) -> None:
        buffer = access.allocation
        if buffer not in self.words or access.kind is not AccessKind.READ or access.is_outside:
            return
        assert isinstance(buffer, Buffer)
        owner, group, copy = self.words[buffer][:, _words(machine, access, buffer)]
        is_own = owner == machine.active[:, None]
        is_pending = group >= np.where(is_own, self.complete[owner], self.published[owner])
        machine.steps += 10 + is_pending.size // 200
        for position, word in np.argwhere(is_pending)[:1].tolist():
            lane, number = owner[position, word], group[position, word]
            place, barriers = self.copies[copy[position, word]]
            is_complete = bool(number < self.complete[lane])
            # With no barrier at all, it is a race like any other.
            if not is_complete or barriers < self.barriers:
                touch, is_committed = machine.touch(access, position), bool(number < self.committed[lane])
                machine.report(PendingRead(access.place, touch, place, is_committed, is_complete))
                raise Halt

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        if is_opaque:
            self.forget()
        self.barriers += 1
        self.warp_barrier(machine)

    def warp_barrier(self, machine: Machine) -> None:
        self.published[:] = self.complete

    grid_barrier = warp_barrier


def _words(machine: Machine, access: Access, buffer: Buffer) -> Array:
    """A row for each lane."""
    assert machine.threads
    first = (access.offsets + machine.threads.slot.take(machine.active) * buffer.pitch) // _WORD
    return np.asarray(first[:, None] + np.arange(max(access.size // _WORD, 1)))
