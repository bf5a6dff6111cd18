"""Converting a value to a type: on initialisation, assignment, a cast, a call or a return."""

import math

from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.marks import Division, Product, Ratio
from cuda_ls.flow.symbolic import (
    LENGTH,
    NOWHERE,
    ONE,
    ZERO,
    Narrowing,
    Pointer,
    Selector,
    Symbol,
    SymInt,
    bytes_of,
    number,
    operate,
)
from cuda_ls.flow.values import Braced, Operand, Value, integer, unknown_value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.wrapping import in_small_type
from cuda_ls.sema.arithmetic import to_float
from cuda_ls.sema.types import UNKNOWN, UNSIGNED, Type, TypeKind
from cuda_ls.syntax.items import Site

_RECENT_TRANSFERS = 8


def convert(walk: Walk, value: Value, type: Type, site: Site) -> Value:
    """`site` is the expression that gave the value."""
    if value.operation and value.operation.sink is None:
        value.operation.sink = value.type if type is UNKNOWN else type
    if type is UNKNOWN:
        return value
    if isinstance(value.meaning, Braced):
        return _aggregate(walk, value.meaning, type)
    kind = type.kind
    if kind is TypeKind.REAL:
        real = value.real
        real = to_float(real) if real is not None and type.size == 4 else real
        meaning = (
            value.meaning if value.type.kind is TypeKind.REAL else None if walk.on_device else ratio_of(value)
        )
        return Value(type, number=real, fixed=value.fixed, meaning=meaning)
    if type.is_integer:
        return _to_integer(walk, value, type, site)
    if type.mentions_double:
        walk.tie(type, value.type)
    if kind is TypeKind.POINTER:
        return _to_pointer(walk, value, type)
    if type.name == "dim3" and (
        value.type.is_integer or value.type.kind is TypeKind.REAL or _is_count(value)
    ):
        return dim3(type, [value])
    if value.type.key != type.key and value.type is not UNKNOWN:
        walk.consume(value)
        converted = unknown_value(type)
        converted.meaning = value.meaning
        if type.is_handle and type.name != "Tensor" and value.integer:  # A stream keeps its number.
            converted.integer = value.integer
        walk.keep(value)
        return converted
    converted = value.copy()
    converted.type, converted.place = type, None
    return converted


def _is_count(value: Value) -> bool:
    """It is an integer that was computed from constants that we cannot see."""
    return value.type is UNKNOWN and value.integer is not None and value.identity is None


def ratio_of(value: Value) -> Ratio | None:
    if isinstance(value.meaning, Ratio):
        return value.meaning
    if value.type.kind is TypeKind.REAL:
        is_whole = value.number is not None and value.number.is_integer() and abs(value.number) < 2**53
        return Ratio(number(int(value.number or 0)), ONE) if is_whole else None
    division = value.meaning if isinstance(value.meaning, Division) else None
    return Ratio(value.integer, ONE, division) if value.integer else None


def _truncated(value: Value) -> Value:
    """A floating number as an integer, if we know it."""
    ratio = value.meaning
    if isinstance(ratio, Ratio):
        return Value(integer=operate("/", ratio.dividend, ratio.divisor), meaning=ratio.division)
    is_known = value.number is not None and math.isfinite(value.number)
    return Value(integer=number(int(value.number or 0)) if is_known else None)


def dim3(type: Type, values: list[Value]) -> Value:
    extents = [_truncated(extent) if extent.type.kind is TypeKind.REAL else extent for extent in values] + [
        Value(integer=ONE)
    ] * 3
    fields: dict[Selector, Value] = {
        axis: Value(UNSIGNED, extent.integer, meaning=extent.meaning)
        if extent.integer
        else unknown_value(UNSIGNED)
        for axis, extent in zip("xyz", extents, strict=False)
    }
    return Value(type, identity=Symbol(), fields=fields)


def _to_integer(walk: Walk, value: Value, type: Type, site: Site) -> Value:
    size, meaning = value.integer, value.meaning
    if value.pointer and type.kind is not TypeKind.BOOL:
        walk.keep(value)
    elif type.size == 8:
        note_widening(walk, value, site)
    if value.statuses and (family := type.family):
        walk.summary.statuses.families.add(family)
    if size is None or value.type.kind is TypeKind.REAL:
        for observer in walk.observers if value.type.kind is TypeKind.REAL else ():
            observer.on_truncation(walk, Operand(value, site), type)
        whole = _truncated(value)
        size, meaning = whole.integer or unknown_value(type).integer, whole.meaning
    elif type.kind is TypeKind.BOOL and size.constant:
        size = ONE
    elif (
        type.size == 4 and value.type.size == 8 and not walk.on_device and (size.constant or size.has_inputs)
    ):
        size = size.narrowed(Narrowing(site, size, type, is_stored=True))
    elif size.constant and type.size in (1, 2) and size.constant.bit_length() > 8 * type.size:
        size = unknown_value(type).integer
    elif walk.on_device and size.constant is None and type.size in (1, 2):
        size = in_small_type(size, value.type, type)
    return Value(type, size, fixed=value.fixed, statuses=value.statuses, meaning=meaning)


