"""A function's events with those of its callees put in, and which of them can come between two others."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.regions import Region
from cuda_ls.flow.summary import Inlined, Summary
from cuda_ls.flow.symbolic import POINTEE, Guards, Pointer, Symbol
from cuda_ls.flow.values import Value
from cuda_ls.flow.walk.core import MAX_DEPTH
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct

MAX_EVENTS = 1500
"""Further calls count as calls of code that we cannot see."""
_MAX_REPEATS = 3
_OF_NO_USE_TO_CALLERS = frozenset(
    {ActionKind.RETURNS, ActionKind.KEEPS_TEMPORARY, ActionKind.DROPS_COPY, ActionKind.OWNS}
)


@struct
class _Timelines:
    """Each is filled in when it is first asked for."""

    whole: list[Event] | None = None
    running: list[Event] | None = None
    outline: list[Event] | None = None


def timeline(summary: Summary) -> list[Event]:
    known = summary.facts(_Timelines)
    if known.whole is None:
        events: list[Event] = []
        for event in summary.events:
            if not isinstance(event, Inlined):
                events.append(event)
            elif _fits(event.callee, MAX_EVENTS - len(events)):
                events += _inline(event)
            else:
                events.append(_skipped(event))
        known.whole = events
    return known.whole


def _fits(callee: Summary, room: int) -> bool:
    return callee.height < MAX_DEPTH and len(_outline(callee)) <= room


def _outline(summary: Summary) -> list[Event]:
    """What can matter to callers.

    On the host, repeats of an event tell nothing new until the device gets work.
    """
    known = summary.facts(_Timelines)
    if known.outline is None:
        known.outline = outline = []
        on_device = summary.function.runs_on_device
        repeats: Counter[object] = Counter()
        for event in timeline(summary):
            if isinstance(event, Access):
                if event.mode is AccessMode.ADDRESS or (
                    not on_device and _is_own_host_memory(event.place.root)
                ):
                    continue
                key: object = None if on_device else (event.place.root, event.mode)
            elif isinstance(event, Action):
                if event.kind in _OF_NO_USE_TO_CALLERS:
                    continue
                key = (
                    (event.kind, event.region)
                    if event.kind in (ActionKind.UNSEEN, ActionKind.SKIPPED) and not on_device
                    else None
                )
            else:
                key = None
                repeats.clear()
            repeats[key] += 1
            if key is None or repeats[key] <= _MAX_REPEATS:
                outline.append(event)
    return known.outline


def _is_own_host_memory(root: Symbol) -> bool:
    return root.storage is not None and root.storage.home is MemorySpace.HOST


def _skipped(call: Inlined) -> Action:
    return Action(ActionKind.SKIPPED, "", call.site, [], call.guards, call.region)


def _inline(call: Inlined) -> Iterator[Event]:
    binding = call.binding
    on_device = call.callee.function.runs_on_device
    guards_by_identity: dict[int, Guards | None] = {}
    for event in _outline(call.callee):
        if isinstance(event, (Transfer, Launch)):
            if event not in call.bound:
                yield _skipped(call)
            elif bound := call.bound[event]:
                bound.region = binding.region(event.region, call.region, on_device)
                yield bound
            continue
        if isinstance(event, Access) and not on_device and _is_plain_host_access(binding, event):
            continue
        if id(event.guards) not in guards_by_identity:
            guards_by_identity[id(event.guards)] = _guards(call, event.guards, on_device)
        if (guards := guards_by_identity[id(event.guards)]) is None:
            continue
        region, via = binding.region(event.region, call.region, on_device), (*event.via, call.site)
        if isinstance(event, Action):
            operands = [binding.operand(each) for each in event.operands]
            yield Action(event.kind, event.name, event.site, operands, guards, region, via)
        elif (place := binding.place(event.place)) and _is_memory(place.root):
            yield Access(place, event.type, event.mode, event.site, guards, region, event.on_device, via)


def _is_memory(root: Symbol) -> bool:
    """Not a thread's own variable that went by reference."""
    return root.step == POINTEE or (root.storage is not None and root.storage.home is not MemorySpace.UNKNOWN)


def _guards(call: Inlined, guards: Guards, on_device: bool) -> Guards | None:
    """The device's own conditions tell which threads get there; the host's tell a caller nothing."""
    if not on_device:
        kept = call.binding.guards(guards)
        return None if kept is None else call.guards + kept
    bound = [call.binding.size(guard) for guard in guards]
    if any(guard.constant == 0 for guard in bound):
        return None
    return call.guards + tuple(guard for guard in bound if guard.constant is None)


def _is_plain_host_access(binding: Binding, access: Access) -> bool:
    root = access.place.root
    if root.is_input and root.step == POINTEE and root.parent:
        actual = binding.symbol(root.parent).pointer
        root = actual.target.root if actual else root
    return _is_own_host_memory(root)


def can_run(event: Event) -> bool:
    """It is certainly compiled, runs where it is written, and no test is known to keep it from running."""
    return not event.region.is_doubtful and 0 not in [guard.constant for guard in event.guards]


def running_events(summary: Summary) -> list[Event]:
    known = summary.facts(_Timelines)
    if known.running is None:
        known.running = list(filter(can_run, timeline(summary)))
    return known.running


def own_site(event: Event) -> Site:
    """Where the function itself has it: the event, or the call that leads to it."""
    return event.via[-1] if event.via else event.site


class Successor(NamedTuple):
    event: Event
    loop: Region | None
    """The loop in whose next round it runs."""
    passed: list[Event]
    """The marked events that may run between the two."""


def successors(
    events: list[Event], index: int, marked: set[Event], wanted: set[Event], final: set[Event] | None = None
) -> Iterator[Successor]:
    """The wanted events that can run after the one at an index: further down, or in a loop's next round.

    The search ends at a `final` one that nothing can get round.
    """
    first = events[index].region
    passed: list[Event] = []
    for event in islice(events, index + 1, None):
        if (event in wanted or event in marked) and first.leads_to(event.region):
            if event in wanted:
                yield Successor(event, None, _leading_to(passed, event))
            if event in marked:
                passed.append(event)
                if final and event in final and event.region.holds(first) and not event.region.jumps_past:
                    return
    for loop in first.loops:
        if not first.goes_round(loop):
            continue
        rest = [each for each in passed if each.region.goes_round(loop)]
        again: list[Event] = []
        for event in events:
            if (event in wanted or event in marked) and loop.holds(event.region):
                if event in wanted:
                    yield Successor(event, loop, rest + _leading_to(again, event))
                if event in marked:
                    again.append(event)


def _leading_to(passed: list[Event], event: Event) -> list[Event]:
    return [each for each in passed if each.region.leads_to(event.region)]


def pointers_within(value: Value) -> Iterator[Pointer]:
    if value.pointer and value.constant != 0:
        yield value.pointer
    for field in value.fields.values() if value.fields else ():
        yield from pointers_within(field)


def memory_of(event: Event) -> list[tuple[Symbol, Site]]:
    """The memory that an event names."""
    if isinstance(event, Access):
        return [(event.place.root, event.site)]
    operands = (
        event.memory
        if isinstance(event, Transfer)
        else event.arguments
        if isinstance(event, Launch)
        else event.operands
    )
    return [(pointer.target.root, site) for value, site in operands for pointer in pointers_within(value)]


def is_action(event: Event, *kinds: ActionKind) -> bool:
    return type(event) is Action and event.kind in kinds
