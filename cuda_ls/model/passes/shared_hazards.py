"""Shared memory that one thread writes and another reads, with no barrier between."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.cuda.cooperation import FIRST_WITH_INDEPENDENT_THREADS
from cuda_ls.model.effects import Access, Action, Event
from cuda_ls.model.passes.dependence import BLOCK, DATA, INPUT, ROUND, THREAD, UNKNOWN
from cuda_ls.model.passes.device_programs import DeviceProgram, device_programs, is_shared
from cuda_ls.model.passes.lifetimes import is_action
from cuda_ls.model.passes.memo import for_each
from cuda_ls.model.passes.scenes import Round, Scene, UnsureError, symbols
from cuda_ls.model.passes.timeline import can_run, successors
from cuda_ls.model.program import Program
from cuda_ls.model.regions import Region
from cuda_ls.model.sizes import Operation, Size, Symbol

_BARRIERS = ("block barrier", "collective", "unseen", "skipped")
_FAR_ROUND = 45
_MAX_TRIALS = 150
"""Pairs of accesses that are worked out for one kernel."""
Footprint = dict[tuple[int, ...], set[int]]
"""The threads that touch each address."""


class Hazard(NamedTuple):
    first: Event
    second: Event
    loop: Region | None
    threads: tuple[int, int] | None = None
    """One that does the first, and another that does the second."""
    is_within_warp: bool = False


@for_each(device_programs)
def shared_hazards(program: Program, device: DeviceProgram) -> Iterator[Hazard]:
    warps_split = any(arch >= FIRST_WITH_INDEPENDENT_THREADS for arch in program.archs)
    if any(map(is_shared, device.accesses)):
        yield from _Search(device, warps_split).hazards()
    yield from _reused_storage(device.events)


def _reused_storage(events: list[Event]) -> Iterator[Hazard]:
    users: dict[object, set[Event]] = defaultdict(set)
    for event in events:
        if isinstance(event, Action) and event.kind == "collective" and can_run(event):
            storage = event.operands[1].value.pointer
            if (
                storage
                and storage.offset
                and storage.offset.constant is not None
                and storage.target.root.storage
            ):
                users[storage.target, storage.offset].add(event)
    barriers = {each for each in events if is_action(each, *_BARRIERS)} if users else set()
    for same in users.values():
        for index, first in enumerate(events):
            for second, loop, passed in successors(events, index, barriers, same) if first in same else ():
                if not passed and not _may_exclude_each_other(first, second):
                    yield Hazard(first, second, loop)


def _may_exclude_each_other(first: Event, second: Event) -> bool:
    return bool(
        first.region.conditions_beyond(second.region) and second.region.conditions_beyond(first.region)
    )


class _Search:
    def __init__(self, device: DeviceProgram, warps_split: bool) -> None:
        self.device = device
        self.warps_split = warps_split
        self.trials = 0
        self.barriers = {each for each in device.events if is_action(each, *_BARRIERS, "warp")}

        self.waiting = {loop for each in self.barriers for loop in each.region.loops}

        self.has_many_warps = any(is_action(each, "block barrier") for each in self.barriers)

    def hazards(self) -> Iterator[Hazard]:
        events = self.device.events
        by_memory: dict[Symbol, list[Access]] = defaultdict(list)
        for access in filter(is_shared, self.device.accesses):
            by_memory[access.place.root].append(access)
        positions = {event: index for index, event in enumerate(events)}
        for accesses in by_memory.values():
            pairs = [
                (loop is not None, positions[second], -positions[first], first, second, loop, bool(passed))
                for first in accesses
                if (rivals := {each for each in accesses if _conflict(first, each)})
                for second, loop, passed in successors(events, positions[first], self.barriers, set(rivals))
                if all(is_action(each, "warp") for each in passed)
            ]
            mended: list[int] = []
            for is_next_round, end, start, first, second, loop, warp_waits in sorted(
                pairs, key=lambda each: each[:3]
            ):
                # Each finding stands for one barrier, which would part other pairs as well.
                if any(
                    (-start < each or each <= end) if is_next_round else -start < each <= end
                    for each in mended
                ):
                    continue
                assert isinstance(second, Access)
                if hazard := self._try(first, second, loop, warp_waits):
                    mended.append(end)
                    yield hazard

    def _try(self, first: Access, second: Access, loop: Region | None, warp_waits: bool) -> Hazard | None:
        dependence = self.device.dependence
        sources = dependence.of_place(first.place) | dependence.of_place(second.place)
        is_own_slot = first.place == second.place and loop is None and first.guards == second.guards
        if UNKNOWN in sources or (is_own_slot and not first.is_atomic) or self.trials > _MAX_TRIALS:
            return None
        # Unknown tests on both sides may pick the same thread, or the same warp.
        unknown = [
            [each for each in access.guards if UNKNOWN in dependence.of(each)] for access in (first, second)
        ]
        if (any(unknown) and warp_waits) or (
            all(unknown) and not all(map(_is_upper_bound, unknown[0] + unknown[1]))
        ):
            return None
        self.trials += 1
        for scene in self.device.scenes or [self.device.scene_without_launch]:
            try:
                pairs = list(_witnesses(scene, first, second, loop, self.waiting))
            except UnsureError:
                continue
            across = next((each for each in pairs if each[0] // WARP_SIZE != each[1] // WARP_SIZE), None)
            if across and (scene.knows_block or self.has_many_warps or not warp_waits):
                return Hazard(first, second, loop, across)
            if pairs and not warp_waits and self.warps_split and first.writes and second.reads:
                return Hazard(first, second, loop, pairs[0], is_within_warp=True)
        return None


def _is_upper_bound(guard: Size) -> bool:
    test = guard.atom
    return type(test) is Operation and test.name == "<" and test.right.constant is None


def _conflict(first: Access, second: Access) -> bool:
    if (first.is_atomic and second.is_atomic) or not (
        (first.writes and second.reads) or (first.reads and second.writes)
    ):
        return False
    steps = zip(first.place.steps, second.place.steps, strict=False)
    return all(isinstance(a, Size) if isinstance(b, Size) else a == b for a, b in steps)


def _witnesses(
    scene: Scene, first: Access, second: Access, loop: Region | None, waiting: set[Region]
) -> Iterator[tuple[int, int]]:
    """A pair of threads that meet at an address, then one from different warps. `waiting` loops hold a barrier."""
    opens = [{guard for guard in each.guards if scene.is_open(guard)} for each in (first, second)]
    depth = min(len(first.place.steps), len(second.place.steps))
    offsets = [
        [step for step in each.place.steps[:depth] if isinstance(step, Size)] for each in (first, second)
    ]
    is_read_after = first.writes and second.reads
    writer, written = (first, offsets[0]) if is_read_after else (second, offsets[1])
    is_scattered = not writer.is_atomic and any(DATA in scene.dependence.of(each) for each in written)
    if is_scattered or not (opens[0] <= opens[1] or opens[1] <= opens[0]):
        return
    every = [*offsets[0], *offsets[1]]
    if any(_divides_by_a_sample(scene, each) for each in every):
        return
    # An index from data may well be 0.
    data = {
        symbol: 0
        for each in every
        for symbol in symbols(each)
        if scene.dependence.of_symbol(symbol) == {DATA}
    }
    common = loop.loops if loop else [each for each in first.region.loops if each in second.region.loops]
    is_first = True
    for at in scene.nest(common, scene.start() | data):
        later = scene.next_round(loop, at) if loop else at
        before = _footprint(scene, first, offsets[0], _rounds(scene, first, common, at, waiting, last=True))
        after = before and _footprint(
            scene, second, offsets[1], _rounds(scene, second, common, later, waiting)
        )
        for address in sorted(before.keys() & after.keys()):
            readers, writers = (
                (after[address], before[address]) if is_read_after else (before[address], after[address])
            )
            # A thread that stores there itself reads its own value, or one like it.
            others = readers if writer.is_atomic else readers - writers
            for reader in sorted({min(others), max(others)}) if others else ():
                for rival in sorted({min(writers), max(writers)} - {reader}):
                    is_far = reader // WARP_SIZE != rival // WARP_SIZE
                    if is_far or is_first:
                        yield (rival, reader) if is_read_after else (reader, rival)
                    if is_far:
                        return
                    is_first = False


def _rounds(
    scene: Scene, access: Access, common: list[Region], at: Round, waiting: set[Region], last: bool = False
) -> list[Round]:
    """Of the loops that hold only this access. A barrier in one leaves only its last round, or its first."""
    own = [each for each in access.region.loops if each not in common]
    while any(each in waiting for each in own):
        outer = own.pop()
        at = scene.last_round(outer, at) if last else next(scene.rounds(outer, at))
    rounds = list(scene.nest(own, at))
    # The first rounds of a walk over an array may stay within one warp's slots.
    return [*rounds, scene.leap(own[0], rounds[0], _FAR_ROUND)] if own else rounds


def _divides_by_a_sample(scene: Scene, offset: Size) -> bool:
    """Our large numbers would put all threads into one row."""
    return any(
        type(atom) is Operation
        and scene.dependence.of(atom.left) & THREAD
        and symbols(atom.right)
        and scene.open_symbols(atom.right)
        for atom in offset.atoms
    )


def _may_let_all_through(scene: Scene, guard: Size) -> bool:
    """A test that we cannot work out, or one against a count that we do not know."""
    test = guard.atom
    is_below_count = (
        type(test) is Operation and test.name == "<" and not scene.dependence.of(test.right) & THREAD
    )
    return UNKNOWN in scene.dependence.of(guard) or (
        is_below_count
        and type(test) is Operation
        and bool(scene.dependence.of(test.right) & BLOCK)
        and INPUT in scene.dependence.of(test.right)
    )


def _footprint(scene: Scene, access: Access, offsets: list[Size], rounds: list[Round]) -> Footprint:
    found: Footprint = defaultdict(set)
    guards = tuple(each for each in access.guards if not _may_let_all_through(scene, each))
    has_unknown_end = any(ROUND in scene.dependence.of(each) for each in access.guards if each not in guards)
    for at in rounds[:1] if has_unknown_end else rounds:
        try:
            threads = scene.passing(guards, at)
            values = [scene.value(each, at) for each in offsets] if threads else []
        except UnsureError:
            if at is rounds[0]:
                raise
            continue
        if any(isinstance(each, list) for each in values):
            addresses = list(
                zip(
                    *[[each] * scene.threads if isinstance(each, int) else each for each in values],
                    strict=True,
                )
            )
            for thread in threads:
                found[addresses[thread]].add(thread)
        elif threads:
            found[tuple(each for each in values if isinstance(each, int))].update(threads)
    return found