def note_widening(walk: Walk, value: Value, site: Site) -> None:
    """Note a conversion to 64 bits. A product that was stored in a variable first is left out."""
    product = value.meaning
    if type(product) is Product and value.type.size == 4 and site.contains(product.site):
        walk.act(ActionKind.WIDENS, "", product.site, [Operand(value, site)])


def _to_pointer(walk: Walk, value: Value, type: Type) -> Value:
    pointer = value.pointer
    if pointer is None or value.type.kind not in (TypeKind.POINTER, TypeKind.ARRAY):
        converted = null(type) if value.constant == 0 else unknown_value(type)
        converted.meaning = value.meaning
        return converted
    element = type.inner
    if element is None or _is_untyped(element):
        return Value(type, value.integer, pointer=pointer, meaning=value.meaning)
    if pointer.element is None:
        if value.place is None:
            _type_allocation(walk, pointer, type)
    elif pointer.element.key != element.key:
        walk.summary.reinterpreted.add(pointer.target.root)
    return Value(type, value.integer, pointer=pointer._replace(element=element), meaning=value.meaning)


def _is_untyped(type: Type) -> bool:
    """`void`, or the `void *` of `(void **)&p`."""
    return type.kind is TypeKind.VOID or (
        type.kind is TypeKind.POINTER and type.inner is not None and type.inner.kind is TypeKind.VOID
    )


def _type_allocation(walk: Walk, pointer: Pointer, type: Type) -> None:
    """What `malloc` returns holds the type that it is cast to at once."""
    for transfer in walk.summary.transfers[-_RECENT_TRANSFERS:]:
        if transfer.effect is Effect.ALLOCATES and transfer.memory:
            fresh, site = transfer.memory[0]
            if fresh.pointer and fresh.pointer.target == pointer.target and pointer.offset == ZERO:
                transfer.memory = [
                    Operand(Value(type, pointer=fresh.pointer._replace(element=type.inner)), site)
                ]


def _aggregate(walk: Walk, braced: Braced, type: Type) -> Value:
    operands = braced.operands
    for operand in operands:
        walk.keep(operand.value)
    if type.name == "dim3":
        return dim3(type, [operand.value for operand in operands])
    if type.is_sequence:
        return Value(
            type, identity=Symbol(), fields={LENGTH: integer(len(operands))} if len(operands) != 1 else None
        )
    fields: dict[Selector, Value] = {}
    if type.kind is TypeKind.ARRAY and type.inner:
        for index, (value, site) in enumerate(operands):
            element = convert(walk, value, type.inner, site)
            if element.pointer:
                fields[bytes_of(type.inner) * number(index)] = element
    elif type.record:
        # The first elements go to the bases, whose fields we do not follow here.
        members = type.record.fields if not type.record.bases or braced.designators else {}
        for position, (value, site), designator in zip(
            members, operands, braced.designators or [None] * len(operands), strict=False
        ):
            name = designator or position
            member = members.get(name, UNKNOWN)
            if (
                member.kind in (TypeKind.ARRAY, TypeKind.RECORD)
                and not isinstance(value.meaning, Braced)
                and value.type.key != member.key
            ):
                break  # Its braces are left out, so the positions shift.
            fields[name] = convert(walk, value, member, site)
    elif type.kind is not TypeKind.OPAQUE and len(operands) < 2:
        return convert(walk, operands[0].value, type, operands[0].site) if operands else zero(type)
    return Value(type, identity=Symbol(), fields=fields)


def null(type: Type) -> Value:
    """A null pointer, which still tells what it would point to."""
    value = unknown_value(type)
    value.integer = ZERO
    if value.pointer:
        value.pointer.target.root.name = NOWHERE
    return value


def zero(type: Type) -> Value:
    return (
        Value(type, number=0.0, fixed=True) if type.kind is TypeKind.REAL else Value(type, ZERO, fixed=True)
    )


def scaled(pointer: Pointer, element: Type | None, count: SymInt | None) -> Pointer:
    """The pointer, moved by a number of elements."""
    if count is None or pointer.offset is None or element is None:
        return pointer._replace(offset=None)
    if not count.terms:
        return pointer
    step = count.plain if element.kind is TypeKind.VOID else count.plain * bytes_of(element)
    return pointer.moved(step)
