"""The model's own walk, made to note each name that it meets, and to visit what it would skip."""

import re
from collections.abc import Callable

from cuda_ls.ide.declarations import (
    Declaration,
    Kind,
    name_site,
)
from cuda_ls.ide.mentions import CURSOR, Mention, Observation, Sight
from cuda_ls.ide.resolver import Resolver, children, find, members_of
from cuda_ls.model.effects import Operand
from cuda_ls.model.instances import Instance
from cuda_ls.model.scopes import Entity, Overloads, Scope, Variable
from cuda_ls.model.types import UNKNOWN
from cuda_ls.model.values import Value
from cuda_ls.model.walk.core import NOTHING, Walk
from cuda_ls.model.walk.names import template_arguments
from cuda_ls.model.walk.overloads import choose
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site

_WORD = re.compile(r'"[^"]*"|(?:\.|->|::)\s*\w+|\d[\w.]*|(\w+)')
_ONLY_READ = (tree.Builtin, tree.Decltype, tree.Index, tree.Initializers)
"""With `Name`, `Member` and `Derived`: what needs no walk of its own once its parent has been walked."""


class Watcher(Walk):
    def __init__(
        self,
        item: Item,
        scope: Scope,
        instance: Instance | None,
        seen: Observation,
        resolver: Resolver,
        values: dict[tree.Node, Value],
    ) -> None:
        super().__init__(item, scope, instance)
        self.seen = seen
        self.resolver = resolver
        self.values = values
        """Of every node that has been met."""
        self._scope_of_child = scope

    def forward(self, node: tree.Node) -> Value:
        return self._watch(node, Walk.forward)

    def evaluate(self, node: tree.Node) -> Value:
        return self._watch(node, Walk.evaluate)

    def _watch(self, node: tree.Node, visit: Callable[[Walk, tree.Node], Value]) -> Value:
        if node in self.values:
            return visit(self, node)
        scope = self._scope_of_child = self.scope
        if isinstance(node, tree.Name):
            mention = self._name(node)
            value = mention.value = visit(self, node)
        elif isinstance(node, tree.Record | tree.Enum | tree.Alias | tree.Using | tree.Function):
            value = visit(self, node)
            self.declare(node)
        elif isinstance(node, tree.Variable):
            value = self._local(node, visit)
        else:
            self.values[node] = NOTHING
            value = visit(self, node)
            self.scope = self._scope_of_child
            self._after(node, value)
            self.scope = scope
        self.values[node], self._scope_of_child = value, scope
        return value

    def _after(self, node: tree.Node, value: Value) -> None:
        if isinstance(node, tree.Member):
            self._member(node).value = value
        elif isinstance(node, tree.Call):
            self._call(node)
        elif isinstance(node, tree.Lambda):
            for parameter in node.parameters:
                self._variable(parameter, "parameter")
            if not node.captures:
                self._guess(node.start, self.item.parsed.expansion.text.find("]", node.start))
        elif isinstance(node, tree.Damaged):
            self._guess(node.start, node.end)
        else:
            self._read_all(children(node))
            if isinstance(node, tree.SizeOf):
                site = Site(self.item, node.start, node.start + len("sizeof"))
                self.seen.mentions.append(Mention("sizeof", site, value=value))
            elif isinstance(node, tree.Assign):
                self._note_write(node.target)
            elif isinstance(node, tree.Unary) and len(node.operator) > 1:
                self._note_write(node.operand)

    def _read_all(self, nodes: list[tree.Node]) -> None:
        for node in nodes:
            self._read(node)

    def _read(self, node: tree.Node | None) -> None:
        """For what the walk has left out: types, callees, dead code and branches that are not taken."""
        if node is None or node in self.values:
            return
        if isinstance(node, tree.Name):
            self._name(node)
        elif isinstance(node, tree.Member):
            self._member(node)
        elif isinstance(node, tree.Record | tree.Enum):
            self.declare(node)
        elif isinstance(node, tree.Derived):
            if node.kind == "struct" and isinstance(node.inner, tree.Name) and not node.inner.scope:
                self._name(node.inner, self.scope.find(f"struct {node.inner.name}"))
            self._read_all(children(node))
        elif isinstance(node, _ONLY_READ):
            self._read_all(children(node))
        else:
            state, scope, self.state = self.state, self.scope, self.state.fork()
            self.state.is_dead, self.state.frontier = False, ()
            self.forward(node)
            self.state, self.scope = state, scope

    def _note(self, name: str, site: Site | None, entity: Entity | None) -> Mention:
        declarations = self.resolver.declarations(entity, name)
        mention = Mention(name, site or Site(self.item, 0, 0), declarations, entity)
        if site:
            self.seen.mentions.append(mention)
        return mention

    def _name(self, node: tree.Name, entity: Entity | None = None) -> Mention:
        self.values[node] = NOTHING
        self._read(node.scope)
        self._read_all(node.arguments or [])
        return self._note(node.name.lstrip("~"), name_site(self.item, node), entity or find(self, node))

    def _member(self, node: tree.Member) -> Mention:
        if node.owner not in self.values:
            self.unevaluated(node.owner)
        owner = self.values.get(node.owner, NOTHING).type.value_type
        if node.through_pointer:
            owner = owner.inner or owner.contained or UNKNOWN
        scope = members_of(owner)
        self.values[node] = NOTHING
        self._read_all(node.name.arguments or [])
        entity = scope.member(node.name.name) if scope else None
        mention = self._note(node.name.name, name_site(self.item, node.name), entity)
        mention.owner = owner
        mention.is_dependent = owner.kind == "opaque" and (
            owner.name == "?" or self.scope.find(owner.name) is not None
        )
        return mention

    def _call(self, node: tree.Call) -> None:
        callee = node.callee
        name = callee.name if isinstance(callee, tree.Member) else callee
        if isinstance(name, tree.Name) and name.name == CURSOR:
            values = [self.values.get(each, NOTHING) for each in node.arguments]
            self.seen.sight = self.seen.sight or Sight(self.scope, self.frame.context, values)
        if isinstance(callee, tree.Name | tree.Member) and callee not in self.values:
            mention = self._member(callee) if isinstance(callee, tree.Member) else self._name(callee)
            if isinstance(mention.entity, Overloads) and len(mention.declarations) > 1:
                assert isinstance(name, tree.Name)
                arguments = [
                    Operand(self.values.get(each, NOTHING), self.site(each)) for each in node.arguments
                ]
                chosen = choose(self, mention.entity, template_arguments(self, name), arguments)
                functions = {each.function for each in chosen}
                fitting = [each for each in mention.declarations if each.function in functions]
                mention.declarations = tuple(fitting) or mention.declarations
        self._read_all(children(node))

    def _note_write(self, target: tree.Node) -> None:
        if isinstance(target, tree.Name | tree.Member):
            for mention in reversed(self.seen.mentions):
                if mention.site.end == target.end:
                    mention.writes = True
                    return

    def _guess(self, start: int, end: int) -> None:
        for word in _WORD.finditer(self.item.parsed.expansion.text, start, end):
            if word[1] and (entity := self.scope.find(word[1])):
                self._note(word[1], Site(self.item, *word.span()), entity).is_guess = True

    def _variable(self, node: tree.Variable, kind: Kind) -> Mention:
        self.values[node] = NOTHING
        self._read(node.type)
        site = self.site(node)
        declaration = self.resolver.locals[site] = Declaration(kind, node.name, (site,), node)
        mention = Mention(node.name, site, (declaration,), declares=True)
        if node.name.isidentifier():
            self.seen.mentions.append(mention)
        return mention

    def _local(self, node: tree.Variable, visit: Callable[[Walk, tree.Node], Value]) -> Value:
        mention, first = self._variable(node, "local"), len(self.seen.mentions)
        value = visit(self, node)
        self._read(node.initial)
        if isinstance(variable := self.scope.names.get(node.name), Variable):
            mention.entity = variable
            if variable.site != mention.site:  # Two `#if` branches declare it.
                mention.declarations += self.resolver.declarations(variable, node.name)
            if node.initial:
                mention.value = variable.constant or self.values.get(node.initial)
        # The model declares a variable after its initialiser, and C++ before.
        for inner in self.seen.mentions[first:]:
            if inner.name == node.name and inner.owner is None and inner.site.start > node.start:
                is_qualified = self.item.parsed.expansion.text.endswith("::", 0, inner.site.start)
                if not is_qualified and not any(
                    each.sites[0].start > node.start for each in inner.declarations if each.is_local
                ):
                    inner.declarations, inner.entity = mention.declarations, mention.entity
        return value

    def declare(self, node: tree.Node) -> None:
        """A declaration that the model has already entered into the current scope."""
        raise NotImplementedError
