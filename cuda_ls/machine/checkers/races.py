"""Finds two threads that meet at one address, one with a plain write, and nothing between to order them.

Accesses are only logged as they happen. The log of shared memory is searched at each barrier, and that of
global memory at the end, so an array that is only read costs nothing.
"""

from typing import NamedTuple

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.state import Access, Halt, Machine, Observer
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.values import Array, Bits
from cuda_ls.machine.witnesses import AccessKind, Race, Scope

_MAX_LOGGED = 1_000_000
"""Accesses by single threads. Past it, races are missed."""
_MAX_ROWS = 450_000
_MAX_DENSE_CELLS = 1 << 21
_MAX_CONTESTED = 100_000
_MAX_CELLS_PER_ACCESS = 32


class _Entry(NamedTuple):
    access: Access
    barriers: Bits
    """How many of the block's barriers each lane had passed."""
    warp_barriers: Bits
    is_certain: bool = True


class _Table(NamedTuple):
    """A row for each thread's access to each cell, in the order of the run."""

    cell: Array
    lane: Array
    entry: Array
    position: Array
    """Among the lanes of its entry."""


class Races(Observer):
    def __init__(self, threads: Threads, warps_keep_in_step: bool) -> None:
        self.threads, self.warps_keep_in_step = threads, warps_keep_in_step
        self.logs: dict[Allocation, list[_Entry]] = {}
        self.logged = 0
        self.barriers: Bits = 0
        self.warp_barriers: Bits = 0

    def access(self, machine: Machine, access: Access) -> None:
        allocation = access.allocation
        if allocation is None or access.lanes is None or allocation.space in (Space.LOCAL, Space.HOST):
            return
        # In global memory, `volatile` marks a flag.
        if self.logged > _MAX_LOGGED or (access.is_volatile and allocation.space is not Space.SHARED):
            return
        self.logged += len(access.lanes)
        self.logs.setdefault(allocation, []).append(_Entry(access, self.barriers, self.warp_barriers))

    def possible_access(self, machine: Machine, access: Access) -> None:
        allocation = access.allocation
        is_plain = access.kind in (AccessKind.READ, AccessKind.WRITE) and not access.is_volatile
        if allocation and allocation.space is Space.SHARED and is_plain and self.logged <= _MAX_LOGGED:
            self.logged += len(machine.active)
            entry = _Entry(access, self.barriers, self.warp_barriers, is_certain=False)
            self.logs.setdefault(allocation, []).append(entry)

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        arrived = np.broadcast_to(machine.mask, machine.width).reshape(-1, self.threads.per_block).any(axis=1)
        if arrived.all():
            self.barriers = self.barriers + 1
            self._search(machine, only_shared=True)
        else:
            self.barriers = self.barriers + arrived.take(self.threads.slot)

    def warp_barrier(self, machine: Machine) -> None:
        self.warp_barriers = self.warp_barriers + machine.mask

    def grid_barrier(self, machine: Machine) -> None:
        self._search(machine, only_shared=False)

    def finish(self, machine: Machine) -> None:
        self._search(machine, only_shared=False)

    def _search(self, machine: Machine, only_shared: bool) -> None:
        found: list[tuple[int, Race]] = []
        for allocation in list(self.logs):
            is_shared = allocation.space is Space.SHARED
            if is_shared or not only_shared:
                entries = self.logs.pop(allocation)
                self.logged -= sum(len(np.asarray(entry.access.lanes)) for entry in entries)
                certain = [entry for entry in entries if entry.is_certain]
                race = self._race(machine, certain, is_shared) if is_shared or not machine.has_fence else None
                if race is None and 0 < len(certain) < len(entries):
                    race = self._race(machine, entries, is_shared)
                found += [race] if race else []
        if found:
            machine.report(min(found, key=lambda pair: pair[0])[1])
            raise Halt

    def _race(self, machine: Machine, entries: list[_Entry], is_shared: bool) -> tuple[int, Race] | None:
        """The earliest, with the step at which it is complete."""
        kinds = np.array([entry.access.kind.value for entry in entries], int)
        is_write, is_read = kinds == AccessKind.WRITE.value, kinds == AccessKind.READ.value
        # Reading what atomics are changing is a common way to poll, but not for a sum in shared memory.
        is_sum = (kinds == AccessKind.ATOMIC_ADD.value) & is_shared & is_read.any()
        if not (is_write | is_sum).any():
            return None
        table = self._table(entries, is_shared)
        machine.steps += 60 + len(table.cell) // 40
        table = _contested(table, (is_write | is_sum)[table.entry])
        if not len(table.cell):
            return None
        machine.steps += 300 + len(table.cell) // 2
        search = _Search(self.threads, entries, table, is_write, is_read, is_sum)
        scopes = [Scope.BLOCK] if self.warps_keep_in_step else [Scope.BLOCK, Scope.WARP]
        is_certain = all(entry.is_certain for entry in entries)
        scopes = (scopes if is_shared else [Scope.GRID, *scopes]) if is_certain else [Scope.BLOCK]
        for scope in scopes:
            rows = search.conflict(scope) if is_certain else search.conflict_in_doubt()
            if rows:
                accesses = [entries[table.entry[row]].access for row in rows]
                first, second = (
                    machine.touch(access, int(table.position[row]))
                    for access, row in zip(accesses, rows, strict=True)
                )
                is_simultaneous = accesses[0] is accesses[1] or (
                    first.is_update and first.place == second.place
                )
                race = Race(second.place, first, second, scope, is_simultaneous, search.both_write(*rows))
                race.is_warp_synced = bool(search.warp_barriers[rows[0]] != search.warp_barriers[rows[1]])
                places = dict.fromkeys(entries[number].access.place for number in search.racing_entries)
                race.others = [place for place in places if place not in (first.place, second.place)]
                return accesses[1].step, race
        return None

    def _table(self, entries: list[_Entry], is_shared: bool) -> _Table:
        sizes = [entry.access.size for entry in entries]
        unit = int(np.gcd.reduce(sizes))
        columns: list[tuple[Array, Array, int]] = []
        for number, entry in enumerate(entries):
            access = entry.access
            lanes = np.asarray(access.lanes)
            cells = np.broadcast_to(access.offsets // unit, lanes.shape)
            columns += [
                (cells + part, lanes, number)
                for part in range(min(access.size // unit, _MAX_CELLS_PER_ACCESS))
            ]
        counts = np.array([len(lanes) for _, lanes, _ in columns])
        counts = counts[: max(int(np.searchsorted(np.cumsum(counts), _MAX_ROWS)), 1)]
        del columns[len(counts) :]
        cell, lane = (np.concatenate([np.asarray(column[part]) for column in columns]) for part in (0, 1))
        cell -= cell.min()
        if is_shared:
            cell += self.threads.slot.take(lane) * (int(cell.max()) + 1)
        position = np.arange(len(cell)) - np.repeat(np.cumsum(counts) - counts, counts)
        return _Table(cell, lane, np.repeat([number for _, _, number in columns], counts), position)


def _contested(table: _Table, is_writer: Array) -> _Table:
    """The rows of the cells that are written, and that more than one thread touches."""
    cell = table.cell
    if cell.max() >= _MAX_DENSE_CELLS:
        cell = np.unique(cell, return_inverse=True)[1]
    owners = np.full(int(cell.max()) + 1, -1, np.int32)
    owners[cell[is_writer]] = table.lane[is_writer]
    owner = owners.take(cell)
    is_contested = np.zeros(len(owners), bool)
    is_contested[cell[(owner >= 0) & (owner != table.lane)]] = True
    rows = np.flatnonzero(is_contested.take(cell))[:_MAX_CONTESTED]
    return _Table(cell[rows], table.lane[rows], table.entry[rows], table.position[rows])


def _numbered(*columns: Array) -> Array:
    """One number for each distinct row."""
    key = columns[0]
    for column in columns[1:]:
        key = np.unique(key * (int(column.max()) + 1) + column, return_inverse=True)[1]
    return key


class _Search:
    """Among the contested rows. Rows fall into groups within which nothing orders different members."""

    def __init__(
        self, threads: Threads, entries: list[_Entry], table: _Table, writes: Array, reads: Array, sums: Array
    ) -> None:
        self.threads, self.table = threads, table
        self.racing_entries: list[int] = []
        """The reads in any of the conflicts that were last looked for."""
        self.is_write, self.is_read, self.is_sum = (flags[table.entry] for flags in (writes, reads, sums))
        self.is_volatile = np.array([entry.access.is_volatile for entry in entries])[table.entry]
        self.is_certain = np.array([entry.is_certain for entry in entries])[table.entry]
        self.size = np.array([entry.access.size for entry in entries])[table.entry]
        self.barriers, self.warp_barriers, self.value = np.zeros((3, len(table.cell)), np.int64)
        bounds = np.searchsorted(table.entry, np.arange(len(entries) + 1))
        for entry, start, end in zip(entries, bounds, bounds[1:], strict=False):
            rows = slice(start, end)
            self.barriers[rows] = _at(entry.barriers, table.lane[rows])
            self.warp_barriers[rows] = _at(entry.warp_barriers, table.lane[rows])
            self.value[rows] = _at(entry.access.stored, table.position[rows])

    def conflict(self, scope: Scope) -> tuple[int, int] | None:
        """Two rows, the earlier first."""
        table = self.table
        block, warp = self.threads.slot.take(table.lane), self.threads.warp.take(table.lane)
        if scope is Scope.GRID:
            group, member = table.cell, block
        elif scope is Scope.BLOCK:
            group, member = _numbered(table.cell, block, self.barriers), warp
        else:
            group, member = _numbered(table.cell, warp, self.barriers, self.warp_barriers), table.lane
        # Code that counts on a warp keeping in step says so with `volatile`.
        counts = ~self.is_volatile if scope is Scope.WARP else np.ones(len(group), bool)
        rows = np.arange(len(group))
        rival = _rivals(group, member, self.is_write & counts)
        is_same_value = self.is_write & (self.value == self.value[rival]) & (self.size == self.size[rival])
        races = (rival >= 0) & counts & ~is_same_value & ~self._reads_own_write(group, member)
        if not races.any() and self.is_sum.any():
            rival = _rivals(group, member, self.is_sum)
            races = (rival >= 0) & (rival < rows) & self.is_read & counts
        self.racing_entries = np.unique(table.entry[races & self.is_read]).tolist()
        return _earliest(races, rival)

    def conflict_in_doubt(self) -> tuple[int, int] | None:
        """An unknown condition may pick threads that never meet: one warp, or the cells of one colour.

        So one of the two accesses must be certain, and the cell's only writer must be in another warp.
        """
        table, warp = self.table, self.threads.warp.take(self.table.lane)
        group = _numbered(table.cell, self.threads.slot.take(table.lane), self.barriers)
        has_two_writers = np.zeros(int(group.max()) + 1, bool)
        has_two_writers[group[self.is_write & (_rivals(group, table.lane, self.is_write) >= 0)]] = True
        rival = _rivals(group, warp, self.is_write)
        is_one_certain = self.is_certain | self.is_certain[rival]
        return _earliest((rival >= 0) & self.is_read & is_one_certain & ~has_two_writers[group], rival)

    def both_write(self, first: int, second: int) -> bool:
        table = self.table
        writers = table.lane[self.is_write & (table.cell == table.cell[first])]
        return bool(table.lane[first] in writers and table.lane[second] in writers)

    def _reads_own_write(self, group: Array, member: Array) -> Array:
        """Such a read is safe if all the writes agree. If they do not, that is the race."""
        thread, rows = _numbered(group, member), np.arange(len(group))
        first_write = np.full(int(thread.max()) + 1, len(rows))
        np.minimum.at(first_write, thread[self.is_write], rows[self.is_write])
        return np.asarray(self.is_read & (first_write[thread] < rows))


def _earliest(races: Array, rival: Array) -> tuple[int, int] | None:
    if not races.any():
        return None
    row = int(np.argmin(np.where(races, np.maximum(np.arange(len(rival)), rival), len(rival))))
    return min(row, int(rival[row])), max(row, int(rival[row]))


def _at(bits: Bits, index: Array) -> Bits:
    return bits if isinstance(bits, int) else bits.take(index)


def _rivals(group: Array, member: Array, is_writer: Array) -> Array:
    """For each row, a writer's row in its group that belongs to another member, or else -1."""
    writers = np.flatnonzero(is_writer)
    first = np.full(int(group.max()) + 1, -1)
    first[group[writers[::-1]]] = writers[::-1]
    others = writers[member[writers] != member[first[group[writers]]]]
    second = np.full(len(first), -1)
    second[group[others[::-1]]] = others[::-1]
    leader = first[group]
    return np.where((leader >= 0) & (member[leader] == member), second[group], leader)
