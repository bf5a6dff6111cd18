"""Releases: by the wrong function, or before the last use."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import (
    Certainty,
    Level,
    certainty_of_running,
    has_round,
    levels,
)
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import CUDA_HOMES, Home, Homes, certainty_of_home, may_have_own_new
from cuda_ls.analysis.memory.placement import kernel_accesses
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.pointer_tests import compares_address, is_null_test
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.surroundings import is_evaluated_in_place, is_short_circuited
from cuda_ls.analysis.timeline import (
    can_run,
    is_action,
    memory_of,
    running_events,
    successors,
    timeline,
)
from cuda_ls.cuda import api
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.cuda.host_library import CHECKING_MACRO
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.regions import Region, RegionKind
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import BufferKind, Symbol
from cuda_ls.flow.values import Operand
from cuda_ls.syntax.items import Site

_RELEASE_OF_HOME = {
    MemorySpace.DEVICE: "cudaFree",
    MemorySpace.MANAGED: "cudaFree",
    MemorySpace.PINNED: "cudaFreeHost",
}
_RELEASE_OF_ALLOCATOR = {"new": "delete", "new[]": "delete[]", "": "", "parameter": ""}
_SAME_RELEASE = {"device": "cudaFree", "pinned": "cudaFreeHost", "host": "free"}


def right_release(home: Home) -> str | None:
    """Empty for memory that its scope or its container releases. None if we cannot tell."""
    if (
        home.buffer.kind is BufferKind.VIEW or "make_unique[]" in home.allocators
    ):  # Its owner may have let go of it.
        return None
    if home.buffer.kind is not BufferKind.ALLOCATION:
        return ""
    names = {
        ""
        if name.endswith("[]") and name != "new[]"
        else _RELEASE_OF_HOME.get(home.name) or _RELEASE_OF_ALLOCATOR.get(name, "free")
        for name in home.allocators
    }
    return names.pop() if len(names) == 1 and home.name is not MemorySpace.ARRAY else None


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
        used = _SAME_RELEASE.get(row.home or "", "") if row else event.name
        is_wrong = home.name in CUDA_HOMES if event.kind is ActionKind.OWNS else used != right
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


class LateUse(NamedTuple):
    release: Action
    event: Event
    site: Site
    loop: Region | None
    certainty: Certainty


@for_each(host_functions)
def uses_after_release(program: Program, summary: Summary) -> Iterator[LateUse]:
    homes = program.result(Homes)
    events = timeline(summary)
    releases = [(index, each) for index, each in enumerate(events) if is_action(each, ActionKind.RELEASES)]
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
                found = list(_late_uses(program, summary, index, root, users[root]))
                late.update(each.event for each in found)
                for each in found:
                    repeats.setdefault((release.site, each.event.site, each.site), []).append(each)
    # A helper that is called many times has one finding, by way of the fewest calls.
    for same in repeats.values():
        yield min(same, key=lambda each: len(each.release.via) + len(each.event.via))


def _is_use(event: Event) -> bool:
    if isinstance(event, Access):
        return event.reads or event.writes or event.mode is AccessMode.PASSED
    return (
        event.effect is not Effect.ALLOCATES
        if isinstance(event, Transfer)
        else not isinstance(event, Action) or event.kind is ActionKind.RELEASES
    )


def _late_uses(
    program: Program, summary: Summary, index: int, root: Symbol, users: dict[Event, Site]
) -> Iterator[LateUse]:
    events = timeline(summary)
    release = events[index]
    assert isinstance(release, Action)
    if next(reversed(users)) is release and not release.region.loops:
        return
    # Code that we cannot see may put new memory into a global or a field.
    is_renewable = root.is_input and root.parent not in summary.inputs
    unseen = {
        event for event in events if is_renewable and is_action(event, ActionKind.UNSEEN, ActionKind.SKIPPED)
    }
    seen = set()
    for event, loop, passed in successors(events, index, unseen, set(users)):
        if any(not _only_checks(call) for call in passed):
            continue
        is_same_macro = loop is None and event.site.span == release.site.span and event.via == release.via
        if event in seen or is_same_macro:
            continue
        if loop and not _is_the_same_each_round(events, release, root, loop):
            continue
        conditions = release.region.conditions_beyond(event.region if loop is None else loop)
        if not any(each.site is None or not _tests_pointer(each, release) for each in conditions) and not (
            conditions
            and any(
                is_action(each, ActionKind.CLEARS) and memory_of(each)[:1] == [(root, each.site)]
                for each in events
            )
        ):
            seen.add(event)
            certainty = min(
                _certainty_of_order(program, summary, release, event, loop),
                _certainty_of_use(program, summary, event, root),
            )
            if certainty:
                yield LateUse(release, event, users[event], loop, certainty)


def _only_checks(call: Event) -> bool:
    return isinstance(call, Action) and bool(CHECKING_MACRO.search(call.name.upper()))


def _certainty_of_order(
    program: Program, summary: Summary, release: Action, use: Event, loop: Region | None
) -> Certainty:
    """That the release has run, and has worked, whenever the use runs."""
    places = (release.site, *release.via)
    is_retry = any(
        branch.site and branch.site.contains(place) for branch in use.region.chain for place in places
    )
    if is_retry or any(
        is_short_circuited(site) or not is_evaluated_in_place(site, program) for site in places
    ):
        return Certainty.UNKNOWN
    certainty = min(certainty_of_running(summary, release), certainty_of_running(summary, use))
    is_conditional = bool(use.region.conditions_beyond(release.region))
    if loop:
        repeats = has_round(Level(summary, release, ()), loop, 1)
        return (
            Certainty.UNKNOWN
            if repeats is False
            else certainty
            if repeats
            else min(certainty, Certainty.LIKELY)
        )
    if any(not around.holds(use.region) for around in release.region.loops):  # That loop may not run at all.
        return Certainty.UNKNOWN if is_conditional else min(certainty, Certainty.LIKELY)
    # A flag may say whether there is anything left to release.
    return min(certainty, Certainty.LIKELY) if is_conditional and isinstance(use, Action) else certainty


def _certainty_of_use(program: Program, summary: Summary, event: Event, root: Symbol) -> Certainty:
    """A pointer that is only passed along does no harm."""
    if isinstance(event, Launch):
        if kernel := kernel_of(program, event):
            accesses = [access for memory, access in kernel_accesses(event, kernel) if memory is root]
            if any(access.reads or access.writes for access in accesses):
                return Certainty.CERTAIN
            if not accesses:
                return Certainty.UNKNOWN
        return Certainty.LIKELY if _is_among(root, event.arguments) else Certainty.UNKNOWN
    if isinstance(event, Transfer):
        return Certainty.UNKNOWN if event.count.value.constant == 0 else Certainty.CERTAIN
    if isinstance(event, Access) and event.mode is AccessMode.PASSED:
        for level in levels(summary, event)[-1:]:
            assert isinstance(level.event, Access)
            for call in level.summary.calls:
                if call.site.contains(event.site) and call.api:
                    given = level.event.place.root if event.via else root
                    is_used = _is_among(given, call.arguments) and "PointerGetAttribute" not in call.name
                    return Certainty.LIKELY if is_used else Certainty.UNKNOWN
        return Certainty.LIKELY
    return Certainty.CERTAIN


def _is_among(root: Symbol, arguments: list[Operand]) -> bool:
    return any(value.pointer and value.pointer.target.root is root for value, _ in arguments)


def _tests_pointer(branch: Region, release: Action) -> bool:
    """`if (p) cudaFree(p);` releases it whenever there is anything to release."""
    return branch.site is not None and is_null_test(branch.site, release.operands[0].site)


def _is_the_same_each_round(events: list[Event], release: Action, root: Symbol, loop: Region) -> bool:
    # What was left out of a call stands where the call does, though it may belong in the callee's loop.
    if any(is_action(event, ActionKind.SKIPPED) and event.site in release.via for event in events):
        return False
    is_renewed = any(
        loop.holds(each.region)
        and (
            is_action(each, ActionKind.CLEARS, ActionKind.SKIPPED)
            or (isinstance(each, Transfer) and each.effect is Effect.ALLOCATES)
        )
        for each in events
    )
    is_parameter = root.is_input and root.parent is not None and root.parent.parent is None
    return not is_renewed and (is_parameter or root.storage is not None)
