"""Every function body that a file defines, as the instances from which its check starts."""

from collections.abc import Iterable, Iterator

from cuda_ls.sema.classes import class_type, type_of_definition
from cuda_ls.sema.entities import Class, Function, Instance, Overloads
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import generic_arguments, instantiate
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE

_CALL_OPERATOR = "operator()"
_MAX_NESTED_CLASSES = 4
"""Deeper ones are still reached, as unnamed definitions are."""


def methods_of(declared: Class, depth: int = 0) -> Iterator[Function]:
    """With those of its nested classes. A template's are for unknown arguments."""
    resolver = Resolver(declared.item, declared.scope)
    if declared.specializations:  # With unknown arguments, no use of its name would choose it.
        type = type_of_definition(resolver, declared)
    else:
        type = class_type(resolver, declared, generic_arguments(declared.node.template or []))
    scope = type.members
    for name, entity in list(scope.names.items()) if scope else ():
        if isinstance(entity, Overloads):
            yield from entity.functions
        elif isinstance(entity, Class) and name.startswith("struct ") and depth < _MAX_NESTED_CLASSES:
            yield from methods_of(entity, depth + 1)


def generic_instance(function: Function) -> Instance:
    return instantiate(function, generic_arguments(function.template))


def unnamed_definitions(items: Iterable[Item], scope: Scope, named: set[tree.Node]) -> Iterator[Function]:
    """Those that no name leads to: friends, lambdas, methods of classes without a name, and the like."""
    for item in items:
        yield from definitions(item.parsed.declarations, item, scope.namespace(item.namespace), named)


def definitions(
    nodes: list[tree.Node], item: Item, scope: Scope, named: set[tree.Node], owner: Type | None = None
) -> Iterator[Function]:
    """The bodies within these declarations, but for the `named` ones."""
    for node in nodes:
        node = node.statement if isinstance(node, tree.Maybe) else node
        if isinstance(node, tree.Namespace):
            yield from definitions(node.members, item, scope.namespace(node.names), named)
        elif isinstance(node, tree.Record) and _has_other_body(node, named):
            type = type_of_definition(Resolver(item, scope), Class(node, item, scope))
            yield from definitions(node.members, item, type.members or scope, named, type)
        elif isinstance(node, tree.Friend):
            yield from definitions([node.function], item, scope, named)
        elif isinstance(node, tree.Lambda):
            yield _function(_as_function(node), item, scope, owner)
        elif isinstance(node, tree.FunctionDecl) and node.body and node not in named:
            yield _function(node, item, scope, owner)


def _has_other_body(node: tree.Node, named: set[tree.Node]) -> bool:
    if isinstance(node, tree.Maybe):
        return _has_other_body(node.statement, named)
    if isinstance(node, tree.Record):
        return any(_has_other_body(member, named) for member in node.members)
    if isinstance(node, tree.FunctionDecl):
        return node.body is not None and node not in named
    return isinstance(node, (tree.Friend, tree.Lambda))


def _function(node: tree.FunctionDecl, item: Item, scope: Scope, owner: Type | None) -> Function:
    return Function(node, item, scope, owner, template=node.template or [], attributes=dict(node.attributes))


def _as_function(node: tree.Lambda) -> tree.FunctionDecl:
    """A lambda is `constexpr` where it can be, so device code may call one that names no side."""
    start, end = node.start, node.end
    body = tree.Body(tree.Initializers(start, start, []), node.body, node.changed, node.unread)
    return tree.FunctionDecl(
        start,
        end,
        tree.Name(start, start + len(_CALL_OPERATOR), _CALL_OPERATOR),
        tree.Builtin(start, start, "auto"),
        node.parameters,
        False,
        node.attributes or {UNSEEN_ATTRIBUTE: ""},
        node.body.start,
        lambda: body,
    )
