"""What the walk knows about an expression."""

from __future__ import annotations

from typing import NamedTuple

from cuda_ls.flow.accesses import Access
from cuda_ls.flow.marks import Mark
from cuda_ls.flow.regions import Region
from cuda_ls.flow.symbolic import POINTEE, Buffer, Place, Pointer, Selector, Symbol, SymInt, number, of
from cuda_ls.sema.entities import Instance, Overloads
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.types import INT, UNKNOWN, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.text.structs import struct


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
    guards: tuple[SymInt, ...] = ()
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


class Fallible:
    """Something that may give an error status. It is the base of `CallSite`, which is made of values."""

    __slots__ = ()


StatusSource = Fallible | Symbol
"""Where a status comes from: a call, or a symbol for a parameter or for the earlier rounds of a loop."""
_NO_STATUSES: frozenset[StatusSource] = frozenset()


@struct
class Value:
    """What an expression gives. A value is never changed once it is shared, so `copy` it first."""

    type: Type = UNKNOWN
    integer: SymInt | None = None
    """Its value, if it is an integer."""
    number: float | None = None
    """Its value, if it is a floating-point constant."""
    pointer: Pointer | None = None
    fixed: bool = False
    """The compiler knows it too: it is a constant expression."""
    statuses: frozenset[StatusSource] = _NO_STATUSES
    """The calls, parameters and earlier loop rounds whose status it may hold."""
    place: Place | None = None
    """Where it is stored, if the expression names storage."""
    identity: Symbol | None = None
    """For a struct or an array, the parts that are not in `fields` are the children of this symbol."""
    fields: dict[Selector, Value] | None = None
    operation: DoubleOperation | None = None
    """The step of `double` arithmetic in device code that gave it."""
    meaning: Meaning | None = None
    access: Access | None = None
    """The read that gave it. A copy has none."""

    def copy(self) -> Value:
        return Value(
            self.type,
            self.integer,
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
    def unseen_name(self) -> str | None:
        """Its name, if it is a constant of a header that we cannot see, such as `cudaMemcpyDefault`."""
        return self.meaning.name if isinstance(self.meaning, UnseenConstant) else None

    @property
    def constant(self) -> int | None:
        return self.integer.constant if self.integer else None

    @property
    def real(self) -> float | None:
        """Its value as a number of either kind."""
        constant = self.constant
        return self.number if self.number is not None or constant is None else float(constant)

    def field(self, step: Selector, type: Type) -> Value:
        if self.fields and (known := self.fields.get(step)):
            return known
        return unknown_value(type, self.identity.child(step) if self.identity else None)


def integer(value: int, type: Type = INT) -> Value:
    return Value(type, number(value), fixed=True)


def unknown_value(type: Type, symbol: Symbol | None = None) -> Value:
    """The value that a symbol stands for; without one, a value that equals no other."""
    kind = type.kind
    if kind is TypeKind.REAL:
        return Value(type)
    symbol = symbol or Symbol()
    if symbol.type is None or symbol.type is UNKNOWN:
        symbol.type = type
    if kind is TypeKind.POINTER:
        element = type.inner if type.inner and type.inner.kind is not TypeKind.VOID else None
        return Value(type, pointer=Pointer(Place(symbol.child(POINTEE)), element=element))
    if type.is_integer:
        return Value(type, of(symbol))
    return Value(type, of(symbol) if kind in (TypeKind.UNKNOWN, TypeKind.OPAQUE) else None, identity=symbol)


class Operand(NamedTuple):
    """A value, with the expression that gave it."""

    value: Value
    site: Site


class Braced(NamedTuple):
    """The meaning of `{...}` until it meets a type."""

    operands: list[Operand]
    designators: list[str | None] | None
    in_parentheses: bool = False
    """It is written `(...)`, so these are a constructor's arguments."""


@struct
class Closure:
    """A lambda, with the scope that it was written in."""

    node: tree.Lambda
    item: Item
    scope: Scope
    body: Region
    """The body of the function that holds the lambda. Only that function's walk can call it."""
    times_walked: int = 0
    is_dispatched: bool = False


class UnseenConstant(NamedTuple):
    name: str


Meaning = Mark | Braced | Closure | UnseenConstant | Instance | Overloads | Type | Buffer | tree.Literal
"""How a value was computed, or the function, type, variable or string that it stands for."""
