"""The state of lowering one function.

Expressions, statements, calls and initialisation are defined through each other. Their modules call each
other through a `Frame`, which `FunctionFrame` implements, and so need not import each other in a circle.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.operands import Operand
from cuda_ls.lower.prelude import Library, is_prelude
from cuda_ls.sema.entities import Function, Instance, Variable
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.translation_unit import TranslationUnit
from cuda_ls.sema.types import VOID, Pack, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.text.source import Source
from cuda_ls.text.structs import struct


@struct
class ParameterPack(Pack):
    """Its arguments are the parameters' types."""

    variables: list[Variable]


class Capture(NamedTuple):
    variable: Variable
    member: str
    is_changed: bool


@struct
class Shared:
    """What the host's code and the device's have in common."""

    library: Library
    globals: dict[object, ir.Global] = field(default_factory=dict)
    """By the place of the declaration, which is the same in both units."""
    statics: dict[Variable, Operand] = field(default_factory=dict)
    """Globals and static locals."""
    closures: dict[Function, list[Capture]] = field(default_factory=dict)
    """By the lambda's call operator."""


@struct
class Side:
    """The host or the device."""

    unit: TranslationUnit
    shared: Shared
    lacks_header: bool
    """A name that nothing declares may be the project's own."""
    sources: dict[str, Source]
    path: str
    device: Side | None = None
    """None on the device itself."""
    made_up: dict[Item, Site] = field(default_factory=dict)
    """Code that is made from a comment, with the function at which it is laid."""
    functions: dict[Instance, ir.Function] = field(default_factory=dict)
    results: dict[Instance, Type] = field(default_factory=dict)
    """Return types, with `auto` deduced."""

    def is_of_library(self, type: Type) -> bool:
        """Of a class that is seen. Those without a scope are the vector types and their kin."""
        return type.members is None or type.members.outermost is self.shared.library


@struct
class Target:
    """Where a jump goes. It gets a label once one does."""

    label: ir.Label | None = None
    uses: int = 0

    def leave(self, site: Site | None) -> ir.Leave:
        self.uses += 1
        self.label = self.label or ir.Label()
        return ir.Leave(self.label, site=site)


class Live(NamedTuple):
    """A local that has a destructor to run."""

    place: Operand
    breaks: int
    continues: int
    """How many targets of each kind enclose its declaration."""


class Frame(ABC):
    def __init__(self, side: Side, item: Item, scope: Scope, call_site: Site | None = None) -> None:
        self.side = side
        self.context = Resolver(item, Scope(scope))
        self.call_site = side.made_up.get(item, call_site)
        """The user's call that a function of the prelude is expanded at."""
        self.in_prelude = is_prelude(item) or item in side.made_up
        self.places: dict[Variable, Operand] = {}
        self.returns: Type | None = VOID
        """None while it is still to be deduced."""
        self.written_result: tree.Node | None = None
        self.result: Operand | None = None
        self.exit = Target()
        self.breaks: list[Target] = []
        self.continues: list[Target] = []
        self.labels: dict[str, Target] = {}
        """Those further on in the enclosing blocks."""
        self.live: list[Live] = []
        self.is_in_expression = False
        self.is_doubtful = False
        """Within an `#if` branch that may not be compiled."""

    @property
    def on_device(self) -> bool:
        return self.side.device is None

    def site(self, node: tree.Node) -> Site | None:
        return self.call_site if self.in_prelude else Site(self.context.item, node.start, node.end)

    @contextmanager
    def inner_scope(self) -> Iterator[None]:
        outer, live = self.context.scope, len(self.live)
        self.context.scope = Scope(outer)
        try:
            yield
        finally:
            self.context.scope = outer
            del self.live[live:]

    def declare(self, name: str, entity: Entity) -> None:
        """Constants and lambdas are read later, so a name must not come to hide what they meant."""
        if self.context.scope.find(name) is not None:
            self.context.scope = Scope(self.context.scope)
        self.context.scope.names[name] = entity

    @abstractmethod
    def elsewhere(self, item: Item, scope: Scope, site: Site | None) -> Frame:
        """For code that runs within this function but is written apart, as a default argument is."""

    @abstractmethod
    def expression(self, node: tree.Node) -> Operand:
        """What is not understood becomes opaque."""

    @abstractmethod
    def effects(self, node: tree.Node) -> list[ir.Node]:
        """Of an expression whose value is not used."""

    @abstractmethod
    def statement(self, node: tree.Node) -> list[ir.Node]: ...

    @abstractmethod
    def invoke(
        self, instance: Instance, this: Operand | None, arguments: list[Operand], site: Site | None
    ) -> Operand:
        """`this` is the object, and not its address."""

    @abstractmethod
    def function(self, instance: Instance) -> ir.Function:
        """A kernel is lowered for the device, and any other function for this frame's side."""

    @abstractmethod
    def return_type(self, instance: Instance) -> Type: ...
