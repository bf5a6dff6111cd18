"""Which calls start work on the device, and which of them the host waits for."""

from cuda_ls.analysis.memory.homes import Homes
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import (
    is_action,
)
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.summary import Summary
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
