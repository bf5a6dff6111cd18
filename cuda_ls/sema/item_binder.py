"""Binds a whole top-level declaration: its templates, its classes and the body of each function."""

from collections.abc import Callable
from typing import Any

from cuda_ls.sema.binder import Binder, Role
from cuda_ls.sema.classes import class_type
from cuda_ls.sema.context import Context
from cuda_ls.sema.declarations import tag
from cuda_ls.sema.entities import CONSTRUCTORS, Class, Declared, Function, Overloads
from cuda_ls.sema.lookup import members_of
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.templates import bind, generic_arguments
from cuda_ls.sema.types import ClassScope, Type
from cuda_ls.syntax import tree


class ItemBinder(Binder):
    """Templates are bound with unknown arguments, so what is found holds for every instance."""

    def __init__(self, context: Context, is_made_up: bool = False) -> None:
        """A made-up item is a variant of a real one. The scopes hold the real one's declarations."""
        super().__init__(context)
        self._is_made_up = is_made_up
        self.functions: list[Function] = []
        """Those with a body, each in a scope that has its template's parameters."""
        for node in context.item.parsed.declarations:
            self.declaration(node)

    def declaration(self, node: tree.Node) -> None:
        """One that is in its scope already."""
        if node not in self.declared:
            self.declared.add(node)
            self._look_into(node)

    def local_declaration(self, node: tree.Node) -> None:
        super().local_declaration(node)
        self._look_into(node)

    def _look_into(self, node: tree.Node) -> None:
        scope, parameters = self.context.scope, dict(self.template_parameters)
        _HANDLERS.get(type(node), ItemBinder.visit)(self, node)
        self.context.scope, self.template_parameters = scope, parameters

    def _wrapper(self, node: tree.Node) -> None:
        self.declaration(tree.children(node)[0])

    def _namespace(self, node: tree.Namespace) -> None:
        for name in node.names:
            self.context.scope = members_of(self.context.scope.names.get(name)) or self.context.scope
        for member in node.members:
            self.declaration(member)

    def _enter_template(self, parameters: list[tree.TemplateParameter] | None) -> None:
        if not parameters:
            return
        scope = self.context.scope = bind(parameters, generic_arguments(parameters), self.context.scope)
        for parameter in parameters:
            self.visit(parameter.type)
            self.template_parameters[parameter.name] = parameter
            name = tree.Name(parameter.start, parameter.start + len(parameter.name), parameter.name)
            self.note(name, scope.names[parameter.name], Role.DECLARATION)
            self.visit(parameter.default)

    def _alias_or_variable(self, node: tree.Alias | tree.VariableDecl) -> None:
        home = self.context.scope
        self._enter_template(node.template)
        name = self._path(node)
        found = self.name(name, None if name.scope else home.names.get(node.name))
        found.role, found.declares = Role.DECLARATION, Declared(node, self.context.item, home)
        self.visit_children(node)

    def _path(self, node: tree.Alias | tree.VariableDecl) -> tree.Name:
        """A static member that is defined outside its class has a name such as `Box<T>::count`."""
        text, name, start = self.context.item.parsed.expansion.text, None, node.start
        for part in node.name.split("::"):
            word = part.partition("<")[0]
            start = max(text.find(word, start, node.end), start)
            name = tree.Name(name.start if name else start, start + len(word), word, name)
            start += len(word)
        assert name
        return name

    def _enum(self, node: tree.Enum) -> None:
        item, scope = self.context.item, self.context.scope
        if node.name:
            self.note(node.name, Declared(node, item, scope), Role.DECLARATION)
        self.visit(node.base)
        self.context.scope = self.context.type_of(node).members or scope
        for position, (name, value) in enumerate(node.members):
            self.note(name, Declared(node, item, scope, position), Role.DECLARATION)
            self.visit(value)

    def _record(self, node: tree.Record) -> None:
        context, home = self.context, self.context.scope
        self._enter_template(node.template)
        known = home.find(tag(node.name.name)) if node.name else None
        own = Class(node, context.item, home)
        if node.name:
            self.name(node.name, known if isinstance(known, Class) else own).role = Role.DECLARATION
        for base in node.bases:
            self.visit(base)
        if (
            isinstance(known, Class)
            and (known.node is node or self._is_made_up)
            and not known.specializations
        ):
            own = known
        context.scope = class_type(context, own, generic_arguments(own.node.template or [])).members or home
        for member in node.members:
            self.declaration(member)

    def _function(self, node: tree.FunctionDecl) -> None:
        context, name = self.context, node.name
        owner = context.scope.owner if isinstance(context.scope, ClassScope) else None
        self._enter_template(node.template)
        self.visit(node.returns)
        home: Scope | None = context.scope
        if name.scope:
            found = context.lookup(name.scope)
            home, owner = members_of(found), found if isinstance(found, Type) and found.record else None
        is_special = owner is not None and name.name.lstrip("~") == owner.name
        overloads = home and home.find(CONSTRUCTORS if is_special and name.name[0] != "~" else name.name)
        reference = self.name(name, class_of(owner) if owner and is_special else overloads)
        if name.scope and home:
            context.scope = bind(node.template or [], generic_arguments(node.template or []), home)
        known = _function_of(overloads, node)
        function = Function(
            node, context.item, context.scope, owner, attributes=self._attributes(node, overloads)
        )
        if not is_special:
            reference.role = Role.DECLARATION
            reference.declares = known or (None if isinstance(overloads, Overloads) else function)
        self.functions += [function] if node.body else []
        with self.inner_scope():
            self.function(node, owner)

    def _attributes(self, node: tree.FunctionDecl, overloads: Entity | None) -> dict[str, str]:
        """With those of its prototypes."""
        known = _function_of(overloads, node)
        if self._is_made_up and isinstance(overloads, Overloads) and len(overloads.functions) == 1:
            known = overloads.functions[0]
        return node.attributes | (known.attributes if known else {})


def class_of(type: Type) -> Class | None:
    scope = type.record.scope if type.record else None
    found = scope.parent.find(tag(type.name)) if scope and scope.parent else None
    return found if isinstance(found, Class) else None


def _function_of(overloads: Entity | None, node: tree.FunctionDecl) -> Function | None:
    """The one that a definition or a prototype declares."""
    for function in overloads.functions if isinstance(overloads, Overloads) else ():
        if function.node is node or any(prototype is node for prototype, _ in function.prototypes):
            return function
    return None


_HANDLERS: dict[type, Callable[[ItemBinder, Any], object]] = {
    **dict.fromkeys((tree.Maybe, tree.Instantiation, tree.Friend), ItemBinder._wrapper),
    **dict.fromkeys((tree.Alias, tree.VariableDecl), ItemBinder._alias_or_variable),
    tree.Namespace: ItemBinder._namespace,
    tree.FunctionDecl: ItemBinder._function,
    tree.Record: ItemBinder._record,
    tree.Enum: ItemBinder._enum,
    tree.Using: ItemBinder.visit_children,
    tree.Lambda: lambda *_: None,  # It is bound where it stands, in an initialiser.
}
