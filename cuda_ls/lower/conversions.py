"""Conversions to scalar types, and the binding of references."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import BOOL as BOOL_SCALAR
from cuda_ls.ir.types import POINTER, Scalar
from cuda_ls.lower import code, unseen
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import UNSEEN, base_offset, scalar_of
from cuda_ls.lower.operands import Braced, Named, Operand, Unsupported, address_of, effects_of, load, rvalue
from cuda_ls.lower.pointers import somewhere_in
from cuda_ls.sema.calls import member_named
from cuda_ls.sema.context import Typed
from cuda_ls.sema.conversions import Rank, conversion
from cuda_ls.sema.entities import CONVERSION_FUNCTIONS, Instance, Overloads
from cuda_ls.sema.templates import instantiate, parameter_types
from cuda_ls.sema.types import BOOL, Type, TypeKind

PLAIN_LAMBDA = "the lambda"
"""The member of a closure without captures that a pointer to it calls."""


def convert(frame: Frame, operand: Operand, type: Type) -> ir.Expression:
    """To a scalar. It does whatever a cast may, since the code is taken to compile."""
    source, scalar = operand.type, scalar_of(type)
    if scalar and (source.is_integer or source.is_real) and (type.is_integer or type.is_real):
        return code.cast(operand.value or load(operand), scalar)
    if scalar is None:
        raise Unsupported(f"a conversion to `{type}` is not understood")
    if type.is_unseen and (not source.is_unseen or isinstance(operand, Braced)):
        return load(unseen.operation(f"the type `{type}` is unseen", [operand], type, operand.site))
    if isinstance(operand, Braced):
        return _from_list(frame, operand, type, scalar)
    if isinstance(operand, Named) and not operand.value:
        return _one_overload(frame, operand, type)
    if source.record and isinstance(plain := member_named(source, PLAIN_LAMBDA), Overloads):
        address = ir.Address(POINTER, frame.function(instantiate(plain.functions[0], ())), site=operand.site)
        return code.after(effects_of(operand), code.cast(address, scalar))
    if source.record:
        return convert(frame, by_conversion_function(frame, operand, type), type)
    value = load(operand)
    if value.type is None:
        raise Unsupported("a `void` has no value")
    if source.inner and type.inner and type.inner.record:
        return _to_class(value, source.inner, type.inner, operand)
    return code.cast(value, scalar)


def _from_list(frame: Frame, listed: Braced, type: Type, scalar: Scalar) -> ir.Expression:
    if listed.elements is None or len(listed.elements) > 1:
        raise Unsupported(f"a list is no `{type}`")
    return convert(frame, listed.elements[0], type) if listed.elements else code.constant(scalar, 0)


def condition(frame: Frame, operand: Operand) -> ir.Expression:
    return convert(frame, operand, BOOL)


def _one_overload(frame: Frame, name: Named, pointer: Type) -> ir.Expression:
    signature = pointer.inner.signature if pointer.inner else None
    wanted = [type.key for type in signature().parameters] if signature else None
    for instance in name.instances or ():
        if [type.key for type in parameter_types(frame.context, instance)] == wanted:
            return ir.Address(POINTER, frame.function(instance), site=name.site)
    return ir.Opaque(scalar_of(pointer), "it is not clear which overload is meant", [], [], site=name.site)


def _to_class(pointer: ir.Expression, source: Type, target: Type, operand: Operand) -> ir.Expression:
    up, down = base_offset(source, target), base_offset(target, source)
    if up is None and down is None and target.size is None and source.size:
        # Our layout of the class is made up, and the bytes were laid out by another type.
        return somewhere_in(pointer, [], target, operand.site)
    offset = up if up is not None else -(down or 0)
    if not offset:
        return pointer
    setup: list[ir.Node] = []
    pointer = code.reusable(pointer, setup)
    moved = code.displaced(pointer, offset, operand.site)
    return code.after(setup, ir.Select(POINTER, code.cast(pointer, BOOL_SCALAR), moved, pointer))


def conversion_function(frame: Frame, source: Type, target: Type | None) -> Instance | None:
    """The one whose result fits best. With no target, any that gives a scalar."""
    overloads = source.members.member(CONVERSION_FUNCTIONS) if source.record and source.members else None
    ranked = []
    for function in overloads.functions if isinstance(overloads, Overloads) else ():
        instance = instantiate(function, (target.unqualified,) if function.template and target else ())
        result = frame.return_type(instance).value_type
        fit = conversion(frame.context, Typed(result), target or result, may_construct=False)
        is_allowed = bool(target) or ("explicit" not in function.attributes and not result.record)
        if fit and fit.rank is not Rank.ILL_FORMED and is_allowed:
            ranked.append(((fit.rank, function.node.qualifiers != source.qualifiers), instance))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def by_conversion_function(frame: Frame, operand: Operand, target: Type | None) -> Operand:
    instance = conversion_function(frame, operand.type, target) or conversion_function(
        frame, operand.type, None
    )
    if instance is None:
        raise Unsupported(f"a conversion of `{operand.type}` is not understood")
    return frame.invoke(instance, operand, [], operand.site)


def as_scalar(frame: Frame, operand: Operand) -> Operand:
    """For a built-in operator."""
    if operand.type.record:
        return by_conversion_function(frame, operand, None)
    if operand.type.kind is TypeKind.ARRAY:
        return rvalue(operand.type.decayed, address_of(operand), operand.site)
    return operand


def as_index(frame: Frame, operand: Operand) -> ir.Expression:
    operand = as_scalar(frame, operand)
    if not (operand.type.is_integer or operand.type.is_unseen):
        raise Unsupported("an index is no integer")
    value = load(operand)
    return code.cast(value, UNSEEN) if value.type == BOOL_SCALAR else value


def as_base(operand: Operand, base: Type) -> Operand | None:
    """The object itself, or its part of that class."""
    offset = base_offset(operand.type, base)
    if offset is None:
        return None
    if operand.type.key == base.key:
        return operand
    address = code.displaced(address_of(operand), offset, operand.site)
    return Operand(base.qualified(operand.type.qualifiers), operand.site, None, address, operand.is_lvalue)
