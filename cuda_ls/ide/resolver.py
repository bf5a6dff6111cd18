"""From a name in a scope to its declarations."""

from collections.abc import Iterator
from dataclasses import fields
from functools import lru_cache

from cuda_ls.ide.declarations import (
    Declaration,
    class_of,
    of_class,
    of_declared,
    of_field,
    of_function,
)
from cuda_ls.model.scopes import Class, Declared, Entity, Field, Overloads, Scope, Variable
from cuda_ls.model.types import Type
from cuda_ls.model.values import Value
from cuda_ls.model.walk.core import Walk
from cuda_ls.model.walk.names import lookup
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Parsed, Site

_MAX_USINGS = 8
_CHILD_FIELDS: dict[type, list[str]] = {}


def children(node: tree.Node) -> list[tree.Node]:
    """In the order of the text. Not a function's body, which is lowered only on demand."""
    found: list[tree.Node] = []
    for name in _child_fields(node):
        value = getattr(node, name)
        for each in value if isinstance(value, list) else (value,):
            if isinstance(each, tree.Node):
                found.append(each)
            elif isinstance(each, tuple):
                found += [part for part in each if isinstance(part, tree.Node)]
    return found


def _child_fields(node: tree.Node) -> list[str]:
    if type(node) not in _CHILD_FIELDS:
        _CHILD_FIELDS[type(node)] = [
            each.name for each in fields(node) if each.type not in ("int", "str", "bool")
        ]
    return _CHILD_FIELDS[type(node)]


def _records(nodes: list[tree.Node]) -> Iterator[tree.Record]:
    for node in nodes:
        if isinstance(node, tree.Record):
            yield node
        if isinstance(node, tree.Function) and node.body:
            yield from _records([node.body().block])
        yield from _records(children(node))


@lru_cache(64)
def _records_of(parsed: Parsed) -> list[tree.Record]:
    return list(dict.fromkeys(_records(parsed.declarations)))


def members_of(entity: Entity | None) -> Scope | None:
    if isinstance(entity, Type):
        return entity.record.scope if entity.record else None
    return entity if isinstance(entity, Scope) else None


def find(walk: Walk, name: tree.Name, usings: int = 0) -> Entity | None:
    """Unlike the model's `lookup`, it leaves a typedef, a global or a class as it is declared."""
    found: Entity | None
    if name.scope is None:
        found = walk.scope.find(name.name)
    elif not name.scope.name:
        found = walk.scope.outermost.member(name.name)
    elif isinstance(owner := lookup(walk, name.scope), Type) and owner.kind == "enum":
        declared = find(walk, name.scope)
        home = declared.scope if isinstance(declared, Declared) else walk.scope
        found = home.find(f"{owner.name}::{name.name}") or home.find(name.name)
    else:
        scope = members_of(owner)
        found = scope.member(name.name) if scope else None
    if isinstance(found, Declared) and isinstance(found.node, tree.Using) and usings < _MAX_USINGS:
        return find(Walk(found.item, found.scope), found.node.target, usings + 1)
    return found


class Resolver:
    """For one top-level declaration, whose locals and template parameters the model keeps no sites of."""

    def __init__(self) -> None:
        self.locals: dict[Site, Declaration] = {}
        self.template_parameters: dict[str, Declaration] = {}
        self._known: dict[int, tuple[Entity, tuple[Declaration, ...]]] = {}

    def declarations(self, entity: Entity | None, name: str) -> tuple[Declaration, ...]:
        if entity is None:
            return ()
        if isinstance(entity, Variable):
            return (self.locals.get(entity.site) or Declaration("local", name, (entity.site,)),)
        if isinstance(entity, Type | Value) and name in self.template_parameters:
            return (self.template_parameters[name],)
        if id(entity) not in self._known:
            self._known[id(entity)] = entity, tuple(filter(None, _declarations(entity)))
        return self._known[id(entity)][1]


def _declarations(entity: Entity) -> list[Declaration | None]:
    if isinstance(entity, Overloads):
        return [of_function(each) for each in entity.functions]
    if isinstance(entity, Declared):
        return [of_declared(entity)]
    if isinstance(entity, Field):
        return [of_field(entity, _records_of(entity.item.parsed))]
    declared = class_of(entity) if isinstance(entity, Type) else entity
    return [of_class(declared)] if isinstance(declared, Class) else []
