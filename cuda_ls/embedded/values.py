"""What a Python expression can stand for."""

from dataclasses import field
from enum import StrEnum
from typing import NamedTuple

from cuda_ls.embedded.mapped import NOWHERE, Place, Text
from cuda_ls.text.structs import struct

Value = object
"""One of the classes here, a `Text`, a tuple of `Given`, a dictionary by name, or None for Python's own."""
_MAX_ELEMENTS = 2**10
_Kind = type[float] | None


@struct
class Term:
    """A number, or anything that is unknown. Two uses of one term are the same number."""

    type: _Kind = None
    value: float | None = None
    operation: "tuple[str, Term, Term] | None" = None
    name: str = ""
    is_tested: bool = False
    """The program has tested it in a way that we cannot follow, so no two uses are related."""
    parts: "dict[object, Term] | None" = None
    """For a parameter that any caller may set, and so for its sizes: those that were asked for so far."""

    def part(self, key: object, type: _Kind = None) -> "Term":
        return Term(type) if self.parts is None else self.parts.setdefault(key, Term(type, parts={}))


def constant(value: float) -> Term:
    return Term(type(value), value)


class Given(NamedTuple):
    """An argument, or an element of a tuple or a list."""

    value: Value
    place: Place = NOWHERE


class Imported(NamedTuple):
    """Something of a library or of the builtins, by its dotted name."""

    name: str


class Dtype(NamedTuple):
    kind: str
    """`float`, `int`, `uint`, `bool`, `complex` or `bfloat`."""
    size: int

    def __str__(self) -> str:
        return self.kind if self.kind == "bool" else f"{self.kind}{8 * self.size}"


class Retyping(NamedTuple):
    """The edit that gives an array another dtype."""

    place: Place
    pattern: str
    """The new text, with `{}` for the dtype's name."""


@struct
class Scalar:
    """One of NumPy's."""

    dtype: Dtype
    term: Term
    retyping: Retyping | None = None


@struct
class Array:
    dtype: Dtype | None
    shape: tuple[Term, ...] | None
    is_on_host: bool | None
    made_at: Place
    retyping: Retyping | None = None
    has_default_dtype: bool = False
    is_tensor: bool = False
    allocated: Term | None = None
    """The bytes of a bare allocation, which has no shape."""
    blank_in: object = None
    """The region of code in which it was made without contents."""
    uses: int = 0
    """How often it was named, other than to ask for its size or dtype."""
    name: str = ""


class Address(NamedTuple):
    """An array's, as a number."""

    array: Array


class Library(StrEnum):
    CUPY = "CuPy"
    PYCUDA = "PyCUDA"
    TORCH = "PyTorch"
    CORE = "cuda.core"
    NVRTC = "NVRTC"
    NVCC = "nvcc"
    MAGIC = "nvcc4jupyter"


@struct
class Launch:
    library: Library
    kernel: str
    place: Place
    grid: Given
    block: Given
    shared: Given
    arguments: tuple[Given, ...]
    """Each array is a copy, as it was at the launch."""
    numpy: str | None
    """The name by which NumPy's scalar types can be had there."""


@struct
class Module:
    """One compilation."""

    source: Text
    library: Library | None
    """None for a string that is not seen to reach a compiler."""
    options: tuple[str, ...] = ()
    has_unknown_options: bool = False
    uses_nvrtc: bool = False
    name: str = "embedded.cu"
    launches: list[Launch] = field(default_factory=list)


class Kernel(NamedTuple):
    module: Module
    name: str


def is_known(value: Value) -> bool:
    return not isinstance(value, Imported) and not (isinstance(value, Term) and value.value is None)


def string_of(value: Value) -> str | None:
    return value.text if isinstance(value, Text) and not value.holes and not value.is_included else None


def elements(value: Value) -> tuple[Given, ...] | None:
    """Our own named tuples are not Python's sequences."""
    return value if type(value) is tuple else None


def is_small(listed: tuple[Given, ...]) -> bool:
    """Counts what is nested too, since `pair = pair, pair` doubles that."""
    pending = list(listed)
    for each in pending:
        pending += elements(each.value) or ()
        if len(pending) > _MAX_ELEMENTS:
            return False
    return True


def either(first: Value, second: Value) -> Value:
    """What is known where two paths meet. None stands for an absent library, or an empty cache."""
    if first is second or (isinstance(first, Text | Imported | Kernel | Dtype) and first == second):
        return first
    if first is None or second is None:
        other = second if first is None else first
        return other if isinstance(other, Imported | Module | Kernel) else Term()
    if isinstance(first, Term) and isinstance(second, Term) and first.type is second.type:
        return Term(first.type, first.value if first.value == second.value else None)
    if (ones := elements(first)) and (others := elements(second)) and len(ones) == len(others):
        return tuple(
            one._replace(value=either(one.value, other.value))
            for one, other in zip(ones, others, strict=True)
        )
    if isinstance(first, Imported) and isinstance(second, Imported):  # A library has moved it.
        names = [each.name.split(".") for each in (first, second)]
        return first if len({(name[0], name[-1]) for name in names}) == 1 else Term()
    return Term()
