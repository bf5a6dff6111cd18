"""Branches in a run from an entry point. The survey takes every arm, and later runs those of their goal."""

from collections.abc import Callable, Sequence
from functools import partial

from cuda_ls.ir import nodes as ir
from cuda_ls.machine import doubt
from cuda_ls.machine.inputs.choices import Test
from cuda_ls.machine.inputs.terms import Chosen, Open, lacking
from cuda_ls.machine.inputs.trace import Step, Trace
from cuda_ls.machine.state import Halt, Machine
from cuda_ls.machine.values import Value


class Strayed(Halt):
    """The chosen inputs fail a test on the way to the goal."""


def require(trace: Trace, test: Value) -> None:
    """What must hold though the code does not check it, such as a limit of the card."""
    if isinstance(test, Chosen):
        trace.tests.append(Test(test.term, bool(test)))
        if not test:
            trace.strayed_at = len(trace.tests)
            raise Strayed
        trace.required.append(trace.tests[-1])


def wanted_arm(machine: Machine, trace: Trace, node: ir.Node) -> int | None:
    return trace.goal.path.get((node, machine.calls)) if trace.goal and not trace.arrival else None


def note_taken(machine: Machine, trace: Trace, node: ir.Node, arm: int, first_test: int) -> None:
    """Of a branch that the chosen inputs have decided."""
    wanted = wanted_arm(machine, trace, node)
    if wanted == arm:
        trace.kept += trace.tests[first_test:]
    elif wanted is not None:
        if trace.strayed_at is None:
            trace.strayed_at = len(trace.tests)
        if len(trace.tests) > first_test:  # Else a later round of a loop may still go the right way.
            raise Strayed


def fork(
    machine: Machine,
    trace: Trace,
    node: ir.Node,
    arms: Sequence[Callable[[], object]],
    doubts: Sequence[Value],
) -> None:
    """`doubts` are the parts of its condition that are not known."""
    wanted = wanted_arm(machine, trace, node)
    if wanted is not None:
        trace.tied |= lacking(each for each in doubts if isinstance(each, Open) and each.is_tied)
        arms[wanted]()
        return
    path, depth, inputs = trace.path, len(trace.path), lacking(doubts)
    survivors: list[list[Step]] = []

    def take(arm: int) -> None:
        path[depth:] = [Step((node, machine.calls), arm, inputs)]
        arms[arm]()
        if machine.mask is not False:
            survivors.append(path[depth:])
        del path[depth + 1 :]

    doubt.either(machine, [(machine.mask, partial(take, arm)) for arm in range(len(arms))])
    # If only one arm goes on, it was a check, and all that follows has passed it.
    passed = survivors[0] if len(survivors) == 1 else []
    path[depth:] = [Step(step.branch, step.arm) for step in passed]
