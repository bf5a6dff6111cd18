"""The names of libraries, as plain data. Our own descriptions and the index of installed headers serve it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Protocol

Kind = Literal[
    "namespace", "struct", "enum", "enumerator", "alias", "function", "method", "field", "variable", "macro"
]
Side = Literal["host", "device", "both"]


class Signature(NamedTuple):
    label: str
    parameters: tuple[str, ...] = ()
    """Each as it stands in the label: type, name and any default."""


class Place(NamedTuple):
    """Where a name stands in a header. Lines and columns count from 0, in characters."""

    path: str
    line: int
    column: int


class Symbol(NamedTuple):
    name: str
    """Qualified, without inline namespaces or template arguments: `cub::BlockReduce::Sum`."""
    kind: Kind
    signatures: tuple[Signature, ...] = ()
    """A function's overloads, or a class's constructors. Anything else has its one declaration."""
    type: str = ""
    """As written, to be looked up from where it stands: a result, a variable's type, an enumerator's enum,
    or the target of an alias, a `using` or a macro that only renames."""
    bases: tuple[str, ...] = ()
    """As written: base classes, or the namespaces that a namespace uses."""
    template: tuple[str, ...] = ()
    """The names of its template's parameters."""
    documentation: str = ""
    """Markdown."""
    place: Place | None = None
    side: Side = "both"


class Catalog(Protocol):
    def members(self, scope: str) -> Mapping[str, Symbol]:
        """What a namespace, a class or a scoped enum itself declares, by plain name.

        `""` is the global scope, and holds the macros. Values may be made only when they are asked for.
        """
