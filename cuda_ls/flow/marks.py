"""Marks say how a value came about. A mark travels with its value, as `Value.meaning`."""

from __future__ import annotations

from typing import NamedTuple

from cuda_ls.flow.symbolic import Place, SymInt
from cuda_ls.syntax.items import Site


class Division(NamedTuple):
    """An integer quotient in host code, with nothing added since."""

    site: Site
    dividend: SymInt
    divisor: SymInt
    sites: tuple[Site, Site]


class Ratio(NamedTuple):
    """A floating number in host code that is one integer over another."""

    dividend: SymInt
    divisor: SymInt
    division: Division | None = None
    """The integer division that has already rounded the dividend down, if there is one."""


class Product(NamedTuple):
    """A 32-bit sum in device code that holds this product."""

    site: Site
    size: SymInt
    is_signed: bool
    first_factor: Site


class Loaded(NamedTuple):
    """A floating number in device code that depends on memory at this offset."""

    offset: SymInt


class Tiny(NamedTuple):
    """The smallest positive number of a floating type."""

    site: Site
    type_name: str


class Ordering(NamedTuple):
    """A comparison of floating-point numbers, with the places that its two sides were read from."""

    larger: Place | None
    """The side that is larger if the comparison holds."""
    smaller: Place | None
    is_magnitude: bool
    """The larger side cannot be negative."""


class Maximum(NamedTuple):
    """The largest of some values, with the places of those that were read from one."""

    places: tuple[Place, ...]


class Magnitude:
    """A floating number that cannot be negative."""


class Moved:
    """An object that `std::move` has given up."""


class Nullable:
    """A pointer that is null on some paths. Copies of one such pointer share the mark."""


MAGNITUDE = Magnitude()
MOVED = Moved()

Mark = Division | Ratio | Product | Loaded | Tiny | Ordering | Maximum | Magnitude | Moved | Nullable
