"""The model's own walk, made to note each name that it meets, and to visit what it would skip."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from cuda_ls.ide.declarations import (
    Declaration,
    Kind,
    class_of,
    name_site,
    of_declared,
    of_function,
    word_site,
)
from cuda_ls.ide.mentions import CURSOR, Mention, Observation, Sight
from cuda_ls.ide.resolver import Resolver, children, find, members_of
from cuda_ls.model.effects import Operand
from cuda_ls.model.instances import bind, generic_arguments, instantiate
from cuda_ls.model.scopes import Class, Declared, Entity, Function, Overloads, Scope, Variable
from cuda_ls.model.types import UNKNOWN, Type
from cuda_ls.model.values import Value
from cuda_ls.model.walk.core import NOTHING, Walk, walks
from cuda_ls.model.walk.functions import summarize, walk_deferred
from cuda_ls.model.walk.names import CONSTRUCTORS, class_type, lookup, template_arguments
from cuda_ls.model.walk.overloads import choose
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site

_WORD = re.compile(r'"[^"]*"|(?:\.|->|::)\s*\w+|\d[\w.]*|(\w+)')
_ONLY_READ = (tree.Builtin, tree.Decltype, tree.Index, tree.Initializers)
"""With `Name`, `Member` and `Derived`: what needs no walk of its own once its parent has been walked."""


@dataclass(slots=True, eq=False)
class _Handover(tree.Node):
    """Stands for a function's body, so that the model prepares the walk and we carry it on."""

    carry_on: Callable[[Walk], None]


@walks(_Handover)
def _hand_over(walk: Walk, node: _Handover) -> None:
    node.carry_on(walk)


def observe(item: Item, scope: Scope) -> Observation:
    """Templates are walked with unknown arguments, so what is found holds for every instance."""
    watcher = _Watcher(item, scope)
    watcher.seen, watcher.resolver, watcher.values = Observation(item.parsed), Resolver(), {}
    for node in item.parsed.declarations:
        watcher.declare(node)
    return watcher.seen


