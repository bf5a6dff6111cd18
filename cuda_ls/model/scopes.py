"""Scopes, and the declarations that names stand for."""

from __future__ import annotations

from dataclasses import field
from functools import cache
from typing import TYPE_CHECKING

from cuda_ls.cuda.host_library import HOST_ONLY, HOST_ONLY_IN_STD
from cuda_ls.model.sizes import Size, Symbol, of
from cuda_ls.model.types import Type
from cuda_ls.model.values import Buffer, Place, Value
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import words_of
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE
from cuda_ls.syntax.scan import CUDA, DEVICE_CODE
from cuda_ls.text.structs import struct

if TYPE_CHECKING:
    from cuda_ls.model.instances import Instance

_HOST_WORDS = HOST_ONLY | HOST_ONLY_IN_STD | {"throw", "try", "torch", "c10", "device_vector"}

AMBIGUOUS = Value()
"""What a name stands for when branches that may each be compiled declare it differently."""


class Scope:
    __slots__ = ("names", "owner", "parent", "unseen", "used")

    def __init__(self, parent: Scope | None = None, owner: Type | None = None) -> None:
        self.parent = parent
        self.owner = owner
        """The class whose members it holds."""
        self.names: dict[str, Entity] = {}
        self.used: tuple[Scope, ...] = ()
        """Base classes, and namespaces after `using namespace`."""
        self.unseen: tuple[str, ...] = ()
        """The same, by name, where we cannot see them."""

    def member(self, name: str, depth: int = 0) -> Entity | None:
        found = self.names.get(name)
        if found is None and depth < 8:
            for scope in self.used:
                if found := scope.member(name, depth + 1):
                    break
        return found

    @property
    def outermost(self) -> Scope:
        return self.parent.outermost if self.parent else self

    def find(self, name: str) -> Entity | None:
        scope: Scope | None = self
        while scope:
            if found := scope.member(name) if scope.used else scope.names.get(name):
                return found
            scope = scope.parent
        return None

    def uses_unseen(self, namespace: str) -> bool:
        return namespace in self.unseen or bool(self.parent and self.parent.uses_unseen(namespace))


@struct
class Variable:
    """A variable whose type is resolved: a local, a parameter, or a global once it is used."""

    place: Place
    type: Type
    site: Site
    constant: Value | None = None
    buffer: Buffer | None = None
    is_local: bool = True
    owns_storage: bool = True
    """False for a reference."""
    attributes: dict[str, str] | None = None
    """Of a global."""


@struct
class Field:
    owner: Type
    name: str
    initial: tree.Node | None
    item: Item


@struct
class Declared:
    """A typedef, an enum or a global variable, resolved when first used."""

    node: tree.Alias | tree.Variable | tree.Enum | tree.Using
    item: Item
    scope: Scope
    enumerator: str | None = None
    resolved: Entity | None = None


@struct
class Class:
    node: tree.Record
    item: Item
    scope: Scope
    specializations: list[Class] = field(default_factory=list)
    defined_outside: list[tuple[tree.Function, Item]] = field(default_factory=list)
    instances: dict[tuple[str, ...], Type] = field(default_factory=dict)
    injected: Type | None = None
    """Inside a class template, what its bare name means."""


@struct
class Function:
    """A definition together with its prototypes."""

    node: tree.Function
    item: Item
    scope: Scope
    owner: Type | None = None
    prototypes: list[tuple[tree.Function, Item]] = field(default_factory=list)
    is_ambiguous: bool = False
    instances: dict[tuple[str, ...], Instance] = field(default_factory=dict)
    template: list[tree.TemplateParameter] = field(default_factory=list)
    """Its own parameters, without its class's."""
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.node.name.name

    @property
    def site(self) -> Site:
        end = self.node.name.end
        return Site(
            self.item, self.node.name.start if self.node.name.arguments else max(end - len(self.name), 0), end
        )

    @property
    def heads(self) -> list[Site]:
        """The first character of its return type, in its definition and in each prototype."""
        declarations = ((self.node, self.item), *self.prototypes)
        starts = [
            (item, _innermost(node.returns).start if node.returns else node.name.start)
            for node, item in declarations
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

    @property
    def is_read_as_device_code(self) -> bool:
        """A macro that we cannot see may stand for `__device__`, or only export it. The body tells which."""
        if self.runs_on_device or UNSEEN_ATTRIBUTE not in self.attributes or "constexpr" in self.attributes:
            return self.runs_on_device
        body = self.item.parsed.expansion.text[self.node.body_start : self.node.end]
        names = words_of(body)
        named = [self.scope.find(name) for name in names]
        callees = [entity.functions for entity in named if isinstance(entity, Overloads)]
        if DEVICE_CODE.search(body) or any(
            all(not callee.runs_on_host and not callee.is_kernel for callee in group) for group in callees
        ):
            return True
        return not (
            CUDA.search(body)
            or names & _HOST_WORDS
            or any(not any(callee.may_run_on_device for callee in group) for group in callees)
        )

    def default(self, index: int) -> tuple[tree.Node, Item] | None:
        for node, item in ((self.node, self.item), *self.prototypes):
            if initial := node.parameters[index].initial:
                return initial, item
        return None


@struct
class Overloads:
    functions: list[Function]
    by_signature: dict[object, Function] = field(default_factory=dict)


def _innermost(type: tree.Node) -> tree.Node:
    return _innermost(type.inner) if isinstance(type, tree.Derived) and type.kind != "struct" else type


Entity = Scope | Variable | Field | Declared | Class | Overloads | Type | Value

THREAD_SYMBOLS = {name: Symbol(name) for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")}


def is_builtin(symbol: Symbol) -> bool:
    """Such as `threadIdx.x`."""
    return symbol.parent is not None and THREAD_SYMBOLS.get(symbol.name) is symbol.parent


@cache
def thread_size(name: str, axis: str) -> Size:
    return of(THREAD_SYMBOLS[name].child(axis))
