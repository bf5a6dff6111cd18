"""The record of one run from an entry point: its inputs, the tests on them and the way that it took."""

from collections.abc import Callable
from dataclasses import field
from typing import NamedTuple, Protocol

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import POINTER, Kind, Scalar, Space
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.inputs.choices import SIZES, Choice, Test
from cuda_ls.machine.inputs.terms import Apply as Operation
from cuda_ls.machine.inputs.terms import Chosen, Input, Open, as_input, chosen, derived, lacking, resting_on
from cuda_ls.machine.memory import Memory
from cuda_ls.machine.values import UNKNOWN, Unknown, Value, base_of, fingerprint
from cuda_ls.machine.witnesses import LaunchRecord, Place
from cuda_ls.text.structs import struct

LARGEST_PRODUCT = 1 << 31

Name = str | ir.Site | None
"""Of an input. A site's text is looked up only if the input is new."""
Point = tuple[ir.Node, tuple[ir.Site, ...]]
"""A node, with the calls that lead to it."""


class Step(NamedTuple):
    """The arm that is taken of a branch on open inputs."""

    branch: Point
    arm: int
    inputs: frozenset[Input] = frozenset()
    """Of the condition, for as long as the other arms are alive too."""


class Goal(NamedTuple):
    """A launch that rests on open inputs."""

    launch: Point
    kernel: ir.Function | None
    path: dict[Point, int]


@struct
class Arrival:
    """What a run had when it got to its goal."""

    grid: list[Value]
    block: list[Value]
    arguments: list[Value]
    """With the fields of structs, and the sizes of allocations."""
    lacking: frozenset[Input]
    wide: list[Value]
    """The arguments of 64 bits."""
    unused: list[Value]
    """The extents along y and z whose indices the kernel never reads."""
    record: LaunchRecord | None = None
    row_widths: dict[Input, int] = field(default_factory=dict)
    has_chosen_more: bool = False
    """The kernel has chosen sizes too, as it read them from memory."""


class OpenBuffer(Buffer):
    """What an open pointer leads to. It may be a struct of the host's or an array on the device."""

    def __init__(self, number: int, name: str, space: Space, size: int | None, place: Place) -> None:
        super().__init__(number, name, space, size, place)
        self.uniform_state, self.is_open = UNKNOWN, True
        self.pointer: Input | None = None
        self.fields: dict[int, tuple[Scalar, Value]] = {}
        """What the host has stored in it."""

    def forget(self) -> None:
        super().forget()
        self.fields = {}

    @property
    def is_forgotten(self) -> bool:
        return super().is_forgotten and not self.fields

    def held_pointers(self) -> list[Value]:
        return [value for type, value in self.fields.values() if type.size == 8]