class _Watcher(Walk):
    seen: Observation
    resolver: Resolver
    values: dict[tree.Node, Value]
    """Of every node that has been met."""
    _scope_of_child: Scope

    @property
    def _is_probe(self) -> bool:
        """The item is made up, and only what its cursor sees is wanted."""
        return self.item.start == self.item.end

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
        if node in self.values:
            return
        self.values[node] = NOTHING
        kept = self.scope, dict(self.resolver.template_parameters)
        if isinstance(node, tree.Maybe | tree.Instantiation):
            self.declare(children(node)[0])
        elif isinstance(node, tree.Namespace):
            for name in node.names:
                self.scope = members_of(self.scope.names.get(name)) or self.scope
            for member in node.members:
                self.declare(member)
        elif isinstance(node, tree.Function):
            self._function(node)
        elif isinstance(node, tree.Record):
            self._record(node)
        elif isinstance(node, tree.Enum):
            self._enum(node)
        elif isinstance(node, tree.Alias | tree.Variable):
            self._alias_or_global(node)
        elif isinstance(node, tree.Using):
            self._name(node.target)
        elif isinstance(node, tree.Derived):  # `struct S;`
            del self.values[node]
            self._read(node)
        elif isinstance(node, tree.Damaged):
            self._guess(node.start, node.end)
        self.scope, self.resolver.template_parameters = kept

    def _enter_template(self, parameters: list[tree.TemplateParameter] | None, before: int) -> None:
        if not parameters:
            return
        self.scope = bind(parameters, generic_arguments(parameters), self.scope)
        text = self.item.parsed.expansion.text
        head = max(text.rfind(";", 0, before), text.rfind("}", 0, before), 0)
        head = max(text.find("template", head, before), 0)
        for parameter in parameters:
            if site := word_site(self.item, parameter.name, head, before):
                declaration = Declaration("template parameter", parameter.name, (site,))
                self.resolver.template_parameters[parameter.name] = declaration
                self.seen.mentions.append(Mention(parameter.name, site, (declaration,), declares=True))
            self._read(parameter.default)

    def _alias_or_global(self, node: tree.Alias | tree.Variable) -> None:
        site, home = self.site(node), self.scope
        self._enter_template(node.template, node.start)
        if "::" in node.name:  # A static member, defined outside its class.
            *path, last = node.name.split("::")
            owner = None
            for part in path:
                part = part.partition("<")[0]
                place = word_site(self.item, part, owner.end if owner else node.start, node.end) or site
                owner = tree.Name(place.start, place.end, part, owner)
            mention = self._name(tree.Name(node.start, node.end, last, owner))
        else:
            mention = self._note(
                node.name, site if node.name.isidentifier() else None, home.names.get(node.name)
            )
        mention.declares = True
        own = of_declared(Declared(node, self.item, home))
        if own and not any(mention.site in each.sites for each in mention.declarations):
            # The scope keeps one of several: an `extern`, or what two `#if` branches declare.
            own.sites = (mention.site,)
            own.kind = mention.declarations[0].kind if mention.declarations else own.kind
            mention.declarations = (*mention.declarations, own)
        self._read_all(children(node))

    def _enum(self, node: tree.Enum) -> None:
        for name in (None, *(name for name, _ in node.members)):
            entity = Declared(node, self.item, self.scope, name)
            if declaration := of_declared(entity):
                self._note(declaration.name, declaration.sites[0], entity).declares = True
        self._read_all(children(node))

    def _record(self, node: tree.Record) -> None:
        home = self.scope
        self._enter_template(node.template, node.start)
        known = home.find(f"struct {node.name.name}") if node.name else None
        if node.name:
            self._name(
                node.name, known if isinstance(known, Class) else Class(node, self.item, home)
            ).declares = True
        self._read_all(node.bases)
        if not (
            isinstance(known, Class) and (known.node is node or self._is_probe) and not known.specializations
        ):
            known = Class(node, self.item, home)
        type = class_type(self, known, generic_arguments(known.node.template or []))
        self.scope = members_of(type) or self.scope
        for member in node.members:
            self.declare(member)

    def _function(self, node: tree.Function) -> None:
        owner, name = self.scope.owner, node.name
        self._enter_template(node.template, name.start)
        self._read(node.returns)
        home: Scope | None = self.scope
        if name.scope:
            found = lookup(self, name.scope)
            home, owner = members_of(found), found if isinstance(found, Type) and found.record else None
        is_special = owner is not None and name.name.lstrip("~") == owner.name
        overloads = (
            home.find(CONSTRUCTORS if is_special and name.name[0] != "~" else name.name) if home else None
        )
        known = _function_of(overloads, node)
        mention = self._name(name, class_of(owner) if owner and is_special else overloads)
        mention.declares = not is_special
        if name.scope and home:
            self.scope = bind(node.template or [], generic_arguments(node.template or []), home)
        attributes = known.attributes if known else dict(node.attributes)
        if self._is_probe and isinstance(overloads, Overloads):
            attributes |= overloads.functions[0].attributes if len(overloads.functions) == 1 else {}
        function = Function(node, self.item, self.scope, owner, attributes=attributes)
        if not is_special and (known or not mention.declarations):
            mention.declarations = (of_function(known or function),)
        parameters = [self._variable(each, "parameter") for each in node.parameters]
        for each in node.parameters:
            self._read(each.initial)
        if node.body and (not self._is_probe or CURSOR in self.site(node).expanded):
            self._body(function, node.body(), parameters)

    def _body(self, function: Function, body: tree.Body, parameters: list[Mention]) -> None:
        def carry_on(walk: Walk) -> None:
            watcher = _Watcher(walk.item, walk.scope)
            vars(watcher).update(vars(walk), seen=self.seen, resolver=self.resolver, values=self.values)
            for parameter in parameters:
                parameter.entity = walk.scope.names.get(parameter.name)
            for field, _ in body.initializers.fields:
                watcher._name(field, function.scope.find(field.name) if not field.scope else None)
            watcher.forward(body.initializers)
            watcher.forward(body.block)
            for closure in watcher.closures:
                if not closure.times_walked:
                    walk_deferred(watcher, closure)

        handover = _Handover(body.block.start, body.block.end, carry_on)
        stand_in = tree.Body(tree.Initializers(0, 0, []), handover, body.changed)
        function = replace(function, node=replace(function.node, body=lambda: stand_in))
        if summary := summarize(instantiate(function, ())):
            self.seen.summaries.append(summary)


def _function_of(overloads: Entity | None, node: tree.Function) -> Function | None:
    """The model's function for a definition or a prototype."""
    for function in overloads.functions if isinstance(overloads, Overloads) else ():
        if function.node is node or any(each is node for each, _ in function.prototypes):
            return function
    return None
