"""Calls a function that overload resolution has chosen: passes its arguments, and takes its result."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER
from cuda_ls.lower import code, unseen
from cuda_ls.lower.conversions import as_base, convert
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import materialize, referred
from cuda_ls.lower.layouts import is_object, scalar_of
from cuda_ls.lower.library_names import may_wait
from cuda_ls.lower.operands import (
    Operand,
    Unsupported,
    address_of,
    address_of_copy,
    after,
    effects_of,
    in_memory,
    load,
    new_variable,
    number,
    rvalue,
    temporary,
)
from cuda_ls.lower.packs import pack_types
from cuda_ls.lower.prelude import is_prelude
from cuda_ls.lower.virtuals import overrider
from cuda_ls.sema.entities import Function, Instance
from cuda_ls.sema.templates import parameter_types
from cuda_ls.sema.types import VOID, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def takes_object(function: Function) -> bool:
    return function.owner is not None and "static" not in function.attributes


def is_constructor(function: Function) -> bool:
    return function.owner is not None and function.name == function.owner.name


def all_parameter_types(frame: Frame, instance: Instance) -> list[Type]:
    return [*parameter_types(frame.context, instance), *pack_types(instance)]


def with_defaults(
    frame: Frame, instance: Instance, arguments: list[Operand], site: Site | None
) -> list[Operand]:
    function, complete = instance.function, list(arguments)
    for index in range(len(arguments), len(function.node.parameters)):
        default = function.default(index)
        if default is None:
            raise Unsupported(f"`{function.name}` lacks an argument")
        complete.append(frame.elsewhere(default[1], instance.scope, site).expression(default[0]))
    return complete


def object_for(function: Function, this: Operand | None) -> Operand:
    part = as_base(this, function.owner) if this and function.owner else None
    if part is None:
        raise Unsupported(f"the object of `{function.name}` is not understood")
    return part


def passed(frame: Frame, argument: Operand, type: Type, is_kept: bool = False) -> ir.Expression:
    """`is_kept` if the callee may hold on to a reference, as constructors do."""
    if type.kind is not TypeKind.REFERENCE:
        return (
            address_of(materialize(frame, argument, type))
            if is_object(type)
            else convert(frame, argument, type)
        )
    bound = referred(frame, argument, type.value_type)
    # A copy lets the variable stay in its register.
    is_copied = bound.variable and bound.value and type.value_type.is_const and not is_kept
    return address_of_copy(bound) if is_copied and not bound.type.is_unseen else address_of(bound)


def pass_all(
    frame: Frame, arguments: list[Operand], types: list[Type], is_kept: bool = False
) -> list[ir.Expression]:
    return [passed(frame, argument, type, is_kept) for argument, type in zip(arguments, types, strict=False)]


def call(
    frame: Frame,
    instance: Instance,
    this: Operand | None,
    arguments: list[Operand],
    site: Site | None,
    slot: int | None = None,
) -> Operand:
    """`slot` is that of a virtual function, where the object's class decides."""
    function = instance.function
    types = all_parameter_types(frame, instance)
    is_opaque = function.is_ambiguous or (function.node.body is None and is_prelude(function.item))
    if slot is None and is_opaque:
        return _call_unseen(frame, instance, this, arguments, site)
    values = pass_all(frame, with_defaults(frame, instance, arguments, site), types, is_constructor(function))
    callee: ir.Expression = ir.Address(POINTER, frame.function(instance), site=site)
    setup = effects_of(this) if this and not takes_object(function) else []
    if len(arguments) > len(types):  # What `va_arg` reads is unknown.
        extra = unseen.Unseen(f"`{function.name}` is variadic", site)
        extra.keeps_pointers = True
        for argument in arguments[len(types) :]:
            extra.takes(argument, by_reference=False)
        setup += effects_of(extra.result(VOID))
    if takes_object(function):
        owner = object_for(function, this)
        address = address_of(owner)
        if slot is not None:
            address = code.reusable(address, setup)
            callee = overrider(address, owner.type, slot, site)
        values.insert(0, address)
    return after(setup, result_of(callee, values, frame.return_type(instance), site))


def result_of(
    callee: ir.Expression, values: list[ir.Expression], returns: Type, site: Site | None
) -> Operand:
    if is_object(returns):
        variable, place = new_variable(returns.unqualified, "", site)
        made = ir.Call(None, callee, [address_of(place), *values], site=site)
        return temporary(place.type, variable, [made], site)
    made = ir.Call(scalar_of(returns), callee, values, site=site)
    if returns.kind is not TypeKind.REFERENCE:
        return rvalue(returns, made, site)
    result = in_memory(returns.value_type, made, site)
    result.is_lvalue = not returns.is_rvalue
    return result


def _call_unseen(
    frame: Frame, instance: Instance, this: Operand | None, arguments: list[Operand], site: Site | None
) -> Operand:
    function = instance.function
    is_library = is_prelude(function.item)
    effects = ir.Effect.NONE if is_library else unseen.anything(frame)
    if is_library and not frame.on_device and may_wait(function.name):
        effects |= ir.Effect.WAITS
    call = unseen.Unseen(reason_for(function), site, effects)
    call.keeps_pointers = not is_library and takes_object(function)
    if this:
        call.takes(this, by_reference=not function.node.qualifiers & tree.CONST)
    types = all_parameter_types(frame, instance)
    for index, argument in enumerate(arguments):
        hand_over(call, argument, types[index] if index < len(types) else None)
    returns = frame.return_type(instance)
    return succeeding(call, returns, site) if is_library else call.result(returns)


def reason_for(function: Function) -> str:
    return f"`{function.name}` " + ("has several definitions" if function.node.body else "is unseen")


def hand_over(call: unseen.Unseen, argument: Operand, parameter: Type | None) -> None:
    inner = parameter.inner if parameter else None
    if inner and inner.is_const and not inner.inner and not inner.record:
        call.reads(argument)
    else:
        is_reference = parameter is not None and parameter.kind is TypeKind.REFERENCE
        call.takes(argument, by_reference=is_reference and not (inner and inner.is_const))


def succeeding(call: unseen.Unseen, returns: Type, site: Site | None) -> Operand:
    """A library's status is that of success."""
    if returns.kind is not TypeKind.STATUS:
        return call.result(returns)
    return after(effects_of(call.result(VOID)), number(returns, 0, site))


def call_pointer(frame: Frame, pointer: Operand, arguments: list[Operand], site: Site | None) -> Operand:
    function = pointer.type.inner or pointer.type
    if function.signature is None or len(arguments) != len((signature := function.signature()).parameters):
        raise Unsupported("a call through a pointer is not understood")
    callee = code.cast(load(pointer), POINTER)
    return result_of(callee, pass_all(frame, arguments, signature.parameters), signature.returns, site)
