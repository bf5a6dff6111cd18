"""Sums that start from memory that nothing has written."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.function_trees import has_operator
from cuda_ls.analysis.memo import for_each, host_functions, kernels
from cuda_ls.analysis.memory.homes import origins
from cuda_ls.analysis.memory.kernel_accesses import kernel_accesses
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, is_action, memory_of, timeline
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import BufferKind, Symbol
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_ACCUMULATING = (AccessMode.UPDATE, AccessMode.ATOMIC_ADD)


class Accumulation(NamedTuple):
    update: Access
    allocation: Transfer | Action | None = None
    launch: Launch | None = None
    argument: Site | None = None


@for_each(host_functions)
def into_global_memory(program: Program, summary: Summary) -> Iterator[Accumulation]:
    events = timeline(summary) if summary.launches else []
    for launch, root, site, allocation in _first_uses(events):
        kernel = kernel_of(program, launch)
        if kernel is None or kernel.is_damaged or _is_incomplete(kernel):
            continue
        accesses = [access for each, access in kernel_accesses(launch, kernel) if each is root]
        others = [each for each in accesses if each.mode not in (*_ACCUMULATING, AccessMode.READ)]
        updates = [each for each in accesses if each.mode in _ACCUMULATING and _adds(each)]
        if updates and not others and not _writes_elsewhere(kernel):
            yield Accumulation(updates[0], allocation, launch, site)


def _adds(access: Access) -> bool:
    cursor = access.statement and cursor_at(access.statement)
    if access.is_atomic or cursor is None:
        return access.is_atomic
    subtracts = isinstance(cursor.node, tree.Assign) and cursor.node.operator == "-"
    return subtracts or has_operator(cursor.site, "+", "++", "x++")


def _is_incomplete(kernel: Summary) -> bool:
    return any(is_action(each, ActionKind.SKIPPED) for each in timeline(kernel))


def _writes_elsewhere(kernel: Summary) -> bool:
    """In code that may not be compiled, or through a pointer that we have lost."""
    return any(
        isinstance(each, Access)
        and each.mode not in (*_ACCUMULATING, AccessMode.READ, AccessMode.ADDRESS)
        and (
            each.region.is_doubtful
            or any(not root.is_input and not root.storage for root in origins(each.place.root))
        )
        for each in timeline(kernel)
    )


def _first_uses(events: list[Event]) -> Iterator[tuple[Launch, Symbol, Site, Transfer | Action]]:
    """Launches that are the first to get some new memory."""
    fresh: dict[Symbol, Transfer | Action] = {}
    reachable: set[Symbol] = set()
    for event in events:
        named = (
            [(origin, site) for root, site in memory_of(event) for origin in origins(root)]
            if fresh or not isinstance(event, Access)
            else []
        )
        if isinstance(event, (Transfer, Action)) and _is_allocation(event):
            fresh.update((root, event) for root, _ in named)
        elif is_action(event, ActionKind.SKIPPED) or (
            isinstance(event, Transfer) and _fills_unknown_memory(named)
        ):
            fresh.clear()
        elif is_action(event, ActionKind.UNSEEN, ActionKind.THRUST):
            for root in reachable | {root for root, _ in named}:
                fresh.pop(root, None)
        elif isinstance(event, Access) and event.mode in (AccessMode.STORED, AccessMode.ADDRESS):
            reachable.update(root for root, _ in named)
        else:
            counts = [root for root, _ in named]
            for root, site in named:
                allocation = fresh.pop(root, None)
                if not (allocation and isinstance(event, Launch) and can_run(event)):
                    continue
                if counts.count(root) == 1 and not _is_used_in_its_loops(events, event, root, allocation):
                    yield event, root, site, allocation


def _is_used_in_its_loops(events: list[Event], launch: Launch, root: Symbol, allocation: Event) -> bool:
    """Another branch may set it up in the first round."""
    loops = [each for each in launch.region.loops if not each.holds(allocation.region)]
    is_conditional = bool(loops and launch.region.conditions_beyond(loops[-1]))
    return is_conditional and any(
        each is not launch
        and loops[-1].holds(each.region)
        and any(root is named for named, _ in memory_of(each))
        for each in events
    )


def _is_allocation(event: Transfer | Action) -> bool:
    if isinstance(event, Action):
        return event.kind is ActionKind.EMPTY_TENSOR
    return event.effect is Effect.ALLOCATES and event.name.startswith("cu") and can_run(event)


def _fills_unknown_memory(named: list[tuple[Symbol, Site]]) -> bool:
    return any(root.storage is None and not root.is_input for root, _ in named[:1])


@for_each(kernels)
def into_shared_memory(program: Program, kernel: Summary) -> Iterator[Accumulation]:
    if kernel.is_damaged or _is_incomplete(kernel):
        return
    uses: dict[object, list[Access]] = {}
    for event in timeline(kernel):
        if isinstance(event, Access) and event.mode is not AccessMode.ADDRESS:
            for root in origins(event.place.root):
                if root.storage and root.storage.home is MemorySpace.SHARED:
                    uses.setdefault(
                        "dynamic" if root.storage.kind is BufferKind.DYNAMIC else root, []
                    ).append(event)
                elif not root.is_input and not root.storage and event.mode is not AccessMode.READ:
                    uses.setdefault(None, [])
    for accesses in uses.values() if None not in uses else ():
        updates = [each for each in accesses if each.mode in _ACCUMULATING and _adds(each) and can_run(each)]
        if updates and all(each.mode in (*_ACCUMULATING, AccessMode.READ) for each in accesses):
            yield Accumulation(updates[0])
