"""Types, and the arguments of templates."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from cuda_ls.cuda.cooperation import COLLECTIVES
from cuda_ls.cuda.host_library import STREAM_TYPES
from cuda_ls.cuda.statuses import FAMILY_OF_TYPE, Family
from cuda_ls.sema.layout import POINTER_BYTES, Layout, Subobject, lay_out
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.tree import CONST, UNQUALIFIED, VOLATILE, Qualifiers
from cuda_ls.text.structs import struct

_HANDLES = {"Tensor", "thread_block", "thread_block_tile", "grid_group", *STREAM_TYPES, *COLLECTIVES}
_MAX_PARTS = 64
_MAX_BASE_DEPTH = 8


class TypeKind(StrEnum):
    BOOL = "bool"
    SIGNED = "signed"
    UNSIGNED = "unsigned"
    ENUM = "enum"
    STATUS = "status"
    """A library's error code, such as `cudaError_t`."""
    REAL = "real"
    HALF = "half"
    POINTER = "pointer"
    REFERENCE = "reference"
    ARRAY = "array"
    RECORD = "record"
    OPAQUE = "opaque"
    """We know its name, and not its definition."""
    VOID = "void"
    UNKNOWN = "unknown"


_INTEGERS = frozenset({TypeKind.BOOL, TypeKind.SIGNED, TypeKind.UNSIGNED, TypeKind.ENUM, TypeKind.STATUS})
_UNSEEN = frozenset({TypeKind.OPAQUE, TypeKind.UNKNOWN})
_SUFFIXES = {TypeKind.POINTER: "*", TypeKind.REFERENCE: "&", TypeKind.ARRAY: "[]"}


