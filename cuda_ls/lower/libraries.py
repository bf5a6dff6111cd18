"""Calls of functions that nothing declares, not even the prelude: maths, and what stays opaque."""

import math

from cuda_ls.cuda import maths
from cuda_ls.cuda.cooperation import may_synchronise
from cuda_ls.cuda.host_library import THRUST_ALGORITHM
from cuda_ls.cuda.statuses import family_of_function
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.lower import operands, unseen
from cuda_ls.lower.conversions import as_scalar, convert
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import constructed
from cuda_ls.lower.invocation import succeeding
from cuda_ls.lower.layouts import is_number, is_number_like, scalar_of
from cuda_ls.lower.library_names import (
    NAMESPACES,
    is_c_function,
    is_library_class,
    is_reading_algorithm,
    may_wait,
    only_reads_arguments,
)
from cuda_ls.lower.operands import Braced, Operand, number, rvalue
from cuda_ls.lower.operators import common_type
from cuda_ls.lower.prelude import PRIMITIVES
from cuda_ls.lower.primitives import built_in, intrinsic
from cuda_ls.sema.library_names import function_result, method_result
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.traits import numeric_limit
from cuda_ls.sema.types import DOUBLE, FLOAT, INT, UNKNOWN, VOID, Argument, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def is_maths(name: str) -> bool:
    plain = name in maths.KEEP_INTEGERS or name in maths.OVERLOADED or name in maths.FLOAT_INTRINSICS
    return plain or name.removesuffix("f") in maths.OVERLOADED


def call_undeclared(frame: Frame, name: tree.Name, arguments: list[Operand], site: Site | None) -> Operand:
    written = arguments_of(frame.context, name)
    explicit = written[0] if written and isinstance(written[0], Type) else None
    if frame.in_prelude and name.scope and name.scope.name == PRIMITIVES:
        return built_in(frame, name.name, explicit or VOID, arguments, site)
    if (limit := numeric_limit(frame.context, name)) and isinstance(limit.value, (int, float)):
        return number(limit.type, limit.value, site)
    if name.scope and name.scope.name == "numeric_limits" and not arguments:
        return _other_limit(frame, name.scope, name.name, site)
    if name.name in ("move", "forward") and len(arguments) == 1:
        return _forwarded(arguments[0], explicit)
    if is_maths(name.name) and (found := _maths(frame, name.name, explicit, arguments, site)):
        return found
    made = (
        library_type(name.name.removeprefix("make_"), frame.context.item.macros.platform)
        if name.name.startswith("make_")
        else None
    )
    if made and made.record and len(arguments) == len(made.record.fields):
        return constructed(frame, made, arguments, site)
    returns = function_result(name.name, written, [argument.type for argument in arguments])
    return _opaque(frame, name, arguments, returns, site)


def _other_limit(frame: Frame, limits: tree.Name, name: str, site: Site | None) -> Operand:
    type = next((each for each in arguments_of(frame.context, limits) if isinstance(each, Type)), UNKNOWN)
    if name == "infinity" and type.is_real:
        return number(type, math.inf, site)
    return intrinsic(frame, Primitive.UNKNOWN, type, [], site)


def _forwarded(operand: Operand, type: Type | None) -> Operand:
    moved = operand.at(operand.site)
    stays = type is not None and type.kind is TypeKind.REFERENCE and not type.is_rvalue
    moved.is_lvalue = operand.is_lvalue and stays
    return moved


def _maths(
    frame: Frame, name: str, explicit: Type | None, given: list[Operand], site: Site | None
) -> Operand | None:
    if len(given) == 1 and isinstance(given[0], Braced) and given[0].elements:  # `std::max({a, b, c})`
        result: Operand | None = given[0].elements[0]
        for element in given[0].elements[1:]:
            result = result and _maths(frame, name, explicit, [result, element], site)
        return result
    if not given or any(isinstance(each, Braced) or each.type.inner for each in given):
        return None
    if name in maths.KEEP_INTEGERS and len(given) > 2:
        return None
    given = [as_scalar(frame, operand) for operand in given]
    type = explicit or _maths_type(name, [operand.type for operand in given])
    if not is_number(type):
        return intrinsic(frame, Primitive.UNKNOWN, UNKNOWN, given, site)
    plain = name if name in maths.OVERLOADED else name.removeprefix("__").removesuffix("f")
    plain = f"f{plain}" if name in maths.KEEP_INTEGERS and not type.is_integer else plain
    values = [ir.Constant(None, plain), *(convert(frame, operand, type) for operand in given)]
    return rvalue(type, ir.Intrinsic(scalar_of(type), Primitive.MATHS, values, site=site), site)


