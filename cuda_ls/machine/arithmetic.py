"""C++'s operators and conversions, over lanes."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda_ls.ir.nodes import Operator
from cuda_ls.ir.types import Kind, Scalar
from cuda_ls.machine.values import (
    KNOWN,
    NOT_INTEGER,
    UNKNOWN,
    Array,
    Bits,
    Floats,
    Unknown,
    Value,
    base_of,
    bits_of,
    computed,
    fingerprint,
    state_of,
    to_float32,
    worst,
    wrap64,
)

_SIGNED = {1: np.int8, 2: np.int16, 4: np.int32}
_TOP_BIT = -(1 << 63)
_FLOAT_FORMATS = {4: "<f", 8: "<d"}

COMPARISONS: dict[Operator, Callable[[Any, Any], Any]] = {
    Operator.EQUAL: operator.eq,
    Operator.NOT_EQUAL: operator.ne,
    Operator.LESS: operator.lt,
    Operator.LESS_EQUAL: operator.le,
    Operator.GREATER: operator.gt,
    Operator.GREATER_EQUAL: operator.ge,
}
_OF_FLOATS: dict[Operator, Callable[[float, float], float]] = {
    Operator.ADD: operator.add,
    Operator.SUBTRACT: operator.sub,
    Operator.MULTIPLY: operator.mul,
    Operator.DIVIDE: operator.truediv,
}
_WRAPPING: dict[Operator, Callable[[Any, Any], Any]] = {
    Operator.ADD: operator.add,
    Operator.SUBTRACT: operator.sub,
    Operator.MULTIPLY: operator.mul,
    Operator.AND: operator.and_,
    Operator.OR: operator.or_,
    Operator.XOR: operator.xor,
}


def wrap(bits: Bits, type: Scalar) -> Bits:
    kind, size = type
    if isinstance(bits, int):
        if size < 8 and kind is not Kind.SIGNED:
            return bits & ((1 << 8 * size) - 1)
        sign = 1 << (8 * size - 1)
        return ((bits + sign) & (2 * sign - 1)) - sign
    if size == 8:
        return bits.astype(np.int64, copy=False)
    if kind is Kind.SIGNED:
        return bits.astype(_SIGNED[size]).astype(np.int64)
    return bits.astype(np.int64, copy=False) & ((1 << 8 * size) - 1)


def is_unsigned64(type: Scalar) -> bool:
    return type.size == 8 and type.kind is not Kind.SIGNED


def binary(op: Operator, left: Value, right: Value, type: Scalar) -> Value:
    """`type` is that of the left operand."""
    if type.kind is Kind.FLOAT:
        return _float_binary(op, left, right, type)
    if not isinstance(left, NOT_INTEGER) and not isinstance(right, NOT_INTEGER):
        return _integer_binary(op, left, right, type)
    result = _integer_binary(op, bits_of(left), bits_of(right), type)
    state = computed(worst(worst(state_of(left), state_of(right)), state_of(result)))
    if op in COMPARISONS:
        return Unknown(_telling(bits_of(result), state, bits_of(left) + fingerprint(bits_of(right))), state)
    base = (base_of(left) or base_of(right)) if type.size == 8 and op in _WRAPPING else 0
    return Unknown(bits_of(result), state, base)


def _telling(truth: Bits, state: Bits, operands: Bits) -> Bits:
    """The bits of a condition. Where it is unknown, they still tell lanes apart whose operands differ."""
    if isinstance(state, int):
        return truth if state == KNOWN else wrap64(operands)
    return np.where(state == KNOWN, truth, wrap64(operands))


def _integer_binary(op: Operator, left: Bits, right: Bits, type: Scalar) -> Value:
    if function := _WRAPPING.get(op):
        return wrap(function(left, right), type)
    if function := COMPARISONS.get(op):
        if is_unsigned64(type):
            left, right = left ^ _TOP_BIT, right ^ _TOP_BIT
        result: bool | Array = function(left, right)
        return int(result) if isinstance(result, bool) else result.astype(np.int64)
    if op is Operator.DIVIDE or op is Operator.REMAINDER:
        return _divide(op is Operator.REMAINDER, left, right, type)
    return _shift(op is Operator.SHIFT_LEFT, left, right, type)


def _unsigned(bits: Bits) -> Any:
    return bits & ((1 << 64) - 1) if isinstance(bits, int) else bits.view(np.uint64)


def _divide(gives_remainder: bool, left: Bits, right: Bits, type: Scalar) -> Value:
    """Towards zero. A lane that divides by zero gets an unknown."""
    is_zero = right == 0
    divisor = right + is_zero
    if is_unsigned64(type):
        quotient = _unsigned(left) // _unsigned(divisor)
        quotient = wrap(quotient, type)
    else:
        quotient = left // divisor
        if type.kind is Kind.SIGNED:
            quotient = quotient + ((quotient < 0) & (quotient * divisor != left))
    result = wrap(left - quotient * divisor if gives_remainder else quotient, type)
    if isinstance(is_zero, bool):
        return Unknown(result) if is_zero else result
    return Unknown(result, is_zero.astype(np.uint8)) if is_zero.any() else result


def _shift(is_left: bool, left: Bits, right: Bits, type: Scalar) -> Bits:
    """A count past the width shifts everything out, as on the GPU."""
    count = right & 0xFFFFFFFF
    count = min(count, 64) if isinstance(count, int) else np.minimum(count, 64)
    if is_left:
        return wrap(left << count, type)
    if is_unsigned64(type):
        return wrap(_unsigned(left) >> _unsigned(count), type)
    return left >> count


def _float_binary(op: Operator, left: Value, right: Value, type: Scalar) -> Value:
    if isinstance(left, float) and isinstance(right, float):
        if op in COMPARISONS:
            return int(COMPARISONS[op](left, right))
        if op in _OF_FLOATS and (right or op is not Operator.DIVIDE):
            return rounded(_OF_FLOATS[op](left, right), type)
    if op in COMPARISONS and isinstance(left, Floats | float) and isinstance(right, Floats | float):
        numbers = [side if isinstance(side, float) else side.numbers for side in (left, right)]
        return np.asarray(COMPARISONS[op](*numbers), np.int64)
    one, other = bits_of(left), bits_of(right)
    # Sums and products do not depend on the order, so every lane of a butterfly ends with the same bits.
    if op is Operator.ADD:
        bits = one + other
    elif op is Operator.MULTIPLY:
        bits = wrap64(2 * one + 1) * wrap64(2 * other + 1)
    else:
        bits = one + fingerprint(other)
    return Unknown(wrap64(bits), computed(worst(worst(state_of(left), state_of(right)), UNKNOWN)))


def rounded(number: float, type: Scalar) -> Value:
    """The formats below 32 bits are not told apart, so their values are unknown."""
    if type.size < 4:
        return Unknown(fingerprint(bits_of(number)) if number else 0)
    return to_float32(number) if type.size == 4 else number


def convert(value: Value, source: Scalar, target: Scalar) -> Value:
    if isinstance(value, float):
        return _convert_float(value, target)
    if target.kind is Kind.FLOAT:
        return _to_float(value, source, target)
    if isinstance(value, Floats) and target.kind is Kind.BOOL:
        return np.asarray(value.numbers != 0, np.int64)
    bits = bits_of(value)
    if target.kind is Kind.BOOL:
        truth = int(bits != 0) if isinstance(bits, int) else (bits != 0).astype(np.int64)
        bits = _telling(truth, state_of(value), bits)
    elif target.size < 8:
        bits = wrap(bits, target)
    if isinstance(value, Unknown):
        return Unknown(bits, value.state, value.base if target.size == 8 else 0)
    return bits


def _to_float(value: Bits | Unknown, source: Scalar, target: Scalar) -> Value:
    if isinstance(value, int):
        return rounded(float(_unsigned(value) if is_unsigned64(source) else value), target)
    if target.size in _FLOAT_FORMATS and isinstance(value, Floats):
        return Floats(value.bits, value.numbers.astype(_FLOAT_FORMATS[target.size]))
    if target.size in _FLOAT_FORMATS and not isinstance(value, Unknown):
        numbers = _unsigned(value) if is_unsigned64(source) else value
        return Floats(value, numbers.astype(_FLOAT_FORMATS[target.size]))
    return Unknown(bits_of(value), worst(state_of(value), UNKNOWN))


def _convert_float(number: float, target: Scalar) -> Value:
    if target.kind is Kind.FLOAT:
        return rounded(number, target)
    if target.kind is Kind.BOOL:
        return int(number != 0)
    if math.isfinite(number) and wrap(int(number), target) == int(number):
        return int(number)
    return Unknown(bits_of(number))


def to_bits(value: Value, type: Scalar) -> tuple[Bits, Bits]:
    """The bits and the state that a store leaves in memory."""
    if isinstance(value, float) and type.size in _FLOAT_FORMATS:
        number = to_float32(value) if type.size == 4 else value
        return int.from_bytes(struct.pack(_FLOAT_FORMATS[type.size], number), "little", signed=True), KNOWN
    if isinstance(value, Floats) and value.numbers.itemsize == type.size:
        return value.numbers.view(f"i{type.size}").astype(np.int64), KNOWN
    return bits_of(value), state_of(value)


def from_bits(bits: Bits, state: Bits, type: Scalar) -> Value:
    is_known = isinstance(state, int) and state == KNOWN
    if type.kind is not Kind.FLOAT:
        return wrap(bits, type) if is_known else Unknown(wrap(bits, type), state)
    if is_known and isinstance(bits, int) and type.size in _FLOAT_FORMATS:
        raw = (bits & ((1 << 8 * type.size) - 1)).to_bytes(type.size, "little")
        return float(struct.unpack(_FLOAT_FORMATS[type.size], raw)[0])
    if is_known and not isinstance(bits, int) and type.size in _FLOAT_FORMATS:
        return Floats(bits, bits.astype(f"i{type.size}").view(_FLOAT_FORMATS[type.size]))
    return Unknown(bits, worst(state, UNKNOWN))


def reinterpret(value: Value, source: Scalar, target: Scalar) -> Value:
    if source == target or (source.size == 8 and Kind.FLOAT not in (source.kind, target.kind)):
        return value
    return from_bits(*to_bits(value, source), target)
