"""Scopes: tables from names to the entities that they stand for."""

from __future__ import annotations

_MAX_USED_DEPTH = 8
"""Namespaces may use each other in a circle."""


class Entity:
    """Anything that a name can stand for."""

    __slots__ = ()


AMBIGUOUS = Entity()
"""What a name stands for when branches that may each be compiled declare it differently."""


class Scope(Entity):
    """A namespace, a class's members, a template's parameters or a block."""

    __slots__ = ("borrowed", "names", "parent", "unseen", "used")

    def __init__(self, parent: Scope | None = None) -> None:
        self.parent = parent
        self.names: dict[str, Entity] = {}
        self.used: tuple[Scope, ...] = ()
        """Base classes, and namespaces after `using namespace`."""
        self.unseen: tuple[str, ...] = ()
        """The same, by name, where we cannot see them."""
        self.borrowed: tuple[str, ...] = ()
        """The qualified names after a `using`, where we cannot see what they stand for."""

    def member(self, name: str, depth: int = 0) -> Entity | None:
        """Qualified lookup: in this scope and those that it uses."""
        found = self.names.get(name)
        if found is None and depth < _MAX_USED_DEPTH:
            for scope in self.used:
                if found := scope.member(name, depth + 1):
                    break
        return found

    def find(self, name: str) -> Entity | None:
        """Unqualified lookup: from this scope outwards."""
        scope: Scope | None = self
        while scope is not None:
            if found := scope.member(name) if scope.used else scope.names.get(name):
                return found
            scope = scope.parent
        return None

    @property
    def outermost(self) -> Scope:
        return self.parent.outermost if self.parent else self

    def uses_unseen(self, namespace: str) -> bool:
        return namespace in self.unseen or bool(self.parent and self.parent.uses_unseen(namespace))

    def namespace(self, names: tuple[str, ...]) -> Scope:
        """The nested namespace with this path. It is made if it is new."""
        scope = self
        for name in names:
            inner = scope.names.get(name)
            if not isinstance(inner, Scope):
                inner = scope.names[name] = Scope(scope)
            scope = inner
        return scope


class LibraryScope(Scope):
    """The global scope of the prelude, or of a unit that sees it. Such code is run, so it must be exact."""

    __slots__ = ()
