"""The standard library, Thrust and device math, as far as they carry types, sizes and pointers."""

import builtins
import math
from dataclasses import replace

from cuda_ls.cuda import maths
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.cuda.host_library import CEILING_DIVISIONS
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.marks import MOVED, Ratio, Tiny
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import LENGTH, ONE, Buffer, BufferKind, Selector, Symbol, length_of, operate
from cuda_ls.flow.values import Operand, UnseenConstant, Value, integer, unknown_value
from cuda_ls.flow.walk.accesses import touch
from cuda_ls.flow.walk.arithmetic import binary, note_double, real_result
from cuda_ls.flow.walk.conversions import convert, dim3, ratio_of
from cuda_ls.flow.walk.core import NOTHING, Walk
from cuda_ls.flow.walk.memory import dereference, element_address, elements_of, home_of_holder, name_holder
from cuda_ls.flow.walk.names import value_of_constant
from cuda_ls.flow.walk.transfers import allocate_elements
from cuda_ls.sema import types
from cuda_ls.sema.library_names import function_result
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.traits import numeric_limit
from cuda_ls.sema.types import FLOAT, INT, SIZE_T, UNKNOWN, Argument, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_IDENTITIES = {"forward", "__builtin_expect"}
_TYPED_BY_ARGUMENT = {"tex1D", "tex1Dfetch", "tex2D", "tex3D"}
_NOT_EXACT = 0.1
"""Stands for a constant that we do not compute. Like most of those, no float holds it exactly."""


def call_library(walk: Walk, call: CallSite, given: tuple[Argument, ...]) -> Value | None:
    """None for a function that is not known here."""
    if not call.arguments:
        return None
    explicit = given[0] if given and isinstance(given[0], Type) else None
    return (
        _call_for_integer(walk, call)
        or _call_math(walk, call, explicit)
        or _call_utility(walk, call, explicit)
        or _call_device_function(walk, call, explicit)
    )


def _call_for_integer(walk: Walk, call: CallSite) -> Value | None:
    """The functions with which programs compute counts and indices."""
    name, arguments, site = call.name, call.arguments, call.site
    first = arguments[0]
    if name in CEILING_DIVISIONS and len(arguments) == 2:
        total = Operand(binary(walk, "+", first, arguments[1], site), site)
        rounded = Operand(binary(walk, "-", total, Operand(integer(1), site), site), site)
        return binary(walk, "/", rounded, arguments[1], site)
    if name in ("__mul24", "__umul24") and len(arguments) == 2:
        return Value(INT, binary(walk, "*", first, arguments[1], site).integer)
    if name in ("ceil", "ceilf") and not walk.on_device and (ratio := ratio_of(first.value)):
        size = operate("/", ratio.dividend + ratio.divisor - ONE, ratio.divisor)
        return Value(
            FLOAT if name == "ceilf" else real_result([first]), meaning=Ratio(size, ONE, ratio.division)
        )
    return None


def _call_math(walk: Walk, call: CallSite, explicit: Type | None) -> Value | None:
    name, arguments, name_site = call.name, call.arguments, call.name_site
    if name in maths.OVERLOADED or name in maths.KEEP_INTEGERS:
        if explicit:
            arguments = [Operand(convert(walk, value, explicit, site), site) for value, site in arguments]
        return _overloaded(walk, name, arguments, name_site, call.site)
    takes_floats = (
        name.removesuffix("f") in maths.OVERLOADED
        or name in maths.FLOAT_INTRINSICS
        or name in maths.TAKE_FLOATS
    )
    if not takes_floats and name not in maths.RESULT_TYPES:
        return None
    result = unknown_value(function_result(name, (), [value.type for value, _ in arguments]))
    if takes_floats:
        are_constant = [convert(walk, value, FLOAT, site).number is not None for value, site in arguments]
        result.number = _NOT_EXACT if result.type is FLOAT and all(are_constant) else None
    elif result.type.mentions_double and walk.on_device:
        walk.note_double_name(name_site)
        result.type = result.type.at(None, name_site)
        note_double(walk, result, "cast", [], name_site)
        note_double(walk, result, name, [Operand(result.copy(), call.site)], name_site, is_call=True)
    return result


