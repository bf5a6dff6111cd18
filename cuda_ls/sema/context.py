"""Where a name or an expression is read.

Types, names, constants and templates are defined through each other. Their modules call each other through
a `Context`, which `Resolver` implements, and so need not import each other in a circle.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

from cuda_ls.sema.entities import Instance
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.types import Argument, Constant, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site

MAX_DEPTH = 48
"""Of types, constants and templates that are defined through others."""


class Typed(NamedTuple):
    """What overload resolution needs to know of an expression."""

    type: Type
    is_lvalue: bool = False
    is_null: bool = False
    """It is `nullptr`, or the literal 0."""


class Listener:
    """Is told what the code that is being read relies on. It is told nothing of declarations elsewhere."""

    __slots__ = ()

    def on_builtin_type(self, node: tree.Node, type: Type) -> None:
        """A type is named that the project does not declare: the language's, or a library's."""

    def on_same_type(self, first: Type, second: Type) -> None:
        """The code compiles only while these two are one type, as where both deduce one parameter."""


_NO_LISTENER = Listener()


class Context(ABC):
    __slots__ = ("depth", "item", "listener", "scope", "types")

    def __init__(self, item: Item, scope: Scope, listener: Listener = _NO_LISTENER, depth: int = 0) -> None:
        self.item = item
        self.scope = scope
        self.listener = listener
        self.depth = depth
        """How many definitions wait for this one."""
        self.types: dict[tree.Node, Typed] | None = None
        """If it is set, each expression's type is kept here."""

    def elsewhere(self, item: Item, scope: Scope) -> Self:
        return type(self)(item, scope, _NO_LISTENER, self.depth + 1)

    def site(self, node: tree.Node) -> Site:
        return Site(self.item, node.start, node.end)

    @abstractmethod
    def lookup(self, name: tree.Name) -> Entity | None:
        """What a name stands for, with typedefs, globals and classes resolved. None if it is undeclared."""

    @abstractmethod
    def type_of(self, node: tree.Node) -> Type:
        """The type that a type's syntax names. `auto` gives `UNKNOWN`."""

    @abstractmethod
    def declared_type(self, node: tree.VariableDecl) -> Type:
        """A variable's, with `auto` deduced and an array's length counted."""

    @abstractmethod
    def template_argument(self, node: tree.Node) -> Argument: ...

    @abstractmethod
    def typed(self, node: tree.Node) -> Typed:
        """An expression's type."""

    @abstractmethod
    def evaluate(self, node: tree.Node) -> Constant | None:
        """An expression's value, if it is a constant that we can work out."""

    @abstractmethod
    def return_type(self, instance: Instance) -> Type:
        """With `auto` deduced from the body."""

    def integer(self, node: tree.Node) -> int | None:
        constant = self.evaluate(node)
        return constant.integer if constant else None
