"""Memory that is used, or released again, after its release."""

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
from cuda_ls.analysis.memory.homes import CUDA_HOMES, Homes
from cuda_ls.analysis.memory.kernel_accesses import kernel_accesses
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.pointer_tests import is_null_test
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import calls_library
from cuda_ls.analysis.surroundings import is_evaluated_in_place, is_short_circuited
from cuda_ls.analysis.timeline import (
    can_run,
    is_action,
    memory_of,
    successors,
    timeline,
)
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.marks import Nullable
from cuda_ls.flow.regions import Region
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Symbol
from cuda_ls.flow.values import Operand
from cuda_ls.syntax.items import Site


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
    releases = [(index, event) for index, event in enumerate(events) if is_action(event, ActionKind.RELEASES)]
    users: dict[Symbol, dict[Event, Site]] = {}
    for event in events if releases else ():
        if can_run(event) and _is_use(event):
            for root, site in memory_of(event):
                users.setdefault(root, {}).setdefault(event, site)
    has_graph = any(calls_library(program, event, "Graph") for event in events if releases)
    late: set[Event] = set()
    repeats: dict[tuple[Site, Site, Site], list[LateUse]] = {}
    for index, release in releases:
        assert isinstance(release, Action)
        for root, _ in memory_of(release) if can_run(release) and release not in late else ():
            home = homes.of(summary, root)
            # A graph allocates its memory anew, at the same address, each time it is launched.
            if home.space in CUDA_HOMES if home else release.name.startswith("cu") and not has_graph:
                found = list(_late_uses(program, summary, index, root, users[root]))
                late.update(use.event for use in found)
                for use in found:
                    repeats.setdefault((release.site, use.event.site, use.site), []).append(use)
    # A helper that is called many times has one finding, by way of the fewest calls.
    for same in repeats.values():
        yield min(same, key=lambda use: len(use.release.via) + len(use.event.via))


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
        if not all(_only_checks(summary, call) for call in passed):
            continue
        is_same_macro = loop is None and event.site.span == release.site.span and event.via == release.via
        if event in seen or is_same_macro or _may_be_null_in_turn(release, event, root):
            continue
        if loop and not _is_the_same_each_round(events, release, root, loop):
            continue
        conditions = release.region.conditions_beyond(event.region if loop is None else loop)
        if _is_conditional(events, release, root, conditions):
            continue
        seen.add(event)
        certainty = min(
            _certainty_of_order(program, summary, release, event, loop),
            _certainty_of_use(program, summary, event, root),
        )
        if certainty:
            yield LateUse(release, event, users[event], loop, certainty)


def _may_be_null_in_turn(release: Action, use: Event, root: Symbol) -> bool:
    """Two variables may each hold the memory or null, so perhaps only one of them holds it at a time."""
    released = release.operands[0].value.meaning
    return isinstance(released, Nullable) and any(
        isinstance(value.meaning, Nullable) and value.meaning is not released
        for value, _ in _operands(use)
        if value.pointer and value.pointer.target.root is root
    )


def _operands(event: Event) -> list[Operand]:
    if isinstance(event, Access):
        return []
    if isinstance(event, Transfer):
        return event.memory
    return event.arguments if isinstance(event, Launch) else event.operands


def _only_checks(summary: Summary, unseen: Event) -> bool:
    """Unseen code that is handed a status is a check, and allocates nothing."""
    return any(
        call.name_site == unseen.site and any(value.type.family for value, _ in call.arguments)
        for level in levels(summary, unseen)[-1:]
        for call in level.summary.calls
    )


def _is_conditional(events: list[Event], release: Action, root: Symbol, conditions: list[Region]) -> bool:
    """The release may not have run before the use, or a cleared pointer tells that it has."""
    if not all(_tests_pointer(branch, release) for branch in conditions):
        return True
    return bool(conditions) and any(
        is_action(event, ActionKind.CLEARS) and memory_of(event)[:1] == [(root, event.site)]
        for event in events
    )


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
        if repeats is False:
            return Certainty.UNKNOWN
        return certainty if repeats else min(certainty, Certainty.LIKELY)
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
    """Each round releases the same memory, because nothing in the loop replaces the pointer."""
    # A skipped part of the releasing callee may replace it. The timeline puts that outside the callee's loop.
    if any(is_action(event, ActionKind.SKIPPED) and event.site in release.via for event in events):
        return False
    is_renewed = any(
        loop.holds(event.region)
        and (
            is_action(event, ActionKind.CLEARS, ActionKind.SKIPPED)
            or (isinstance(event, Transfer) and event.effect is Effect.ALLOCATES)
        )
        for event in events
    )
    is_parameter = root.is_input and root.parent is not None and root.parent.parent is None
    return not is_renewed and (is_parameter or root.storage is not None)
