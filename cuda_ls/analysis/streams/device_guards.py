"""PyTorch ops that launch on whichever device happens to be current."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from cuda_ls.analysis.cursor import roots
from cuda_ls.analysis.link_index import referrers
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.streams.default_stream import takes_tensors
from cuda_ls.analysis.timeline import can_run, is_action, timeline
from cuda_ls.flow.events import Action, ActionKind, Event, Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.syntax import tree

_GUARDS = (ActionKind.GUARDS_DEVICE, ActionKind.SETS_DEVICE, ActionKind.UNNAMED_GUARD, ActionKind.SKIPPED)
_MAX_HOPS = 3


class FaultKind(Enum):
    MISSING = auto()
    UNNAMED = auto()
    """The guard is a temporary, which ends with its statement."""
    LATE = auto()
    """The guard comes after a question about the current device."""


class GuardFault(NamedTuple):
    summary: Summary
    kind: FaultKind
    event: Launch | Action
    """The launch that has no guard, or else the guard."""
    query: Action | None = None
    """The question that a late guard comes after."""


def guard_faults(program: Program) -> list[GuardFault]:
    """A guard is missing only from a function that Python calls."""
    faults = _faults(program)
    unguarded = {fault.summary.function.name for fault in faults if fault.kind is FaultKind.MISSING}
    internal = {name for name in unguarded if not _is_called_by_python(program, name, _MAX_HOPS)}
    return [
        fault
        for fault in faults
        if fault.kind is not FaultKind.MISSING or fault.summary.function.name not in internal
    ]


@for_each(host_functions)
def _faults(program: Program, summary: Summary) -> Iterator[GuardFault]:
    own = [event for event in summary.events if isinstance(event, Action) and can_run(event)]
    for action in own:
        if action.kind is ActionKind.UNNAMED_GUARD:
            yield GuardFault(summary, FaultKind.UNNAMED, action)
    if not takes_tensors(summary):
        return
    events = timeline(summary)
    guard = next(filter(_is_guard, events), None)
    before = events[: events.index(guard)] if guard else events
    launches = [event for event in before if isinstance(event, Launch) and can_run(event)]
    is_own_guard = isinstance(guard, Action) and guard in own and guard.kind is ActionKind.GUARDS_DEVICE
    if is_own_guard and isinstance(guard, Action) and (query := _query_before(guard, before)):
        yield GuardFault(summary, FaultKind.LATE, guard, query)
    elif launches and not _asks_for_device(before[: before.index(launches[0])]):
        yield from (GuardFault(summary, FaultKind.MISSING, launch) for launch in launches)


def _is_guard(event: Event) -> bool:
    return is_action(event, *_GUARDS)


def _query_before(guard: Action, earlier: list[Event]) -> Action | None:
    """A call whose answer depends on the current device. Asking which device that is does no harm."""
    queries = (
        event for event in earlier if isinstance(event, Action) and event.kind is ActionKind.ASKS_DEVICE
    )
    return next(
        (
            query
            for query in queries
            if query.name != "current_device" and query.region.leads_to(guard.region)
        ),
        None,
    )


def _asks_for_device(events: list[Event]) -> bool:
    """The op may then test that its tensors are on the current device, which does as well as a guard."""
    return any(
        isinstance(event, Action) and event.name in ("current_device", "cudaGetDevice") for event in events
    )


def _is_called_by_python(program: Program, name: str, hops: int) -> bool:
    """It is bound, or a function that is bound reaches it through callers that set no guard."""
    for other in chain([program], referrers(program, name)):
        if name in other.result(bound_names):
            return True
        callers = other.host_code if hops and other is not program else []
        if any(
            _calls_without_guard(caller, name) and _is_called_by_python(other, caller.function.name, hops - 1)
            for caller in callers
        ):
            return True
    return False


def _calls_without_guard(caller: Summary, name: str) -> bool:
    for event in timeline(caller):
        if isinstance(event, Action) and event.name == name:
            return True
        if _is_guard(event):
            return False
    return False


def bound_names(program: Program) -> set[str]:
    """The names that the file gives to `m.def(...)` or `m.impl(...)`.

    None of them if it uses pybind11's `call_guard`, which may set the device.
    """
    own = filter(program.host.is_own, program.host.items)
    names: set[str] = set()
    for cursor in (cursor for item in own for root in roots(item) for cursor in root.walk()):
        match cursor.node:
            case tree.Call(callee=tree.Member(name=tree.Name(name="def" | "impl")), arguments=arguments):
                names.update(*map(_names_outside_lambdas, arguments))
    return set() if "call_guard" in names else names


def _names_outside_lambdas(node: tree.Node) -> set[str]:
    if isinstance(node, tree.Lambda):
        return set()
    own = {node.name} if isinstance(node, tree.Name) else set()
    return own.union(*map(_names_outside_lambdas, tree.children(node)))
