"""Which of a launch's witnesses stand for a mistake of their own."""

from cuda_ls.ir.types import Space
from cuda_ls.machine.state import Machine
from cuda_ls.machine.witnesses import (
    Collision,
    DivergentBarrier,
    Race,
    Scope,
    UndefinedLane,
    UnwrittenRead,
    Witness,
    WrongMask,
)


def causes(machine: Machine) -> list[Witness]:
    """Where only the order is wrong, lockstep gives what was meant. Other faults spoil all that follows."""
    distinct: dict[object, Witness] = {}
    for witness in machine.witnesses:
        if not _may_be_ordered(machine, witness):
            distinct.setdefault(witness.key, witness)
    # Garbage may come of a race or of a wrong index, and those are found later than it is.
    witnesses = [each for each in distinct.values() if not isinstance(each, UnwrittenRead | UndefinedLane)]
    spoiling = next((at for at, witness in enumerate(witnesses) if not _is_of_order(witness)), len(witnesses))
    if any(isinstance(witness, DivergentBarrier) for witness in witnesses[:spoiling]):
        spoiling -= 1  # The threads that stay away do not do their part, and the rest may come of that.
    # No other thread has a part in a sum into a local that was never set.
    sums = [each for each in distinct.values() if isinstance(each, UnwrittenRead) and each.is_local_sum]
    return witnesses[: spoiling + 1] + sums[:1] or list(distinct.values())[:1]


def _is_of_order(witness: Witness) -> bool:
    if isinstance(witness, Race):
        return witness.needs_barrier or witness.update is not None
    return isinstance(witness, DivergentBarrier | WrongMask | Collision)


def _may_be_ordered(machine: Machine, witness: Witness) -> bool:
    """By means that the run does not follow."""
    match witness:
        case Race(second=touch):
            needs_lock = witness.is_on_written_element or witness.scope is Scope.GRID
        case Collision(touch=touch):
            needs_lock = True
        case UnwrittenRead(touch=touch):
            needs_lock = False
        case _:
            return False
    is_global = touch.storage is not None and touch.storage.space in (Space.GLOBAL, Space.MANAGED)
    return machine.has_own_order or (machine.may_lock and needs_lock) or (machine.has_fence and is_global)
