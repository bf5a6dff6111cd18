"""The sizes beyond the friendly ones that a launch's own code shows it is meant to handle."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.ir.nodes import Operator
from cuda_ls.machine.inputs.choices import Choice
from cuda_ls.machine.inputs.terms import (
    Apply,
    Chosen,
    Input,
    Term,
    as_input,
    evaluate,
    inputs_in,
    parts,
)
from cuda_ls.machine.inputs.trace import Trace
from cuda_ls.machine.values import Value

_ORDERINGS = (Operator.LESS, Operator.LESS_EQUAL, Operator.GREATER, Operator.GREATER_EQUAL)


class Division(NamedTuple):
    """An extent of the grid that is a count, divided among blocks."""

    extent: Term
    total: Input | Apply
    rounds_up: bool


def divisions(choice: Choice, grid: list[Value]) -> list[Division]:
    """They are told by what they do, as there are many ways to spell one."""
    found = []
    for extent in (each.term for each in grid if isinstance(each, Chosen)):
        own = []
        for count in parts(extent):
            less, same, more = _around(choice, extent, count)
            if less == same < more or less < same == more:
                own.append(Division(extent, count, less == same))
        # Of `n + 255` and the `n` within it, the innermost is the count.
        found += sorted(own, key=lambda each: each.rounds_up)[-1:]
    return found


def is_whole(choice: Choice, division: Division) -> bool:
    """Whether the count fills its last block."""
    _, same, more = _around(choice, division.extent, division.total)
    return same < more


def _around(choice: Choice, extent: Term, count: Input | Apply) -> list[int]:
    """The extent, were the count one less, the same, and one more."""
    value = evaluate(count, choice.value)
    if not isinstance(value, int):
        return [0, 0, 0]
    results = [evaluate(extent, choice.value, {count: value + step}) for step in (-1, 0, 1)]
    return [result if isinstance(result, int) else 0 for result in results]


def free_sizes(choice: Choice, term: Term) -> list[Input]:
    sizes = [each for each in inputs_in(term) if each.usual is None and not each.may_be_rounded]
    return [each for each in sizes if choice.number(each) >= choice.size]


def limits(trace: Trace) -> Iterator[tuple[Input, int]]:
    """The last number that each of the host's comparisons lets through: 0 of `n >= 0`, and 63 of `k < 64`."""
    for test in dict.fromkeys(trace.kept):
        term = test.term
        if isinstance(term, Apply) and term.operator in _ORDERINGS:
            for side, limit in (term.operands, term.operands[::-1]):
                if (input := as_input(side)) and input.usual is None and isinstance(limit, int):
                    near = (limit - 1, limit, limit + 1)
                    passing = [each for each in near if trace.choice.holding({input: each}).passes(test)]
                    if passing and (last := min(passing, key=lambda each: abs(each - limit))) >= 0:
                        yield input, last


def fixed(trace: Trace) -> set[Input]:
    """The inputs that a test or a dispatch on the way has found equal to a constant."""
    return {
        input
        for term, holds in trace.kept
        if isinstance(term, Apply) and term.operator is (Operator.EQUAL if holds else Operator.NOT_EQUAL)
        if (input := as_input(term.operands[0])) and isinstance(term.operands[1], int)
    }
