"""Finds blocks of another size than the kernel's use of shared memory is made for."""

from dataclasses import field

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.reach import is_sure
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.uniformity import THREAD
from cuda_ls.machine.values import Unknown, Value
from cuda_ls.machine.witnesses import AccessKind, Place, Race, UnwrittenRead, WrongBlock
from cuda_ls.text.structs import struct

_MAX_LOGGED = 2_000


@struct
class _Use:
    """Of one shared array."""

    accesses: list[tuple[Access, ir.Loop | None]] = field(default_factory=list)
    """Those at known places, each with its innermost loop."""
    unfollowed: int = 0
    has_scattered_write: bool = False

    def of_kind(self, writes: bool) -> list[Access]:
        return [access for access, _ in self.accesses if (access.kind is AccessKind.WRITE) == writes]

    def ends_with_write(self, offset: int) -> bool:
        kinds = [access.kind for access, _ in self.accesses if np.any(access.offsets == offset)]
        return kinds[-1:] == [AccessKind.WRITE]


class BlockShapes(Observer):
    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self.uses: dict[Allocation, _Use] = {}

    def access(self, machine: Machine, access: Access) -> None:
        if access.allocation and access.is_shared:
            use = self.uses.setdefault(access.allocation, _Use())
            if len(use.accesses) < _MAX_LOGGED // (1 + machine.width // 1_024):
                use.accesses.append((access, machine.loops[-1] if machine.loops else None))
            else:
                use.unfollowed += 1

    def lost_access(self, machine: Machine, allocation: Allocation | None) -> None:
        if allocation in machine.shared.values() and allocation:
            self.uses.setdefault(allocation, _Use()).unfollowed += 1

    def possible_access(self, machine: Machine, access: Access) -> None:
        if access.allocation and access.is_shared:
            self.uses[access.allocation].unfollowed -= 1  # It was told as a lost one first.
            self.access(machine, access)

    def possible_overrun(self, machine: Machine, access: Access) -> None:
        """That is no witness, but it shows that a block or a size which we chose does not suit the kernel."""
        record = machine.launch
        if (
            record
            and access.is_shared
            and running_code(machine).sources(access.address) & THREAD
            and is_sure(machine)
        ):
            record.is_overfilled, record.is_inconclusive = True, bool(record.chosen)

    def scattered(self, machine: Machine, access: Access, address: Unknown) -> None:
        if (
            access.allocation
            and access.is_shared
            and access.kind is AccessKind.WRITE
            and not machine.is_summarising
        ):
            self.uses.setdefault(access.allocation, _Use()).has_scattered_write = True

    def finish(self, machine: Machine) -> None:
        record = machine.launch
        assert record
        if record.is_block_assumed:
            record.is_underfilled = any(map(_reads_past_writes, self.uses.values()))
            return
        followed = {array: use for array, use in self.uses.items() if not use.unfollowed}
        has_gone_on = all(isinstance(each, Race) and each.is_of_threads for each in machine.witnesses)
        is_whole = has_gone_on and not (record.obstacle or record.unseen)
        record.fits_dynamic_shared = is_whole and all(
            array in followed for array in self.uses if array.is_dynamic
        )
        for array, use in followed.items():
            if loop := self._drops_element(use):
                machine.report(WrongBlock(Place(loop.condition.site if loop.condition else loop.site), None))
            for read in machine.witnesses:
                if isinstance(read, UnwrittenRead) and read.touch.storage == array.storage:
                    is_beyond = read.touch.offset >= self.threads.per_block * read.touch.size
                    read.is_past_block = is_beyond and self._has_slot_for_each(use)

    def _is_own_slot(self, access: Access) -> bool:
        return bool(np.all(access.offsets == self.threads.rank.take(np.asarray(access.lanes)) * access.size))

    def _has_slot_for_each(self, use: _Use) -> bool:
        writes = use.of_kind(writes=True)
        return bool(writes) and all(map(self._is_own_slot, writes))

    def _drops_element(self, use: _Use) -> ir.Loop | None:
        """The loop in which fewer than half of an odd count of slots go on, while the last is never read."""
        count = self.threads.per_block
        for access, loop in use.accesses if count & (count - 1) else ():
            if access.kind is not AccessKind.WRITE or not self._is_own_slot(access):
                continue
            previous, count = count, int(np.count_nonzero(np.asarray(access.lanes) < self.threads.per_block))
            is_halved = previous % 2 and 0 < count == previous // 2
            if loop and is_halved and use.ends_with_write((previous - 1) * access.size):
                return loop
        return None


def _reads_past_writes(use: _Use) -> bool:
    written, read = (
        max((int(np.max(access.offsets)) + access.size for access in use.of_kind(writes)), default=0)
        for writes in (True, False)
    )
    return 0 < written < read and not use.has_scattered_write


def check_collective(machine: Machine, site: ir.Site | None, declared: list[Value]) -> None:
    place, (x, y, z) = machine.place(site), (machine.uniform(extent) for extent in declared)
    machine.collectives.add(place)
    is_of_all = machine.mask is True and is_sure(machine)
    if x and y and z and is_of_all and machine.threads and (x, y, z) != machine.threads.block:
        machine.report(WrongBlock(place, (x, y, z)))