def _call_utility(walk: Walk, call: CallSite, explicit: Type | None) -> Value | None:
    """The functions that make, move and swap objects and pointers."""
    name, arguments = call.name, call.arguments
    first = arguments[0]
    if (
        name.startswith("make_")
        and (type := library_type(name.removeprefix("make_"), walk.item.macros.platform) or UNKNOWN).record
    ):
        if type.mentions_double:
            type = type.at(None, call.name_site)
            walk.note_double_name(call.name_site)
        return from_fields(walk, type, arguments)
    if name in ("make_unique", "make_shared") and explicit and explicit.kind is TypeKind.ARRAY:
        data = allocate_elements(walk, name, explicit.element, first, call.site, MemorySpace.HOST)
        return Value(types.opaque("unique_ptr", (explicit,)), identity=Symbol(), fields={"data": data})
    if name in ("raw_pointer_cast", "device_pointer_cast"):
        elements = elements_of(*first)
        wrap = types.pointer_to if name == "raw_pointer_cast" else types.proxy_to
        return Value(wrap(elements.type.inner), pointer=elements.pointer) if elements.type.inner else elements
    if name == "move":
        return replace(first.value, meaning=MOVED) if first.value.type.record else first.value
    if name == "swap" and len(arguments) == 2 and first.value.place and (other := arguments[1].value).place:
        walk.tie(first.value.type, other.type)
        for access in filter(None, (first.value.access, other.access)):
            access.mode = AccessMode.UPDATE
        walk.write(first.value.place, other)
        walk.write(other.place, first.value)
        return NOTHING
    return first.value if name in _IDENTITIES else None


def _call_device_function(walk: Walk, call: CallSite, explicit: Type | None) -> Value | None:
    """Texture reads, shuffles, loads and atomics."""
    name, (first, *others) = call.name, call.arguments
    if name in _TYPED_BY_ARGUMENT and explicit:
        return unknown_value(explicit)
    if name in maths.SAME_AS_SECOND_ARGUMENT and others:
        return unknown_value(others[0].value.type)
    if name == "__ldg":
        return dereference(walk, first.value, call.site)
    if not (name.startswith("atomic") and first.value.type.inner and others):
        return None
    old, (value, site) = unknown_value(first.value.type.inner), others[0]
    operand = Operand(convert(walk, value, old.type, site), site)
    if old.type.is_double:
        binary(walk, "+", Operand(old, first.site), operand, call.site)
    if first.value.pointer and (place := first.value.pointer.pointee):
        touch(walk, place, AccessMode.ATOMIC, call.site, old.type)
        walk.state.forget(place)
    return old


def call_numeric_limit(walk: Walk, name: tree.Name, site: Site) -> Value | None:
    """`numeric_limits<T>::min()`, `max()` or `lowest()`."""
    limit = numeric_limit(walk.sema, name)
    if limit is None:
        return None
    value = value_of_constant(limit)
    if name.name == "min" and limit.type.kind is TypeKind.REAL:
        value.meaning = Tiny(site, limit.type.name)
    return value


def _overloaded(walk: Walk, name: str, arguments: list[Operand], name_site: Site, site: Site) -> Value:
    if name in maths.KEEP_INTEGERS and not any(
        operand.value.type.kind is TypeKind.REAL for operand in arguments
    ):
        if len(arguments) == 2 and not any(operand.value.pointer for operand in arguments):
            return binary(walk, name, arguments[0], arguments[1], site)
        return unknown_value(arguments[0].value.type if arguments[0].value.type.is_integer else UNKNOWN)
    operands = arguments[:1] if name in maths.INTEGER_SECOND_ARGUMENT else arguments
    type = real_result(operands)
    if type is UNKNOWN:
        return unknown_value(UNKNOWN)
    if name in maths.KEEP_INTEGERS:
        walk.tie(operands[0].value.type, operands[-1].value.type)
    elif any(operand.value.type.is_integer for operand in operands) and not type.is_double:
        type = types.DOUBLE
    result = Value(type)
    constants = [real for operand in operands if (real := operand.value.real) is not None]
    if len(constants) == len(operands):
        try:
            result.number = float(
                getattr(builtins if name in maths.KEEP_INTEGERS else math, name)(*constants)
            )
        except (AttributeError, TypeError, ValueError, OverflowError):
            result.number = _NOT_EXACT
    if type.is_double:
        note_double(walk, result, name, operands, name_site, is_call=True)
    return result


