"""Puts numbers into a symbolic size: one for a whole block, or one for each of its threads."""

import operator
from collections.abc import Callable
from itertools import repeat

from cuda_ls.flow.symbolic import Atom, Operation, SizeOf, Symbol, SymInt
from cuda_ls.syntax.operators import fold

Numbers = int | list[int]
_AS_IN_PYTHON: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_AS_IN_PYTHON_IF_POSITIVE: dict[str, Callable[[int, int], int]] = {
    "/": operator.floordiv,
    "%": operator.mod,
    ">>": operator.rshift,
}
_MAX_KEPT = 256
_kept: dict[tuple[object, ...], tuple[Numbers, Numbers, list[int]]] = {}
"""Kernels do much the same with a thread's index. Operands are kept too, since the key has their identity."""


class UnsureError(Exception):
    """A value depends on something that we cannot put a number on."""


def evaluate(
    size: SymInt, look_up: Callable[[Symbol], Numbers], inner: Callable[[SymInt], Numbers]
) -> Numbers:
    """`inner` gives the value of an operation's operand."""
    if size.constant is not None:
        return size.constant
    uniform = 0
    varying: list[int] | None = None
    for monomial, factor in size.terms.items():
        product: list[int] | None = None
        for atom in monomial:
            value = look_up(atom) if type(atom) is Symbol else _atom(atom, inner)
            if isinstance(value, int):
                factor *= value
            else:
                product = value if product is None else _for_each_thread("*", product, value)
        if product is None:
            uniform += factor
            continue
        product = product if factor == 1 else _for_each_thread("*", product, factor)
        varying = product if varying is None else _for_each_thread("+", varying, product)
    if varying is None:
        return uniform
    return _for_each_thread("+", varying, uniform) if uniform else varying


def _atom(atom: Atom, inner: Callable[[SymInt], Numbers]) -> Numbers:
    if type(atom) is not Operation:
        # Any size will do for a type that we cannot see, as long as it is always the same.
        return (atom.type.size if type(atom) is SizeOf else None) or 4
    name, left, right = atom.name, inner(atom.left), inner(atom.right)
    if isinstance(left, int) and isinstance(right, int):
        value = fold(name, left, right)
        if value is None:
            raise UnsureError
        return value
    return _for_each_thread(name, left, right)


def _for_each_thread(name: str, left: Numbers, right: Numbers) -> list[int]:
    """The list is shared: never change it."""
    key = (
        name,
        left if isinstance(left, int) else (id(left),),
        right if isinstance(right, int) else (id(right),),
    )
    known = _kept.get(key)
    if known is None:
        if len(_kept) >= _MAX_KEPT:
            _kept.clear()
        known = _kept[key] = left, right, _compute(name, left, right)
    return known[2]


def _compute(name: str, left: Numbers, right: Numbers) -> list[int]:
    lefts, rights = (repeat(each) if isinstance(each, int) else each for each in (left, right))
    function = _AS_IN_PYTHON.get(name)
    if (
        function is None
        and isinstance(left, list)
        and isinstance(right, int)
        and right > 0
        and min(left) >= 0
    ):
        function = _AS_IN_PYTHON_IF_POSITIVE.get(name)
    if function:
        return list(map(function, lefts, rights))
    values = [each for each in map(fold, repeat(name), lefts, rights) if each is not None]
    if len(values) < len(left if isinstance(left, list) else right if isinstance(right, list) else ()):
        raise UnsureError
    return values
