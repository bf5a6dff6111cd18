"""Which calls start work on the device, and which of them the host waits for."""

from cuda_ls.analysis.memory.homes import Homes
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import (
    is_action,
)
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import CREATED, Symbol
from cuda_ls.flow.values import Operand

Work = Launch | Transfer


def stream_of(work: Work) -> Operand | None:
    return work.stream if isinstance(work, Transfer) else next(iter(work.configuration[3:]), None)


def is_async(event: Event) -> bool:
    return (
        isinstance(event, Transfer)
        and event.effect in (Effect.COPIES, Effect.SETS)
        and event.name.endswith("Async")
    )


def may_wait(program: Program, summary: Summary, event: Event) -> bool:
    """By the runtime's page on "API synchronization behavior"."""
    if isinstance(event, Transfer):
        if not event.name.startswith("cu") or is_async(event):
            return False
        if event.effect not in (Effect.COPIES, Effect.SETS):
            return event.effect is Effect.COUNTS
        # A fill or a copy that stays within device memory returns at once.
        homes = [program.result(Homes).of_value(summary, value) for value, _ in event.memory]
        return not homes or not all(
            home and home.space in (MemorySpace.DEVICE, MemorySpace.CONSTANT) for home in homes
        )
    if is_action(event, ActionKind.RELEASES):
        return isinstance(event, Action) and event.name.startswith("cu") and not event.name.endswith("Async")
    return is_action(event, ActionKind.WAITS, ActionKind.UNSEEN, ActionKind.SKIPPED, ActionKind.THRUST)


def is_awaited(events: list[Event], index: int, work: Work, waits: list[Event]) -> bool:
    return any(not _is_for_other_work(events, index, work, wait) for wait in waits)


def _is_for_other_work(events: list[Event], index: int, work: Work, wait: Event) -> bool:
    if not isinstance(wait, Action) or wait.kind is not ActionKind.WAITS or not wait.operands:
        return False
    if any(is_action(event, ActionKind.ORDERS) for event in events[index:]):
        return False  # Waiting for one stream may then be waiting for another.
    awaited = wait.operands[0].value.integer
    if "Event" in wait.name:
        records = [
            (position, event)
            for position, event in enumerate(events)
            if isinstance(event, Action) and event.kind is ActionKind.RECORDS
        ]
        if not all(_created(event.operands[0]) for _, event in records if event.operands):
            return False
        own = [(position, event) for position, event in records if event.operands[0].value.integer == awaited]
        return bool(own) and all(position < index and not event.region.loops for position, event in own)
    stream = stream_of(work)
    return (
        stream is not None
        and _created(stream)
        and _created(wait.operands[0])
        and stream.value.integer != awaited
    )


def _created(operand: Operand) -> bool:
    atom = operand.value.integer and operand.value.integer.atom
    return isinstance(atom, Symbol) and atom.name == CREATED
