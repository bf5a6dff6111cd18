"""Values that remember which of an entry point's inputs they were computed from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cuda_ls.ir.nodes import Operator, Symbol
from cuda_ls.ir.types import Scalar
from cuda_ls.machine import maths
from cuda_ls.machine.arithmetic import binary, convert
from cuda_ls.machine.values import UNKNOWN, Unknown, Value
from cuda_ls.text.structs import struct

_MAX_OPERATIONS = 48
"""A sum over a loop would grow without end."""


@struct
class Input:
    """What only the real run decides: a parameter, a field behind one, or the result of unseen code."""

    name: str
    type: Scalar
    order: int
    usual: int | None = None
    """None for a size."""
    allowed: range | None = None
    parent: Input | None = None
    """The pointer that leads to it."""
    callee: Symbol | None = None
    """The function of another file that would tell it."""
    is_lost: bool = False
    """The program computes it, in a loop that was cut short, so it is not free to choose."""
    may_be_rounded: bool = False
    """Code that was not followed computes it from other numbers, perhaps as a multiple of the block."""


class Apply(NamedTuple):
    operation: Callable[..., Value]
    operands: tuple[Term, ...]
    operator: Operator | None = None
    is_conversion: bool = False


Term = Input | Apply | int | float


class Open(Unknown):
    """It would be known if these inputs were chosen."""

    __slots__ = ("copy_of", "inputs", "is_tied")

    def __init__(self, value: Unknown, inputs: frozenset[Input], copy_of: Input | None = None) -> None:
        super().__init__(value.bits, value.state, value.base)
        self.inputs, self.copy_of = inputs, copy_of
        self.is_tied = False
        """Chosen inputs went into it too, so a check on it may limit those."""


class Chosen:
    """A number that follows from chosen inputs."""

    term: Term
    inputs: frozenset[Input]
    operations: int


class _ChosenInteger(Chosen, int):
    pass


class _ChosenFloat(Chosen, float):
    pass


def chosen(number: int | float, term: Term, inputs: frozenset[Input], operations: int = 0) -> Value:
    value = _ChosenFloat(number) if isinstance(number, float) else _ChosenInteger(number)
    value.term, value.inputs, value.operations = term, inputs, operations
    return value


def plain(value: Value) -> Value:
    if isinstance(value, Open):
        return Unknown(value.bits, value.state, value.base)
    if isinstance(value, _ChosenInteger | _ChosenFloat):
        return float(value) if isinstance(value, float) else int(value)
    return value


def lacking(values: Iterable[Value]) -> frozenset[Input]:
    return frozenset().union(*(value.inputs for value in values if isinstance(value, Open)))


def resting_on(values: Iterable[Value]) -> frozenset[Input]:
    return frozenset().union(*(value.inputs for value in values if isinstance(value, Chosen)))


def in_order(inputs: Iterable[Input]) -> list[Input]:
    return sorted(inputs, key=lambda each: each.order)


def term_of(value: Value) -> Term:
    assert isinstance(value, int | float)
    return value.term if isinstance(value, Chosen) else value


def derived(result: Value, how: Apply, operands: list[Value]) -> Value:
    """`how` has no operands yet."""
    if isinstance(result, Unknown):
        inputs = lacking(operands)
        if not inputs or result.state != UNKNOWN:
            return result
        first = operands[0]
        opened = Open(
            result, inputs, first.copy_of if how.is_conversion and isinstance(first, Open) else None
        )
        opened.is_tied = any(
            isinstance(each, Chosen) or (isinstance(each, Open) and each.is_tied) for each in operands
        )
        return opened
    traced = [operand for operand in operands if isinstance(operand, Chosen)]
    if not traced or not isinstance(result, int | float):
        return result
    operations = 1 + sum(operand.operations for operand in traced)
    if operations > _MAX_OPERATIONS:
        return chosen(result, result, resting_on(operands))
    term = how._replace(operands=tuple(map(term_of, operands)))
    return chosen(result, term, resting_on(operands), operations)


# Each operation is made once, so that two evaluations of one expression give equal terms.


@cache
def by_operator(operator: Operator, type: Scalar) -> Apply:
    return Apply(lambda left, right: binary(operator, left, right, type), (), operator)


@cache
def by_conversion(source: Scalar, target: Scalar) -> Apply:
    return Apply(lambda value: convert(value, source, target), (), is_conversion=True)


@cache
def by_function(name: str, operand: Scalar, result: Scalar) -> Apply:
    return Apply(lambda *values: maths.apply(name, list(values), operand, result), ())


def computed(operator: Operator, left: Value, right: Value, type: Scalar) -> Value:
    return derived(binary(operator, left, right, type), by_operator(operator, type), [left, right])


def evaluate(term: Term, value_of: Callable[[Input], Value], given: dict[Term, Value] | None = None) -> Value:
    """`given` overrides parts of it."""
    if not isinstance(term, Input | Apply):
        return term
    if given and term in given:
        return given[term]
    if isinstance(term, Input):
        return value_of(term)
    return term.operation(*(evaluate(operand, value_of, given) for operand in term.operands))


def parts(term: Term) -> Iterator[Input | Apply]:
    """Outermost first."""
    if isinstance(term, Input | Apply):
        yield term
    for operand in term.operands if isinstance(term, Apply) else ():
        yield from parts(operand)


def inputs_in(term: Term) -> list[Input]:
    return in_order({part for part in parts(term) if isinstance(part, Input)})


def as_input(term: Term) -> Input | None:
    """The input that the term is a copy of, whatever it was converted to."""
    while isinstance(term, Apply) and term.is_conversion:
        term = term.operands[0]
    return term if isinstance(term, Input) else None