class Type(Entity):
    """Never changed once it is shared. Compare `key` to ignore qualifiers, and `exact_key` to mind them."""

    __slots__ = (
        "arguments",
        "bound",
        "enumeration",
        "inner",
        "is_integer",
        "is_real",
        "is_rvalue",
        "key",
        "kind",
        "length",
        "name",
        "qualifiers",
        "record",
        "scalar_size",
        "signature",
        "spelled",
        "written",
    )

    def __init__(
        self,
        kind: TypeKind,
        name: str,
        size: int | None = None,
        inner: Type | None = None,
        record: Record | None = None,
        arguments: tuple[Argument, ...] = (),
        key: str | None = None,
    ) -> None:
        self.kind = kind
        self.is_integer = kind in _INTEGERS
        self.is_real = kind is TypeKind.REAL
        self.name = name
        self.scalar_size = size
        self.inner = inner
        """What a pointer or a reference leads to, or an array's element."""
        self.record = record
        self.arguments = arguments
        self.key = key or name
        self.qualifiers = UNQUALIFIED
        self.is_rvalue = False
        """Of a reference: it is `&&`."""
        self.length: int | None = None
        self.bound: Site | None = None
        """Where an array's length is written, if that is no constant that we know."""
        self.enumeration: Enumeration | None = None
        self.signature: Callable[[], Signature] | None = None
        """Of a function."""
        self.written: Site | None = None
        """Where a floating type's own name stands, behind any typedefs."""
        self.spelled: Site | None = None
        """The name by which this use refers to it."""

    def copy(self) -> Type:
        copy = Type(self.kind, self.name, self.scalar_size, self.inner, self.record, self.arguments, self.key)
        copy.qualifiers, copy.is_rvalue, copy.enumeration = self.qualifiers, self.is_rvalue, self.enumeration
        copy.signature = self.signature
        copy.length, copy.bound, copy.spelled, copy.written = (
            self.length,
            self.bound,
            self.spelled,
            self.written,
        )
        return copy

    def at(self, spelled: Site | None, written: Site | None = None) -> Type:
        copy = self.copy()
        copy.spelled, copy.written = spelled, written or self.written
        return copy

    def with_qualifiers(self, qualifiers: Qualifiers) -> Type:
        """Exactly these. An array's are its element's, and a reference has none."""
        if qualifiers == self.qualifiers or self.kind is TypeKind.REFERENCE or self is UNKNOWN:
            return self
        copy = self.copy()
        copy.qualifiers = qualifiers
        if self.kind is TypeKind.ARRAY and self.inner:
            copy.inner = self.inner.with_qualifiers(qualifiers)
        return copy

    def qualified(self, qualifiers: Qualifiers) -> Type:
        """With these added to its own."""
        return self.with_qualifiers(self.qualifiers | qualifiers) if qualifiers else self

    @property
    def unqualified(self) -> Type:
        return self.with_qualifiers(UNQUALIFIED) if self.qualifiers else self

    @property
    def is_const(self) -> bool:
        return bool(self.qualifiers & CONST)

    @property
    def is_volatile(self) -> bool:
        return bool(self.qualifiers & VOLATILE)

    @property
    def exact_key(self) -> str:
        """Equal for two types if C++ takes them for one."""
        if self.inner is None:
            return f"{self.key} q{self.qualifiers}" if self.qualifiers else self.key
        own = self.key.removeprefix(self.inner.key) + "&" * self.is_rvalue
        return f"{self.inner.exact_key}{own}" + (f" q{self.qualifiers}" if self.qualifiers else "")

    @property
    def is_unseen(self) -> bool:
        """We know nothing of what it can do."""
        return self.kind in _UNSEEN

    @property
    def is_arithmetic(self) -> bool:
        return self.is_integer or self.is_real

    @property
    def is_double(self) -> bool:
        return self.key in ("double", "long double")

    @property
    def size(self) -> int | None:
        if self.record:
            layout = self.record.layout
            return layout.size if layout else None
        if self.kind is TypeKind.ARRAY and self.inner:
            element = self.inner.size
            return None if element is None or self.length is None else element * self.length
        return self.scalar_size

    @property
    def alignment(self) -> int | None:
        if self.record:
            layout = self.record.layout
            return layout.alignment if layout else None
        return self.inner.alignment if self.kind is TypeKind.ARRAY and self.inner else self.scalar_size

    @property
    def members(self) -> Scope | None:
        """What may follow it and `::`."""
        if self.enumeration:
            return self.enumeration.scope
        return self.record.scope if self.record else None

    @property
    def value_type(self) -> Type:
        return self.inner if self.kind is TypeKind.REFERENCE and self.inner else self

    @property
    def decayed(self) -> Type:
        """An array as a pointer. It remembers the length that was declared."""
        if self.kind is not TypeKind.ARRAY or not self.inner:
            return self
        pointer = pointer_to(self.inner)
        pointer.name, pointer.length, pointer.bound = self.name, self.length, self.bound
        return pointer

    @property
    def element(self) -> Type:
        """An array's innermost element; any other type itself."""
        return self.inner.element if self.kind is TypeKind.ARRAY and self.inner else self

    @property
    def contained(self) -> Type | None:
        """The element of a library's container or smart pointer."""
        if self.record or not self.arguments or self.name not in HOLDERS:
            return None
        first = self.arguments[0]
        if not isinstance(first, Type):
            return None
        return first.element if self.name.endswith("_ptr") else first

    @property
    def family(self) -> Family | None:
        """The library whose error code it is."""
        return FAMILY_OF_TYPE[self.name] if self.kind is TypeKind.STATUS else None

    @property
    def is_handle(self) -> bool:
        """A library's name for something else. Code that gets it does not make it name another."""
        return self.name in _HANDLES and self.kind is TypeKind.OPAQUE

    @property
    def is_sequence(self) -> bool:
        return self.contained is not None and self.name.endswith("vector")

    @property
    def leaves(self) -> list[Type] | None:
        """The distinct scalars that it is made of. None if a part is unknown."""
        if self.kind is TypeKind.ARRAY and self.inner:
            return self.inner.leaves
        if self.record:
            return self.record.leaves
        return None if self.size is None else [self]

    def parts(self, seen: set[str] | None = None) -> list[Type]:
        """Itself and every type that it holds or points to."""
        seen = set() if seen is None else seen
        if self.record and (self.key in seen or len(seen) > _MAX_PARTS):
            return [self]
        seen.add(self.key)
        inner = self.inner or self.contained
        held = [inner] if inner else self.record.subobjects if self.record else []
        return [self, *[part for type in held for part in type.parts(seen)]]

    @property
    def holds_double(self) -> bool:
        return any(part.is_double for part in self.parts())

    @property
    def mentions_double(self) -> bool:
        """Its own name says so; a struct's members are not looked at."""
        return "double" in self.key

    def __str__(self) -> str:
        """As messages name it: without qualifiers."""
        if self.inner:
            return f"{self.inner}{_SUFFIXES[self.kind]}"
        if contained := self.contained:
            return f"{self.name}<{contained}>"
        return self.name


class Signature(NamedTuple):
    returns: Type
    parameters: list[Type]


@struct
class Constant(Entity):
    """A value that the compiler knows: of an enumerator, a template's argument or a constant expression."""

    type: Type
    value: int | float | tuple[Constant | None, ...] | None
    """An aggregate's is its elements. None if the compiler knows it, and we do not."""

    @property
    def integer(self) -> int | None:
        return self.value if isinstance(self.value, int) else None


@struct
class Address(Constant):
    """A function as a template's argument."""

    function: object
    """An `entities.Instance`."""


