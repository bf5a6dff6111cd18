"""The nodes. Any node may stand where a statement does; those with a `type` give a value."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from dataclasses import field, fields
from functools import cache
from typing import NamedTuple, Protocol

from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Layout, Scalar, Space
from cuda_ls.text.source import Span
from cuda_ls.text.structs import struct


class Site(Protocol):
    """A place in the user's code."""

    @property
    def span(self) -> Span: ...

    @property
    def text(self) -> str: ...


@struct
class Node:
    site: Site | None = field(default=None, kw_only=True)
    """None in the prelude, whose faults are laid at the user's call."""


@struct
class Expression(Node):
    type: Scalar | None
    """None for `void`."""


# Storage


@struct
class Variable:
    """A local, a parameter or a temporary. A scalar lives in a register unless its `Address` is taken."""

    name: str
    """Empty for a temporary."""
    type: Scalar | None
    """None for a struct or an array."""
    size: int | None
    """In bytes. None for an object of a class that we do not see."""
    site: Site | None = None
    is_object_address: bool = False
    """It is a parameter that stands for a struct."""


@struct
class Global:
    """What outlives a call: a global, a static local, a `__shared__` variable or a string.

    The host's code and the device's name the same object.
    """

    name: str
    space: Space
    size: int | None
    """None if unknown. In shared memory, None is `extern __shared__`, and all such are one array."""
    alignment: int
    site: Site | None = None
    initializer: Function | None = None
    """Takes no arguments and stores the first value, over zeros. It runs before the first use."""
    text: bytes = b""
    """The first value of a string, which needs no code."""
    is_defined: bool = True
    """False if its first value is unknown, as that of an `extern` is."""
    is_const: bool = False
    linked_as: str = ""
    """Its name in all of the program's files, unless each has its own."""


@struct
class Body:
    parameters: list[Variable]
    """All are scalars: the result's address if it is a struct, `this`, and then those of the source.

    A struct that is passed by value is the address of a copy, which the caller makes.
    """
    code: Node
    result: Variable | None = None
    """Holds the scalar result when `code` ends. The machine declares it."""


class Symbol(NamedTuple):
    """Names a function in the same way in every file."""

    name: str
    scope: str
    """Its class, or else its namespace."""
    parameters: tuple[str, ...]
    template_arguments: tuple[str, ...]
    on_device: bool
    has_outputs: bool
    """It may write through its arguments."""


@struct
class Function:
    """One instance of a template, for the host or for the device."""

    name: str
    site: Site | None
    """Of its name. None in the prelude."""
    body: Callable[[], Body]
    """Lowered when first asked for, and then kept. It never raises."""
    is_kernel: bool = False
    path: str = ""
    """Of the file that was compiled, which may have included it."""
    external: Symbol | None = None
    """If that file only declares it. Its body is then opaque."""


# Values


@struct
class Constant(Expression):
    value: int | float | str
    """Within the type's range. A string is only ever the name that a primitive takes."""


@struct
class Read(Expression):
    variable: Variable


@struct
class Write(Expression):
    """Gives the value written."""

    variable: Variable
    value: Expression


@struct
class Address(Expression):
    target: Variable | Global | Function


class Operator(enum.StrEnum):
    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    REMAINDER = "%"
    AND = "&"
    OR = "|"
    XOR = "^"
    SHIFT_LEFT = "<<"
    SHIFT_RIGHT = ">>"
    EQUAL = "=="
    NOT_EQUAL = "!="
    LESS = "<"
    LESS_EQUAL = "<="
    GREATER = ">"
    GREATER_EQUAL = ">="


@struct
class Binary(Expression):
    """Both operands have one type, but for a shift's. `-x` is `0 - x`, and `~x` is `x ^ -1`."""

    operator: Operator
    left: Expression
    right: Expression


@struct
class Not(Expression):
    operand: Expression
    """A bool, as every condition is."""


@struct
class Logical(Expression):
    """`&&` or `||`."""

    is_and: bool
    left: Expression
    right: Expression


@struct
class Select(Expression):
    """`?:`, which evaluates only the arm that it takes."""

    condition: Expression
    chosen: Expression
    other: Expression


@struct
class Convert(Expression):
    operand: Expression


@struct
class Sequence(Expression):
    """Runs the statements, and gives the value."""

    statements: list[Node]
    value: Expression


# Memory


@struct
class Offset(Expression):
    """`base + index * stride`: pointer arithmetic, an element, or a field (whose stride is 1)."""

    base: Expression
    index: Expression
    """Of any integer type."""
    stride: int
    """Negative for `p - i`."""
    extent: int | None = None
    """The length of the array that is subscripted, where its type gives one."""


@struct
class Load(Expression):
    address: Expression
    is_volatile: bool = False


@struct
class Store(Expression):
    """Gives the value stored. Its site, like a `Load`'s, is that of the lvalue: `a[i]`."""

    address: Expression
    value: Expression
    is_volatile: bool = False


