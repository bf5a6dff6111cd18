"""Allocations that are never released."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import levels
from cuda_ls.analysis.cursor import cursor_around
from cuda_ls.analysis.function_trees import storage_name
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import CUDA_HOMES, origins
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import calls_library
from cuda_ls.analysis.timeline import (
    can_run,
    is_action,
    memory_of,
    pointers_within,
    timeline,
)
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import Action, ActionKind, Event, Transfer
from cuda_ls.flow.regions import EVERYTHING, Region, RegionKind
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Symbol
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax.items import Site

_RELEASE_EVERYTHING = ("Reset", "ThreadExit", "CtxDestroy")
"""Words in the names of the calls that end a device's context."""


class Leak(NamedTuple):
    summary: Summary
    allocation: Transfer
    home: MemorySpace
    loop: Region | None = None
    """It is released, but only once, after this loop."""

    @property
    def parameter(self) -> Symbol | None:
        """The by-value parameter that received it, or whose field did."""
        address = self.allocation.value and self.allocation.value.value.pointer
        root = address.target.root if address else None
        return root if root and root.storage and root.storage.allocator == "parameter" else None


def leaks(program: Program) -> list[Leak]:
    """Each in the function that loses it, and not again in that function's callers."""
    found = _leaks(program)
    lost_by_callees = {leak.allocation.site for leak in found if not leak.allocation.via}
    sites: dict[Site, Leak] = {}
    for leak in sorted(found, key=lambda leak: len(leak.allocation.via)):
        chain = (leak.allocation.site, *leak.allocation.via)
        if not (chain[0] in lost_by_callees and chain[1:]) and not any(site in sites for site in chain):
            sites[chain[-1]] = leak
    return list(sites.values())


def _may_be_a_reference(summary: Summary, allocation: Transfer) -> bool:
    """The pointer goes into a parameter whose type may stand for the caller's variable."""
    address = allocation.value and allocation.value.value.pointer
    root = address.target.root if address else None
    if address is None or root is None or root.storage is None or root.storage.allocator != "parameter":
        return False
    type = next((local.type for local in summary.locals if local.site == root.storage.site), None)
    return type is not None and any(
        part.kind in (TypeKind.UNKNOWN, TypeKind.OPAQUE, TypeKind.REFERENCE)
        for part in (
            type,
            *(type.record.fields.get(str(step), type) for step in address.target.steps[:1] if type.record),
        )
    )


def _ends_in_exit(allocation: Transfer) -> bool:
    """It stands on a path that gives up, as when a check repeats its call in the message."""
    return any(
        region.jumps_past is EVERYTHING
        for region in allocation.region.chain
        if region.kind is RegionKind.BRANCH
    )


def _may_be_any(event: Event, roots: list[Symbol]) -> bool:
    """A pointer that we have lost track of is returned or stored."""
    if isinstance(event, Action):
        value = event.operands[0].value
        if not roots and value.constant != 0:
            return value.type.kind in (TypeKind.UNKNOWN, TypeKind.OPAQUE, TypeKind.RECORD)
    elif isinstance(event, Access) and event.mode is not AccessMode.STORED:
        return False
    return any(root.storage is None and not root.is_input for root in roots)


def _may_release_any(release: Event, roots: list[Symbol]) -> bool:
    """It releases a pointer that we have lost track of, such as what unseen code returns."""
    if isinstance(release, Action) and not roots:
        return release.operands[0].value.constant != 0
    return any(root.storage is None and not root.is_input for root in roots)


def _may_retry(summary: Summary, loop: Region, allocation: Transfer) -> bool:
    """The loop's condition can see that the allocation failed: by a status, or by the pointer."""
    condition = loop.site and cursor_around(loop.site)
    if condition is None:
        return False
    calls = (call for level in levels(summary, allocation) for call in level.summary.calls)
    if any(call.family and condition.site.contains(call.site) for call in calls):
        return True
    witnesses = {
        counter.name
        for counter in loop.counters
        if counter.next and any(symbol.type and symbol.type.family for symbol in counter.next.symbols)
    }
    pointer = cursor_around(allocation.memory[0].site)
    if pointer and (name := storage_name(pointer.without_address().node)):
        witnesses.add(name)
    return any(storage_name(part.node) in witnesses for part in condition.walk())


class _Fate(NamedTuple):
    """What becomes of the memory in one function."""

    released: set[Symbol]
    kept: set[Symbol]
    """It is returned, stored, or given to code that we cannot see."""


def _fate(program: Program, summary: Summary, first_allocation: Transfer) -> _Fate | None:
    """None if any allocation may be released or kept in a way that we cannot follow."""
    fate, is_allocated = _Fate(set(), set()), False
    for event in timeline(summary):
        is_allocated = is_allocated or event is first_allocation
        if is_action(event, ActionKind.SKIPPED) or calls_library(program, event, *_RELEASE_EVERYTHING):
            return None
        roots = [origin for root, _ in memory_of(event) for origin in origins(root)]
        if is_action(event, ActionKind.RELEASES):
            if _may_release_any(event, roots):
                return None
            fate.released.update(roots)
        elif is_action(event, ActionKind.RETURNS) or (
            isinstance(event, Access) and event.mode in (AccessMode.STORED, AccessMode.ESCAPED)
        ):
            if is_allocated and _may_be_any(event, roots):
                return None
            fate.kept.update(roots)
    for value in (summary.result, *summary.writes.values()):
        fate.kept.update(
            origin for pointer in pointers_within(value) for origin in origins(pointer.target.root)
        )
    return fate


def _loop_without_release(events: list[Event], allocation: Transfer) -> Region | None:
    """The loop that repeats an allocation in every round, and releases nothing."""
    region = allocation.region
    loop = next(iter(region.loops), None)
    if loop is None or loop.jumps or not region.goes_round(loop) or region.conditions_beyond(loop):
        return None
    releases = any(is_action(event, ActionKind.RELEASES) and loop.holds(event.region) for event in events)
    return None if releases else loop


@for_each(host_functions)
def _leaks(program: Program, summary: Summary) -> Iterator[Leak]:
    events = timeline(summary)
    allocations = [
        event
        for event in events
        if isinstance(event, Transfer)
        and event.effect is Effect.ALLOCATES
        and event.name.startswith("cu")
        and can_run(event)
        and not _ends_in_exit(event)
    ]
    is_followed = allocations and summary.returns and not summary.is_damaged
    fate = _fate(program, summary, allocations[0]) if is_followed else None
    if fate is None:
        return
    for allocation in allocations:
        address = allocation.value and allocation.value.value.pointer
        if not (address and address.is_object) or _may_be_a_reference(summary, allocation):
            continue
        for root, _ in memory_of(allocation):
            if root in fate.kept or not root.storage or root.storage.home not in CUDA_HOMES:
                continue
            if root not in fate.released:
                yield Leak(summary, allocation, root.storage.home)
            elif (loop := _loop_without_release(events, allocation)) and not _may_retry(
                summary, loop, allocation
            ):
                yield Leak(summary, allocation, root.storage.home, loop)