@struct
class Pack(Entity):
    """What a template's parameter with `...` stands for."""

    arguments: tuple[Argument, ...]


Argument = Type | Constant | Pack


def argument_key(argument: Argument) -> str:
    if isinstance(argument, Pack):
        return f"<{','.join(map(argument_key, argument.arguments))}>"
    if isinstance(argument, Address):
        return f"&{id(argument.function)}"
    return argument.exact_key if isinstance(argument, Type) else str(argument.value)


class Enumeration(NamedTuple):
    scope: Scope
    underlying: Type | None
    """If it is written, or the enum is scoped."""
    is_scoped: bool


class DataMember(NamedTuple):
    type: Type
    bits: int | None = None
    alignment: int = 1
    """What `alignas` asks for."""


class Definition(NamedTuple):
    """What decides a record's layout, with its bases."""

    members: dict[str, DataMember]
    min_alignment: int = 1
    has_virtual: bool = False
    has_known_layout: bool = True
    """False if something that we do not model changes it, such as `#pragma pack` or an unseen macro."""


_INCOMPLETE = Definition({}, has_known_layout=False)
"""What a type that holds itself sees."""


class Record:
    """A struct, class or union, with its template arguments in place. It is defined when first needed."""

    def __init__(self, define: Callable[[], Definition], scope: Scope | None = None, is_union: bool = False):
        self._define = define
        self.scope = scope
        """None for a library's struct, which has only fields."""
        self.is_union = is_union
        self.bases: tuple[Type, ...] = ()
        self.placement: object = None
        """Kept by `lower.layouts`."""
        self._definition: Definition | None = None
        self._fields: dict[str, Type] = {}
        self._layout: tuple[Layout | None] | None = None
        self._leaves: list[Type] | None = None

    @property
    def definition(self) -> Definition:
        if self._definition is None:
            self._definition = _INCOMPLETE
            self._definition = self._define()
            self._fields = {name: member.type for name, member in self._definition.members.items()}
        return self._definition

    @property
    def fields(self) -> dict[str, Type]:
        """Its own, in their order. An anonymous struct or union has a name that is no identifier."""
        return self._fields if self.definition else {}

    @property
    def subobjects(self) -> list[Type]:
        return [*self.bases, *self.fields.values()]

    @property
    def has_unseen_base(self) -> bool:
        return any(base.record is None for base in self.bases)

    def field_type(self, name: str, depth: int = 0) -> Type | None:
        """Of its own field, an inherited one, or one of an anonymous member."""
        if found := self.fields.get(name):
            return found
        holders = [*self.bases, *(type for own, type in self._fields.items() if not own.isidentifier())]
        for holder in holders if depth < _MAX_BASE_DEPTH else ():
            if holder.record and (found := holder.record.field_type(name, depth + 1)):
                return found
        return None

    def offset_of(self, name: str) -> int | None:
        if not self.layout:
            return None
        names = [*[""] * len(self.bases), *self.fields]
        if name in self.fields:
            return self.layout.offsets[names.index(name)]
        for own, type, offset in zip(names, self.subobjects, self.layout.offsets, strict=True):
            if not own.isidentifier() and type.record and (within := type.record.offset_of(name)) is not None:
                return offset + within
        return None

    def distance_to(self, base: Type, depth: int = 1) -> int | None:
        """How many steps of inheritance lead to a base. None if it is none."""
        for own in self.bases if depth <= _MAX_BASE_DEPTH else ():
            if own.key == base.key:
                return depth
            if own.record and (distance := own.record.distance_to(base, depth + 1)):
                return distance
        return None

    @property
    def layout(self) -> Layout | None:
        if self._layout is None:
            self._layout = (None,)
            self._layout = (self._lay_out(),)
        return self._layout[0]

    @property
    def is_polymorphic(self) -> bool:
        return self.definition.has_virtual or any(
            base.record and base.record.layout and base.record.is_polymorphic for base in self.bases
        )

    def _lay_out(self) -> Layout | None:
        definition = self.definition
        bases = [base.record.layout if base.record else None for base in self.bases]
        if not definition.has_known_layout or not all(bases) or self._has_unusual_bases():
            return None
        subobjects = [Subobject(base.size, base.alignment, base=base) for base in bases if base]
        for member in definition.members.values():
            size, alignment = member.type.size, member.type.alignment
            if size is None or alignment is None:
                return None
            subobjects.append(Subobject(size, max(alignment, member.alignment), member.bits))
        inherits_vtable = any(base.record and base.record.is_polymorphic for base in self.bases)
        has_own_vtable = definition.has_virtual and not inherits_vtable
        return lay_out(subobjects, self.is_union, definition.min_alignment, has_own_vtable)

    def _has_unusual_bases(self) -> bool:
        """The ABI moves a later polymorphic base to the front, and keeps equal empty classes apart."""
        if any(base.record and base.record.is_polymorphic for base in self.bases[1:]):
            return True
        empty = [key for type in self.subobjects for key in _empty_classes(type)]
        return bool(self.bases) and len(set(empty)) < len(empty)

    @property
    def leaves(self) -> list[Type] | None:
        if self._leaves is None and self.layout:
            found = {leaf.key: leaf for subobject in self.subobjects for leaf in subobject.leaves or ()}
            self._leaves = list(found.values())
        return self._leaves


