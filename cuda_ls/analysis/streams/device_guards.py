"""PyTorch ops that launch on whichever device happens to be current."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.other_files import programs_naming
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.streams.default_stream import takes_tensors
from cuda_ls.analysis.timeline import can_run, is_action, timeline
from cuda_ls.flow.events import Action, ActionKind, Event, Launch
from cuda_ls.flow.summary import Summary

_BINDS = re.compile(r"\.\s*(?:def|impl)\s*\(([^;\[]*)")
_GUARDS = (ActionKind.GUARDS_DEVICE, ActionKind.SETS_DEVICE, ActionKind.UNNAMED_GUARD, ActionKind.SKIPPED)
_MAX_HOPS = 3


class GuardFault(NamedTuple):
    summary: Summary
    kind: str
    """missing, unnamed or late."""
    event: Launch | Action
    query: Event | None = None


def guard_faults(program: Program) -> list[GuardFault]:
    faults = _faults(program)
    names = {each.summary.function.name for each in faults if each.kind == "missing"}
    bound = {name for name in names if _is_bound(program, name, _MAX_HOPS)}
    return [each for each in faults if each.kind != "missing" or each.summary.function.name in bound]


@for_each(host_functions)
def _faults(program: Program, summary: Summary) -> Iterator[GuardFault]:
    own = [each for each in summary.events if isinstance(each, Action) and can_run(each)]
    yield from (GuardFault(summary, "unnamed", each) for each in own if each.kind is ActionKind.UNNAMED_GUARD)
    if not takes_tensors(summary):
        return
    events = timeline(summary)
    guard = next((each for each in events if _is_guard(each)), None)
    before = events[: events.index(guard)] if guard else events
    launch = next((each for each in before if isinstance(each, Launch) and can_run(each)), None)
    query = next(
        (
            each
            for each in before
            if is_action(each, ActionKind.ASKS_DEVICE)
            and guard
            and each.region.leads_to(guard.region)
            and _is_kept(each)
        ),
        None,
    )
    if isinstance(guard, Action) and guard in own and guard.kind is ActionKind.GUARDS_DEVICE and query:
        yield GuardFault(summary, "late", guard, query)
    elif launch and not _may_be_guarded_unseen(before[: before.index(launch)]):
        yield from (
            GuardFault(summary, "missing", each)
            for each in before
            if isinstance(each, Launch) and can_run(each)
        )


def _is_guard(event: Event) -> bool:
    return is_action(event, *_GUARDS)


def _is_kept(query: Event) -> bool:
    """Whoever only tests the device's properties has not picked a stream or sized a grid yet."""
    assert isinstance(query, Action)
    return query.name != "current_device"


def _may_be_guarded_unseen(events: list[Event]) -> bool:
    """A test that the tensors are on the current device does as well."""
    return any(
        isinstance(each, Action) and each.name in ("current_device", "cudaGetDevice") for each in events
    )


def _is_bound(program: Program, name: str, hops: int) -> bool:
    """Python calls it, directly or through functions that set no guard."""
    word = re.compile(rf"(?<![\w\"]){re.escape(name)}\b(?!\")")
    for each in chain(
        [program], programs_naming(program, name, r"NAME(?:\s*[,)]|\s*\([^;{}]*\)\s*;(?=[\s\S]*\{))")
    ):
        code = each.files[each.path][1] if each.path in each.files else ""
        if any(word.search(binding) for binding in _BINDS.findall(code)) and "call_guard" not in code:
            return True
        for caller in each.host_code if hops and each is not program else ():
            events = timeline(caller)
            call = next((event for event in events if isinstance(event, Action) and event.name == name), None)
            if (
                call
                and not any(map(_is_guard, events[: events.index(call)]))
                and _is_bound(each, caller.function.name, hops - 1)
            ):
                return True
    return False
