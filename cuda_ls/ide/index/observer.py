"""Joins what `sema` says each name of a top-level declaration means with the value that a walk gives it."""

import re
from collections.abc import Iterator
from contextlib import suppress

from cuda_ls.analysis.cursor import cursor_around
from cuda_ls.flow.budget import OverBudget
from cuda_ls.flow.events import Enclosure
from cuda_ls.flow.stored import Trace
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.unit import Unit
from cuda_ls.flow.values import Value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.walk.functions import walk_function
from cuda_ls.ide.index.declarations import (
    Declaration,
    alternatives,
    declarations_of,
    name_site,
    of_declared,
    of_function,
)
from cuda_ls.ide.index.mentions import CURSOR, OUTSIDE_FUNCTIONS, Mention, Observation, Seen, Sight
from cuda_ls.sema.binder import Reference, Role
from cuda_ls.sema.calls import object_of
from cuda_ls.sema.entities import Declared, Function, Variable
from cuda_ls.sema.item_binder import ItemBinder
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import AMBIGUOUS, Entity, Scope
from cuda_ls.sema.templates import instantiate
from cuda_ls.sema.types import UNKNOWN, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site

_WORD = re.compile(r'"[^"]*"|(?:\.|->|::)\s*\w+|\d[\w.]*|(\w+)')
"""The group is a name that is no member."""


def observe(unit: Unit, item: Item, walks: bool = True) -> Observation:
    return _Observer(unit, item, walks).observation


