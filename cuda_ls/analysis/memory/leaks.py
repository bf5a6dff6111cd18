"""Allocations that are lost: never released, or never stored in the pointer that was meant."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import Certainty, certainty_of_running
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import CUDA_HOMES, origins
from cuda_ls.analysis.program import Program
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
from cuda_ls.flow.symbolic import ZERO, Symbol
from cuda_ls.sema.types import VOID, TypeKind
from cuda_ls.syntax.items import Site


@for_each(host_functions)
def missing_addresses(program: Program, summary: Summary) -> Iterator[tuple[Transfer, Certainty]]:
    """Allocations that get a pointer where its address is due."""
    for transfer in filter(can_run, summary.transfers):
        address = transfer.value if transfer.effect is Effect.ALLOCATES else None
        pointer = address.value.pointer if address else None
        if address is None or pointer is None or pointer.is_object or "&" in address.site.expanded:
            continue
        element = pointer.element or VOID
        if address.value.constant == 0 and element.kind not in (
            TypeKind.POINTER,
            TypeKind.UNKNOWN,
            TypeKind.OPAQUE,
        ):
            certainty = Certainty.CERTAIN
        # Raw bytes, or a place within a block, may be meant to hold the pointer.
        elif pointer.offset == ZERO and (
            element.kind in (TypeKind.REAL, TypeKind.HALF) or element.size in (2, 4)
        ):
            certainty = Certainty.LIKELY
        else:
            continue
        if certainty := min(certainty, certainty_of_running(summary, transfer)):
            yield transfer, certainty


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
    found = _leaks(program)
    lost_by_callees = {each.allocation.site for each in found if not each.allocation.via}
    sites: dict[Site, Leak] = {}
    for leak in sorted(found, key=lambda each: len(each.allocation.via)):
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


@for_each(host_functions)
def _leaks(program: Program, summary: Summary) -> Iterator[Leak]:
    events = timeline(summary)
    allocations = [
        each
        for each in events
        if isinstance(each, Transfer)
        and each.effect is Effect.ALLOCATES
        and each.name.startswith("cu")
        and can_run(each)
        and not _ends_in_exit(each)
    ]
    if not allocations or not summary.returns or summary.is_damaged or summary.function.runs_on_device:
        return
    kept: set[Symbol] = set()
    released: dict[Symbol, list[Event]] = {}
    is_allocated = False
    for event in events:
        is_allocated = is_allocated or event is allocations[0]
        if is_action(event, ActionKind.SKIPPED) or (
            isinstance(event, Action) and event.name.endswith(("Reset", "ThreadExit", "CtxDestroy"))
        ):
            return
        roots = [origin for root, _ in memory_of(event) for origin in origins(root)]
        if is_action(event, ActionKind.RELEASES):
            if any(root.storage is None and not root.is_input for root in roots):
                return  # It may be any of them.
            for root in roots:
                released.setdefault(root, []).append(event)
        elif is_action(event, ActionKind.RETURNS) or (
            isinstance(event, Access) and event.mode in (AccessMode.STORED, AccessMode.ESCAPED)
        ):
            if is_allocated and _may_be_any(event, roots):
                return
            kept.update(roots)
    for value in (summary.result, *summary.writes.values()):
        kept.update(origin for pointer in pointers_within(value) for origin in origins(pointer.target.root))
    for allocation in allocations:
        address = allocation.value and allocation.value.value.pointer
        for root, _ in memory_of(allocation) if address and address.is_object else ():
            if (
                root in kept
                or _may_be_a_reference(summary, allocation)
                or not root.storage
                or root.storage.home not in CUDA_HOMES
            ):
                continue
            loop = next(iter(allocation.region.loops), None)
            if root not in released:
                yield Leak(summary, allocation, root.storage.home)
            elif (
                loop
                and allocation.region.goes_round(loop)
                and not allocation.region.conditions_beyond(loop)
                and not loop.jumps
                and not any(
                    is_action(each, ActionKind.RELEASES) and loop.holds(each.region) for each in events
                )
            ):
                yield Leak(summary, allocation, root.storage.home, loop)
