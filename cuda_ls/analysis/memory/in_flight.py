"""Host code that waits for nothing between some device work and what depends on it.

That needs no sizes, so it holds for any function. Whether a wait is the right one is for the run to say.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import Homes
from cuda_ls.analysis.memory.kernel_accesses import kernel_accesses
from cuda_ls.analysis.memory.waits import Work, is_async, may_wait
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_main
from cuda_ls.analysis.timeline import (
    can_run,
    is_action,
    memory_of,
    own_site,
    pointers_within,
    running_events,
    successors,
    timeline,
)
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.regions import Region
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import ZERO, BufferKind, Symbol, SymInt
from cuda_ls.syntax.items import Site

_SHARED_WITH_DEVICE = (MemorySpace.MANAGED, MemorySpace.PINNED, MemorySpace.REGISTERED)


class HazardKind(Enum):
    READ = auto()
    """The host reads what the work writes."""
    OVERWRITE = auto()
    """The host writes what the work reads."""
    SCOPE = auto()
    """What the work reads goes out of scope."""
    TIMER = auto()
    LOST_OUTPUT = auto()


class Hazard(NamedTuple):
    kind: HazardKind
    work: Work
    event: Event
    site: Site
    summary: Summary


class _Range(NamedTuple):
    """Memory that work in flight uses."""

    root: Symbol
    space: MemorySpace
    is_written: bool
    start: SymInt | None = ZERO
    bytes: SymInt | None = None
    """None for all of it."""


@for_each(host_functions)
def hazards(program: Program, summary: Summary) -> Iterator[Hazard]:
    events = timeline(summary) if summary.launches or summary.transfers else []
    work = [
        (index, event)
        for index, event in enumerate(events)
        if (isinstance(event, Launch) or is_async(event)) and isinstance(event, Work) and can_run(event)
    ]
    if not work:
        return
    waits = {event for event in events if may_wait(program, summary, event)}
    for index, started in work:
        ranges = (
            _ranges_of_launch(program, summary, started)
            if isinstance(started, Launch)
            else _ranges_of_transfer(program, summary, started)
        )
        for used in ranges:
            yield from _conflicts(summary, index, started, used, waits)
    launches = [(index, event) for index, event in work if isinstance(event, Launch)]
    yield from _early_stops(program, summary, launches, waits)
    if is_main(summary.function):
        yield from _lost_output(program, summary, launches, waits)


def _ranges_of_transfer(program: Program, summary: Summary, work: Transfer) -> Iterator[_Range]:
    total = work.total and work.total.plain
    for position, (value, _) in enumerate(work.memory if total else ()):
        home, is_written = (
            program.result(Homes).of_value(summary, value),
            position == 0 and work.has_destination,
        )
        if not (home and value.pointer) or value.pointer.target.steps:
            continue
        is_pageable_result = home.space is MemorySpace.HOST and is_written and not work.via
        if home.space in _SHARED_WITH_DEVICE or is_pageable_result:
            part = None if home.buffer.bytes and total == home.buffer.bytes.plain else total
            yield _Range(value.pointer.target.root, home.space, is_written, value.pointer.offset, part)


def _ranges_of_launch(program: Program, summary: Summary, work: Launch) -> Iterator[_Range]:
    homes = program.result(Homes)
    candidates = {
        pointer.target.root: home.space
        for value in filter(None, (*(operand.value for operand in work.arguments), *work.held))
        for pointer in pointers_within(value)
        if pointer.offset == ZERO
        and (home := homes.of(summary, pointer.target.root))
        and home.space in _SHARED_WITH_DEVICE
    }
    kernel = kernel_of(program, work) if candidates else program.kernel_of(work)
    if kernel and (candidates or _uses_managed_variables(kernel)):
        for root in dict.fromkeys(root for root, access in kernel_accesses(work, kernel) if access.writes):
            if root in candidates or (
                root.storage and root.storage.home is MemorySpace.MANAGED and root.parent is None
            ):
                yield _Range(root, candidates.get(root, MemorySpace.MANAGED), is_written=True)


def _uses_managed_variables(kernel: Summary) -> bool:
    storages = (event.place.root.storage for event in timeline(kernel) if isinstance(event, Access))
    return any(storage and storage.home is MemorySpace.MANAGED for storage in storages)


def _conflicts(summary: Summary, index: int, work: Work, used: _Range, waits: set[Event]) -> Iterator[Hazard]:
    events = timeline(summary)
    touches = {event: site for event in running_events(summary) if (site := _host_use(event, used))}
    storage, later = used.root.storage, [event for event in events[index:] if event in waits]
    is_scoped = storage and storage.kind is BufferKind.SCOPED and not used.is_written and not work.via
    if is_scoped and not later:
        yield Hazard(HazardKind.SCOPE, work, work, work.name_site, summary)
    if not touches:
        return
    if used.space is MemorySpace.HOST and later:
        return  # A copy to pageable memory waits by itself in practice, so any later wait is enough.
    for event, loop, passed in successors(events, index, waits, set(touches)):
        is_polled = any(region.site and region.site.contains(event.site) for region in event.region.loops)
        if (
            not is_polled
            and not passed
            and _overlaps(used, event, loop)
            and not (
                work.region.conditions_beyond(event.region) and event.region.conditions_beyond(work.region)
            )
        ):
            yield Hazard(
                HazardKind.READ if used.is_written else HazardKind.OVERWRITE,
                work,
                event,
                touches[event],
                summary,
            )
            return


def _host_use(event: Event, used: _Range) -> Site | None:
    """Where the CPU reads what the work writes, or writes what it reads."""
    if isinstance(event, Access):
        is_conflict = event.reads if used.is_written else event.writes
        return event.site if event.place.root is used.root and is_conflict and not event.on_device else None
    if (
        isinstance(event, Transfer)
        and not event.name.startswith("cu")
        and event.effect in (Effect.COPIES, Effect.SETS)
    ):
        sides = memory_of(event)
        return next(
            (site for root, site in (sides[1:] if used.is_written else sides[:1]) if root is used.root), None
        )
    if isinstance(event, Action) and event.kind is ActionKind.RETURNS and used.is_written:
        data = (event.operands[0].value.fields or {}).get("data")
        is_container = event.operands[0].value.type.is_sequence
        return (
            event.site
            if is_container and data and data.pointer and data.pointer.target.root is used.root
            else None
        )
    return None


def _overlaps(used: _Range, event: Event, loop: Region | None) -> bool:
    if used.bytes is None:
        return True
    if isinstance(event, Transfer):
        pointers = [operand.value.pointer for operand in event.memory]
        offset = next(
            (pointer.offset for pointer in pointers if pointer and pointer.target.root is used.root), None
        )
    else:
        steps = event.place.steps if isinstance(event, Access) else ()
        offset = steps[0] if steps and isinstance(steps[0], SymInt) else ZERO
    if offset is None or used.start is None:
        return False
    if loop and any(type(atom) is Symbol and not atom.is_input for atom in used.start.atoms):
        return False
    distance = offset - used.start
    for region in event.region.loops:
        starts: dict[object, SymInt | None] = {counter.symbol: counter.first for counter in region.counters}
        distance = distance.mapped(starts.get)
    return distance.constant is not None and 0 <= distance.constant < (used.bytes.constant or 1)


def _early_stops(
    program: Program, summary: Summary, launches: list[tuple[int, Launch]], waits: set[Event]
) -> Iterator[Hazard]:
    """Clock readings pair up as start and stop. Beside CUDA events, a clock is meant to time the host."""
    events = timeline(summary)
    clocks = [index for index, event in enumerate(events) if is_action(event, ActionKind.CLOCK)]
    if len(clocks) % 2 or any(is_action(event, ActionKind.RECORDS) for event in events):
        return
    for start, stop in zip(clocks[::2], clocks[1::2], strict=True):
        timed, clock = [numbered for numbered in launches if start < numbered[0] < stop], events[stop]
        if not timed or not can_run(clock):
            continue
        index, launch = timed[-1]
        if (kernel := program.kernel_of(launch)) and not kernel.events:
            continue  # An empty kernel is there to time the launch.
        # In a loop that waits in each round, only the last round is missed.
        if any(
            event in waits and set(event.region.loops) & set(launch.region.loops)
            for event in events[start:index]
        ):
            continue
        for _, loop, passed in successors(events, index, waits, {clock}):
            if loop is None and not passed:
                yield Hazard(HazardKind.TIMER, launch, clock, own_site(clock), summary)


def _lost_output(
    program: Program, summary: Summary, launches: list[tuple[int, Launch]], waits: set[Event]
) -> Iterator[Hazard]:
    events = timeline(summary)
    if any(is_action(event, ActionKind.OWNS_DEVICE_MEMORY) for event in events):
        return
    for index, launch in launches:
        has_wait = any(event in waits and not _is_on_failure(event, launch) for event in events[index:])
        kernel = None if has_wait else kernel_of(program, launch)
        if kernel and any(
            is_action(event, ActionKind.PRINTS) and can_run(event) for event in timeline(kernel)
        ):
            yield Hazard(HazardKind.LOST_OUTPUT, launch, launch, launch.name_site, summary)


def _is_on_failure(wait: Event, launch: Launch) -> bool:
    """In a branch of its own that ends the program, as a failed check does."""
    return is_action(wait, ActionKind.UNSEEN) and any(
        branch.jumps_past for branch in wait.region.conditions_beyond(launch.region)
    )
