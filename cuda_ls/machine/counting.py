"""Moves a loop's induction variables ahead, and works out how many rounds are left."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import INT64
from cuda_ls.machine import doubt
from cuda_ls.machine.arithmetic import wrap
from cuda_ls.machine.expressions import decide
from cuda_ls.machine.loop_facts import LoopFacts
from cuda_ls.machine.state import Machine
from cuda_ls.machine.values import NOT_INTEGER, Bits, Value

Increments = dict[ir.Variable, tuple[Bits, Bits]]
"""Each induction variable's value, and how far a round moves it."""

_NEVER = 1 << 40


def increments_since(machine: Machine, facts: LoopFacts, previous: dict[ir.Variable, Value]) -> Increments:
    found: Increments = {}
    for variable in facts.inductions:
        if variable in previous:
            now, before = (
                machine.settle(machine.frame.registers[variable]),
                machine.settle(previous[variable]),
            )
            if not isinstance(now, NOT_INTEGER) and not isinstance(before, NOT_INTEGER):
                found[variable] = now, wrap(now - before, INT64._replace(size=(variable.type or INT64).size))
    return found


def advance(machine: Machine, increments: Increments, rounds: Bits) -> None:
    for variable, (value, step) in increments.items():
        machine.assign(variable, wrap(value + wrap(step * rounds, INT64), variable.type or INT64))


def remaining_rounds(machine: Machine, test: ir.Binary, increments: Increments) -> int | None:
    """How many more all the lanes that run will make."""
    registers, region = machine.frame.registers.copy(), machine.region
    doubt.enter(machine, region)  # These rounds are only tried.
    now, next = (_gap(machine, test, increments, ahead) for ahead in (0, 1))
    remaining = None
    if now is not None and next is not None:
        closing = np.asarray(wrap(now - next, INT64))
        guess = int(np.min(np.where(closing == 0, _NEVER, now // (closing + (closing == 0)))))
        remaining = _first_failing(machine, test, increments, max(guess, 0))
    machine.frame.registers, machine.region = registers, region
    return remaining


def _gap(machine: Machine, test: ir.Binary, increments: Increments, ahead: int) -> Bits | None:
    advance(machine, increments, ahead)
    left, right = (machine.settle(machine.run(side)) for side in (test.left, test.right))
    if isinstance(left, NOT_INTEGER) or isinstance(right, NOT_INTEGER):
        return None
    return machine.gather(wrap(right - left, INT64))


def _first_failing(machine: Machine, test: ir.Binary, increments: Increments, guess: int) -> int | None:
    """The guess is right to within one round if the test is linear, and is dropped if it is not."""
    for ahead in range(max(guess - 1, 0), guess + 2):
        advance(machine, increments, ahead)
        if decide(machine, test)[1] is not False:
            return ahead if ahead >= guess else None
    return None
