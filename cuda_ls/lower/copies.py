"""Copies of structs and arrays, by their bytes or by their own constructors and operators."""

from cuda_ls.ir import nodes as ir
from cuda_ls.lower import code
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import (
    alignment_of,
    base_offset,
    is_empty,
    is_object,
    is_polymorphic,
    parts_of,
    scalars_of,
)
from cuda_ls.lower.operands import (
    Operand,
    address_of,
    effects_of,
    element_of,
    load,
    part_of,
    reusable,
    store,
)
from cuda_ls.lower.virtuals import table_pointers
from cuda_ls.sema.entities import CONSTRUCTORS, Function, Overloads
from cuda_ls.sema.overloads import choose
from cuda_ls.sema.templates import instantiate, parameter_types
from cuda_ls.sema.types import Type, TypeKind


def constructors_of(type: Type) -> Overloads | None:
    found = type.members.names.get(CONSTRUCTORS) if type.record and type.members else None
    return found if isinstance(found, Overloads) else None


def is_copy(type: Type, source: Operand) -> bool:
    return is_object(type) and base_offset(source.type, type) is not None


def copy_bytes(target: Operand, source: Operand) -> list[ir.Node]:
    type, size = target.type, target.type.size
    if is_empty(type):
        return effects_of(source) + effects_of(target)
    if size is None:
        return _copy_seen_parts(target, source)
    to, origin = address_of(target), address_of(source)
    is_volatile = type.is_volatile or source.type.is_volatile
    alignment = alignment_of(type)
    return [
        ir.Copy(to, origin, size, alignment, scalars_of(type), source.site, is_volatile, site=target.site)
    ]


def _copy_seen_parts(target: Operand, source: Operand) -> list[ir.Node]:
    """Nothing is ever known of the others."""
    statements: list[ir.Node] = []
    source, target = reusable(source, statements), reusable(target, statements)
    for part in parts_of(target.type):
        if part.type.size or part.type.record:
            unit = part._replace(bits=None)
            statements += copy_bytes(part_of(target, unit, target.site), part_of(source, unit, source.site))
    return statements


def copiers(frame: Frame, type: Type, assigns: bool) -> list[Function]:
    """The class's own copy and move constructors, or assignment operators."""
    found = type.members.names.get("operator=" if assigns else CONSTRUCTORS) if type.members else None
    return [
        function
        for function in (found.functions if isinstance(found, Overloads) else ())
        if len(function.node.parameters) == 1
        and not function.template
        and not function.node.is_defaulted
        and parameter_types(frame.context, instantiate(function, ()))[0].value_type.key == type.key
    ]


def is_plain(frame: Frame, type: Type, assigns: bool) -> bool:
    type = type.element
    if type.record is None or type.members is None:
        return True
    return (
        not copiers(frame, type, assigns)
        and not is_polymorphic(type)
        and all(is_plain(frame, part.type, assigns) for part in parts_of(type))
    )


def copy_object(frame: Frame, target: Operand, source: Operand, assigns: bool) -> list[ir.Node]:
    """Both have one type."""
    type, site = target.type, target.site
    if not is_object(type):
        return [store(target, load(source), site)]
    if is_plain(frame, type, assigns):
        return copy_bytes(target, source)
    if chosen := choose(frame.context, Overloads(copiers(frame, type, assigns)), (), [source.typed]):
        return effects_of(frame.invoke(chosen[0], target, [source], site))
    statements: list[ir.Node] = []
    source, target = reusable(source, statements), reusable(target, statements)
    if type.kind is TypeKind.ARRAY:
        return statements + code.repeat(
            code.size(type.length or 0),
            lambda at: copy_object(frame, element_of(target, at), element_of(source, at), assigns),
            site,
        )
    for part in parts_of(type):
        statements += copy_object(
            frame, part_of(target, part, site), part_of(source, part, source.site), assigns
        )
    return statements if assigns else statements + table_pointers(frame, target)
