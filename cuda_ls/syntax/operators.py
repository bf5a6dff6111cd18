"""C's integer operators, shared by `#if` and by the model's constant folding."""

import operator
from collections.abc import Callable

_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {name: level for level, names in enumerate(_LEVELS) for name in names.split()}


def _divide(left: int, right: int) -> int:
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - right * _divide(left, right),
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
    "min": min,
    "max": max,
}


def fold(name: str, left: int, right: int) -> int | None:
    """None where C leaves the result undefined."""
    if (name in ("/", "%") and right == 0) or (name in ("<<", ">>") and not 0 <= right < 64):
        return None
    result = int(_OPERATORS[name](left, right))
    return result if result.bit_length() <= 128 else None
