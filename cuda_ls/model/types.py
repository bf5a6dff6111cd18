"""Types and their layouts, for 64-bit Linux."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from cuda_ls.cuda.cooperation import COLLECTIVES
from cuda_ls.cuda.host_library import STREAM_TYPES
from cuda_ls.cuda.statuses import FAMILY_OF_TYPE, Family
from cuda_ls.model.sizes import Size, UnknownSize, number, of
from cuda_ls.syntax.items import Site

if TYPE_CHECKING:
    from cuda_ls.model.scopes import Scope

POINTER_BYTES = 8
_MAX_LEAVES = 64


class Type:
    """Immutable. Two types are the same if their keys are; `written` and `spelled` tell how one was named."""

    __slots__ = (
        "_size",
        "arguments",
        "inner",
        "is_integer",
        "key",
        "kind",
        "length",
        "name",
        "record",
        "spelled",
        "written",
    )

    def __init__(
        self,
        kind: str,
        name: str,
        size: int | None = None,
        inner: Type | None = None,
        length: Size | None = None,
        record: Record | None = None,
        arguments: tuple[Type | Size, ...] = (),
        key: str | None = None,
    ) -> None:
        self.kind = kind
        """One of `_INTEGERS`, or real, half, pointer, reference, array, record, opaque, void or unknown."""
        self.is_integer = kind in _INTEGERS
        self.name = name
        self._size = size
        self.inner = inner
        self.length = length
        self.record = record
        self.arguments = arguments
        self.key = key or name
        self.written: Site | None = None
        """Where a floating type's own name stands, behind any typedefs."""
        self.spelled: Site | None = None
        """The name by which this use refers to it."""

    def at(self, spelled: Site | None, written: Site | None = None) -> Type:
        copy = Type(
            self.kind, self.name, self._size, self.inner, self.length, self.record, self.arguments, self.key
        )
        copy.spelled, copy.written = spelled, written or self.written
        return copy

    @property
    def size(self) -> int | None:
        if self.record:
            return self.record.layout[0]
        if self.kind == "array" and self.inner and self.length:
            inner, length = self.inner.size, self.length.constant
            return None if inner is None or length is None else inner * length
        return self._size

    @property
    def alignment(self) -> int | None:
        if self.record:
            return self.record.layout[1]
        return self.inner.alignment if self.kind == "array" and self.inner else self._size

    @property
    def bytes(self) -> Size:
        """Its size, known or not."""
        if (size := self.size) is not None:
            return number(size)
        if self.kind == "array" and self.inner and self.length:
            return self.inner.bytes * self.length.plain
        return of(UnknownSize(self.key))

    @property
    def is_double(self) -> bool:
        return self.key in ("double", "long double")

    @property
    def family(self) -> Family | None:
        return FAMILY_OF_TYPE[self.name] if self.kind == "status" else None

    @property
    def value_type(self) -> Type:
        return self.inner if self.kind == "reference" and self.inner else self

    @property
    def decayed(self) -> Type:
        """An array as a pointer. It remembers the length that was declared."""
        if self.kind != "array" or not self.inner:
            return self
        return Type("pointer", self.name, POINTER_BYTES, self.inner, self.length, key=f"{self.inner.key}*")

    @property
    def element(self) -> Type:
        """An array's innermost element; any other type itself."""
        return self.inner.element if self.kind == "array" and self.inner else self

    @property
    def contained(self) -> Type | None:
        """The element of a library container or smart pointer."""
        if (
            self.kind == "opaque"
            and self.name in HOLDERS
            and self.arguments
            and isinstance(self.arguments[0], Type)
        ):
            return self.arguments[0].element if self.name.endswith("_ptr") else self.arguments[0]
        return None

    @property
    def is_handle(self) -> bool:
        """A library's name for something else. Code that gets it does not make it name another."""
        return self.kind == "opaque" and self.name in _HANDLES

    @property
    def is_sequence(self) -> bool:
        return self.contained is not None and self.name.endswith("vector")

    @property
    def leaves(self) -> list[Type] | None:
        """The distinct scalars that it is made of. None if a part is unknown."""
        if self.kind == "array" and self.inner:
            return self.inner.leaves
        if self.record:
            return self.record.leaves
        return None if self.size is None else [self]

    def parts(self, seen: set[str] | None = None) -> list[Type]:
        """Itself and every type that it holds or points to."""
        seen = set() if seen is None else seen
        if self.record and (self.key in seen or len(seen) > _MAX_LEAVES):
            return [self]
        seen.add(self.key)
        inner = self.inner or self.contained
        held = [inner] if inner else list(self.record.fields.values()) if self.record else []
        return [self, *[part for type in held for part in type.parts(seen)]]

    @property
    def holds_double(self) -> bool:
        return any(part.is_double for part in self.parts())

    @property
    def mentions_double(self) -> bool:
        """Its own name says so; a struct's members are not looked at."""
        return "double" in self.key

    def __str__(self) -> str:
        if self.inner:
            return (
                f"{self.inner}{'*' if self.kind == 'pointer' else '&' if self.kind == 'reference' else '[]'}"
            )
        if self.kind == "opaque" and (contained := self.contained):
            return f"{self.name}<{contained}>"
        return self.name


