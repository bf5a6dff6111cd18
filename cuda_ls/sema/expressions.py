"""The type of an expression."""

from collections.abc import Callable
from typing import Any

from cuda_ls.sema.ambiguities import as_meant
from cuda_ls.sema.arithmetic import common_type, promoted, result_type
from cuda_ls.sema.calls import THIS, callee_of, member_named, object_of, operators_for
from cuda_ls.sema.context import Context, Typed
from cuda_ls.sema.data_models import literal_type
from cuda_ls.sema.entities import Field, Instance, Variable
from cuda_ls.sema.library_names import function_result, method_result, variable_type
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.traits import numeric_limit, trait_value
from cuda_ls.sema.types import (
    BOOL,
    BUILTIN,
    SIZE_T,
    UNKNOWN,
    VOID,
    Constant,
    Type,
    TypeKind,
    opaque,
    pointer_to,
)
from cuda_ls.syntax import tree

_UNKNOWN = Typed(UNKNOWN)
STRING = pointer_to(BUILTIN["char"].qualified(tree.CONST))


def typed(context: Context, node: tree.Node) -> Typed:
    node = as_meant(context, node)
    handler = _HANDLERS.get(type(node))
    return handler(context, node) if handler else _UNKNOWN


def _of(type: Type) -> Typed:
    """What a cast or a call of this type gives."""
    return Typed(type.value_type, type.kind is TypeKind.REFERENCE and not type.is_rvalue)


def _literal(context: Context, node: tree.Literal) -> Typed:
    if node.type == "string":
        return Typed(STRING)
    is_null = node.value == 0 and node.type not in ("bool", "char") and isinstance(node.value, int)
    return Typed(literal_type(node, context.item) or pointer_to(VOID), is_null=is_null)


def _name(context: Context, node: tree.Name) -> Typed:
    entity = context.lookup(node)
    if entity is None:
        trait = trait_value(context, node)
        return Typed(trait.type if trait else variable_type(node.name))
    if isinstance(entity, Field):
        this = context.scope.find(THIS)
        owner = this.type.inner if isinstance(this, Variable) else None
        return _field(entity.owner.qualified(owner.qualifiers) if owner else entity.owner, node.name, True)
    return _entity(entity, node)


def _entity(entity: Entity | None, node: tree.Name) -> Typed:
    if isinstance(entity, Variable):
        return Typed(entity.type.value_type, node.name != THIS)
    return Typed(entity.type) if isinstance(entity, Constant) else _UNKNOWN


def _field(owner: Type, name: str, is_lvalue: bool) -> Typed:
    type = owner.record.field_type(name) if owner.record else None
    if type is None:
        return _UNKNOWN
    return (
        _of(type) if type.kind is TypeKind.REFERENCE else Typed(type.qualified(owner.qualifiers), is_lvalue)
    )


def field_name(owner: Type, name: tree.Name) -> str:
    """A structured binding has the field's position in place of its name."""
    if not name.name.isdecimal():
        return name.name
    return next(iter(list(owner.record.fields if owner.record else ())[int(name.name) :]), "")


def _member(context: Context, node: tree.Member) -> Typed:
    owner = object_of(context, node)
    name = field_name(owner.type, node.name)
    entity = member_named(owner.type, name)
    if entity is None or isinstance(entity, Field):
        return _field(owner.type, name, owner.is_lvalue)
    return _entity(resolve(context, entity, node.name), node.name)


def _result(context: Context, candidates: list[Instance]) -> Typed:
    """Known if all that may be called agree."""
    types = [context.return_type(candidate) for candidate in candidates]
    return _of(types[0]) if len({type.key for type in types}) == 1 else _UNKNOWN


def _unary(context: Context, node: tree.Unary) -> Typed:
    operand, name = context.typed(node.operand), node.operator
    type = operand.type
    if name == "&":
        return Typed(pointer_to(type))
    if type.record:
        postfix = [Typed(BUILTIN["int"])] if name[0] == "x" else []
        return _result(context, operators_for(context, name.removeprefix("x"), [operand, *postfix]))
    if name == "*":
        return Typed(type.inner or type.contained or UNKNOWN, is_lvalue=True)
    if name == "!":
        return Typed(BOOL)
    if len(name) > 1:
        return Typed(type.unqualified) if name[0] == "x" else operand
    return Typed(promoted(type))


def _binary(context: Context, node: tree.Binary) -> Typed:
    left, right = context.typed(node.left), context.typed(node.right)
    if node.operator == ",":
        return right
    if left.type.record or right.type.record:
        return _result(context, operators_for(context, node.operator, [left, right]))
    return Typed(result_type(node.operator, left.type, right.type))


def _conditional(context: Context, node: tree.Conditional) -> Typed:
    chosen, other = context.typed(node.chosen), context.typed(node.other)
    if chosen.type.key == other.type.key:
        return Typed(chosen.type.qualified(other.type.qualifiers), chosen.is_lvalue and other.is_lvalue)
    if chosen.type.inner or other.type.inner:
        return Typed((other if chosen.is_null or not chosen.type.inner else chosen).type.decayed)
    return Typed(common_type(chosen.type, other.type))


def _index(context: Context, node: tree.Index) -> Typed:
    base = context.typed(node.base)
    if base.type.record:
        return _result(context, operators_for(context, "[]", [base, context.typed(node.index)]))
    return Typed(base.type.inner or base.type.contained or UNKNOWN, is_lvalue=True)


def _call(context: Context, node: tree.Call) -> Typed:
    if node.launch is not None:
        return Typed(VOID)
    arguments = [context.typed(argument) for argument in node.arguments]
    candidates, constructed = callee_of(context, node, arguments)
    if constructed or candidates:
        return _of(constructed) if constructed else _result(context, candidates)
    callee = node.callee
    if isinstance(callee, tree.Member):
        written = arguments_of(context, callee.name)
        return _of(method_result(object_of(context, callee).type, callee.name.name, written))
    if not isinstance(callee, tree.Name) or context.lookup(callee):
        return _UNKNOWN
    if limit := numeric_limit(context, callee):
        return Typed(limit.type)
    types = [argument.type for argument in arguments]
    return _of(function_result(callee.name, arguments_of(context, callee), types))


_HANDLERS: dict[type, Callable[[Context, Any], Typed]] = {
    tree.Literal: _literal,
    tree.Name: _name,
    tree.Member: _member,
    tree.Unary: _unary,
    tree.Binary: _binary,
    tree.Conditional: _conditional,
    tree.Index: _index,
    tree.Call: _call,
    tree.Assign: lambda context, node: context.typed(node.target),
    tree.Cast: lambda context, node: _of(context.type_of(node.type)),
    tree.New: lambda context, node: Typed(pointer_to(context.type_of(node.type))),
    tree.Lambda: lambda _, node: Typed(opaque(f"lambda at {id(node)}")),
    **dict.fromkeys((tree.SizeOf, tree.AlignOf, tree.SizeOfPack), lambda *_: Typed(SIZE_T)),
}