def _maths_type(name: str, types: list[Type]) -> Type:
    if name not in maths.KEEP_INTEGERS and name not in maths.OVERLOADED:
        return FLOAT
    common = common_type(types[0], types[0 if name in maths.INTEGER_SECOND_ARGUMENT else -1])
    return (
        DOUBLE if name in maths.OVERLOADED and any(type.is_integer for type in (types[0], common)) else common
    )


def _opaque(
    frame: Frame, name: tree.Name, arguments: list[Operand], returns: Type, site: Site | None
) -> Operand:
    word, family = name.name, family_of_function(name.name)
    only_reads = only_reads_arguments(word) or _checks_status(arguments)
    is_c = only_reads or bool(family) or is_c_function(word)
    is_library = is_c or not frame.side.lacks_header or name.qualified.partition("::")[0] in NAMESPACES
    is_deferred = bool(family) and "Graph" in word  # A graph does its work when it is launched.
    effects = ir.Effect.ESCAPED if is_deferred else ir.Effect.NONE if is_library else unseen.anything(frame)
    if frame.on_device and not only_reads and may_synchronise(word) and "std::" not in name.qualified:
        effects |= ir.Effect.BARRIER
    if not frame.on_device and not only_reads and may_wait(name.qualified):
        effects |= ir.Effect.WAITS
    call = unseen.Unseen(f"`{word}` is unseen", site, effects)
    call.keeps_pointers = is_deferred or not (is_c or (is_library and THRUST_ALGORITHM.match(word)))
    for argument in arguments:
        if only_reads or (is_reading_algorithm(word) and argument.type.inner):
            call.reads(argument)
        else:
            call.takes(argument, by_reference=not is_c)
    return succeeding(call, (library_type(family.types[0]) or INT) if family else returns, site)


def _checks_status(arguments: list[Operand]) -> bool:
    """As `checkCudaErrors` does."""
    takes_data = any(each.type.inner and not each.type.inner.is_const for each in arguments)
    return not takes_data and bool(arguments) and arguments[0].type.kind is TypeKind.STATUS


def tensor_query(
    owner: Operand, name: str, written: tuple[Argument, ...], arguments: list[Operand], site: Site | None
) -> Operand | None:
    """The data of what may be a tensor: unknown, but of a type that templates can be deduced from."""
    type = method_result(owner.type, name, written)
    if type.is_unseen or not (owner.type.is_unseen and name.endswith("data_ptr")):
        return None
    query = unseen.Unseen(f"a tensor's `{name}` is unknown", site)
    for operand in (owner, *arguments):
        query.reads(operand)
    return query.result(type)


def call_unseen_method(
    frame: Frame, owner: Operand, name: str, arguments: list[Operand], site: Site | None
) -> Operand:
    """Of a class that we do not see, or one that the prelude's class lacks."""
    type, side = owner.type, frame.side
    is_library = side.is_of_library(type) if type.record else is_library_class(type) or not side.lacks_header
    is_library |= type is UNKNOWN and owner.site is not None and owner.site.expanded.startswith("std::")
    holds_code = type.name == "function"  # `std::function` runs what the project put into it.
    effects = ir.Effect.NONE if is_library and not holds_code else unseen.anything(frame)
    if frame.on_device and not is_number_like(type):
        effects |= ir.Effect.BARRIER
    if not frame.on_device and type.is_unseen and may_wait(name):
        effects |= ir.Effect.WAITS
    reason = unseen.why_unknown(owner) if owner.type.is_unseen else f"`{owner.type}::{name}` is unseen"
    call = unseen.Unseen(reason, site, effects)
    call.keeps_pointers = True
    # A tensor's methods are const: those that change its shape end in `_`.
    is_changed = type.name != "Tensor" or name.endswith("_")
    call.takes(owner if owner.is_lvalue or not type.is_unseen else _as_lvalue(owner), by_reference=is_changed)
    for argument in arguments:
        call.takes(argument, by_reference=True)
    return call.result(UNKNOWN)


def _as_lvalue(temporary: Operand) -> Operand:
    """A temporary of an unseen class may refer to whatever has escaped."""
    return Operand(temporary.type, temporary.site, operands.load(temporary), is_lvalue=True)