class Record:
    """A struct, class or union, with its template arguments in place.

    Fields are resolved when first needed.
    """

    def __init__(
        self,
        resolve: Callable[[], dict[str, Type]],
        scope: Scope | None = None,
        is_union: bool = False,
        min_alignment: int | None = 1,
    ):
        self._resolve = resolve
        self.scope = scope
        self.is_union = is_union
        self.min_alignment = min_alignment
        """None if something that we do not model changes the layout."""
        self._fields: dict[str, Type] | None = None
        self._layout: tuple[int | None, int | None] | None = None
        self._leaves: list[Type] | None = None

    @property
    def fields(self) -> dict[str, Type]:
        if self._fields is None:
            self._fields = {"": UNKNOWN}  # What a type that holds itself sees.
            self._fields = self._resolve()
        return self._fields

    @property
    def layout(self) -> tuple[int | None, int | None]:
        """Size and alignment."""
        if self._layout is None:
            self._layout = None, None
            self._layout = self._lay_out()
        return self._layout

    def _lay_out(self) -> tuple[int | None, int | None]:
        size, alignment = 0, self.min_alignment
        for field in self.fields.values():
            own_size, own_alignment = field.size, field.alignment
            if own_size is None or not own_alignment or not alignment:
                return None, None
            alignment = max(alignment, own_alignment)
            size = max(size, own_size) if self.is_union else _round_up(size, own_alignment) + own_size
        return (_round_up(size, alignment), alignment) if size and alignment else (None, None)

    @property
    def leaves(self) -> list[Type] | None:
        if self._leaves is None and self.layout[0] is not None:
            found = {leaf.key: leaf for field in self.fields.values() for leaf in field.leaves or ()}
            self._leaves = list(found.values())
        return self._leaves


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def pointer_to(inner: Type) -> Type:
    return Type("pointer", "", POINTER_BYTES, inner, key=f"{inner.key}*")


def proxy_to(inner: Type) -> Type:
    return Type("pointer", PROXY, POINTER_BYTES, inner, key=f"{PROXY}<{inner.key}>")


def reference_to(inner: Type) -> Type:
    inner = inner.value_type
    return Type("reference", "", POINTER_BYTES, inner, key=f"{inner.key}&")


def array_of(inner: Type, length: Size | None, name: str = "") -> Type:
    return Type("array", name, None, inner, length, key=f"{inner.key}[{length.constant if length else ''}]")


def argument_key(argument: Type | Size) -> str:
    return argument.key if isinstance(argument, Type) else str(argument.constant)


def opaque(name: str, arguments: tuple[Type | Size, ...] = ()) -> Type:
    key = f"{name}<{','.join(map(argument_key, arguments))}>" if arguments else name
    return Type("opaque", name, arguments=arguments, key=key)


