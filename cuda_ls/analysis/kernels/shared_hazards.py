"""Shared memory that one thread writes and another reads, with no barrier between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import UNKNOWN
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, device_programs, is_shared, offset_of
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.guards import is_upper_bound
from cuda_ls.analysis.kernels.meetings import Meetings
from cuda_ls.analysis.kernels.scenes import Scene
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, is_action, successors
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.cuda.cooperation import FIRST_WITH_INDEPENDENT_THREADS
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Action, ActionKind, Event
from cuda_ls.flow.regions import Region
from cuda_ls.flow.symbolic import Symbol, SymInt, bytes_of

_BARRIERS = (ActionKind.BLOCK_BARRIER, ActionKind.COLLECTIVE, ActionKind.UNSEEN, ActionKind.SKIPPED)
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
    earlier: Hazard | None = None
    """One within a warp that the same barrier mends, if it is put there."""


class _Pair(NamedTuple):
    """Two accesses with at most a warp's barrier between them, and their positions among the events."""

    start: int
    end: int
    first: Access
    second: Access
    loop: Region | None
    warp_waits: bool


@for_each(device_programs)
def shared_hazards(program: Program, device: DeviceProgram) -> Iterator[Hazard]:
    warps_split = any(arch >= FIRST_WITH_INDEPENDENT_THREADS for arch in program.archs)
    if any(map(is_shared, device.accesses)):
        yield from _Search(device, warps_split, in_step=bool(program.archs) and not warps_split).hazards()
    yield from _reused_storage(device.events)


