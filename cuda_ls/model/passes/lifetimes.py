"""Releases: by the wrong function, or before the last use."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.cuda import api
from cuda_ls.model.effects import Access, Action, Event, Summary, Transfer
from cuda_ls.model.passes.homes import CUDA_HOMES, Home, Homes
from cuda_ls.model.passes.memo import for_each, host_functions
from cuda_ls.model.passes.timeline import (
    can_run,
    is_action,
    memory_of,
    running_events,
    successors,
    timeline,
)
from cuda_ls.model.program import Program
from cuda_ls.model.regions import Region
from cuda_ls.model.sizes import Symbol
from cuda_ls.syntax.items import Site

_RELEASE_OF_HOME = {"device": "cudaFree", "managed": "cudaFree", "pinned": "cudaFreeHost"}
_RELEASE_OF_ALLOCATOR = {"new": "delete", "new[]": "delete[]", "": "", "parameter": ""}
_SAME_RELEASE = {"device": "cudaFree", "pinned": "cudaFreeHost", "host": "free"}


def right_release(home: Home) -> str | None:
    """Empty for memory that its scope or its container releases. None if we cannot tell."""
    if home.buffer.kind == "view":
        return None
    if home.buffer.kind != "allocation":
        return ""
    names = {
        ""
        if name.endswith("[]") and name != "new[]"
        else _RELEASE_OF_HOME.get(home.name) or _RELEASE_OF_ALLOCATOR.get(name, "free")
        for name in home.allocators
    }
    return names.pop() if len(names) == 1 and home.name != "array" else None


class Mismatch(NamedTuple):
    release: Action
    home: Home
    right: str


@for_each(host_functions)
def mismatches(program: Program, summary: Summary) -> Iterator[Mismatch]:
    homes = program.result(Homes)
    for event in running_events(summary):
        if not isinstance(event, Action) or event.kind not in ("releases", "owns"):
            continue
        home = homes.of_value(summary, event.operands[0].value)
        right = right_release(home) if home and not home.is_symbol else None
        row = api.lookup(event.name)
        used = _SAME_RELEASE.get(row.home or "", "") if row else event.name
        if (
            home
            and right is not None
            and (home.name in CUDA_HOMES if event.kind == "owns" else used != right)
        ):
            yield Mismatch(event, home, right)


class LateUse(NamedTuple):
    release: Action
    event: Event
    site: Site
    loop: Region | None


@for_each(host_functions)
def uses_after_release(program: Program, summary: Summary) -> Iterator[LateUse]:
    homes = program.result(Homes)
    events = timeline(summary)
    releases = [(index, each) for index, each in enumerate(events) if is_action(each, "releases")]
    users: dict[Symbol, dict[Event, Site]] = {}
    for event in events if releases else ():
        if can_run(event) and _is_use(event):
            for root, site in memory_of(event):
                users.setdefault(root, {}).setdefault(event, site)
    has_graph = any(isinstance(each, Action) and "Graph" in each.name for each in events)
    late: set[Event] = set()
    repeats: dict[tuple[Site, Site, Site], list[LateUse]] = {}
    for index, release in releases:
        assert isinstance(release, Action)
        for root, _ in memory_of(release) if can_run(release) and release not in late else ():
            home = homes.of(summary, root)
            # A graph allocates its memory anew, at the same address, each time it is launched.
            if home.name in CUDA_HOMES if home else release.name.startswith("cu") and not has_graph:
                found = list(_late_uses(events, index, release, root, users[root]))
                late.update(each.event for each in found)
                for each in found:
                    repeats.setdefault((release.site, each.event.site, each.site), []).append(each)
    # A helper that is called many times has one finding, by way of the fewest calls.
    for same in repeats.values():
        yield min(same, key=lambda each: len(each.release.via) + len(each.event.via))


def _is_use(event: Event) -> bool:
    if isinstance(event, Access):
        return event.reads or event.writes or event.mode == "passed"
    return (
        event.effect != "allocates"
        if isinstance(event, Transfer)
        else not isinstance(event, Action) or event.kind == "releases"
    )


def _late_uses(
    events: list[Event], index: int, release: Action, root: Symbol, users: dict[Event, Site]
) -> Iterator[LateUse]:
    if next(reversed(users)) is release and not release.region.loops:
        return
    seen = set()
    for event, loop, _ in successors(events, index, set(), set(users)):
        is_same_macro = loop is None and event.site.span == release.site.span and event.via == release.via
        if event in seen or is_same_macro or (loop and not _is_the_same_each_round(events, root, loop)):
            continue
        conditions = release.region.conditions_beyond(event.region if loop is None else loop)
        if not any(each.site is None or not _tests_pointer(each, release) for each in conditions) and not (
            conditions
            and any(
                is_action(each, "clears") and memory_of(each)[:1] == [(root, each.site)] for each in events
            )
        ):
            seen.add(event)
            yield LateUse(release, event, users[event], loop)


def _tests_pointer(branch: Region, release: Action) -> bool:
    """`if (p) cudaFree(p);` releases it whenever there is anything to release."""
    assert branch.site
    words = set(branch.site.expanded.replace("!=", " ").split()) - {"NULL", "nullptr", "0"}
    return words == {release.operands[0].site.expanded}


def _is_the_same_each_round(events: list[Event], root: Symbol, loop: Region) -> bool:
    is_renewed = any(
        loop.holds(each.region)
        and (
            is_action(each, "clears", "skipped")
            or (isinstance(each, Transfer) and each.effect == "allocates")
        )
        for each in events
    )
    is_parameter = root.is_input and root.parent is not None and root.parent.parent is None
    return not is_renewed and (is_parameter or root.storage is not None)
