"""Host code that does not wait for the device work that it depends on."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import Homes
from cuda_ls.analysis.memory.placement import kernel_accesses
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.program import Program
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
from cuda_ls.flow.symbolic import CREATED, ZERO, BufferKind, Symbol, SymInt
from cuda_ls.flow.values import Operand
from cuda_ls.syntax.items import Site

Work = Launch | Transfer
_SHARED_WITH_DEVICE = (MemorySpace.MANAGED, MemorySpace.PINNED, MemorySpace.REGISTERED)


class Hazard(NamedTuple):
    kind: str
    """read, overwrite, scope, timer or printf."""
    work: Work
    event: Event
    site: Site
    summary: Summary


class _Range(NamedTuple):
    """Memory that work in flight uses."""

    root: Symbol
    home: str
    is_written: bool
    start: SymInt | None = ZERO
    bytes: SymInt | None = None
    """None for all of it."""


def stream_of(work: Work) -> Operand | None:
    return work.stream if isinstance(work, Transfer) else next(iter(work.configuration[3:]), None)


@for_each(host_functions)
def hazards(program: Program, summary: Summary) -> Iterator[Hazard]:
    events = timeline(summary) if summary.launches or summary.transfers else []
    work = [
        (index, each)
        for index, each in enumerate(events)
        if (isinstance(each, Launch) or _is_async(each)) and isinstance(each, Work) and can_run(each)
    ]
    if not work or summary.function.runs_on_device:
        return
    waits = {each for each in events if _may_wait(program, summary, each)}
    for index, each in work:
        for used in _ranges(program, summary, each):
            yield from _conflicts(summary, index, each, used, waits)
    launches = [(index, each) for index, each in work if isinstance(each, Launch)]
    yield from _early_stops(program, summary, launches, waits)
    if summary.function.name == "main":
        yield from _lost_output(program, summary, launches, waits)


def _is_async(event: Event) -> bool:
    return (
        isinstance(event, Transfer)
        and event.effect in (Effect.COPIES, Effect.SETS)
        and event.name.endswith("Async")
    )


def _may_wait(program: Program, summary: Summary, event: Event) -> bool:
    """By the runtime's page on "API synchronization behavior"."""
    if isinstance(event, Transfer):
        if not event.name.startswith("cu") or _is_async(event):
            return False
        if event.effect not in (Effect.COPIES, Effect.SETS):
            return event.effect is Effect.COUNTS
        # A fill or a copy that stays within device memory returns at once.
        homes = [program.result(Homes).of_value(summary, value) for value, _ in event.memory]
        return not homes or not all(
            home and home.name in (MemorySpace.DEVICE, MemorySpace.CONSTANT) for home in homes
        )
    if is_action(event, ActionKind.RELEASES):
        return isinstance(event, Action) and event.name.startswith("cu") and not event.name.endswith("Async")
    return is_action(event, ActionKind.WAITS, ActionKind.UNSEEN, ActionKind.SKIPPED, ActionKind.THRUST)


def _is_awaited(events: list[Event], index: int, work: Work, waits: list[Event]) -> bool:
    return any(not _is_for_other_work(events, index, work, wait) for wait in waits)


def _is_for_other_work(events: list[Event], index: int, work: Work, wait: Event) -> bool:
    if not isinstance(wait, Action) or wait.kind is not ActionKind.WAITS or not wait.operands:
        return False
    if any(is_action(each, ActionKind.ORDERS) for each in events[index:]):
        return False  # Waiting for one stream may then be waiting for another.
    awaited = wait.operands[0].value.integer
    if "Event" in wait.name:
        records = [
            (position, each)
            for position, each in enumerate(events)
            if isinstance(each, Action) and each.kind is ActionKind.RECORDS
        ]
        if not all(_created(each.operands[0]) for _, each in records if each.operands):
            return False
        own = [(position, each) for position, each in records if each.operands[0].value.integer == awaited]
        return bool(own) and all(position < index and not each.region.loops for position, each in own)
    stream = stream_of(work)
    return (
        stream is not None
        and _created(stream)
        and _created(wait.operands[0])
        and stream.value.integer != awaited
    )


def _created(operand: Operand) -> bool:
    atom = operand.value.integer and operand.value.integer.atom
    return isinstance(atom, Symbol) and atom.name == CREATED


def _ranges(program: Program, summary: Summary, work: Work) -> Iterator[_Range]:
    homes = program.result(Homes)
    if isinstance(work, Transfer):
        for position, (value, _) in enumerate(work.memory):
            home, is_written = homes.of_value(summary, value), position == 0 and work.has_destination
            is_local = home and home.name is MemorySpace.HOST and is_written and not work.via
            if value.pointer and home and (home.name in _SHARED_WITH_DEVICE or is_local):
                total, whole = work.total and work.total.plain, home.buffer.bytes and home.buffer.bytes.plain
                part = None if total and total == whole else total
                if total and not value.pointer.target.steps:
                    yield _Range(value.pointer.target.root, home.name, is_written, value.pointer.offset, part)
        return
    candidates = {
        pointer.target.root: home.name
        for value in filter(None, (*(each.value for each in work.arguments), *work.held))
        for pointer in pointers_within(value)
        if pointer.offset == ZERO
        and (home := homes.of(summary, pointer.target.root))
        and home.name in _SHARED_WITH_DEVICE
    }
    kernel = kernel_of(program, work) if candidates else program.kernel_of(work)
    if kernel and (candidates or _uses_managed_variables(kernel)):
        for root in dict.fromkeys(root for root, access in kernel_accesses(work, kernel) if access.writes):
            if root in candidates or (
                root.storage and root.storage.home is MemorySpace.MANAGED and root.parent is None
            ):
                yield _Range(root, candidates.get(root, "managed"), is_written=True)


