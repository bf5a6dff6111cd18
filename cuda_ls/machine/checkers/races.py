"""Finds two threads that meet at one address, one with a plain write, and nothing between to order them.

Accesses are only logged as they happen. The log of shared memory is searched at each barrier, and that of
global memory at the end, so an array that is only read costs nothing.
"""

from collections.abc import Iterator

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.checkers.conflicts import Entry, Search, contested, tabulate
from cuda_ls.machine.checkers.updates import data_index
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.reach import assumptions, differs_within_block, is_uniform, surely_passing
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.threads import WARP_SIZE, Threads
from cuda_ls.machine.values import Array, Bits, Unknown
from cuda_ls.machine.witnesses import AccessKind, Race, Scope

_MAX_LOGGED = 1_000_000
"""Accesses by single threads. Past it, races are missed."""
_MAX_RACES = 8
"""A loop shows the same one in every round, and each search for it is costly."""
_MAX_WORLDS = 4


class Races(Observer):
    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self.logs: dict[Allocation, list[Entry]] = {}
        self.logged = self.found = 0
        self.barriers: Bits = 0
        self.warp_barriers: Bits = 0

    def access(self, machine: Machine, access: Access) -> None:
        # In global memory, `volatile` marks a flag.
        if access.is_shared or (access.is_global and not access.is_volatile):
            self._log(machine, access)

    def possible_access(self, machine: Machine, access: Access) -> None:
        if access.is_shared:
            self._log(machine, access)

    def scattered(self, machine: Machine, access: Access, address: Unknown) -> None:
        """An index from data may well be 0. Of a plain write, it may as well avoid what others touch."""
        if not access.is_shared or access.kind is AccessKind.WRITE or machine.is_summarising:
            return
        code = running_code(machine)
        if (
            access.address not in code.updates
            and differs_within_block(machine, address)
            and data_index(code, access)
        ):
            self._log(machine, access)

    def _log(self, machine: Machine, access: Access) -> None:
        if access.allocation and self.logged <= _MAX_LOGGED and self.found < _MAX_RACES:
            self.logged += len(machine.active)
            context = assumptions(machine), machine.rounds, tuple(machine.guards)
            self.logs.setdefault(access.allocation, []).append(
                Entry(access, self.barriers, self.warp_barriers, *context)
            )

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        # In a correct kernel, a test that leads to a barrier lets all of a block through, or none.
        for assumption in () if is_opaque else assumptions(machine):
            assumption.is_uniform |= bool(assumption.tests) and assumption.exit not in machine.final_labels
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
                if is_shared or not machine.has_fence:
                    found += filter(None, [_earliest_race(machine, self.threads, entries, is_shared)])
        found.sort(key=lambda pair: pair[0])
        others = [race for _, race in found if not race.update]
        # One barrier mends the races in all arrays, and the block's takes the place of a warp's.
        first = sorted(others, key=lambda race: race.scope is Scope.WARP)[:1]
        for _, race in found:
            if race.update or race in first:
                self.found += 1
                machine.report(race)


def _earliest_race(
    machine: Machine, threads: Threads, entries: list[Entry], is_shared: bool
) -> tuple[int, Race] | None:
    """With the step at which it is complete."""
    kinds = np.array([entry.access.kind.value for entry in entries], int)
    is_write, is_read = kinds == AccessKind.WRITE.value, kinds == AccessKind.READ.value
    # Reading what atomics are changing is a common way to poll, but not for a sum in shared memory.
    is_sum = (kinds == AccessKind.ATOMIC_ADD.value) & is_shared & is_read.any()
    if not (is_write | is_sum).any():
        return None
    table = tabulate(threads, entries, is_shared)
    machine.steps += 60 + len(table.cell) // 40
    table = contested(table, (is_write | is_sum)[table.entry])
    if not len(table.cell):
        return None
    search = Search(threads, entries, table, is_write, is_read, is_sum)
    found = None
    for scope, rows in _conflicts(machine, search, entries, is_shared):
        race = _race(machine, search, entries, scope, rows)
        if race:
            found = entries[table.entry[rows[1]]].access.step, race
            # Where the threads of one block are to blame too, that rests on no guess about the grid.
            if scope is not Scope.GRID or not (
                race.update or (machine.launch and machine.launch.is_explored)
            ):
                break
    return found


