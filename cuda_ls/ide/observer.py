"""Watches a whole top-level declaration: its templates, its classes and the body of each function."""

from cuda_ls.ide.declarations import (
    Declaration,
    class_of,
    of_declared,
    of_function,
    word_site,
)
from cuda_ls.ide.mentions import CURSOR, Mention, Observation, Sight
from cuda_ls.ide.resolver import Resolver, children, members_of
from cuda_ls.ide.watcher import Watcher
from cuda_ls.model.instances import bind, generic_arguments, instantiate
from cuda_ls.model.scopes import Class, Declared, Entity, Function, Overloads, Scope
from cuda_ls.model.types import Type
from cuda_ls.model.walk.core import NOTHING
from cuda_ls.model.walk.functions import walk_function
from cuda_ls.model.walk.names import CONSTRUCTORS, class_type, lookup
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item


def observe(item: Item, scope: Scope) -> Observation:
    """Templates are walked with unknown arguments, so what is found holds for every instance."""
    watcher = _Observer(item, scope, None, Observation(item.parsed), Resolver(), {})
    for node in item.parsed.declarations:
        watcher.declare(node)
    return watcher.seen


class _Observer(Watcher):
    @property
    def _is_probe(self) -> bool:
        """The item is made up, and only what its cursor sees is wanted."""
        return self.item.start == self.item.end

    def declare(self, node: tree.Node) -> None:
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
        if name.name == CURSOR:  # Among a class's members, the call reads as a declaration.
            self.seen.sight = None if node.parameters else Sight(self.scope)
            return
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
        instance = instantiate(function, ())
        scope = Scope(instance.scope)
        inside = _Observer(function.item, scope, instance, self.seen, self.resolver, self.values)
        for field, _ in body.initializers.fields:
            inside._name(field, function.scope.find(field.name) if not field.scope else None)
        self.seen.summaries.append(walk_function(inside))
        inside._read(body.initializers)  # The model leaves them out if it cannot see the class.
        for parameter in parameters:
            parameter.entity = scope.names.get(parameter.name)


def _function_of(overloads: Entity | None, node: tree.Function) -> Function | None:
    """The model's function for a definition or a prototype."""
    for function in overloads.functions if isinstance(overloads, Overloads) else ():
        if function.node is node or any(each is node for each, _ in function.prototypes):
            return function
    return None