def _uses_managed_variables(kernel: Summary) -> bool:
    storages = (each.place.root.storage for each in timeline(kernel) if isinstance(each, Access))
    return any(each and each.home is MemorySpace.MANAGED for each in storages)


def _conflicts(summary: Summary, index: int, work: Work, used: _Range, waits: set[Event]) -> Iterator[Hazard]:
    events = timeline(summary)
    touches = {each: site for each in running_events(summary) if (site := _host_use(each, used))}
    storage, later = used.root.storage, [each for each in events[index:] if each in waits]
    is_scoped = storage and storage.kind is BufferKind.SCOPED and not used.is_written and not work.via
    if is_scoped and not _is_awaited(events, index, work, later):
        yield Hazard("scope", work, work, work.name_site, summary)
    if not touches:
        return
    if used.home == "host" and _is_awaited(events, index, work, later):
        return  # The runtime stages a copy to pageable memory, so only giving that up is a mistake.
    for event, loop, passed in successors(events, index, waits, set(touches)):
        is_polled = any(region.site and region.site.contains(event.site) for region in event.region.loops)
        if (
            not is_polled
            and not _is_awaited(events, index, work, passed)
            and _overlaps(used, event, loop)
            and not (
                work.region.conditions_beyond(event.region) and event.region.conditions_beyond(work.region)
            )
        ):
            yield Hazard("read" if used.is_written else "overwrite", work, event, touches[event], summary)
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
        pointers = [each.value.pointer for each in event.memory]
        offset = next((each.offset for each in pointers if each and each.target.root is used.root), None)
    else:
        steps = event.place.steps if isinstance(event, Access) else ()
        offset = steps[0] if steps and isinstance(steps[0], SymInt) else ZERO
    if offset is None or used.start is None:
        return False
    if loop and any(type(atom) is Symbol and not atom.is_input for atom in used.start.atoms):
        return False
    distance = offset - used.start
    for region in event.region.loops:
        starts = {each.symbol: each.first for each in region.counters}
        distance = distance.mapped(lambda atom, starts=starts: starts.get(atom))  # type: ignore[misc]
    return distance.constant is not None and 0 <= distance.constant < (used.bytes.constant or 1)


def _early_stops(
    program: Program, summary: Summary, launches: list[tuple[int, Launch]], waits: set[Event]
) -> Iterator[Hazard]:
    """Readings of a clock come in pairs. Whoever also times with events means to time the host."""
    events = timeline(summary)
    clocks = [index for index, each in enumerate(events) if is_action(each, ActionKind.CLOCK)]
    if len(clocks) % 2 or any(is_action(each, ActionKind.RECORDS) for each in events):
        return
    for start, stop in zip(clocks[::2], clocks[1::2], strict=True):
        timed, clock = [each for each in launches if start < each[0] < stop], events[stop]
        if not timed or not can_run(clock):
            continue
        index, launch = timed[-1]
        if (kernel := program.kernel_of(launch)) and not kernel.events:
            continue  # An empty kernel is there to time the launch.
        # In a loop that waits in each round, only the last round is missed.
        if any(
            each in waits and set(each.region.loops) & set(launch.region.loops)
            for each in events[start:index]
        ):
            continue
        for _, loop, passed in successors(events, index, waits, {clock}):
            if loop is None and not _is_awaited(events, index, launch, passed):
                yield Hazard("timer", launch, clock, own_site(clock), summary)


def _lost_output(
    program: Program, summary: Summary, launches: list[tuple[int, Launch]], waits: set[Event]
) -> Iterator[Hazard]:
    events = timeline(summary)
    if any(is_action(each, ActionKind.OWNS_DEVICE_MEMORY) for each in events):
        return
    for index, launch in launches:
        is_awaited = any(each in waits and not _is_on_failure(each, launch) for each in events[index:])
        kernel = None if is_awaited else kernel_of(program, launch)
        if kernel and any(is_action(each, ActionKind.PRINTS) and can_run(each) for each in timeline(kernel)):
            yield Hazard("printf", launch, launch, launch.name_site, summary)


def _is_on_failure(wait: Event, launch: Launch) -> bool:
    """In a branch of its own that ends the program, as a failed check does."""
    return is_action(wait, ActionKind.UNSEEN) and any(
        each.jumps_past for each in wait.region.conditions_beyond(launch.region)
    )