def _conflicts(
    machine: Machine, search: Search, entries: list[Entry], is_shared: bool
) -> Iterator[tuple[Scope, tuple[int, int]]]:
    code = running_code(machine)
    matters = np.array(
        [
            entry.access.kind is not AccessKind.READ or not code.only_sets_bits(entry.access.address)
            for entry in entries
        ]
    )
    across_warps = matters & ~np.array([_is_spare_read(entries[at : at + 3]) for at in range(len(entries))])
    for possible, certain in _worlds(machine, entries):
        machine.steps += 300 + len(search.table.cell) // 2
        for scope in (Scope.BLOCK, Scope.WARP) if is_shared else (Scope.GRID, Scope.BLOCK, Scope.WARP):
            if rows := search.conflict(scope, certain & (across_warps if scope is Scope.BLOCK else matters)):
                yield scope, rows
        if np.any(possible & ~certain) and (
            rows := search.conflict_in_doubt(possible & across_warps, certain)
        ):
            yield Scope.BLOCK, rows


def _worlds(machine: Machine, entries: list[Entry]) -> Iterator[tuple[Array, Array]]:
    """For each way that a whole block may take: the entries that may be on it, and those that are."""
    ways = [
        frozenset(each.key or each for each in entry.assumptions if is_uniform(machine, each))
        for entry in entries
    ]
    is_sure = np.array([all(is_uniform(machine, each) for each in entry.assumptions) for entry in entries])
    distinct = list(dict.fromkeys(ways))
    for world in [way for way in distinct if not any(way < other for other in distinct)][:_MAX_WORLDS]:
        possible = np.array([way <= world for way in ways])
        yield possible, possible & is_sure


def _is_spare_read(entries: list[Entry]) -> bool:
    """Of the first. In a volatile `s[t] += s[t + 8]`, the top lanes reach into the next warp in vain."""
    read = entries[0].access
    if not read.is_volatile or read.kind is not AccessKind.READ:
        return False
    write = next((entry.access for entry in entries if entry.access.kind is AccessKind.WRITE), None)
    if write is None or not np.array_equal(np.asarray(read.lanes), np.asarray(write.lanes)):
        return False
    distance = (read.offsets - write.offsets) // read.size
    return bool(np.all((distance > 0) & (distance < WARP_SIZE)))


def _race(
    machine: Machine, search: Search, entries: list[Entry], scope: Scope, rows: tuple[int, int]
) -> Race | None:
    code = running_code(machine)
    table, updates = search.table, code.updates
    earlier, later = (entries[table.entry[row]] for row in rows)
    first, second = (
        machine.touch(entries[table.entry[row]].access, int(table.position[row])) for row in rows
    )
    update = updates.get(later.access.address)
    update = update if update is updates.get(earlier.access.address) and search.both_write(*rows) else None
    loop = _carrying_loop(earlier, later)
    is_simultaneous = earlier is later or (update is not None and loop is None)
    if scope is Scope.WARP and machine.process.session.warps_keep_in_step and not is_simultaneous:
        return None
    if not _meet_for_any_count(machine, earlier, later):
        return None
    race = Race(second.place, first, second, scope, is_simultaneous, search.both_write(*rows))
    race.update, race.loop = update, loop
    race.sources = code.sources(earlier.access.address) | code.sources(later.access.address)
    race.is_in_collective = machine.collectives.issuperset([first.place, second.place])
    race.is_warp_synced = bool(search.warp_barriers[rows[0]] != search.warp_barriers[rows[1]])
    places = dict.fromkeys(entries[number].access.place for number in search.racing_entries)
    race.others = [place for place in places if place not in (first.place, second.place)]
    return race


def _carrying_loop(earlier: Entry, later: Entry) -> ir.Loop | None:
    for before, after in zip(earlier.rounds, later.rounds, strict=False):
        if before != after:
            return after.loop if before[:2] == after[:2] else None
    return None


def _meet_for_any_count(machine: Machine, earlier: Entry, later: Entry) -> bool:
    """Two threads still do if only the first few pass a test such as `threadIdx.x < n`."""
    sides = []
    for entry in (earlier, later):
        lanes = np.asarray(entry.access.lanes)
        passing = surely_passing(machine, entry.guards, lanes)
        sides.append(
            (lanes[passing], np.broadcast_to(entry.access.offsets, lanes.shape)[passing], entry.access)
        )
    (lanes, offsets, access), (other_lanes, other_offsets, other) = sorted(
        sides, key=lambda side: len(side[0])
    )
    if all(len(own) == len(np.asarray(whole.lanes)) for own, _, whole in sides):
        return True
    return any(
        np.any(
            (other_lanes != lane)
            & (other_offsets < offset + access.size)
            & (offset < other_offsets + other.size)
        )
        for lane, offset in zip(lanes[: 4 * WARP_SIZE], offsets, strict=False)
    )