def _reused_storage(events: list[Event]) -> Iterator[Hazard]:
    users: dict[object, set[Event]] = defaultdict(set)
    for event in events:
        if isinstance(event, Action) and event.kind is ActionKind.COLLECTIVE and can_run(event):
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
    def __init__(self, device: DeviceProgram, warps_split: bool, in_step: bool) -> None:
        self.device = device
        self.warps_split = warps_split
        self.in_step = in_step
        """A warp's lanes run as one. With no known arch, neither this nor `warps_split` holds."""
        self.trials = 0
        self.barriers = {each for each in device.events if is_action(each, *_BARRIERS, ActionKind.WARP)}
        self.barriers.update(device.spins)

        block_barriers = [each for each in self.barriers if is_action(each, ActionKind.BLOCK_BARRIER)]
        self.has_many_warps = bool(block_barriers)
        self.uniform = {guard for each in block_barriers for guard in each.guards}
        """A test that leads to a block's barrier lets all of its threads through, or none."""

        self._meetings: dict[tuple[Scene, bool], Meetings] = {}

    @cached_property
    def scenes(self) -> list[Scene]:
        by_block = {(scene.block, scene.knows_block): scene for scene in reversed(self.device.scenes)}
        return [*by_block.values()][::-1][:_MAX_BLOCKS] or [self.device.scene_without_launch]

    def _meetings_in(self, scene: Scene, is_wary: bool = False) -> Meetings:
        if (scene, is_wary) not in self._meetings:
            waiting = {loop for barrier in self.barriers for loop in barrier.region.loops}
            self._meetings[scene, is_wary] = Meetings(scene, waiting, self.uniform, is_wary)
        return self._meetings[scene, is_wary]

    def hazards(self) -> list[Hazard]:
        """Each stands for one barrier, which parts other pairs as well, in whichever array."""
        found: dict[int, Hazard] = {}
        for pair in sorted(self._pairs(), key=lambda pair: (pair.loop is not None, pair.end, -pair.start)):
            parting = [position for position in found if self._parts(position, pair)]
            if any(not found[position].is_within_warp for position in parting):
                continue
            hazard = self._try(pair.first, pair.second, pair.loop, pair.warp_waits)
            if hazard and not parting:
                found[pair.end] = hazard
            elif hazard and not hazard.is_within_warp:
                # The block's barrier takes the place of the warp's.
                found[parting[0]] = hazard._replace(earlier=found[parting[0]])
        return list(found.values())

    def _parts(self, position: int, pair: _Pair) -> bool:
        """A barrier before the event at that position would."""
        region = self.device.events[position].region
        if pair.loop:
            return pair.loop.holds(region) and (pair.start < position or position <= pair.end)
        return pair.start < position <= pair.end and region.leads_to(pair.second.region)

    def _pairs(self) -> Iterator[_Pair]:
        events = self.device.events
        by_memory: dict[Symbol, list[Access]] = defaultdict(list)
        for access in filter(is_shared, self.device.accesses):
            if len(by_memory[access.place.root]) < _MAX_ACCESSES and access not in self.barriers:
                by_memory[access.place.root].append(access)
        final = {barrier for barrier in self.barriers if not is_action(barrier, ActionKind.WARP)}
        positions = {event: index for index, event in enumerate(events)}
        for accesses in by_memory.values():
            for first in accesses:
                rivals: set[Event] = {other for other in accesses if _conflict(first, other)}
                following = (
                    successors(events, positions[first], self.barriers, rivals, final) if rivals else ()
                )
                for second, loop, passed in following:
                    assert isinstance(second, Access)
                    if all(is_action(barrier, ActionKind.WARP) for barrier in passed):
                        yield _Pair(positions[first], positions[second], first, second, loop, bool(passed))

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
            all(unknown) and not all(map(is_upper_bound, unknown[0] + unknown[1]))
        ):
            return None
        self.trials += 1
        for scene in self.scenes:
            pairs = self._witnesses(self._meetings_in(scene), first, second, loop)
            if pairs and self._is_step_of_warp_tree(first, second):
                pairs = [pair for pair in pairs if not _is_across_warps(pair)]
            if not pairs or self._rests_on_a_guess(scene, first, second, loop):
                continue
            across = next(filter(_is_across_warps, pairs), None)
            if across and (scene.knows_block or self.has_many_warps or not warp_waits):
                return Hazard(first, second, loop, across)
            if not warp_waits and self.warps_split and first.writes and second.reads:
                return Hazard(first, second, loop, pairs[0], is_within_warp=True)
        return None

    def _is_step_of_warp_tree(self, first: Access, second: Access) -> bool:
        """`s[t] += s[t + 8]` on volatile memory. The top lanes reach into the next warp, but are spare."""
        write, read = (first, second) if first.writes and second.reads else (second, first)
        own, other = offset_of(write), offset_of(read)
        shift = (other - own).over(bytes_of(read.type)) if own is not None and other is not None else None
        if not read.type.is_volatile or shift is None or not 0 < (shift.constant or 0) < WARP_SIZE:
            return False
        return any(
            each.writes
            and each.place == write.place
            and each.statement
            and each.statement.contains(read.site)
            for each in self.device.accesses
        )

    def _rests_on_a_guess(self, scene: Scene, first: Access, second: Access, loop: Region | None) -> bool:
        """No two threads meet if unknown guards let only few through, or if an unknown block is small."""
        small = self.device.smallest_like(scene)
        if small and small.threads <= WARP_SIZE and self.in_step:
            return True
        others = [self._meetings_in(scene, is_wary=True), *([self._meetings_in(small)] if small else [])]
        return not all(self._witnesses(meetings, first, second, loop) for meetings in others)

    @staticmethod
    def _witnesses(
        meetings: Meetings, first: Access, second: Access, loop: Region | None
    ) -> list[tuple[int, int]]:
        try:
            return list(meetings.witnesses(first, second, loop))
        except UnsureError:
            return []


def _is_across_warps(pair: tuple[int, int]) -> bool:
    return pair[0] // WARP_SIZE != pair[1] // WARP_SIZE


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
    return all(isinstance(a, SymInt) if isinstance(b, SymInt) else a == b for a, b in steps)
