"""How sure we are that an event runs with the values that the walk gave it.

The walk takes both arms of a branch that it cannot decide. A helper that serves host and device memory alike
then seems to treat each as the other.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from cuda_ls.analysis.pointer_tests import guards_against_null
from cuda_ls.analysis.surroundings import expects_failure
from cuda_ls.analysis.timeline import own_site
from cuda_ls.cuda.host_library import ENFORCES
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Event
from cuda_ls.flow.regions import Region, RegionKind
from cuda_ls.flow.summary import Inlined, Summary
from cuda_ls.flow.symbolic import Operation, SymInt
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax.items import Site


class Certainty(IntEnum):
    """Where several things must all hold, the result is the `min` of their certainties."""

    UNKNOWN = 0
    """Not reported."""
    LIKELY = 1
    """At most a warning."""
    CERTAIN = 2


class Level(NamedTuple):
    """One function on the way to an event, with the event itself or the call that leads to it."""

    summary: Summary
    event: Event | Inlined
    bindings: tuple[Binding, ...]
    """They express its integers in the terms of the outermost function."""

    def bound(self, size: SymInt) -> SymInt:
        for binding in self.bindings:
            size = binding.size(size)
        return size


def levels(summary: Summary, event: Event) -> list[Level]:
    """The functions on the way to an event, the outermost first. Empty if the calls cannot be retraced."""

    def descend(current: Summary, via: tuple[Site, ...], bindings: tuple[Binding, ...]) -> list[Level]:
        for own in current.events:
            if not via and type(own) is type(event) and own.site == event.site:
                return [Level(current, own, bindings)]
            # A variable's constructor and its destructor are called at one site.
            if via and isinstance(own, Inlined) and own.site == via[-1]:
                inner = descend(own.callee, via[:-1], (own.binding, *bindings))
                if inner:
                    return [Level(current, own, bindings), *inner]
        return []

    return descend(summary, event.via, ()) if event.via else [Level(summary, event, ())]


def certainty_of_running(summary: Summary, event: Event) -> Certainty:
    """That an event runs with the values that this function gives it.

    The function's own conditions do not matter, because its line is wrong whenever it runs. Those of a callee
    do: the callee may test the values, and keep that line for other callers.
    """
    way = levels(summary, event)
    if not way:
        return Certainty.LIKELY
    if expects_failure(own_site(event)) or any(map(_cannot_run, way)):
        return Certainty.UNKNOWN
    return min(map(certainty_of_passing, way[1:]), default=Certainty.CERTAIN)


def _cannot_run(level: Level) -> bool:
    region = level.event.region
    return (
        region.is_doubtful
        or any(level.bound(guard).constant == 0 for guard in level.event.guards)
        or any(has_round(level, loop, 0) is False for loop in region.loops)
    )


def has_round(level: Level, loop: Region, round: int) -> bool | None:
    """Whether a loop's condition holds for the round with this number. None if we cannot tell."""
    if loop.condition is None:
        return None
    values: dict[object, SymInt | None] = {counter.symbol: counter.first for counter in loop.counters}
    for _ in range(round):
        values = {
            counter.symbol: counter.next and counter.next.mapped(values.get) for counter in loop.counters
        }
    holds = level.bound(loop.condition.mapped(values.get)).constant
    return None if holds is None else bool(holds)


def certainty_of_passing(level: Level) -> Certainty:
    """That one function's own conditions let it reach its event."""
    event, branches, null_tests = level.event, [], set()
    for region in event.region.chain:
        if region.kind is RegionKind.BRANCH and region.site and guards_against_null(region.site, event.site):
            null_tests.add(region.condition)
        elif region.kind is RegionKind.BRANCH:
            branches.append(region.condition)
    if any(test is None or any(map(selects, _undecided(level, (test,)))) for test in branches):
        return Certainty.UNKNOWN
    guards = [guard for guard in _undecided(level, event.guards) if guard not in null_tests]
    if any(guard.has_inputs and selects(guard) for guard in guards) or _may_leave_unseen(level):
        return Certainty.UNKNOWN
    return Certainty.LIKELY if guards else Certainty.CERTAIN


def _may_leave_unseen(level: Level) -> bool:
    """Unseen code gets a test that this caller's arguments decide, as in `RETURN_IF(n > 1024)`."""
    return any(
        value.type.kind is TypeKind.BOOL
        and value.integer
        and value.integer.has_inputs
        and level.bound(value.integer).constant is not None
        for call in level.summary.calls
        if call.callee is None
        and call.api is None
        and call.site.start < level.event.site.start
        and not ENFORCES.fullmatch(call.name)
        for value, _ in call.arguments[:1]
    )


def _undecided(level: Level, guards: tuple[SymInt, ...]) -> Iterator[SymInt]:
    """The guards that may or may not hold, apart from tests of a loop's counter or of a status."""
    counters = {counter.symbol for loop in level.event.region.loops for counter in loop.counters}
    for guard in guards:
        is_open = level.bound(guard).constant is None
        if is_open and counters.isdisjoint(guard.symbols) and not _tests_status(guard):
            yield guard


def _tests_status(guard: SymInt) -> bool:
    return any(symbol.type and symbol.type.family for symbol in guard.symbols)


def selects(guard: SymInt) -> bool:
    """It may choose between kinds of memory, as a flag or a mode does and a bound does not."""
    test = guard.atom
    is_bound = isinstance(test, Operation) and test.name == "<"
    return guard.constant is None and not is_bound and not _tests_status(guard)


def may_exclude_each_other(first: Event, second: Event) -> bool:
    """Each runs under a condition of its own, and we cannot tell that the two ever hold together."""
    mine, theirs = set(filter(selects, first.guards)), set(filter(selects, second.guards))
    return bool(mine - theirs and theirs - mine)
