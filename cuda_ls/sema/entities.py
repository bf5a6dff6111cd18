"""The declarations that names stand for, other than types, constants and namespaces."""

from __future__ import annotations

from dataclasses import field
from typing import NamedTuple

from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.types import Argument, Constant, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE
from cuda_ls.text.structs import struct

CONSTRUCTORS = "constructors of the class"
"""Their name in the class's scope, where the class's own name stands for its type."""
FRIENDS = "friends of the class"
"""The name of a scope within it, which only argument-dependent lookup searches."""
CONVERSION_FUNCTIONS = "operator conversion"


class Initializer(NamedTuple):
    """An expression, with all that is needed to read it later."""

    node: tree.Node
    item: Item
    scope: Scope


@struct
class Variable(Entity):
    """A variable whose type is resolved: a local, a parameter, or a global once it is used."""

    type: Type
    site: Site
    node: tree.VariableDecl | None = None
    is_local: bool = True
    initializer: Initializer | None = None
    value: Constant | None = None
    """Use `constants.value_of`, which evaluates a constant's initialiser when it is first needed."""
    is_evaluated: bool = False
    scope: Scope | None = None
    """Where it is declared."""


@struct
class Field(Entity):
    owner: Type
    node: tree.VariableDecl
    item: Item

    @property
    def name(self) -> str:
        return self.node.name


@struct
class Declared(Entity):
    """A typedef, an enum, an enumerator, a `using` or a global variable, resolved when first used."""

    node: tree.Alias | tree.VariableDecl | tree.Enum | tree.Using
    item: Item
    scope: Scope
    enumerator: int | None = None
    """Its position, if it is one."""
    enum: Declared | None = None
    """An enumerator's own."""
    resolved: Entity | None = None
    instances: dict[tuple[str, ...], Entity] | None = None
    """Of an alias template or a variable template."""


@struct
class Class(Entity):
    node: tree.Record
    item: Item
    scope: Scope
    specializations: list[Class] = field(default_factory=list)
    defined_outside: list[tuple[tree.FunctionDecl, Item]] = field(default_factory=list)
    instances: dict[tuple[str, ...], Type] = field(default_factory=dict)
    injected: Type | None = None
    """Inside a class template, what its bare name means."""


@struct
class Function:
    """A definition together with its prototypes."""

    node: tree.FunctionDecl
    item: Item
    scope: Scope
    owner: Type | None = None
    prototypes: list[tuple[tree.FunctionDecl, Item]] = field(default_factory=list)
    is_ambiguous: bool = False
    """Branches that may each be compiled define it."""
    instances: dict[tuple[str, ...], Instance] = field(default_factory=dict)
    template: list[tree.TemplateParameter] = field(default_factory=list)
    """Its own parameters, without its class's."""
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.node.name.name

    @property
    def site(self) -> Site:
        name = self.node.name
        return Site(self.item, name.start if name.arguments else max(name.end - len(self.name), 0), name.end)

    @property
    def heads(self) -> list[Site]:
        """The first character of its return type, in its definition and in each prototype."""
        starts = [
            (item, _innermost(node.returns).start if node.returns else node.name.start)
            for node, item in ((self.node, self.item), *self.prototypes)
        ]
        return [Site(item, start, start + 1) for item, start in starts]

    @property
    def is_kernel(self) -> bool:
        return "__global__" in self.attributes

    @property
    def runs_on_device(self) -> bool:
        return self.is_kernel or "__device__" in self.attributes

    @property
    def runs_on_host(self) -> bool:
        return "__host__" in self.attributes or not self.runs_on_device

    @property
    def may_run_on_device(self) -> bool:
        return self.runs_on_device or UNSEEN_ATTRIBUTE in self.attributes or "constexpr" in self.attributes

    def default(self, index: int) -> tuple[tree.Node, Item] | None:
        """A parameter's default argument, which any of the declarations may give."""
        for node, item in ((self.node, self.item), *self.prototypes):
            if initial := node.parameters[index].initial:
                return initial, item
        return None


def _innermost(type: tree.Node) -> tree.Node:
    is_derived = isinstance(type, tree.Derived) and type.kind is not tree.Derivation.ELABORATED
    return _innermost(type.inner) if isinstance(type, tree.Derived) and is_derived else type


@struct
class Overloads(Entity):
    functions: list[Function]
    by_signature: dict[object, Function] = field(default_factory=dict)


@struct
class Instance:
    """A function with its template arguments, if it has any."""

    function: Function
    arguments: tuple[Argument, ...]
    scope: Scope
    """Where its template's parameters stand for the arguments."""
    parameter_types: list[Type] | None = None
    return_type: Type | None = None

    @property
    def all_arguments(self) -> tuple[Argument, ...]:
        """Its class's too."""
        return self.arguments + (self.function.owner.arguments if self.function.owner else ())

    @property
    def is_generic(self) -> bool:
        arguments = self.all_arguments
        return bool(arguments) and any(isinstance(given, Type) and given.is_unseen for given in arguments)


def is_constant(node: tree.VariableDecl) -> bool:
    """It has `const` or `constexpr` before its declarator, and is not `volatile`."""
    attributes = node.attributes
    return ("const" in attributes or "constexpr" in attributes) and "volatile" not in attributes