def _empty_classes(type: Type, depth: int = 0) -> list[str]:
    """Those that may lie at the start of an object."""
    record = type.element.record
    if record is None or record.layout is None or depth > _MAX_BASE_DEPTH:
        return []
    inner = [*record.bases, *list(record.fields.values())[: None if record.is_union else 1]]
    own = [] if record.layout.data_size else [type.element.key]
    return own + [key for part in inner for key in _empty_classes(part, depth + 1)]


class ClassScope(Scope):
    __slots__ = ("owner",)

    def __init__(self, parent: Scope) -> None:
        super().__init__(parent)
        self.owner = UNKNOWN
        """The class whose members it holds."""


def pointer_to(inner: Type) -> Type:
    return Type(TypeKind.POINTER, "", POINTER_BYTES, inner, key=f"{inner.key}*")


def proxy_to(inner: Type) -> Type:
    return Type(TypeKind.POINTER, PROXY, POINTER_BYTES, inner, key=f"{PROXY}<{inner.key}>")


def reference_to(inner: Type, is_rvalue: bool = False) -> Type:
    """References to references collapse, and `&` wins."""
    referred = inner.value_type
    reference = Type(TypeKind.REFERENCE, "", POINTER_BYTES, referred, key=f"{referred.key}&")
    reference.is_rvalue = is_rvalue and (inner is referred or inner.is_rvalue)
    return reference


def array_of(inner: Type, length: int | None, bound: Site | None = None) -> Type:
    spelled = length if length is not None else "".join(bound.expanded.split()) if bound else ""
    array = Type(TypeKind.ARRAY, "", None, inner, key=f"{inner.key}[{spelled}]")
    array.qualifiers, array.length, array.bound = inner.qualifiers, length, bound if length is None else None
    return array


def opaque(name: str, arguments: tuple[Argument, ...] = ()) -> Type:
    key = f"{name}<{','.join(map(argument_key, arguments))}>" if arguments else name
    return Type(TypeKind.OPAQUE, name, arguments=arguments, key=key)


def plain_struct(name: str, fields: dict[str, Type], alignment: int = 1) -> Type:
    """A library's struct, of which we know only the fields."""
    members = {field: DataMember(type) for field, type in fields.items()}
    return Type(TypeKind.RECORD, name, record=Record(lambda: Definition(members, min_alignment=alignment)))


HOLDERS = frozenset(
    {"vector", "host_vector", "device_vector", "universal_vector", "unique_ptr", "shared_ptr", "device_ptr"}
)
PROXY = "device_ptr"
"""The name of a pointer type that Thrust dereferences by copying."""
_WIDTHS = {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8}

UNKNOWN = Type(TypeKind.UNKNOWN, "?")
INVALID = Type(TypeKind.UNKNOWN, "?", key="invalid")
"""A substitution failure, as of `enable_if_t<false>`. It takes its template out of the running."""
BUILTIN = {
    "void": Type(TypeKind.VOID, "void"),
    "bool": Type(TypeKind.BOOL, "bool", 1),
    "float": Type(TypeKind.REAL, "float", 4),
    "double": Type(TypeKind.REAL, "double", 8),
    "long double": Type(TypeKind.REAL, "long double", 16),
    "signed char": Type(TypeKind.SIGNED, "signed char", 1),
    "wchar_t": Type(TypeKind.SIGNED, "wchar_t", 4),
    "long (32)": Type(TypeKind.SIGNED, "long", 4, key="long (32)"),
    "unsigned long (32)": Type(TypeKind.UNSIGNED, "unsigned long", 4, key="unsigned long (32)"),
    **{name: Type(TypeKind.SIGNED, name, size) for name, size in _WIDTHS.items()},
    **{
        f"unsigned {name}": Type(TypeKind.UNSIGNED, f"unsigned {name}", size)
        for name, size in _WIDTHS.items()
    },
}
VOID, BOOL, INT, FLOAT, DOUBLE = (BUILTIN[name] for name in ("void", "bool", "int", "float", "double"))
UNSIGNED, SIZE_T = BUILTIN["unsigned int"], BUILTIN["unsigned long"]
