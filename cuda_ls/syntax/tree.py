"""Our own small tree. Offsets are in the expanded text of one top-level chunk, so a tree moves with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field

from cuda_ls.text.structs import struct


@struct
class Node:
    start: int
    end: int


@struct
class Damaged(Node):
    """Text that did not parse, or that we do not model. It may do anything to the names in it."""

    names: list[str]
    is_error: bool = True


@struct
class Name(Node):
    """A name of anything, a type too. `::x` has a scope whose name is empty."""

    name: str
    scope: Name | None = None
    arguments: list[Node] | None = None

    @property
    def qualified(self) -> str:
        return f"{self.scope.qualified}::{self.name}" if self.scope and self.scope.name else self.name


# Types


@struct
class Builtin(Node):
    name: str


@struct
class Derived(Node):
    """A pointer (`*`), reference (`&`), array (`[`) or function (`(`) type, or a name after `struct`."""

    kind: str
    inner: Node
    length: Node | None = None


@struct
class Decltype(Node):
    operand: Node


@struct
class TemplateParameter:
    name: str
    is_type: bool
    default: Node | None
    is_pack: bool = False


@struct
class Record(Node):
    name: Name | None
    is_union: bool
    bases: list[Node]
    members: list[Node]
    attributes: dict[str, str]
    template: list[TemplateParameter] | None = None


@struct
class Enum(Node):
    name: str | None
    base: Node | None
    is_scoped: bool
    members: list[tuple[str, Node | None]]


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
class Braces(Node):
    """An initialiser list, or a constructor's arguments. A long table keeps only its length."""

    elements: list[Node]
    length: int | None
    designators: list[str | None] | None = None


@struct
class New(Node):
    type: Node
    length: Node | None
    arguments: Braces | None


@struct
class Delete(Node):
    operand: Node
    is_array: bool


@struct
class Asm(Node):
    text: str
    outputs: list[Node]
    inputs: list[Node]


@struct
class Lambda(Node):
    parameters: list[Variable]
    body: Node
    attributes: dict[str, str]
    changed: set[str]
    captures: list[tuple[str, Node]]
    """Those with an initialiser."""
    unread: list[tuple[int, int]] = field(default_factory=list)
    """As of a `Body`."""


# Declarations


@struct
class Variable(Node):
    """Also a parameter or a field. Its range is its name's."""

    name: str
    type: Node
    initial: Node | None
    attributes: dict[str, str]
    """Keywords (`static`, `const`, `extern`) and CUDA attributes, with their arguments."""
    template: list[TemplateParameter] | None = None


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
class Function(Node):
    name: Name
    returns: Node | None
    parameters: list[Variable]
    is_variadic: bool
    attributes: dict[str, str]
    body_start: int
    body: Callable[[], Body] | None
    """Lowered when first asked for: most functions of a header are never called."""
    template: list[TemplateParameter] | None = None


@struct
class Friend(Node):
    """A free function that is defined within a class."""

    function: Function


@struct
class Instantiation(Node):
    """`template void kernel<float>(float *);`"""

    function: Function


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


@struct
class Jump(Node):
    kind: str
    """`return`, `break`, `continue`, `goto` or `throw`."""
    value: Node | None = None
    label: str = ""


@struct
class Try(Node):
    body: Node
    handlers: list[Node]
    changed: set[str] = field(default_factory=set)
