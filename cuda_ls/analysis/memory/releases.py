"""Memory that is released by the wrong function."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import (
    Certainty,
)
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import CUDA_HOMES, Home, Homes, certainty_of_home, may_have_own_new
from cuda_ls.analysis.pointer_tests import compares_address
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import (
    is_action,
    memory_of,
    running_events,
    timeline,
)
from cuda_ls.cuda import api
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.events import Action, ActionKind, Event
from cuda_ls.flow.regions import RegionKind
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import BufferKind, Symbol

_RELEASE_OF_HOME = {
    MemorySpace.DEVICE: "cudaFree",
    MemorySpace.MANAGED: "cudaFree",
    MemorySpace.PINNED: "cudaFreeHost",
}
_RELEASE_OF_ALLOCATOR = {"new": "delete", "new[]": "delete[]"}
_SAME_RELEASE = {MemorySpace.DEVICE: "cudaFree", MemorySpace.PINNED: "cudaFreeHost", MemorySpace.HOST: "free"}
"""The usual function for each space. `cuMemFree` and `cudaFreeAsync` count as `cudaFree`."""


def right_release(home: Home) -> str | None:
    """Empty for memory that its scope or its container releases. None if we cannot tell."""
    if home.buffer.kind is BufferKind.VIEW or "make_unique[]" in home.allocators:
        return None  # Its owner may have let go of it.
    if home.buffer.kind is not BufferKind.ALLOCATION:
        return ""
    names = {_release_for(allocator, home.space) for allocator in home.allocators}
    return names.pop() if len(names) == 1 and home.space is not MemorySpace.ARRAY else None


def _release_for(allocator: str, space: MemorySpace) -> str:
    is_container = allocator.endswith("[]") and allocator != "new[]"
    return "" if is_container else _RELEASE_OF_HOME.get(space) or _RELEASE_OF_ALLOCATOR.get(allocator, "free")


class Mismatch(NamedTuple):
    summary: Summary
    release: Action
    home: Home
    right: str
    certainty: Certainty


@for_each(host_functions)
def mismatches(program: Program, summary: Summary) -> Iterator[Mismatch]:
    homes = program.result(Homes)
    for event in running_events(summary):
        if not isinstance(event, Action) or event.kind not in (ActionKind.RELEASES, ActionKind.OWNS):
            continue
        value = event.operands[0].value
        home = homes.of_value(summary, value)
        right = right_release(home) if home and not home.is_symbol else None
        if home is None or right is None or value.pointer is None:
            continue
        row, root = api.lookup(event.name), value.pointer.target.root
        used = _SAME_RELEASE[row.home] if row and row.home else event.name
        is_wrong = home.space in CUDA_HOMES if event.kind is ActionKind.OWNS else used != right
        if not is_wrong or (row is None and may_have_own_new(value.type.inner)) or _compares_pointer(event):
            continue
        if event.kind is ActionKind.OWNS and other_releases(summary, event, root):
            continue  # It is taken back from its owner.
        if certainty := certainty_of_home(summary, event, root, home):
            yield Mismatch(summary, event, home, right, certainty)


def other_releases(summary: Summary, release: Action, root: Symbol) -> list[Event]:
    return [
        event
        for event in timeline(summary)
        if event is not release
        and is_action(event, ActionKind.RELEASES)
        and any(memory is root for memory, _ in memory_of(event))
    ]


def _compares_pointer(release: Action) -> bool:
    """`if (p != small) free(p);` tells the kinds of memory apart by their addresses."""
    return any(
        branch.site and compares_address(branch.site, release.operands[0].site)
        for branch in release.region.chain
        if branch.kind is RegionKind.BRANCH
    )
