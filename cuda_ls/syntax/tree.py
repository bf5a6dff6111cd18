"""Our own small tree. Offsets are in the expanded text of one top-level chunk, so a tree moves with it."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import field, fields, replace
from functools import cache
from typing import NamedTuple

from cuda_ls.text.structs import struct

Qualifiers = int
"""`CONST` and `VOLATILE`, as bits."""
UNQUALIFIED, CONST, VOLATILE = 0, 1, 2


@struct
class Node:
    start: int
    end: int


@struct
class Damaged(Node):
    """Text that did not parse, or that we do not model. It may do anything to the names in it."""

    names: list[str]
    is_error: bool = True
    is_expression: bool = False
    """It parses if it is read by itself, as the `a[i]` of `dim3 grid(a[i]);` does."""
    exactly: Callable[[], Node] | None = None
    """What it stands for, where only code that is run needs that: a `Fold`, for example."""


@struct
class Specifier(Node):
    """Whatever may name a type."""

    qualifiers: Qualifiers = field(default=UNQUALIFIED, kw_only=True)


@struct
class Name(Specifier):
    """A name of anything, a type too. `::x` has a scope whose name is empty."""

    name: str
    scope: Name | None = None
    arguments: list[Node] | None = None

    @property
    def qualified(self) -> str:
        return f"{self.scope.qualified}::{self.name}" if self.scope and self.scope.name else self.name


# Types


@struct
class Builtin(Specifier):
    name: str


class Derivation(enum.StrEnum):
    POINTER = "*"
    REFERENCE = "&"
    ARRAY = "["
    FUNCTION = "("
    ELABORATED = "struct"
    """A name after `struct`, `class` or `union`."""


@struct
class Derived(Specifier):
    kind: Derivation
    inner: Node
    length: Node | None = None
    is_rvalue: bool = False
    """Of a reference: it is `&&`."""
    parameters: Callable[[], list[Node]] | None = None
    """The types of a function's."""


@struct
class Decltype(Specifier):
    operand: Node


@struct
class TemplateParameter:
    name: str
    is_type: bool
    default: Node | None
    is_pack: bool = False
    type: Node | None = None
    """Of a parameter that is a value."""
    start: int = 0
    """Of its name."""


@struct
class Record(Specifier):
    name: Name | None
    is_union: bool
    bases: list[Node]
    members: list[Node]
    attributes: dict[str, str]
    template: list[TemplateParameter] | None = None


@struct
class Enum(Specifier):
    name: Name | None
    base: Node | None
    is_scoped: bool
    members: list[tuple[Name, Node | None]]


# Expressions


@struct
class Literal(Node):
    value: int | float | str | None
    type: str
    """A builtin type's name, `string` or `null`."""


@struct
class Unary(Node):
    operator: str
    """`x++` and `x--` are the postfix forms."""
    operand: Node


@struct
class Binary(Node):
    operator: str
    left: Node
    right: Node
    may_be_misparsed: bool = False
    """It holds a name in parentheses, which is a cast only if the name is a type's."""


@struct
class Assign(Node):
    operator: str
    """Empty for plain assignment, `+` for `+=`."""
    target: Node
    value: Node


@struct
class Conditional(Node):
    condition: Node
    chosen: Node
    other: Node


@struct
class Call(Node):
    callee: Node
    arguments: list[Node]
    launch: list[Node] | None = None


@struct
class Member(Node):
    owner: Node
    name: Name
    through_pointer: bool


@struct
class Index(Node):
    base: Node
    index: Node


@struct
class Cast(Node):
    type: Node
    operand: Node


@struct
class SizeOf(Node):
    operand: Node


@struct
class AlignOf(Node):
    operand: Node


@struct
class SizeOfPack(Node):
    """`sizeof...(T)`"""

    pack: Name


@struct
class PackExpansion(Node):
    """`pattern...`"""

    pattern: Node
    names: list[str]
    """Those in the pattern, of which some are packs."""


@struct
class Fold(Node):
    """`(left op ... op right)`, of which one side may be missing."""

    operator: str
    left: Node | None
    right: Node | None


@struct
class Braces(Node):
    """An initialiser list, or a constructor's arguments."""

    elements: list[Node]
    """None of a long table's, which are lowered only if `all_elements` asks for them."""
    length: int | None
    designators: list[str | None] | None = None
    table: Callable[[], list[Node]] | None = None
    in_parentheses: bool = False
    """It is written as `(a, b)`."""

    def all_elements(self) -> list[Node] | None:
        """None if an `#include` gives some of them."""
        return self.table() if self.table else self.elements if self.elements or self.length == 0 else None


@struct
class New(Node):
    type: Node
    length: Node | None
    arguments: Braces | None
    is_placed: bool
    """It is `new (place) T`."""
    place: Callable[[], Node] | None = None
    """Unless it is `std::nothrow`."""


