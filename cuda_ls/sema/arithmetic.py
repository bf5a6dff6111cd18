"""C++'s promotions and usual arithmetic conversions, and arithmetic on constants."""

import math
import operator
import struct
from collections.abc import Callable

from cuda_ls.sema.types import BOOL, BUILTIN, INT, UNKNOWN, Constant, Type, TypeKind
from cuda_ls.syntax.operators import fold

COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!="})
SHIFTS = frozenset({"<<", ">>"})
_ON_INTEGERS = COMPARISONS | SHIFTS | {"+", "-", "*", "/", "%", "&", "|", "^"}
_ON_REALS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_RANKS = {
    f"{sign}{name}": rank
    for rank, name in enumerate(("int", "long (32)", "long", "long long"))
    for sign in ("", "unsigned ")
}


def promoted(type: Type) -> Type:
    """An integer that is narrower than `int`, or an enum, as arithmetic sees it."""
    if type.key in _RANKS or not type.is_integer:
        return type.unqualified
    underlying = type.enumeration.underlying if type.enumeration else None
    return promoted(underlying) if underlying and underlying.is_integer else INT


def common_type(left: Type, right: Type) -> Type:
    """The usual arithmetic conversions."""
    if left.key == right.key and left.key in _RANKS:
        return left.unqualified
    if not left.is_arithmetic or not right.is_arithmetic:
        return UNKNOWN
    if left.is_real or right.is_real:
        return max(left, right, key=lambda type: (type.is_real, type.scalar_size)).unqualified
    left, right = promoted(left), promoted(right)
    if left.key == right.key:
        return left
    lower, higher = sorted((left, right), key=lambda type: (_RANKS[type.key], type.kind is TypeKind.UNSIGNED))
    # `long long` cannot hold every `unsigned long`, though it outranks it.
    if (
        lower.kind is TypeKind.UNSIGNED
        and higher.kind is TypeKind.SIGNED
        and lower.scalar_size == higher.scalar_size
    ):
        return BUILTIN[f"unsigned {higher.key}"]
    return higher


def result_type(name: str, left: Type, right: Type) -> Type:
    """Of a built-in binary operator."""
    if name in COMPARISONS or name in ("&&", "||"):
        return BOOL
    if name in SHIFTS:
        return promoted(left) if left.is_integer and right.is_integer else UNKNOWN
    left, right = left.decayed, right.decayed
    if left.kind is TypeKind.POINTER:
        return BUILTIN["long"] if right.kind is TypeKind.POINTER else left.unqualified
    if right.kind is TypeKind.POINTER:
        return right.unqualified
    return left.unqualified if left.kind is right.kind is TypeKind.HALF else common_type(left, right)


def to_float(value: float) -> float:
    """Rounded to 32 bits."""
    try:
        rounded: float = struct.unpack("f", struct.pack("f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return rounded


def wrapped(value: int, type: Type) -> int:
    """As a conversion to an integer type leaves it."""
    type = (type.enumeration and type.enumeration.underlying) or type
    if type.kind is TypeKind.BOOL:
        return int(value != 0)
    # An enum with no fixed type is as wide as its enumerators need.
    if type.enumeration or type.scalar_size is None:
        return value
    modulus = 1 << 8 * type.scalar_size
    value %= modulus
    return value if type.kind is TypeKind.UNSIGNED or value < modulus // 2 else value - modulus


def converted(constant: Constant | None, type: Type) -> Constant | None:
    """None where the result is undefined, or the types are not arithmetic."""
    value = constant.value if constant else None
    type = type.value_type
    if value is None or isinstance(value, tuple):
        return constant if constant and value and constant.type.key == type.key else None
    if type.is_real:
        return Constant(type, to_float(value) if type.scalar_size == 4 else float(value))
    if not type.is_integer:
        return None
    if isinstance(value, int) or type.kind is TypeKind.BOOL:
        return Constant(type, wrapped(value if isinstance(value, int) else int(value != 0), type))
    fits = math.isfinite(value) and wrapped(int(value), type) == int(value)
    return Constant(type, int(value)) if fits else None


def unary(name: str, operand: Constant) -> Constant | None:
    value = operand.value
    if value is None or isinstance(value, tuple):
        return None
    if name == "!":
        return Constant(BOOL, int(not value))
    type = promoted(operand.type)
    if name == "~":
        return converted(Constant(type, ~value), type) if isinstance(value, int) else None
    return converted(Constant(type, -value if name == "-" else value), type) if name in "+-" else None


def binary(name: str, left: Constant, right: Constant) -> Constant | None:
    """None where C++ leaves the result undefined, as for a signed overflow."""
    type = promoted(left.type) if name in SHIFTS else common_type(left.type, right.type)
    first, second = converted(left, type), right if name in SHIFTS else converted(right, type)
    if not first or not second:
        return None
    result = BOOL if name in COMPARISONS else type
    if isinstance(first.value, float) and isinstance(second.value, float):
        if name not in _ON_REALS or (name == "/" and not second.value):
            return None
        return converted(Constant(type, _ON_REALS[name](first.value, second.value)), result)
    if first.integer is None or second.integer is None or name not in _ON_INTEGERS:
        return None
    if name in SHIFTS and second.integer >= 8 * (type.scalar_size or 0):
        return None
    value = fold(name, first.integer, second.integer)
    if value is None or (result.kind is TypeKind.SIGNED and name != "<<" and wrapped(value, result) != value):
        return None
    return Constant(result, wrapped(value, result))
