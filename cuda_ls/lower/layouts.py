"""How the types of C++ lie in the machine's registers and memory."""

from functools import cache
from typing import NamedTuple

from cuda_ls.ir.types import BOOL, INT64, POINTER, Kind, Layout, Scalar
from cuda_ls.sema import layout as abi
from cuda_ls.sema.types import Record, Type, TypeKind

UNSEEN = INT64
"""Stands for a value of a type that we do not see. It is never known."""
_MAX_SCALARS = 64
_KINDS = {
    TypeKind.SIGNED: Kind.SIGNED,
    TypeKind.UNSIGNED: Kind.UNSIGNED,
    TypeKind.ENUM: Kind.SIGNED,
    TypeKind.STATUS: Kind.SIGNED,
    TypeKind.REAL: Kind.FLOAT,
    TypeKind.HALF: Kind.FLOAT,
}
_FIXED = {
    TypeKind.BOOL: BOOL,
    TypeKind.POINTER: POINTER,
    TypeKind.REFERENCE: POINTER,
    TypeKind.OPAQUE: UNSEEN,
    TypeKind.UNKNOWN: UNSEEN,
}
_OBJECTS = frozenset({TypeKind.RECORD, TypeKind.ARRAY})


class Bits(NamedTuple):
    """Where a bit-field lies within a unit of its own type."""

    shift: int
    width: int


class Part(NamedTuple):
    """A base class or a field."""

    name: str
    """Empty for a base."""
    type: Type
    offset: int
    bits: Bits | None = None


class _Placement(NamedTuple):
    layout: abi.Layout | None
    parts: list[Part]
    fields: dict[str, Part]


def scalar_of(type: Type) -> Scalar | None:
    """None for `void`, a struct or an array."""
    if type.enumeration and type.enumeration.underlying and type.enumeration.underlying.is_integer:
        type = type.enumeration.underlying
    return _scalar(type.kind, type.scalar_size)


@cache
def _scalar(kind: TypeKind, size: int | None) -> Scalar | None:
    return Scalar(_KINDS[kind], min(size or 4, 8)) if kind in _KINDS else _FIXED.get(kind)


def is_object(type: Type) -> bool:
    return type.kind in _OBJECTS


def is_number(type: Type) -> bool:
    return type.is_arithmetic or type.kind is TypeKind.HALF


def is_number_like(type: Type) -> bool:
    """A library's pair of floating-point numbers that has operators."""
    return type.members is None and type.name.startswith(("__half2", "__nv_bfloat162", "complex<"))


def is_empty(type: Type) -> bool:
    return bool(type.record and (placed := _placement(type.record).layout) and not placed.data_size)


def is_polymorphic(type: Type) -> bool:
    """Also where a base's layout is unknown."""
    return bool(
        type.record and (type.record.definition.has_virtual or any(map(is_polymorphic, type.record.bases)))
    )


def _room_for(type: Type) -> int | None:
    """Its size, or the made-up one of a struct that is seen only in part. No bound may rest on that."""
    if type.record:
        placed = _placement(type.record).layout
        return placed.size if placed else None
    if type.kind is TypeKind.ARRAY and type.inner:
        element = _room_for(type.inner)
        return None if element is None or type.length is None else element * type.length
    return type.scalar_size


def alignment_of(type: Type) -> int:
    record = type.element.record
    placed = _placement(record).layout if record else None
    return placed.alignment if placed else type.alignment or 1


def _placement(record: Record) -> _Placement:
    if not isinstance(record.placement, _Placement):
        record.placement = _Placement(None, [], {})  # What a class that holds itself sees.
        layout = record.layout or _invented(record)
        parts = _parts(record, layout) if layout else []
        fields: dict[str, Part] = {}
        for holder in (part for part in reversed(parts) if not part.name.isidentifier()):
            inner = _placement(holder.type.record).fields if holder.type.record else {}
            fields |= {
                name: part._replace(offset=holder.offset + part.offset) for name, part in inner.items()
            }
        record.placement = _Placement(layout, parts, fields | {part.name: part for part in parts})
    return record.placement


def _invented(record: Record) -> abi.Layout | None:
    """Where the true layout is unknown, any will do that all accesses agree on."""
    widths = [None] * len(record.bases) + [member.bits for member in record.definition.members.values()]
    subobjects = [
        abi.Subobject(_room_for(type) or UNSEEN.size, alignment_of(type), bits or None)
        for type, bits in zip(record.subobjects, widths, strict=True)
    ]
    has_own_table = record.definition.has_virtual and not any(map(is_polymorphic, record.bases))
    return abi.lay_out(subobjects, record.is_union, has_own_vtable=has_own_table)


def _parts(record: Record, layout: abi.Layout) -> list[Part]:
    parts = [Part("", base, offset) for base, offset in zip(record.bases, layout.offsets, strict=False)]
    first_bits = layout.first_bits[len(parts) :]
    for (name, member), bit in zip(record.definition.members.items(), first_bits, strict=True):
        unit = 8 * (member.type.scalar_size or 1) if member.bits else 8
        bits = Bits(bit % unit, member.bits) if member.bits else None
        parts.append(Part(name, member.type, bit // unit * unit // 8, bits))
    return parts


def parts_of(type: Type) -> list[Part]:
    """The bases, and then the fields."""
    return _placement(type.record).parts if type.record else []


def field_of(type: Type, name: str) -> Part | None:
    """Also an inherited one, or one of an anonymous member."""
    return _placement(type.record).fields.get(name) if type.record else None


def base_offset(derived: Type, base: Type) -> int | None:
    """0 for the class itself, and None if it has no such base."""
    if derived.key == base.key:
        return 0
    for part in parts_of(derived) if derived.record and derived.record.bases else ():
        if not part.name and (within := base_offset(part.type, base)) is not None:
            return part.offset + within
    return None


def scalars_of(type: Type) -> Layout | None:
    """None if there are too many, or some are unseen. A union has those of its largest member."""
    if type.size is None:
        return None
    if scalar := scalar_of(type):
        return ((0, scalar),)
    if type.kind is TypeKind.ARRAY and type.inner:
        if (type.length or 0) > _MAX_SCALARS:
            return None
        stride = type.inner.size or 0
        parts = [Part("", type.inner, index * stride) for index in range(type.length or 0)]
    else:
        parts = parts_of(type)
    if type.record and type.record.is_union and parts:
        parts = [max(parts, key=lambda part: part.type.size or 0)]
    found: dict[int, Scalar] = {}
    for part in parts:
        inner = scalars_of(part.type)
        if inner is None or len(found) + len(inner) > _MAX_SCALARS:
            return None
        found.update((part.offset + offset, scalar) for offset, scalar in inner)
    return tuple(found.items())


def holds_pointer(type: Type, depth: int = 0) -> bool:
    """Something may be written through a copy of it."""
    element = type.element
    if element.inner:
        return not element.inner.is_const or (depth < 4 and holds_pointer(element.inner, depth + 1))
    return depth < 8 and any(holds_pointer(part.type, depth + 1) for part in parts_of(element))
