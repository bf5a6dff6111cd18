"""Shared memory that one thread writes and another reads, with no barrier between."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.cuda.cooperation import FIRST_WITH_INDEPENDENT_THREADS
from cuda_ls.model.effects import Access, Action, Event
from cuda_ls.model.passes.dependence import UNKNOWN
from cuda_ls.model.passes.device_programs import DeviceProgram, device_programs, is_shared
from cuda_ls.model.passes.evaluation import UnsureError
from cuda_ls.model.passes.meetings import Meetings
from cuda_ls.model.passes.memo import for_each
from cuda_ls.model.passes.timeline import can_run, is_action, successors
from cuda_ls.model.program import Program
from cuda_ls.model.regions import Region
from cuda_ls.model.sizes import Operation, Size, Symbol

_BARRIERS = ("block barrier", "collective", "unseen", "skipped")
_MAX_BLOCKS = 3
_MAX_ACCESSES = 200
"""Of one array. Each may meet each other one."""
_MAX_TRIALS = 150
"""Pairs of accesses that are worked out for one kernel."""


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

        block_barriers = [each for each in self.barriers if is_action(each, "block barrier")]
        self.has_many_warps = bool(block_barriers)
        self.uniform = {guard for each in block_barriers for guard in each.guards}
        """A test that leads to a block's barrier lets all of its threads through, or none."""

    @cached_property
    def meetings(self) -> list[Meetings]:
        waiting = {loop for each in self.barriers for loop in each.region.loops}
        by_block = {(each.block, each.knows_block): each for each in reversed(self.device.scenes)}
        scenes = [*by_block.values()][::-1][:_MAX_BLOCKS] or [self.device.scene_without_launch]
        return [Meetings(each, waiting) for each in scenes]

    def hazards(self) -> Iterator[Hazard]:
        events = self.device.events
        by_memory: dict[Symbol, list[Access]] = defaultdict(list)
        for access in filter(is_shared, self.device.accesses):
            if len(by_memory[access.place.root]) < _MAX_ACCESSES:
                by_memory[access.place.root].append(access)
        final = {each for each in self.barriers if not is_action(each, "warp")}
        positions = {event: index for index, event in enumerate(events)}
        for accesses in by_memory.values():
            pairs = [
                (loop is not None, positions[second], -positions[first], first, second, loop, bool(passed))
                for first in accesses
                if (rivals := {each for each in accesses if _conflict(first, each)})
                for second, loop, passed in successors(
                    events, positions[first], self.barriers, set(rivals), final
                )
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
            [each for each in access.guards if UNKNOWN in dependence.of(each) and each not in self.uniform]
            for access in (first, second)
        ]
        if (any(unknown) and warp_waits) or (
            all(unknown) and not all(map(_is_upper_bound, unknown[0] + unknown[1]))
        ):
            return None
        self.trials += 1
        for meetings in self.meetings:
            try:
                pairs = list(meetings.witnesses(first, second, loop))
            except UnsureError:
                continue
            across = next((each for each in pairs if each[0] // WARP_SIZE != each[1] // WARP_SIZE), None)
            if across and (meetings.scene.knows_block or self.has_many_warps or not warp_waits):
                return Hazard(first, second, loop, across)
            if pairs and not warp_waits and self.warps_split and first.writes and second.reads:
                return Hazard(first, second, loop, pairs[0], is_within_warp=True)
        return None


def _is_upper_bound(guard: Size) -> bool:
    test = guard.atom
    return type(test) is Operation and test.name == "<" and test.right.constant is None


def _polls(read: Access) -> bool:
    """A loop's test may watch a counter that others add to."""
    return any(loop.site and loop.site.contains(read.site) for loop in read.region.loops)


def _conflict(first: Access, second: Access) -> bool:
    if (first.is_atomic and second.is_atomic) or not (
        (first.writes and second.reads) or (first.reads and second.writes)
    ):
        return False
    if any(one.is_atomic and _polls(other) for one, other in ((first, second), (second, first))):
        return False
    steps = zip(first.place.steps, second.place.steps, strict=False)
    return all(isinstance(a, Size) if isinstance(b, Size) else a == b for a, b in steps)