@struct
class Update(Expression):
    """`*address op= operand`, and `++` and `--`, in memory. Its site is that of the whole expression."""

    address: Expression
    operator: Operator
    operand: Expression
    """In the type that the operation is done in, but for a shift. A pointer's operand is in bytes."""
    gives_previous: bool = False
    is_volatile: bool = False


@struct
class Copy(Node):
    """Of a struct or an array, as one access of each side. Its site is that of the target."""

    target: Expression
    source: Expression
    size: int
    alignment: int
    layout: Layout | None
    """None if it has more than 64 scalars."""
    source_site: Site | None = None
    is_volatile: bool = False


# Calls


@struct
class Call(Expression):
    callee: Expression
    """The `Address` of a function, or a pointer that holds one."""
    arguments: list[Expression]


@struct
class Intrinsic(Expression):
    primitive: Primitive
    arguments: list[Expression]


@struct
class Launch(Node):
    kernel: Expression
    """As a `Call`'s callee. The function is lowered for the device."""
    grid: list[Expression]
    """x, y and z, which are evaluated in that order, before the block's."""
    block: list[Expression]
    shared_bytes: Expression
    arguments: list[Expression]
    grid_site: Site | None = None
    stream: Expression | None = None
    has_table: bool = False
    """Its one argument is an array with the address of each of the kernel's, as `cudaLaunchKernel` takes."""
    may_cooperate: bool = True
    """False for the program's own `<<<>>>`, under which the grid cannot synchronise."""


class Effect(enum.Flag):
    """What code that we do not understand may do, besides giving an unknown value."""

    NONE = 0
    GLOBALS = enum.auto()
    """Write any global that is not const, and whatever has escaped. No library function does."""
    ESCAPED = enum.auto()
    """Write the memory whose address has escaped, as PTX does through a 32-bit shared address."""
    BARRIER = enum.auto()
    """Order the threads' accesses."""
    JUMP = enum.auto()
    """Go anywhere in the function, so that the rest of it cannot be run."""
    WAITS = enum.auto()
    """On the host: wait for the device, or order its streams. `GLOBALS` implies it."""


@struct
class Opaque(Expression):
    reason: str
    """For users, such as "`foo` is unseen"."""
    inputs: list[Expression]
    """Evaluated and only read: numbers, and pointers to const."""
    outputs: list[Expression]
    """Pointers through which it may write, however deep."""
    effects: Effect = Effect.NONE


# Statements


@struct
class Declare(Node):
    """The variable starts anew, and is unwritten unless it is a scalar with a value."""

    variable: Variable
    value: Expression | None = None


@struct
class Discard(Node):
    """A statement of the user's that does nothing, such as `__syncthreads;` or the 16 of `(16, 8)`."""

    is_function: bool = False
    """It names a function, and does not call it."""


@struct
class Assume(Node):
    """What a comment says of a function's arguments. Its site is the function's name."""

    condition: Expression
    text: str
    comment: Span


@struct
class Once(Node):
    """Gives a static local its first value, when control first passes."""

    body: Node


@struct
class Label:
    """The end of a `Block`."""


@struct
class Block(Node):
    statements: list[Node]
    label: Label | None = None


@struct
class Leave(Node):
    """Goes to the end of an enclosing block: `break`, `continue`, `return` or a forward `goto`."""

    label: Label


@struct
class If(Node):
    """Its site is that of the whole statement."""

    condition: Expression
    then: Node
    otherwise: Node | None = None


@struct
class Loop(Node):
    """`break` leaves a block around it, and `continue` leaves its body."""

    condition: Expression | None
    body: Node
    step: Node | None = None
    tests_first: bool = True


@struct
class Case(Node):
    values: list[int]
    is_default: bool
    body: Node
    """Falls through to the next case's."""


@struct
class Switch(Node):
    value: Expression
    cases: list[Case]


def root_pointer(address: Node) -> Node:
    """What an address is computed from, through subscripts, fields and casts."""
    while isinstance(address, Offset | Convert):
        address = address.base if isinstance(address, Offset) else address.operand
    return address


def without_fields(address: Node) -> Node:
    """What is left of an address without its last constant offsets."""
    while isinstance(address, Offset) and isinstance(address.index, Constant):
        address = address.base
    return address


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    kind: type = type(node)
    for name in _child_fields(kind):
        value = getattr(node, name)
        if isinstance(value, list):
            found += value
        elif value is not None:
            found.append(value)
    return found


@cache
def _child_fields(kind: type) -> list[str]:
    holders = ("Node", "Expression", "Case")
    return [own.name for own in fields(kind) if any(holder in str(own.type) for holder in holders)]


def descendants(node: Node) -> Iterator[Node]:
    """The node and all within it, parents first. Callees are not entered."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(children(node))
