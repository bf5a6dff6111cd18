"""What a call calls."""

from typing import NamedTuple

from cuda_ls.sema.context import Context, Typed
from cuda_ls.sema.entities import Instance, Overloads
from cuda_ls.sema.library_types import library_instance
from cuda_ls.sema.overloads import choose, with_associated
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.type_names import TYPE_NODES
from cuda_ls.sema.types import UNKNOWN, Argument, ClassScope, Type, TypeKind
from cuda_ls.syntax import tree

THIS = "this"
"""A method's scope has a variable of this name."""


class Resolution(NamedTuple):
    candidates: list[Instance]
    """The project's best functions for the call: one, unless we cannot tell or none fits."""
    constructed: Type | None = None
    """The call is `T(...)`: a cast, or a constructor's call."""


def callee_of(context: Context, call: tree.Call, arguments: list[Typed]) -> Resolution:
    callee = call.callee
    if isinstance(callee, TYPE_NODES):
        return Resolution([], context.type_of(callee))
    if isinstance(callee, tree.Member):
        owner = object_of(context, callee)
        return Resolution(
            methods_for(context, owner, callee.name.name, arguments_of(context, callee.name), arguments)
        )
    if isinstance(callee, tree.Name):
        entity = context.lookup(callee) or library_instance(context, callee)
        if isinstance(entity, Type) and entity is not UNKNOWN:
            return Resolution([], context.type_of(callee))
        entity = entity if callee.scope else with_associated(entity, callee.name, arguments)
        if isinstance(entity, Overloads):
            this = context.typed(tree.Name(0, 0, THIS)).type.inner
            written = arguments_of(context, callee)
            return Resolution(
                choose(context, entity, written, arguments, Typed(this, True) if this else None)
            )
    return Resolution(methods_for(context, context.typed(callee), "operator()", (), arguments))


def object_of(context: Context, member: tree.Member) -> Typed:
    """What stands before the `.`, or what the pointer before the `->` leads to."""
    owner = context.typed(member.owner)
    if not member.through_pointer:
        return owner
    if owner.type.record and len(arrows := methods_for(context, owner, "operator->", (), [])) == 1:
        owner = Typed(context.return_type(arrows[0]))
    return Typed(owner.type.inner or owner.type.contained or UNKNOWN, is_lvalue=True)


def member_named(owner: Type, name: str) -> Entity | None:
    """Also of an anonymous struct or union within it."""
    if not owner.record or not owner.record.scope:
        return None
    anonymous = (type for own, type in owner.record.fields.items() if not own.isidentifier())
    within = (member_named(type, name) for type in anonymous)
    return owner.record.scope.member(name) or next(filter(None, within), None)


def methods_for(
    context: Context, owner: Typed, name: str, written: tuple[Argument, ...], arguments: list[Typed]
) -> list[Instance]:
    scope = owner.type.record.scope if owner.type.record else None
    overloads = scope.member(name) if scope else None
    return choose(context, overloads, written, arguments, owner) if isinstance(overloads, Overloads) else []


def operators_for(context: Context, operator: str, operands: list[Typed]) -> list[Instance]:
    """The project's functions for an operator on a class: the first operand's methods, or else free ones."""
    name = f"operator{operator}"
    if methods := methods_for(context, operands[0], name, (), operands[1:]):
        return methods
    return free_operators_for(context, name, operands)


def free_operators_for(context: Context, name: str, operands: list[Typed]) -> list[Instance]:
    if any(operand.type.kind in (TypeKind.UNKNOWN, TypeKind.OPAQUE) for operand in operands):
        return []
    overloads = with_associated(_outside_classes(context.scope).find(name), name, operands)
    return choose(context, overloads, (), operands) if isinstance(overloads, Overloads) else []


def _outside_classes(scope: Scope) -> Scope:
    """A class's own operators do not hide the free ones."""
    outside = scope
    while scope.parent:
        outside = scope.parent if isinstance(scope, ClassScope) else outside
        scope = scope.parent
    return outside
