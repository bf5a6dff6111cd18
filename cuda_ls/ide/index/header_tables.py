"""A header's symbols, packed by scope, and the catalog that several headers make together."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from cuda_ls.cuda.catalog import Place, Signature, Symbol

_MAX_OVERLOADS = 24
_PRECEDENCE = {"macro": 2, "alias": 1}
"""Where one name is several things, these give way: they often only restate a function or a class."""


class Table(NamedTuple):
    """Packed, since PyTorch alone has a hundred thousand symbols and an editor asks for a few scopes."""

    stamp: list[int]
    includes: list[str]
    """As written, with their quotes or angle brackets."""
    inline: list[str]
    """The inline namespaces that it declares."""
    scopes: dict[str, str]
    """The JSON of each scope's symbols."""


def packed(symbols: Iterable[Symbol]) -> dict[str, str]:
    scopes: dict[str, dict[str, list[object]]] = defaultdict(lambda: defaultdict(list))
    for symbol in dict.fromkeys(symbols):
        scope, _, name = symbol.name.rpartition("::")
        scopes[scope][name].append([*symbol[1:-2], symbol.place and symbol.place[1:], symbol.side])
    return {scope: json.dumps(members, separators=(",", ":")) for scope, members in scopes.items()}


def _unpacked(name: str, path: str, row: list[Any]) -> Symbol:
    kind, signatures, type, bases, template, documentation, place, side = row
    signatures = tuple(Signature(label, tuple(parameters)) for label, parameters in signatures)
    place = place and Place(path, *place)
    return Symbol(name, kind, signatures, type, tuple(bases), tuple(template), documentation, place, side)


def _merged(symbols: list[Symbol]) -> Symbol:
    """Of the declarations of one name: overloads, specialisations, constructors, or parts of a namespace."""
    kind = min((symbol.kind for symbol in symbols), key=lambda kind: _PRECEDENCE.get(kind, 0))
    symbols = [symbol for symbol in symbols if symbol.kind == kind]
    # A class's constructors and announcements have no place, and its specialisations no template.
    symbols.sort(key=lambda symbol: (not symbol.place, kind == "struct" and not symbol.template))
    first = symbols[0]
    signatures = first.signatures
    bases = next((symbol.bases for symbol in symbols if symbol.bases), ())
    if kind == "struct":
        constructors = (each for symbol in symbols if not symbol.place for each in symbol.signatures)
        signatures = tuple(constructors) or signatures
        first = first._replace(template=next((each.template for each in symbols if each.template), ()))
    elif kind == "namespace":
        bases = tuple(dict.fromkeys(base for symbol in symbols for base in symbol.bases))
    elif kind in ("function", "method"):
        first = next((each for each in symbols if each.documentation and each.type == first.type), first)
        signatures = tuple(each for symbol in (first, *symbols) for each in symbol.signatures)
    return first._replace(
        signatures=tuple(dict.fromkeys(signatures))[:_MAX_OVERLOADS],
        bases=bases,
        side=first.side if all(symbol.side == first.side for symbol in symbols) else "both",
    )


class _Members(Mapping[str, Symbol]):
    def __init__(self, scope: str, tables: dict[str, Table]) -> None:
        self._prefix = f"{scope}::" if scope else ""
        self._symbols: dict[str, Symbol] = {}
        self._rows: dict[str, list[tuple[str, Any]]] = {}
        for path, table in tables.items():
            for name, rows in json.loads(table.scopes[scope]).items() if scope in table.scopes else ():
                self._rows.setdefault(name, []).extend((path, row) for row in rows)

    def __getitem__(self, name: str) -> Symbol:
        if name not in self._symbols:
            parts = [_unpacked(self._prefix + name, *each) for each in self._rows[name]]
            self._symbols[name] = _merged(parts)
        return self._symbols[name]

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class HeaderCatalog:
    def __init__(self, tables: dict[str, Table]) -> None:
        self._tables = tables
        self._members: dict[str, _Members] = {}

    def members(self, scope: str) -> Mapping[str, Symbol]:
        if scope not in self._members:
            self._members[scope] = _Members(scope, self._tables)
        return self._members[scope]
