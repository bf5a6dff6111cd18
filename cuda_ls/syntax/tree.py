"""Our own small tree. Offsets are in the expanded text of one top-level chunk, so a tree moves with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(slots=True, eq=False)
class Node:
    start: int
    end: int


@dataclass(slots=True, eq=False)
class Damaged(Node):
    """Text that did not parse, or that we do not model. It may do anything to the names in it."""

    names: list[str]
    is_error: bool = True


@dataclass(slots=True, eq=False)
class Name(Node):
    """A name of anything, a type too. `::x` has a scope whose name is empty."""

    name: str
    scope: Name | None = None
    arguments: list[Node] | None = None

    @property
    def qualified(self) -> str:
        return f"{self.scope.qualified}::{self.name}" if self.scope and self.scope.name else self.name


# Types


@dataclass(slots=True, eq=False)
class Builtin(Node):
    name: str


@dataclass(slots=True, eq=False)
class Derived(Node):
    """A pointer (`*`), reference (`&`), array (`[`) or function (`(`) type, or a name after `struct`."""

    kind: str
    inner: Node
    length: Node | None = None


@dataclass(slots=True, eq=False)
class Decltype(Node):
    operand: Node


@dataclass(slots=True, eq=False)
class TemplateParameter:
    name: str
    is_type: bool
    default: Node | None
    is_pack: bool = False


@dataclass(slots=True, eq=False)
class Record(Node):
    name: Name | None
    is_union: bool
    bases: list[Node]
    members: list[Node]
    attributes: dict[str, str]
    template: list[TemplateParameter] | None = None


@dataclass(slots=True, eq=False)
class Enum(Node):
    name: str | None
    base: Node | None
    is_scoped: bool
    members: list[tuple[str, Node | None]]


# Expressions


@dataclass(slots=True, eq=False)
class Literal(Node):
    value: int | float | str | None
    type: str
    """A builtin type's name, `string` or `null`."""


@dataclass(slots=True, eq=False)
class Unary(Node):
    operator: str
    """`x++` and `x--` are the postfix forms."""
    operand: Node


@dataclass(slots=True, eq=False)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(slots=True, eq=False)
class Assign(Node):
    operator: str
    """Empty for plain assignment, `+` for `+=`."""
    target: Node
    value: Node


@dataclass(slots=True, eq=False)
class Conditional(Node):
    condition: Node
    chosen: Node
    other: Node


@dataclass(slots=True, eq=False)
class Call(Node):
    callee: Node
    arguments: list[Node]
    launch: list[Node] | None = None


@dataclass(slots=True, eq=False)
class Member(Node):
    owner: Node
    name: Name
    through_pointer: bool


@dataclass(slots=True, eq=False)
class Index(Node):
    base: Node
    index: Node


@dataclass(slots=True, eq=False)
class Cast(Node):
    type: Node
    operand: Node


@dataclass(slots=True, eq=False)
class SizeOf(Node):
    operand: Node


@dataclass(slots=True, eq=False)
class Braces(Node):
    """An initialiser list, or a constructor's arguments. A long table keeps only its length."""

    elements: list[Node]
    length: int | None
    designators: list[str | None] | None = None


@dataclass(slots=True, eq=False)
class New(Node):
    type: Node
    length: Node | None
    arguments: Braces | None


@dataclass(slots=True, eq=False)
class Delete(Node):
    operand: Node
    is_array: bool


@dataclass(slots=True, eq=False)
class Asm(Node):
    text: str
    outputs: list[Node]
    inputs: list[Node]


@dataclass(slots=True, eq=False)
class Lambda(Node):
    parameters: list[Variable]
    body: Node
    attributes: dict[str, str]
    changed: set[str]
    captures: list[tuple[str, Node]]
    """Those with an initialiser."""


# Declarations


@dataclass(slots=True, eq=False)
class Variable(Node):
    """Also a parameter or a field. Its range is its name's."""

    name: str
    type: Node
    initial: Node | None
    attributes: dict[str, str]
    """Keywords (`static`, `const`, `extern`) and CUDA attributes, with their arguments."""
    template: list[TemplateParameter] | None = None


@dataclass(slots=True, eq=False)
class Alias(Node):
    name: str
    type: Node
    template: list[TemplateParameter] | None = None


@dataclass(slots=True, eq=False)
class Using(Node):
    target: Name
    is_namespace: bool


@dataclass(slots=True, eq=False)
class Namespace(Node):
    names: tuple[str, ...]
    members: list[Node]


@dataclass(slots=True, eq=False)
class Initializers(Node):
    fields: list[tuple[Name, Braces]]


@dataclass(slots=True, eq=False)
class Body:
    initializers: Initializers
    block: Node
    changed: set[str]


@dataclass(slots=True, eq=False)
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


@dataclass(slots=True, eq=False)
class Instantiation(Node):
    """`template void kernel<float>(float *);`"""

    function: Function


# Statements


@dataclass(slots=True, eq=False)
class Block(Node):
    statements: list[Node]
    is_scope: bool = True


@dataclass(slots=True, eq=False)
class Expression(Node):
    value: Node


@dataclass(slots=True, eq=False)
class Maybe(Node):
    """A statement in an `#if` branch that may not be compiled."""

    statement: Node


@dataclass(slots=True, eq=False)
class If(Node):
    setup: Node | None
    condition: Node
    then: Node
    otherwise: Node | None
    is_constexpr: bool = False


@dataclass(slots=True, eq=False)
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


@dataclass(slots=True, eq=False)
class Switch(Node):
    setup: Node | None
    value: Node
    body: Node


@dataclass(slots=True, eq=False)
class Case(Node):
    value: Node | None


@dataclass(slots=True, eq=False)
class Label(Node):
    name: str


@dataclass(slots=True, eq=False)
class Jump(Node):
    kind: str
    """`return`, `break`, `continue`, `goto` or `throw`."""
    value: Node | None = None
    label: str = ""


@dataclass(slots=True, eq=False)
class Try(Node):
    body: Node
    handlers: list[Node]
    changed: set[str] = field(default_factory=set)
