"""Where the members of a class lie, by the Itanium C++ ABI that g++ and nvcc follow on 64-bit Linux."""

from typing import NamedTuple

POINTER_BYTES = 8


class Layout(NamedTuple):
    size: int
    alignment: int
    offsets: tuple[int, ...]
    """In bytes, for each subobject in its order. A bit-field's is that of its first bit's byte."""
    data_size: int
    """The size without the padding at the end. An empty class has none."""
    first_bits: tuple[int, ...] = ()
    """The offsets in bits."""


class Subobject(NamedTuple):
    """A base class or a field."""

    size: int
    alignment: int
    bits: int | None = None
    """The width of a bit-field."""
    base: Layout | None = None


def lay_out(
    subobjects: list[Subobject], is_union: bool, min_alignment: int = 1, has_own_vtable: bool = False
) -> Layout | None:
    """None if the result depends on whether a base is "plain old data", which the tree does not tell."""
    end = 8 * POINTER_BYTES if has_own_vtable else 0
    alignment = max(min_alignment, POINTER_BYTES if has_own_vtable else 1)
    padding_starts = end
    offsets = []
    for subobject in subobjects:
        alignment = max(alignment, subobject.alignment)
        if subobject.base and not subobject.base.data_size:
            offsets.append(0)
            continue
        start = 0 if is_union else _first_bit(subobject, end)
        # g++ lets a member use the padding at the end of a base, unless that base is plain old data.
        if not is_union and start != _first_bit(subobject, padding_starts):
            return None
        offsets.append(start)
        end = max(end, start + (8 * subobject.size if subobject.bits is None else subobject.bits))
        padding_starts = start + 8 * subobject.base.data_size if subobject.base else end
    data_size = _round_up(padding_starts if not is_union else end, 8) // 8
    size = _round_up(max(_round_up(end, 8) // 8, 1), alignment)
    return Layout(size, alignment, tuple(bit // 8 for bit in offsets), data_size, tuple(offsets))


def _first_bit(subobject: Subobject, free_bit: int) -> int:
    """A bit-field follows at once, unless it would straddle a unit of its own type."""
    unit = 8 * subobject.alignment
    if subobject.bits and free_bit // unit == (free_bit + subobject.bits - 1) // unit:
        return free_bit
    return _round_up(free_bit, unit)


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