class _Observer:
    def __init__(self, unit: Unit, item: Item, walks: bool) -> None:
        self._unit, self._item = unit, item
        self._cache = unit.cache
        is_made_up = item.start == item.end
        self._binder = ItemBinder(unit.resolver(item), is_made_up)
        self._bindings = self._binder.bindings
        self._trace = Trace()
        self._known: dict[Entity, tuple[Declaration, ...]] = {}
        self._alternatives: dict[str, tuple[Declaration, ...]] = {}
        self._parameters = {
            reference.node for reference in self._bindings.references if reference.role is Role.PARAMETER
        }
        self.observation = Observation(item.parsed)
        if is_made_up:
            self.observation.sight = self._sight()
            return
        if walks:
            self.observation.summaries = [self._walk(function) for function in self._binder.functions]
            self._walk_initializers()
        self.observation.mentions = [*self._mentions(), *self._guesses(), *self._sizeofs()]

    def _walk(self, function: Function) -> Summary:
        instance = instantiate(function, ())
        walk = Walk(self._item, Scope(instance.scope), self._cache, instance)
        walk.trace = self._trace
        return walk_function(walk)

    def _walk_initializers(self) -> None:
        """Gives values to the names in the initialisers of globals and fields."""
        for reference in self._bindings.references:
            node = reference.declares.node if isinstance(reference.declares, Declared) else None
            if isinstance(node, tree.VariableDecl) and node.initial:
                walk = Walk(self._item, reference.scope, self._cache)
                walk.trace = self._trace
                with suppress(OverBudget):
                    walk.evaluate(node.initial)

    def _sight(self) -> Sight | None:
        cursor = next((found for found in self._bindings.references if found.node.name == CURSOR), None)
        if cursor is None:
            return None
        if cursor.call is None:  # Among a class's members, the call reads as a prototype.
            has_operands = isinstance(cursor.declares, Function) and cursor.declares.node.parameters
            return None if has_operands else Sight(cursor.scope)
        around = [
            function
            for function in self._binder.functions
            if function.node.start <= cursor.node.start < function.node.end
        ]
        context = self._context(around[-1], cursor.node) if around else OUTSIDE_FUNCTIONS
        resolver = Resolver(self._item, cursor.scope)
        resolver.types = self._bindings.types
        return Sight(cursor.scope, context, [self._operand(resolver, node) for node in cursor.call.arguments])

    def _context(self, function: Function, cursor: tree.Node) -> Enclosure:
        context = self._walk(function).context or OUTSIDE_FUNCTIONS
        found = cursor_around(self._site(cursor))
        for _, node, _ in (found, *found.ancestors()) if found else ():
            if isinstance(node, tree.Lambda):
                context = context._replace(returns=UNKNOWN)
                if "__device__" in node.attributes:
                    return context._replace(on_device=True, on_host="__host__" in node.attributes)
        return context

    def _operand(self, resolver: Resolver, node: tree.Node) -> Seen:
        entity = resolver.lookup(node) if isinstance(node, tree.Name) else None
        arrow = tree.Member(node.start, node.end, node, tree.Name(node.end, node.end, ""), True)
        pointee = object_of(resolver, arrow).type
        return Seen(resolver.typed(node).type, entity, self._trace.values.get(node), pointee)

    def _mentions(self) -> Iterator[Mention]:
        for reference in self._bindings.references:
            node, name = reference.node, reference.node.name.lstrip("~")
            site = name_site(self._item, node) if isinstance(node, tree.Name) else self._site(node)
            if site and name.isidentifier():
                mention = Mention(name, site, self._declarations(reference), self._stored(reference.entity))
                mention.value = self._value(reference)
                mention.writes = reference.role is Role.WRITE
                mention.declares = reference.role not in (Role.READ, Role.WRITE)
                mention.is_call = not mention.declares and any(
                    each.kind == "kernel" or (each.function and reference.call)
                    for each in mention.declarations
                )
                if owner := reference.owner:
                    mention.owner = owner
                    is_named_here = reference.scope.find(owner.name) is not None
                    mention.is_dependent = owner.kind is TypeKind.OPAQUE and is_named_here
                yield mention

    def _site(self, node: tree.Node) -> Site:
        return Site(self._item, node.start, node.end)

    def _stored(self, entity: Entity | None) -> Entity | None:
        """A local as the walk knows it, with its storage."""
        node = entity.node if isinstance(entity, Variable) else None
        return self._trace.variables.get(node, entity) if node else entity

    def _value(self, reference: Reference) -> Value | None:
        node = reference.node
        if isinstance(node, tree.Name):
            return self._trace.values.get(reference.member or node)
        variable = self._trace.variables.get(node)
        if reference.role is not Role.LOCAL or not node.initial or not variable:
            return None
        return variable.constant or self._trace.values.get(node.initial)

    def _declarations(self, reference: Reference) -> tuple[Declaration, ...]:
        if parameter := reference.template_parameter:
            site = Site(self._item, parameter.start, parameter.start + len(parameter.name))
            return (Declaration("template parameter", parameter.name, (site,)),)
        if isinstance(reference.declares, Function):
            return (of_function(reference.declares),)
        found = self._of_entity(reference.entity)
        if reference.entity is AMBIGUOUS:
            name = reference.node.name
            found = self._alternatives[name] = self._alternatives.get(name) or alternatives(self._unit, name)
        if isinstance(reference.node, tree.VariableDecl) and all(
            known.node is not reference.node for known in found
        ):
            return (self._of_local(reference.node, self._site(reference.node)), *found)
        if reference.declares and (own := of_declared(reference.declares)):
            site = Site(self._item, reference.node.end - len(reference.node.name), reference.node.end)
            if not any(site in known.sites for known in found):
                own.sites, own.kind = (site,), found[0].kind if found else own.kind
                return (*found, own)
        chosen = {candidate.function for candidate in reference.candidates}
        return tuple(known for known in found if known.function in chosen) or found

    def _of_entity(self, entity: Entity | None) -> tuple[Declaration, ...]:
        if entity is None:
            return ()
        if entity not in self._known:
            node = entity.node if isinstance(entity, Variable) else None
            self._known[entity] = (
                (self._of_local(node, Site(self._item, node.start, node.end)),)
                if node
                else declarations_of(entity)
            )
        return self._known[entity]

    def _of_local(self, node: tree.VariableDecl, site: Site) -> Declaration:
        return Declaration("parameter" if node in self._parameters else "local", node.name, (site,), node)

    def _guesses(self) -> Iterator[Mention]:
        """In text that has no tree, each word is looked up as a plain name."""
        for node, scope in self._bindings.unparsed:
            for word in _WORD.finditer(self._item.parsed.expansion.text, node.start, node.end):
                if word[1] and (entity := scope.find(word[1])):
                    site = Site(self._item, *word.span())
                    yield Mention(word[1], site, self._of_entity(entity), self._stored(entity), is_guess=True)

    def _sizeofs(self) -> Iterator[Mention]:
        for node, value in self._trace.values.items():
            if isinstance(node, tree.SizeOf):
                yield Mention("sizeof", Site(self._item, node.start, node.start + len("sizeof")), value=value)