@struct
class Delete(Node):
    operand: Node
    is_array: bool


@struct
class Asm(Node):
    text: str
    outputs: list[Node]
    inputs: list[Node]
    constraints: tuple[str, ...] = ()
    """Of the outputs, such as `"+r"`."""
    text_start: int = 0


class Capture(NamedTuple):
    name: Name
    by_reference: bool
    initial: Node | None


@struct
class Lambda(Node):
    parameters: list[VariableDecl]
    body: Node
    attributes: dict[str, str]
    changed: set[str]
    captures: list[Capture]
    captures_by_reference: bool
    """It has `[&]`, so what `captures` does not name is not copied."""
    captures_by_copy: bool
    """It has `[=]`."""
    unread: list[tuple[int, int]] = field(default_factory=list)
    """As of a `Body`."""
    returns: Callable[[], Node] | None = None
    """The type after `->`."""


# Declarations


@struct
class VariableDecl(Node):
    """Also a parameter or a field. Its range is its name's."""

    name: str
    type: Node
    initial: Node | None
    attributes: dict[str, str]
    """Keywords (`static`, `const`, `extern`) and CUDA attributes, with their arguments."""
    template: list[TemplateParameter] | None = None
    width: Node | None = None
    """Of a bit-field."""


@struct
class Alias(Node):
    name: str
    type: Node
    template: list[TemplateParameter] | None = None


@struct
class Using(Node):
    target: Name
    is_namespace: bool


@struct
class Namespace(Node):
    names: tuple[str, ...]
    members: list[Node]


@struct
class Initializers(Node):
    fields: list[tuple[Name, Braces]]


@struct
class Body:
    initializers: Initializers
    block: Node
    changed: set[str]
    unread: list[tuple[int, int]]
    """The code in it that the tree does not show."""


@struct
class FunctionDecl(Node):
    name: Name
    returns: Node | None
    parameters: list[VariableDecl]
    is_variadic: bool
    attributes: dict[str, str]
    body_start: int
    body: Callable[[], Body] | None
    """Lowered when first asked for: most functions of a header are never called."""
    template: list[TemplateParameter] | None = None
    pack: VariableDecl | None = None
    """The last parameter, if it is `T... rest`. It is not among `parameters`."""
    qualifiers: Qualifiers = UNQUALIFIED
    """Of a method's object."""
    is_defaulted: bool = False
    """It has `= default`."""


@struct
class Friend(Node):
    """A free function that is defined within a class."""

    function: FunctionDecl


@struct
class Instantiation(Node):
    """`template void kernel<float>(float *);`"""

    function: FunctionDecl
    is_extern: bool
    """It only announces an instance that another file makes."""


# Statements


@struct
class Block(Node):
    statements: list[Node]
    is_scope: bool = True


@struct
class Expression(Node):
    value: Node


@struct
class Maybe(Node):
    """A statement in an `#if` branch that may not be compiled."""

    statement: Node


@struct
class If(Node):
    setup: Node | None
    condition: Node
    then: Node
    otherwise: Node | None
    is_constexpr: bool = False


@struct
class Loop(Node):
    setup: Node | None
    condition: Node | None
    step: Node | None
    body: Node
    changed: set[str]
    """Names that the loop may assign to."""
    tests_first: bool = True
    over: Node | None = None
    """The range of a range-`for`, whose variable is `setup`."""


@struct
class Switch(Node):
    setup: Node | None
    value: Node
    body: Node


@struct
class Case(Node):
    value: Node | None


@struct
class Label(Node):
    name: str


class JumpKind(enum.StrEnum):
    RETURN = "return"
    BREAK = "break"
    CONTINUE = "continue"
    GOTO = "goto"
    THROW = "throw"


@struct
class Jump(Node):
    kind: JumpKind
    value: Node | None = None
    label: str = ""


@struct
class Try(Node):
    body: Node
    handlers: list[Node]
    changed: set[str] = field(default_factory=set)


def children(node: Node) -> list[Node]:
    """In the order of the text. Not a function's body, which is lowered only on demand."""
    found: list[Node] = []
    kind: type = type(node)
    for name in _child_fields(kind):
        value = getattr(node, name)
        for child in value if isinstance(value, list) else (value,):
            if isinstance(child, Node):
                found.append(child)
            elif isinstance(child, tuple):
                found += [part for part in child if isinstance(part, Node)]
    return found


@cache
def _child_fields(kind: type) -> list[str]:
    return [own.name for own in fields(kind) if own.type not in ("int", "str", "bool", "Qualifiers")]


def unqualified(type: Node) -> Node:
    return replace(type, qualifiers=UNQUALIFIED) if isinstance(type, Specifier) and type.qualifiers else type


def has_auto(type: Node) -> bool:
    return (
        has_auto(type.inner)
        if isinstance(type, Derived)
        else isinstance(type, Builtin) and type.name == "auto"
    )
