"""Searches a log of one array's accesses for two that conflict."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cuda_ls.machine.reach import Guards
from cuda_ls.machine.state import Access, Assumption, Round
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.values import Array, Bits
from cuda_ls.machine.witnesses import Scope

_MAX_ROWS = 450_000
_MAX_DENSE_CELLS = 1 << 21
_MAX_CONTESTED = 100_000
_MAX_CELLS_PER_ACCESS = 32


class Entry(NamedTuple):
    access: Access
    barriers: Bits
    """How many of the block's barriers each lane had passed."""
    warp_barriers: Bits
    assumptions: tuple[Assumption, ...]
    rounds: tuple[Round, ...]
    guards: Guards


class Table(NamedTuple):
    """A row for each thread's access to each cell, in the order of the run."""

    cell: Array
    lane: Array
    entry: Array
    position: Array
    """Among the lanes of its entry."""


def tabulate(threads: Threads, entries: list[Entry], is_shared: bool) -> Table:
    sizes = [entry.access.size for entry in entries]
    unit = int(np.gcd.reduce(sizes))
    columns: list[tuple[Array, Array, int]] = []
    for number, entry in enumerate(entries):
        access = entry.access
        lanes = np.asarray(access.lanes)
        cells = np.broadcast_to(access.offsets // unit, lanes.shape)
        columns += [
            (cells + part, lanes, number) for part in range(min(access.size // unit, _MAX_CELLS_PER_ACCESS))
        ]
    counts = np.array([len(lanes) for _, lanes, _ in columns])
    counts = counts[: max(int(np.searchsorted(np.cumsum(counts), _MAX_ROWS)), 1)]
    del columns[len(counts) :]
    cell, lane = (np.concatenate([np.asarray(column[part]) for column in columns]) for part in (0, 1))
    cell -= cell.min()
    if is_shared:
        cell += threads.slot.take(lane) * (int(cell.max()) + 1)
    position = np.arange(len(cell)) - np.repeat(np.cumsum(counts) - counts, counts)
    return Table(cell, lane, np.repeat([number for _, _, number in columns], counts), position)


def contested(table: Table, is_writer: Array) -> Table:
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
    return Table(cell[rows], table.lane[rows], table.entry[rows], table.position[rows])


def _numbered(*columns: Array) -> Array:
    """One number for each distinct row."""
    key = columns[0]
    for column in columns[1:]:
        key = np.unique(key * (int(column.max()) + 1) + column, return_inverse=True)[1]
    return key


class Search:
    """Among the contested rows. Rows fall into groups within which nothing orders different members."""

    def __init__(
        self, threads: Threads, entries: list[Entry], table: Table, writes: Array, reads: Array, sums: Array
    ) -> None:
        self.threads, self.table = threads, table
        self.block, self.warp = threads.slot.take(table.lane), threads.warp.take(table.lane)
        self.racing_entries: list[int] = []
        """The reads in any of the conflicts that were last looked for."""
        self.is_write, self.is_read, self.is_sum = (flags[table.entry] for flags in (writes, reads, sums))
        self.size = np.array([entry.access.size for entry in entries])[table.entry]
        self.barriers, self.warp_barriers, self.value = np.zeros((3, len(table.cell)), np.int64)
        bounds = np.searchsorted(table.entry, np.arange(len(entries) + 1))
        for entry, start, end in zip(entries, bounds, bounds[1:], strict=False):
            rows = slice(start, end)
            self.barriers[rows] = _at(entry.barriers, table.lane[rows])
            self.warp_barriers[rows] = _at(entry.warp_barriers, table.lane[rows])
            self.value[rows] = _at(entry.access.stored, table.position[rows])

    @cached_property
    def _between_barriers(self) -> Array:
        return _numbered(self.table.cell, self.block, self.barriers)

    def conflict(self, scope: Scope, entries: Array) -> tuple[int, int] | None:
        """Two rows, the earlier first, of the entries that are flagged."""
        table, counts = self.table, entries[self.table.entry]
        if scope is Scope.GRID:
            group, member = table.cell, self.block
        elif scope is Scope.BLOCK:
            group, member = self._between_barriers, self.warp
        else:
            group, member = _numbered(table.cell, self.warp, self.barriers, self.warp_barriers), table.lane
        rows = np.arange(len(group))
        rival = _rivals(group, member, self.is_write & counts)
        is_same_value = self.is_write & (self.value == self.value[rival]) & (self.size == self.size[rival])
        races = (rival >= 0) & counts & ~is_same_value & ~self._reads_own_write(group, member)
        if not races.any() and self.is_sum.any():
            rival = _rivals(group, member, self.is_sum & counts)
            races = (rival >= 0) & (rival < rows) & self.is_read & counts
        self.racing_entries = np.unique(table.entry[races & self.is_read]).tolist()
        return _earliest(races, rival)

    def conflict_in_doubt(self, possible: Array, certain: Array) -> tuple[int, int] | None:
        """An unknown condition may pick threads that never meet: one warp, or the cells of one colour.

        So one of the two accesses must be certain, and the cell's only writer must be in another warp.
        """
        table, group = self.table, self._between_barriers
        counts, is_certain = possible[table.entry], certain[table.entry]
        has_two_writers = np.zeros(int(group.max()) + 1, bool)
        has_two_writers[group[self.is_write & (_rivals(group, table.lane, self.is_write) >= 0)]] = True
        rival = _rivals(group, self.warp, self.is_write & counts)
        is_read = self.is_read & counts & (is_certain | is_certain[rival])
        return _earliest((rival >= 0) & is_read & ~has_two_writers[group], rival)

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
