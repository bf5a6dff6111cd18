"""What an expression is worth in each lane.

An integer is a Python `int` if all lanes agree, and else an array. All 64-bit integers are held signed.
Floats are computed only where all lanes agree, which serves the host's `ceil(n / 256.0)`.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bits = int | Array
Mask = bool | Array
"""The lanes that run. An array is never empty."""

# The state of a lane's value, or of a byte of memory. Those between UNKNOWN and UNWRITTEN are taints: the
# value is garbage, and the number says where it came from. A taint is odd once it has been computed with.
KNOWN, UNKNOWN, FIRST_TAINT, UNWRITTEN = 0, 1, 2, 255

_SIGN, _WORD = 1 << 63, (1 << 64) - 1
_SCRAMBLE = 0x2545F4914F6CDD1D


class Unknown:
    """A value that is not known in every lane.

    Its bits are then a fingerprint: lanes that computed the same from the same data have the same bits. That
    tells a race from several threads that store one value.
    """

    __slots__ = ("base", "bits", "state")

    def __init__(self, bits: Bits, state: Bits = UNKNOWN, base: int = 0) -> None:
        self.bits = bits
        self.state = state
        self.base = base
        """Of a pointer whose offset alone is unknown: an address in its allocation."""


class Floats(Unknown):
    """Known floats that differ between lanes. They can be stored and compared, but arithmetic loses them."""

    __slots__ = ("numbers",)

    def __init__(self, bits: Bits, numbers: Array) -> None:
        super().__init__(bits)
        self.numbers = numbers


Value = int | float | Array | Unknown
NOT_INTEGER = (Unknown, float)

UNSET = Unknown(0, UNWRITTEN)


def signed(number: int) -> int:
    return ((number + _SIGN) & _WORD) - _SIGN


def wrap64(bits: Bits) -> Bits:
    return signed(bits) if isinstance(bits, int) else bits


def fingerprint(bits: Bits) -> Bits:
    mixed = wrap64(wrap64(bits + 1) * _SCRAMBLE)
    return mixed ^ (mixed >> 29)


def bits_of(value: Value) -> Bits:
    if isinstance(value, Unknown):
        return value.bits
    if isinstance(value, float):
        return int.from_bytes(struct.pack("<f", to_float32(value)), "little")
    return value


def to_float32(number: float) -> float:
    return float(np.float32(number))


def state_of(value: Value) -> Bits:
    if isinstance(value, Unknown):
        return value.state
    return UNKNOWN if isinstance(value, float) else KNOWN


def worst(first: Bits, second: Bits) -> Bits:
    if isinstance(first, int) and isinstance(second, int):
        return max(first, second)
    return np.maximum(first, second).astype(np.uint8, copy=False)


def computed(state: Bits) -> Bits:
    """The state of a result, given the worst of its operands'."""
    return state | (state > UNKNOWN)


def is_tainted(value: Value) -> bool:
    if not isinstance(value, Unknown):
        return False
    state = value.state
    return (state if isinstance(state, int) else int(state.max())) > UNKNOWN


def select(mask: Mask, chosen: Value, other: Value) -> Value:
    if mask is True or _is_same(chosen, other):
        return chosen
    if mask is False:
        return other
    bits = np.where(mask, bits_of(chosen), bits_of(other))
    first, second = state_of(chosen), state_of(other)
    if isinstance(first, int) and isinstance(second, int) and first == second:
        return bits if first == KNOWN else Unknown(bits, first, _common_base(chosen, other))
    return Unknown(bits, np.where(mask, first, second).astype(np.uint8), _common_base(chosen, other))


def join(first: Value, second: Value) -> Value:
    """One or the other, and we cannot tell which. It is garbage only where both are."""
    if _is_same(first, second):
        return first
    one, other = bits_of(first), bits_of(second)
    states = state_of(first), state_of(second)
    if type(one) is type(other) is int and isinstance(states[0], int) and isinstance(states[1], int):
        least = max(min(states[0], states[1]), UNKNOWN)
        return Unknown(one if one == other else wrap64(one + other), least, _common_base(first, second))
    is_equal = (one == other) & (states[0] == KNOWN) & (states[1] == KNOWN)
    state = np.where(is_equal, KNOWN, np.maximum(np.minimum(*states), UNKNOWN)).astype(np.uint8)
    # The sum does not depend on the order, as `a > b ? a : b` does not.
    bits = np.where(one == other, one, wrap64(one + other))
    return Unknown(
        bits if bits.ndim else int(bits), state if state.ndim else int(state), _common_base(first, second)
    )


def _is_same(first: Value, second: Value) -> bool:
    return first is second or (
        isinstance(first, int | float) and type(first) is type(second) and bool(first == second)
    )


def _common_base(first: Value, second: Value) -> int:
    one, other = base_of(first), base_of(second)
    if first is UNSET or second is UNSET:
        return one or other
    return one if one >> ADDRESS_BITS == other >> ADDRESS_BITS else 0


# An address is the number of its allocation, above an offset that starts from the middle of its range.
ADDRESS_BITS = 40
FIRST_ALLOCATION = 0x7000


def base_of(value: Value) -> int:
    """An address in the one allocation that all lanes point into, or else 0."""
    if isinstance(value, Unknown):
        return value.base
    if isinstance(value, float):
        return 0
    low, high = (value, value) if isinstance(value, int) else (int(value.min()), int(value.max()))
    return low if low >> ADDRESS_BITS == high >> ADDRESS_BITS >= FIRST_ALLOCATION else 0


def in_lane(bits: Bits, lane: int) -> int:
    return bits if isinstance(bits, int) else int(bits[lane])


def narrow(mask: Mask, condition: Mask) -> Mask:
    """The lanes of both. It is `mask` itself if none is lost, which lets a write skip its merge."""
    if condition is True or mask is False:
        return mask
    if condition is False:
        return False
    both = condition if mask is True else mask & condition
    count = np.count_nonzero(both)
    if count == (len(both) if mask is True else np.count_nonzero(mask)):
        return mask
    return both if count else False


def invert(mask: Mask) -> Mask:
    return not mask if isinstance(mask, bool) else ~mask


def union(first: Mask, second: Mask) -> Mask:
    if first is False or second is True or first is second:
        return second
    return first if second is False or first is True else first | second
