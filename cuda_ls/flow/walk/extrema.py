"""Marks the floating-point values that are a maximum of others, or that cannot be negative."""

from cuda_ls.cuda import maths
from cuda_ls.flow.marks import MAGNITUDE, Mark, Maximum, Ordering, Tiny
from cuda_ls.flow.values import Operand, Value
from cuda_ls.flow.walk.trees import chooses_larger, chooses_magnitude
from cuda_ls.syntax import tree

_MAX_NESTED = 8


def of_call(name: str, arguments: list[Operand]) -> Mark | None:
    """For the result of a math function."""
    if name in maths.MAXIMA:
        return _maximum(arguments)
    return MAGNITUDE if name in maths.NEVER_NEGATIVE else None


def _maximum(operands: list[Operand]) -> Mark | None:
    values = [operand.value for operand in operands]
    if any(value.meaning is MAGNITUDE for value in values):
        return MAGNITUDE
    nested = [
        place for value in values if isinstance(value.meaning, Maximum) for place in value.meaning.places
    ]
    return Maximum((*nested[:_MAX_NESTED], *(value.place for value in values if value.place)))


def of_comparison(operator: str, left: Value, right: Value) -> Ordering | None:
    if operator in ("==", "!="):
        return None
    larger, smaller = (left, right) if operator[0] == ">" else (right, left)
    return Ordering(larger.place, smaller.place, larger.meaning is MAGNITUDE)


def of_choice(node: tree.Conditional, condition: Value, chosen: Operand, other: Operand) -> Mark | None:
    """For the result of `?:`."""
    order, places = condition.meaning, (chosen.value.place, other.value.place)
    if isinstance(order, Ordering):
        if (None not in places and (order.larger, order.smaller) == places) or chooses_larger(node):
            return _maximum([chosen, other])
        if chooses_magnitude(node):
            return MAGNITUDE
    marks = (chosen.value.meaning, other.value.meaning)
    return next((mark for mark in marks if mark is MAGNITUDE or isinstance(mark, Tiny)), None)


def of_result(result: Value, arguments: list[Operand]) -> Mark | None:
    """For what one of the project's functions returns, in the caller's terms."""
    if isinstance(result.meaning, Maximum):
        return _maximum(arguments)
    return result.meaning if result.meaning is MAGNITUDE or isinstance(result.meaning, Tiny) else None
