"""A tensor. One that a run is given has open inputs for its properties, and one that it makes has values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import field, replace
from functools import reduce

from cuda_ls.ir.nodes import Operator
from cuda_ls.ir.types import BOOL, INT32, INT64, Scalar, Space
from cuda_ls.machine.allocations import FORGOTTEN, Allocation, Buffer, Cells
from cuda_ls.machine.inputs.terms import Chosen, Input, Open, computed, inputs_in, lacking
from cuda_ls.machine.inputs.trace import OpenBuffer, Trace
from cuda_ls.machine.process import Process
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import Place
from cuda_ls.text.structs import struct

MAX_RANK = 8
CPU, CUDA = 0, 1
"""The numbers of `c10::DeviceType`."""
_FLOAT = 6
_ITEM_SIZES = (1, 1, 2, 4, 8, 2, 4, 8, 4, 8, 16, 1, 1, 1, 4, 2)
"""By the number of a `c10::ScalarType`."""
_PROPERTIES = {
    "dim": (INT64, 2, range(MAX_RANK + 1)),
    "dtype": (INT32, _FLOAT, range(len(_ITEM_SIZES))),
    "device": (INT32, CUDA, range(2)),
    "get_device": (INT32, 0, range(2)),
    "is_contiguous": (BOOL, 1, range(2)),
}
"""Of a given tensor: the type of each, the value that is tried first, and the others."""


def product(factors: Iterable[Value]) -> Value:
    one: Value = 1
    return reduce(times, factors, one)


def times(left: Value, right: Value) -> Value:
    if type(left) is int and left == 1:
        return right
    return computed(Operator.MULTIPLY, left, right, INT64)


class Handle(Allocation):
    """What a `Tensor` object points to. Code that is not seen may write its data, but not its shape."""

    tensor: Tensor

    def forget(self) -> None:
        pass

    @property
    def is_forgotten(self) -> bool:
        return True

    def held_pointers(self) -> list[Value]:
        return [self.tensor.storage.buffer.address]


@struct
class Storage:
    buffer: Buffer
    owner: Tensor | None = None
    """The tensor that fills it exactly."""
    item_size: int | None = None
    """As the type of a `data_ptr<T>()` has shown it."""


@struct
class Tensor:
    process: Process
    shape: Cells | OpenBuffer
    """The array of its sizes, which `sizes()` points to."""
    properties: dict[str, Callable[[], Value]]
    """They are put off, since only those that the code asks for are chosen."""
    storage: Storage
    name: str = ""
    strides: list[Value] | None = None
    """None if its elements lie in order."""
    offset: Value = 0
    is_as_given: bool = False
    """It has whatever layout the entry point's caller gave it."""
    asked: set[str] = field(default_factory=set)

    def __getitem__(self, name: str) -> Value:
        self.asked.add(name)
        return self.properties[name]()

    def unknown(self, *reasons: Value) -> Value:
        inputs, value = lacking(reasons), self.process.unknown()
        return Open(value, inputs) if inputs else value

    def size(self, axis: int) -> Value:
        trace = self.process.trace
        if isinstance(self.shape, OpenBuffer) and trace:
            return trace.value(self.size_input(trace, axis))
        cell = self.shape.contents.get(8 * axis) if isinstance(self.shape, Cells) else None
        return cell[1] if cell else self.unknown(self["dim"])

    def size_input(self, trace: Trace, axis: int) -> Input:
        assert isinstance(self.shape, OpenBuffer)
        input = trace.input((self.shape.pointer, 8 * axis), "", INT64)
        input.name = f"{self.shape.name}.size({axis})"
        return input

    def sizes(self) -> list[Value] | None:
        rank = self["dim"]
        return [self.size(axis) for axis in range(rank)] if isinstance(rank, int) else None

    def numel(self) -> Value:
        self.asked.add("numel")
        sizes = self.sizes()
        return self.unknown(self["dim"]) if sizes is None else product(sizes)

    def all_strides(self) -> list[Value] | None:
        sizes = self.sizes()
        if self.strides is not None or sizes is None:
            return self.strides
        return [product(sizes[axis + 1 :]) for axis in range(len(sizes))]

    def item_size(self) -> Value:
        """A type that was merely chosen says nothing of the real one."""
        dtype, trace = self["dtype"], self.process.trace
        if self.storage.item_size:
            return self.storage.item_size
        if not isinstance(dtype, int) or not 0 <= dtype < len(_ITEM_SIZES):
            return self.unknown(dtype)
        tested = {each for test in trace.kept for each in inputs_in(test.term)} if trace else set()
        return (
            self.unknown() if isinstance(dtype, Chosen) and not dtype.inputs <= tested else _ITEM_SIZES[dtype]
        )

    def view(self, sizes: list[Value] | None, rank: Value | None = None) -> Tensor:
        """Of the same storage. Without `sizes`, its shape is unknown."""
        count = len(sizes) if sizes is not None else rank if rank is not None else self.unknown()
        properties = self.properties | {"dim": lambda: count}
        return replace(self, shape=shape_of(self.process, sizes), properties=properties, asked=set())

    def handle(self) -> int:
        handle = self.process.memory.allocate(Handle, "", Space.HOST, 0, Place(None))
        handle.tensor = self
        return handle.address


def shape_of(process: Process, sizes: list[Value] | None) -> Cells:
    shape = process.memory.allocate(Cells, "", Space.HOST, None, Place(None))
    shape.contents = FORGOTTEN | {8 * axis: (INT64, size) for axis, size in enumerate(sizes or ())}
    shape.is_const = True
    return shape


def given(process: Process, trace: Trace, opened: OpenBuffer, name: str, place: Place) -> Tensor:
    """The tensor behind an open pointer."""
    known: dict[OpenBuffer, Tensor] = process.checkers.setdefault(Tensor, {})

    def open_input(method: str, type: Scalar, usual: int, allowed: range) -> Callable[[], Value]:
        def value() -> Value:
            input = trace.input((opened.pointer, method), f"{name}.{method}()", type)
            input.usual, input.allowed = usual, allowed
            return trace.value(input)

        return value

    if opened not in known:
        opened.name = name
        data = process.memory.allocate(OpenBuffer, "", Space.GLOBAL, None, place)
        data.pointer = trace.input((opened.pointer, "data"), name, INT64)
        properties = {method: open_input(method, *facts) for method, facts in _PROPERTIES.items()}
        tensor = known[opened] = Tensor(process, opened, properties, Storage(data), name)
        tensor.storage.owner, tensor.is_as_given = tensor, True
    return known[opened]