_INTEGERS = {"signed", "unsigned", "bool", "enum", "status"}
HOLDERS = {
    "vector",
    "host_vector",
    "device_vector",
    "universal_vector",
    "unique_ptr",
    "shared_ptr",
    "device_ptr",
}
_HANDLES = {"Tensor", "thread_block", "thread_block_tile", "grid_group", *STREAM_TYPES, *COLLECTIVES}
PROXY = "device_ptr"
"""The name of a pointer type that Thrust dereferences by copying."""
STD_ARRAY = "std::array"
"""The name of an array that is copied when it is passed, although we follow it as a pointer."""
_WIDTHS = {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8}

UNKNOWN = Type("unknown", "?")
BUILTIN = {
    "void": Type("void", "void"),
    "bool": Type("bool", "bool", 1),
    "float": Type("real", "float", 4),
    "double": Type("real", "double", 8),
    "long double": Type("real", "long double", 16),
    "signed char": Type("signed", "signed char", 1),
    **{name: Type("signed", name, size) for name, size in _WIDTHS.items()},
    **{f"unsigned {name}": Type("unsigned", f"unsigned {name}", size) for name, size in _WIDTHS.items()},
}
VOID, BOOL, INT, FLOAT, DOUBLE = (BUILTIN[name] for name in ("void", "bool", "int", "float", "double"))
UNSIGNED, SIZE_T = BUILTIN["unsigned int"], BUILTIN["unsigned long"]

_ALIASES = {
    **dict.fromkeys(("size_t", "uintptr_t", "uint64_t", "ulong"), "unsigned long"),
    **dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t", "int64_t", "clock_t", "time_t"), "long"),
    **dict.fromkeys(("uint32_t", "uint"), "unsigned int"),
    **dict.fromkeys(("uint16_t", "ushort"), "unsigned short"),
    **dict.fromkeys(("uint8_t", "byte"), "unsigned char"),
    **dict.fromkeys(("cuComplex", "cuFloatComplex", "cufftComplex"), "float2"),
    **dict.fromkeys(("cuDoubleComplex", "cufftDoubleComplex"), "double2"),
    **dict.fromkeys(("half", "nv_half"), "__half"),
    "nv_bfloat16": "__nv_bfloat16",
    "half2": "__half2",
    "nv_bfloat162": "__nv_bfloat162",
    "int32_t": "int",
    "int16_t": "short",
    "int8_t": "signed char",
    "cufftReal": "float",
    "cufftDoubleReal": "double",
}
_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double)([1-4])(?:_(?:16|32)a)?")
_STRUCTS = {
    "dim3": dict.fromkeys("xyz", UNSIGNED),
    "cudaExtent": dict.fromkeys(("width", "height", "depth"), SIZE_T),
    "cudaPitchedPtr": {"ptr": pointer_to(VOID), "pitch": SIZE_T, "xsize": SIZE_T, "ysize": SIZE_T},
}


def _vector(name: str, element: Type, fields: str, alignment: int) -> Type:
    return Type(
        "record", name, record=Record(lambda: dict.fromkeys(fields, element), min_alignment=alignment)
    )


def complex_of(element: Type) -> Type:
    pair = Record(lambda: {"re": element, "im": element})
    return Type("record", f"complex<{element.name}>", record=pair, arguments=(element,))


@cache
def library_type(name: str) -> Type | None:
    """A type of the language, the C library or CUDA's headers."""
    name = _ALIASES.get(name, name)
    if name in BUILTIN:
        return BUILTIN[name]
    if family := FAMILY_OF_TYPE.get(name):
        return Type("status", family.types[0], 4)
    if name in ("__half", "__nv_bfloat16"):
        return Type("half", name, 2)
    if name in ("__half2", "__nv_bfloat162"):
        return _vector(name, Type("half", name[:-1], 2), "xy", 4)
    if name == "CUdeviceptr":
        return Type("pointer", name, POINTER_BYTES, VOID)
    if name in _STRUCTS:
        return Type("record", name, record=Record(lambda: _STRUCTS[name]))
    if vector := _VECTOR.fullmatch(name):
        base = vector[2].replace("longlong", "long long")
        element, count = BUILTIN.get(f"unsigned {base}" if vector[1] else base), int(vector[3])
        if element and element.size:
            return _vector(name, element, "xyzw"[:count], 1 if count == 3 else min(element.size * count, 16))
    return None
