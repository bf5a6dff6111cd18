"""C++'s name lookup within one catalog, whose types are text."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cuda_ls.cuda.catalog import Catalog, Symbol
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.types import Type, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.syntax.rereading import reread

_SCOPES = ("namespace", "struct", "enum")
_MAX_STEPS = 3_000
"""Of one question. Aliases and bases may lead in circles, or fan out without end."""
_MAX_DEPTH = 60


class Use(NamedTuple):
    """A library's name, with what its template's parameters stand for."""

    symbol: Symbol
    outer: "Use | None" = None
    """The namespace or class in which it was found."""
    arguments: "tuple[Known, ...]" = ()
    pointers: int = 0


Known = Use | Type | None
"""The project's types may be a library's template arguments, and so the types of its results."""
GLOBAL = Use(Symbol("", "namespace"))


@lru_cache(1024)
def parsed_type(text: str) -> tree.Node | None:
    cast = f"        static_cast<{text} >(0)"
    node = reread(cast, tree.Node(cast.index("s"), len(cast)), [])
    return node.type if isinstance(node, tree.Cast) else None


def derived(known: Known, node: tree.Derived) -> Known:
    if node.kind not in (tree.Derivation.POINTER, tree.Derivation.ARRAY):
        return known
    return (
        known._replace(pointers=known.pointers + 1) if isinstance(known, Use) else known and pointer_to(known)
    )


class CatalogLookup:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._steps = self._depth = 0

    def scopes(self, owner: Use) -> Iterator[Use]:
        """A class or a namespace, and then those whose members it has too."""
        pending, seen = [owner], {owner.symbol.name}
        for scope in pending:
            yield scope
            for text in scope.symbol.bases:
                base = self.type_of(self._written(text, scope, in_bases=False))
                if isinstance(base, Use) and base.symbol.name not in seen:
                    seen.add(base.symbol.name)
                    pending.append(base)

    def member(self, owner: Known, name: str) -> Use | None:
        owner = self.type_of(owner)
        for scope in self.scopes(owner) if isinstance(owner, Use) else ():
            if symbol := self.catalog.members(scope.symbol.name).get(name):
                return Use(symbol, scope)
        return None

    def target(self, use: Use) -> Use:
        """What a `using`, or a macro that only renames, stands for."""
        for _ in range(_MAX_DEPTH):
            meant = self._written(use.symbol.type, use) if use.symbol.kind in ("alias", "macro") else None
            if not isinstance(meant, Use):
                break
            use = meant._replace(arguments=meant.arguments or use.arguments)
        return use

    def type_of(self, known: Known) -> Known:
        """The class behind an alias, of a variable, or of a function's result."""
        pointers = 0
        for _ in range(_MAX_DEPTH):
            if not isinstance(known, Use):
                return known
            pointers += known.pointers
            has_unnamed_type = known.symbol.type == "auto" and self.catalog.members(known.symbol.name)
            if known.symbol.kind in _SCOPES or has_unnamed_type:
                return known._replace(pointers=pointers)
            meant = self._written(known.symbol.type, known)
            if isinstance(meant, Use) and not meant.arguments and not known.symbol.template:
                meant = meant._replace(arguments=known.arguments)  # As through `using std::vector;`.
            known = meant
        return None

    def _written(self, text: str, where: Use, in_bases: bool = True) -> Known:
        self._steps += 1
        if not text or self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            return None
        self._depth += 1
        known = self._node(parsed_type(text), where, in_bases)
        self._depth -= 1
        return known

    def _node(self, node: tree.Node | None, where: Use, in_bases: bool) -> Known:
        if isinstance(node, tree.Derived):
            return derived(self._node(node.inner, where, in_bases), node)
        if not isinstance(node, tree.Name):
            return None
        if node.scope is None:
            found = self._unqualified(node.name, where, in_bases)
        else:
            owner = self._node(node.scope, where, in_bases) if node.scope.name else GLOBAL
            found = self.member(owner, node.name)
        if isinstance(found, Use) and node.arguments:
            return found._replace(
                arguments=tuple(self._node(each, where, in_bases) for each in node.arguments)
            )
        return found

    def _unqualified(self, name: str, where: Use, in_bases: bool) -> Known:
        """The name of a base is not sought in the bases."""
        scope: Use | None = where
        while scope:
            if name in scope.symbol.template:
                return dict(zip(scope.symbol.template, scope.arguments, strict=False)).get(name)
            if scope.symbol.kind in _SCOPES and (in_bases or scope is not where):
                found = self.member(scope._replace(pointers=0), name)
                if found and found.symbol.name != where.symbol.name:
                    return found
            scope = scope.outer
        return library_type(name)