@struct
class Trace:
    memory: Memory
    inputs: dict[object, Input]
    """By where they are found, which is the same in all runs from one entry point."""
    choice: Choice
    goal: Goal | None
    """None in the survey, which takes every way and finds the goals."""
    goals: list[Goal] = field(default_factory=list)
    arrival: Arrival | None = None
    path: list[Step] = field(default_factory=list)
    jumps: dict[ir.Label, frozenset[Input]] = field(default_factory=dict)
    """The inputs that decide whether each block has been left early."""
    doubts: list[Open] = field(default_factory=list)
    """The conditions that could not be decided."""
    tests: list[Test] = field(default_factory=list)
    kept: list[Test] = field(default_factory=list)
    """Those that went the goal's way."""
    required: list[Test] = field(default_factory=list)
    tied: frozenset[Input] = frozenset()
    """Those that a check on the way compares with chosen ones."""
    strayed_at: int | None = None
    """How many tests there were when the run first left the goal's path."""
    is_too_large: bool = False
    stored: dict[int, Value] = field(default_factory=dict)
    """By address: the bytes of a buffer do not remember their inputs."""
    sizes: dict[int, Value] = field(default_factory=dict)
    """Of allocations, by address."""
    extents: dict[Allocation, Callable[[], Value]] = field(default_factory=dict)
    """Of tensors' storage. Each sets the buffer's size by all that the host has read, and gives it."""
    rows: dict[OpenBuffer, tuple[int, int]] = field(default_factory=dict)
    """Of a tensor whose inner sizes are not read: the product of the outer ones, and an element's bytes."""
    shapes: dict[Primitive, list[Value]] = field(default_factory=dict)
    """The grid and the block of the launch whose assumptions the host is testing."""
    launchers: dict[ir.Site | None, set[ir.Function]] = field(default_factory=dict)
    """The instances of each template that have led to a launch."""
    values: dict[Input, Value] = field(default_factory=dict)

    @property
    def wants_smaller_sizes(self) -> bool:
        return self.is_too_large and not self.choice.held and self.choice.size > SIZES[-1]

    def input(self, key: object, name: Name, type: Scalar, may_be_rounded: bool = False) -> Input:
        key = key, type.size, type.kind is Kind.POINTER, type.kind is Kind.FLOAT
        if key not in self.inputs:
            is_size = type.size >= 4 and type.kind is not Kind.POINTER
            self.inputs[key] = Input(_spelled(name), type, len(self.inputs), None if is_size else 1)
            self.inputs[key].may_be_rounded = may_be_rounded
        return self.inputs[key]

    def value(self, input: Input) -> Value:
        if input not in self.values:
            self.values[input] = self._first_value(input)
        return self.values[input]

    def _first_value(self, input: Input) -> Value:
        inputs, number = frozenset([input]), self.choice.value(input)
        if input.type.kind is Kind.POINTER:
            if number:
                buffer = self.memory.allocate(OpenBuffer, "", Space.MANAGED, None, Place(None))
                buffer.pointer, number = input, buffer.address
        elif input not in self.choice.bound:
            return Open(Unknown(fingerprint(input.order) & 0x7FFFFFFF), inputs, input)
        return chosen(number, input, inputs) if isinstance(number, int | float) else number

    def opened(
        self, value: Value, key: object, name: Name, type: Scalar, may_be_rounded: bool = False
    ) -> Value:
        """An unknown that no input explains becomes an input itself."""
        if is_unexplained(value):
            if type.kind is Kind.POINTER:
                for allocation in self.memory.escaped:
                    allocation.may_be_written = True  # The pointer may lead to it.
            return self.value(self.input(key, name, type, may_be_rounded))
        return value

    def derived(self, result: Value, how: Operation, operands: list[Value], type: Scalar | None) -> Value:
        if how.operator is ir.Operator.MULTIPLY and any(isinstance(each, Chosen) for each in operands):
            left, right = operands
            if isinstance(left, int) and isinstance(right, int):
                self.is_too_large |= abs(left * right) >= LARGEST_PRODUCT
        pointers = [found for each in operands if (found := _open_pointer(each))]
        is_number = type == POINTER and how.is_conversion and not base_of(result)
        if is_number and not pointers and isinstance(operands[0], Open | Chosen):
            # It was of a type that is not seen, and so is no size.
            key = lacking(operands) | resting_on(operands)
            return self.opened(Unknown(0), key, "a pointer", POINTER)
        if not pointers:
            return derived(result, how, operands)
        if type is None or type.size == 8 or any(each and not _open_pointer(each) for each in operands):
            return operands[0] if len(operands) == 1 and result == operands[0] else result
        # An open pointer leads somewhere, but whether it is null is not known until it is chosen.
        if type.kind is Kind.BOOL and len(pointers) == 1 and pointers[0] not in self.choice.bound:
            return Open(Unknown(0), frozenset(pointers))
        return derived(result, how, operands) if type.kind is Kind.BOOL and len(pointers) == 1 else result

    def decided(self, value: Value, is_of_loop: bool = False) -> None:
        if isinstance(value, Open):
            self.doubts.append(value)
        elif isinstance(value, Chosen) and not is_of_loop:
            self.tests.append(Test(value.term, bool(value)))

    def joined(self, one: Value, other: Value, result: Value) -> Value:
        """Of two arms. It rests on whatever decides between them."""
        if not isinstance(result, Unknown) or result is one or result.state != UNKNOWN:
            return result
        if isinstance(one, int) and isinstance(other, int) and one == other:
            return one
        inputs = lacking([one, other]) | self.deciding()
        return Open(result, inputs) if inputs else result

    def deciding(self) -> frozenset[Input]:
        return frozenset().union(*(step.inputs for step in self.path), *self.jumps.values())


class _Process(Protocol):
    trace: Trace | None


class _Machine(Protocol):
    width: int

    @property
    def process(self) -> _Process: ...


def trace_of(machine: _Machine) -> Trace | None:
    """Only the host's one lane is traced."""
    return None if machine.width else machine.process.trace


def _spelled(name: Name) -> str:
    return name if isinstance(name, str) else "".join(name.text.split()) if name else "a size"


def is_unexplained(value: Value) -> bool:
    return type(value) is Unknown and value.state == UNKNOWN and not value.base


def _open_pointer(value: Value) -> Input | None:
    found = as_input(value.term) if isinstance(value, Chosen) else None
    return found if found and found.type.kind is Kind.POINTER else None
