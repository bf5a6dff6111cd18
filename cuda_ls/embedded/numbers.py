"""Python's arithmetic. A term remembers how it was computed, so that a grid stays tied to its size."""

import math
import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import reduce
from typing import Any

from cuda_ls.embedded.values import Scalar, Term, Value, constant

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
}
_MAX_EXPONENT, _MAX_NUMBER = 64, 2**64


def term_of(value: Value) -> Term:
    """NumPy's scalars have their own rules for the type of a result."""
    if isinstance(value, Scalar):
        return value.term if value.dtype.kind in ("int", "uint") else Term()
    return value if isinstance(value, Term) else Term()


def computed(symbol: str, left: Term, right: Term) -> Term:
    result = Term(operation=None if left.is_tested or right.is_tested else (symbol, left, right))
    if left.type and right.type and symbol != "**":
        result.type = float if symbol == "/" or float in (left.type, right.type) else int
    if left.value is None or right.value is None or symbol not in _OPERATIONS:
        return result
    if symbol not in ("**", "<<") or abs(right.value) <= _MAX_EXPONENT:
        with suppress(ArithmeticError, TypeError, ValueError):
            value = _OPERATIONS[symbol](left.value, right.value)
            if isinstance(value, int | float) and abs(value) <= _MAX_NUMBER:
                result.type, result.value = type(value), value
    return result


def product(terms: Iterable[Term]) -> Term:
    first, *rest = [*terms] or [constant(1)]
    return reduce(lambda left, right: computed("*", left, right), rest, first)


def rounded(term: Term, is_up: bool) -> Term:
    """To an integer. A negative number is not expected, since it is no size."""
    if term.type is int:
        return term
    result = Term(int)
    if term.operation and term.operation[0] == "/":
        _, dividend, divisor = term.operation
        if is_up:
            dividend = computed("-", computed("+", dividend, divisor), constant(1))
        result.operation = "//", dividend, divisor
    elif term.operation and term.type is None:
        result.operation = term.operation
    if term.value is not None and 0 <= term.value <= _MAX_NUMBER:
        result.value = math.ceil(term.value) if is_up else int(term.value)
    return result
