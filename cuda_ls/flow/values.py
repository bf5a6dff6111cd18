"""What the walk knows about an expression."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.flow.regions import Region
from cuda_ls.flow.symbolic import POINTEE, ZERO, Size, Step, Symbol, number, of
from cuda_ls.sema.types import INT, UNKNOWN, Type
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct

if TYPE_CHECKING:
    from cuda_ls.flow.summary import Access


class Place(NamedTuple):
    """Storage, or a part of it."""

    root: Symbol
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Place:
        return Place(self.root, (*self.steps, step))


@struct
class Buffer:
    """An allocation, an array, a container's storage or a single object."""

    bytes: Size | None
    home: str
    """device, host, pinned, managed, shared, constant or unknown."""
    site: Site
    kind: str = "allocation"
    """Or array, object, static, container, tensor, temporary or view.

    `dynamic` is `extern __shared__`, and `scoped` a local container of a type that we cannot see.
    """
    allocator: str = ""


class Pointer(NamedTuple):
    target: Place
    offset: Size | None = ZERO
    """In bytes."""
    buffer: Buffer | None = None
    element: Type | None = None
    """The type that it pointed to before any cast to `void *`."""
    is_object: bool = False
    """The target is one object, not an array of them."""

    def moved(self, bytes: Size) -> Pointer:
        offset = self.offset and self.offset + bytes
        return Pointer(self.target, offset, self.buffer, self.element, self.is_object)

    @property
    def pointee(self) -> Place | None:
        if self.is_object:
            return self.target if self.offset == ZERO else None
        return self.target.then(self.offset or of(Symbol()))


@struct
class DoubleOperation:
    """One step of arithmetic that C++ carries out in `double`."""

    name: str
    """An operator, `?:`, `cast`, or a function's name."""
    site: Site
    operands: list[tuple[Value, Site]]
    is_constant: bool
    is_call: bool = False
    parent: DoubleOperation | None = None
    sink: Type | None = None
    """The type that its result is converted to, if we saw that."""
    guards: tuple[Size, ...] = ()
    region: Region | None = None

    @property
    def has_double_input(self) -> bool:
        """A variable, a call or a cast brings the double in, not only a constant."""
        return self.name == "cast" or any(
            value.type.is_double
            and value.number is None
            and (value.operation is None or value.operation.has_double_input)
            for value, _ in self.operands
        )


_NO_STATUSES: frozenset[object] = frozenset()


@struct
class Value:
    """Never changed once it is shared: `copy` it first."""

    type: Type = UNKNOWN
    size: Size | None = None
    number: float | None = None
    pointer: Pointer | None = None
    fixed: bool = False
    """Known to the compiler, not only to us."""
    statuses: frozenset[object] = _NO_STATUSES
    """The calls, parameters and earlier loop rounds whose status it may hold."""
    place: Place | None = None
    identity: Symbol | None = None
    """Of an aggregate: the fields that are not in `fields` are this symbol's children."""
    fields: dict[Step, Value] | None = None
    operation: DoubleOperation | None = None
    meaning: object = None
    """What a name stands for: functions, a lambda, a type, an enumerator that we cannot see. Or a mark."""
    access: Access | None = None
    """The read that gave it. A copy has none."""

    def copy(self) -> Value:
        return Value(
            self.type,
            self.size,
            self.number,
            self.pointer,
            self.fixed,
            self.statuses,
            self.place,
            self.identity,
            self.fields,
            self.operation,
            self.meaning,
        )

    @property
    def constant(self) -> int | None:
        return self.size.constant if self.size else None

    @property
    def real(self) -> float | None:
        """Its value as a number of either kind."""
        constant = self.constant
        return self.number if self.number is not None or constant is None else float(constant)

    def field(self, step: Step, type: Type) -> Value:
        if self.fields and (known := self.fields.get(step)):
            return known
        return unknown_value(type, self.identity.child(step) if self.identity else None)


def pointer_into(buffer: Buffer) -> Pointer:
    """The start of memory that is new to the program."""
    root = Symbol().child(POINTEE)
    root.storage = buffer
    return Pointer(Place(root), ZERO, buffer)


def integer(value: int, type: Type = INT) -> Value:
    return Value(type, number(value), fixed=True)


def unknown_value(type: Type, symbol: Symbol | None = None) -> Value:
    """The value that a symbol stands for; without one, a value that equals no other."""
    kind = type.kind
    if kind == "real":
        return Value(type)
    symbol = symbol or Symbol()
    if symbol.type is None or symbol.type is UNKNOWN:
        symbol.type = type
    if kind == "pointer":
        element = type.inner if type.inner and type.inner.kind != "void" else None
        return Value(type, pointer=Pointer(Place(symbol.child(POINTEE)), element=element))
    if type.is_integer:
        return Value(type, of(symbol))
    return Value(type, of(symbol) if kind in ("unknown", "opaque") else None, identity=symbol)