def from_fields(walk: Walk, type: Type, arguments: list[Operand]) -> Value:
    """A library struct, from its fields in order."""
    assert type.record
    if type.name == "dim3":
        return (
            arguments[0].value
            if len(arguments) == 1 and not arguments[0].value.type.is_integer
            else dim3(type, [operand.value for operand in arguments])
        )
    pairs = zip(type.record.fields.items(), arguments, strict=False)
    fields: dict[Selector, Value] = {
        name: convert(walk, value, field, site) for (name, field), (value, site) in pairs
    }
    return Value(type, identity=Symbol(), fields=fields)


def construct_holder(walk: Walk, type: Type, arguments: list[Operand], site: Site) -> Value:
    """A container or a smart pointer."""
    element = type.contained or UNKNOWN
    fields: dict[Selector, Value] = {}
    first = arguments[0].value if arguments else integer(0)
    if not type.is_sequence:
        if first.pointer:
            fields["data"] = convert(walk, first, types.pointer_to(element), site)
            if type.name != "device_ptr":
                walk.keep(first)
                if len(arguments) == len(type.arguments) == 1:
                    walk.act(
                        ActionKind.OWNS,
                        type.name,
                        arguments[0].site,
                        [arguments[0], Operand(Value(type), site)],
                    )
    elif first.type.is_integer or (first.type is UNKNOWN and isinstance(first.meaning, UnseenConstant)):
        fields[LENGTH] = Value(SIZE_T, first.integer)
        if arguments:
            fields["data"] = allocate_elements(
                walk, type.name, element, arguments[0], site, home_of_holder(type)
            )
    elif first.type.is_sequence:
        walk.tie(type, first.type)
        fields[LENGTH] = first.field(LENGTH, SIZE_T)
    return Value(type, identity=Symbol(), fields=fields)


def call_method(
    walk: Walk, owner: Operand, name: str, given: tuple[Argument, ...], arguments: list[Operand], site: Site
) -> Value | None:
    """A method of a class that we cannot see. None for one that is not known here."""
    value, type = owner.value, owner.value.type
    if (
        name in ("data_ptr", "data", "const_data_ptr", "mutable_data_ptr")
        and given
        and isinstance(given[0], Type)
    ):
        return unknown_value(types.pointer_to(given[0]))
    if type.kind is TypeKind.POINTER and type.inner and name == "get":  # As in `vector.data().get()`.
        return Value(types.pointer_to(type.inner), pointer=value.pointer)
    if (
        type.kind is TypeKind.OPAQUE
        and not type.contained
        and name == "data"
        and value.identity
        and not arguments
    ):
        data = value.field("data", types.pointer_to(UNKNOWN))
        if data.pointer:
            root = data.pointer.target.root
            root.storage = root.storage or Buffer(None, MemorySpace.UNKNOWN, owner.site, BufferKind.CONTAINER)
            name_holder(value, data.pointer)
            return Value(data.type, pointer=data.pointer._replace(element=None))
    if type.contained is None and type.kind is not TypeKind.ARRAY:
        return None
    if name in ("data", "get", "begin", "cbegin"):
        elements = elements_of(*owner)
        is_raw = (name == "get" and elements.type.inner) or type.kind is TypeKind.ARRAY
        return Value(
            types.pointer_to(elements.type.inner or UNKNOWN) if is_raw else elements.type.decayed,
            pointer=elements.pointer,
        )
    if name == "size":
        return (
            Value(SIZE_T, length, fixed=True) if (length := length_of(type)) else value.field(LENGTH, SIZE_T)
        )
    if name in ("at", "front", "back"):
        index = (
            arguments[0].value.integer if arguments else integer(0, INT).integer if name == "front" else None
        )
        return dereference(walk, element_address(walk, value, owner.site, index, site), site)
    if name in ("end", "cend", "empty", "capacity"):
        return unknown_value(UNKNOWN)
    if name in ("resize", "assign", "reset") and value.place and arguments:
        given_arguments = arguments[:1] if type.is_sequence else arguments  # The second is a deleter.
        walk.write(value.place, construct_holder(walk, type, given_arguments, site))
        return NOTHING
    if name == "swap" and value.place and arguments and (other := arguments[0].value).place:
        walk.write(value.place, other)
        walk.write(other.place, value)
        return NOTHING
    return None
