"""The pure functions of the maths library, as far as they feed sizes and indices."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from cuda_ls.ir.nodes import Operator
from cuda_ls.ir.types import INT32, Kind, Scalar
from cuda_ls.machine.arithmetic import binary, rounded, wrap
from cuda_ls.machine.values import (
    UNKNOWN,
    Bits,
    Unknown,
    Value,
    bits_of,
    computed,
    fingerprint,
    state_of,
    worst,
    wrap64,
)

_OF_FLOATS: dict[str, Callable[..., float]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "trunc": math.trunc,
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    "rint": round,
    "sqrt": math.sqrt,
    "log": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "exp2": math.exp2,
    "pow": math.pow,
    "fmod": math.fmod,
    "fabs": abs,
    "abs": abs,
    "fmin": min,
    "min": min,
    "fmax": max,
    "max": max,
}
_EXTREMES = ("min", "max", "fmin", "fmax")


def unknown_function(operands: Sequence[Value], salt: int = 0) -> Unknown:
    bits: Bits = salt
    state: Bits = UNKNOWN
    for operand in operands:
        bits, state = fingerprint(wrap64(bits + bits_of(operand))), worst(state, state_of(operand))
    return Unknown(bits, computed(state))


def apply(name: str, operands: list[Value], operand_type: Scalar, result_type: Scalar) -> Value:
    if operand_type.kind is Kind.FLOAT:
        return _of_floats(name, operands, result_type)
    bits = _of_integers(name, [bits_of(operand) for operand in operands], operand_type)
    if bits is None or result_type.kind is Kind.FLOAT:
        return unknown_function(operands, len(name))
    if any(isinstance(operand, Unknown) for operand in operands):
        state = worst(state_of(operands[0]), state_of(operands[-1]))
        return Unknown(wrap(bits, result_type), computed(state))
    return wrap(bits, result_type)


def _of_floats(name: str, operands: list[Value], type: Scalar) -> Value:
    is_known = all(isinstance(operand, float) for operand in operands)
    if name in _OF_FLOATS and is_known and type.kind is Kind.FLOAT:
        try:
            return rounded(float(_OF_FLOATS[name](*operands)), type)
        except (ValueError, OverflowError, TypeError):
            pass  # Outside the function's domain, or not its number of arguments.
    if name in _EXTREMES and len(operands) == 2:
        # On fingerprints too, an extreme is the same in whatever order it is taken, and however often.
        bits = np.maximum(wrap(bits_of(operands[0]), INT32), wrap(bits_of(operands[1]), INT32))
        return Unknown(bits if bits.ndim else int(bits), unknown_function(operands).state)
    return unknown_function(operands, len(name))


def _of_integers(name: str, operands: list[Bits], type: Scalar) -> Bits | None:
    first, last = operands[0], operands[-1]
    if name in ("min", "max"):
        takes_first = bits_of(binary(Operator.LESS if name == "min" else Operator.GREATER, first, last, type))
        return first * takes_first + last * (1 - takes_first)
    if name == "abs":
        return first * (1 - 2 * (first < 0)) if type.kind is Kind.SIGNED else first
    if name == "mulhi":
        return wrap64(first * last) >> 32 if type.size == 4 else None
    if name not in _OF_BITS:
        return None
    unsigned = np.atleast_1d(wrap(first, Scalar(Kind.UNSIGNED, type.size))).astype(np.uint64)
    result = _OF_BITS[name](unsigned, 8 * type.size).astype(np.int64)
    return int(result[0]) if isinstance(first, int) else result


def _leading_zeros(bits: np.ndarray, width: int) -> np.ndarray:
    for distance in (1, 2, 4, 8, 16, 32):
        bits = bits | (bits >> distance)
    return np.asarray(width - np.bitwise_count(bits))


def _reversed(bits: np.ndarray, width: int) -> np.ndarray:
    return np.asarray(sum(((bits >> place) & 1) << (width - 1 - place) for place in range(width)))


_OF_BITS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "popc": lambda bits, _: np.bitwise_count(bits),
    "ffs": lambda bits, _: np.where(bits, np.bitwise_count(bits ^ (bits - 1)), 0),
    "clz": _leading_zeros,
    "brev": _reversed,
}
