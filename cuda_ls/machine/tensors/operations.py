"""What the prelude's `Tensor` asks of the machine, by the name that it gives to `Primitive.TENSOR`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import INT64, Space
from cuda_ls.machine.accesses import NotIndependent, offset_address
from cuda_ls.machine.allocations import Buffer, Cells
from cuda_ls.machine.expressions import load_host
from cuda_ls.machine.inputs.terms import Input, computed
from cuda_ls.machine.inputs.trace import OpenBuffer
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.state import Machine
from cuda_ls.machine.tensors.extents import bound
from cuda_ls.machine.tensors.model import (
    CPU,
    MAX_RANK,
    Handle,
    Storage,
    Tensor,
    given,
    product,
    shape_of,
    times,
)
from cuda_ls.machine.tensors.pointers import note_question
from cuda_ls.machine.values import KNOWN, UNKNOWN, UNWRITTEN, Value
from cuda_ls.machine.witnesses import Place

_STATES = (UNWRITTEN, KNOWN, UNKNOWN)
"""Of a new tensor's elements, by the prelude's numbers for `empty`, `zeros` and the rest."""
_OPERATION_STEPS = 10


@implements(Primitive.TENSOR)
def _tensor(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    if machine.deferred is not None:
        raise NotIndependent
    assert isinstance(node.arguments[0], ir.Constant)
    name, operands = str(node.arguments[0].value), arguments[1:]
    machine.steps += _OPERATION_STEPS
    call = _Call(machine, node)
    if machine.width:
        return machine.process.unknown()
    if name == "make":
        return call.make(*operands)
    tensor = call.tensor_at(operands[0])
    if tensor is None:
        return call.lost(operands[0])
    note_question(machine, tensor, name, call.place)
    if name in tensor.properties:
        return tensor[name]
    operation: Callable[..., Value] = getattr(call, name)
    return operation(tensor, *operands[1:])


class _Call:
    def __init__(self, machine: Machine, node: ir.Intrinsic) -> None:
        self.machine, self.process, self.node = machine, machine.process, node
        self.place: Place = machine.place(node.site)

    def tensor_at(self, handle: Value) -> Tensor | None:
        found = self.machine.memory.at(handle) if isinstance(handle, int) else None
        if isinstance(found, OpenBuffer) and found.pointer and self.process.trace:
            return given(self.process, self.process.trace, found, _name_of(found.pointer), self.place)
        return found.tensor if isinstance(found, Handle) else None

    def lost(self, handle: Value) -> Value:
        self.machine.memory.escape([handle])
        return self._blank().unknown(handle)

    def _blank(self) -> Tensor:
        buffer = self.machine.memory.allocate(Buffer, "", Space.GLOBAL, None, self.place)
        buffer.region = self.machine.region
        return Tensor(self.process, shape_of(self.process, None), {}, Storage(buffer))

    def _listed(self, first: Value, count: Value) -> list[Value] | None:
        if not isinstance(count, int) or not 0 <= count <= MAX_RANK:
            return None
        addresses = (offset_address(first, axis, INT64.size) for axis in range(count))
        return [load_host(self.machine, self.node, address, INT64) for address in addresses]

    def _axis(self, tensor: Tensor, axis: Value, extra: int = 0) -> int | None:
        """None if it cannot be told. PyTorch throws if the tensor has no such axis, which ends this way."""
        trace = self.process.trace
        if not isinstance(axis, int):
            return None
        is_asked = "dim" in tensor.asked or axis < 0
        rank = tensor["dim"] if is_asked else tensor.properties["dim"]()
        if not isinstance(rank, int):
            return axis if axis >= 0 else None
        exists = computed(ir.Operator.GREATER, rank, (axis if axis >= 0 else -axis - 1) - extra, INT64)
        if trace:
            trace.decided(exists)
        if not exists:
            self.machine.mask = False
            return None
        return axis % (rank + extra)

    # New tensors

    def make(
        self, first: Value, count: Value, dtype: Value, device: Value, index: Value, state: Value
    ) -> Value:
        tensor = self._blank()
        shape = self.machine.memory.at(first) if isinstance(first, int) else None
        # Sharing another tensor's array of sizes needs no rank.
        is_shape = isinstance(shape, OpenBuffer) or (isinstance(shape, Cells) and shape.is_const)
        if isinstance(shape, OpenBuffer | Cells) and is_shape and first == shape.address:
            tensor.shape = shape
        else:
            tensor.shape = shape_of(self.process, self._listed(first, count))
        values = {"dim": count, "dtype": dtype, "device": device, "get_device": index, "is_contiguous": 1}
        tensor.properties = {name: partial(_itself, value) for name, value in values.items()}
        tensor.storage.owner, buffer = tensor, tensor.storage.buffer
        buffer.space = Space.HOST if type(device) is int and device == CPU else Space.GLOBAL
        buffer.reset(_STATES[state] if isinstance(state, int) else UNKNOWN)
        buffer.may_be_written = self.machine.is_summarising
        return tensor.handle()

    def contiguous(self, tensor: Tensor) -> Value:
        if tensor.strides is None:
            properties = tensor.properties | {"is_contiguous": lambda: 1}
            return replace(tensor, properties=properties, is_as_given=False).handle()
        rank, dtype, device, index = (tensor[name] for name in ("dim", "dtype", "device", "get_device"))
        return self.make(tensor.shape.address, rank, dtype, device, index, _STATES.index(UNKNOWN))

    # Questions

    def size(self, tensor: Tensor, axis: Value) -> Value:
        own = self._axis(tensor, axis)
        return tensor.unknown(axis, tensor["dim"]) if own is None else tensor.size(own)

    def stride(self, tensor: Tensor, axis: Value) -> Value:
        strides, own = tensor.all_strides(), self._axis(tensor, axis)
        return tensor.unknown(axis, tensor["dim"]) if own is None or strides is None else strides[own]

    def numel(self, tensor: Tensor) -> Value:
        return tensor.numel()

    def sizes(self, tensor: Tensor) -> Value:
        return tensor.shape.address

    def strides(self, tensor: Tensor) -> Value:
        strides = tensor.all_strides()
        return tensor.unknown(tensor["dim"]) if strides is None else shape_of(self.process, strides).address

    def element_size(self, tensor: Tensor) -> Value:
        return tensor.item_size()

    def data(self, tensor: Tensor, item_size: Value) -> Value:
        """`item_size` is 0 for a `void *`. PyTorch checks any other type against the tensor's."""
        storage, trace = tensor.storage, self.process.trace
        if isinstance(item_size, int) and item_size:
            storage.item_size = item_size
        if trace:
            trace.extents[storage.buffer] = partial(bound, storage)
        if not isinstance(storage.buffer, OpenBuffer):
            bound(storage)
        if type(tensor.offset) is int and tensor.offset == 0:
            return storage.buffer.address
        return offset_address(storage.buffer.address, times(tensor.offset, tensor.item_size()), 1)

    def write(self, tensor: Tensor) -> Value:
        self.machine.memory.forget([tensor.storage.buffer])
        return 0

    # Views

    def reshape(self, tensor: Tensor, first: Value, count: Value) -> Value:
        source = self.tensor_at(self.contiguous(tensor))
        assert source
        sizes = self._listed(first, count)
        if sizes and (free := [axis for axis, size in enumerate(sizes) if type(size) is int and size == -1]):
            rest = product(size for axis, size in enumerate(sizes) if axis != free[0])
            sizes[free[0]] = computed(ir.Operator.DIVIDE, source.numel(), rest, INT64)
        elif sizes and source.storage.owner and isinstance(source.storage.buffer, OpenBuffer):
            source.storage.owner = None  # The two shapes must agree, and that was not seen to.
        return source.view(sizes, count).handle()

    def unsqueeze(self, tensor: Tensor, axis: Value) -> Value:
        sizes, own = tensor.sizes(), self._axis(tensor, axis, extra=1)
        if sizes is None or own is None or tensor.strides is not None:
            return self._some_view(tensor, axis)
        return tensor.view([*sizes[:own], 1, *sizes[own:]]).handle()

    def transpose(self, tensor: Tensor, one: Value, other: Value) -> Value:
        sizes, strides = tensor.sizes(), tensor.all_strides()
        first, second = self._axis(tensor, one), self._axis(tensor, other)
        if sizes is None or strides is None or first is None or second is None:
            return self._some_view(tensor, one, other)
        order = list(range(len(sizes)))
        order[first], order[second] = second, first
        return self._strided(tensor, [sizes[axis] for axis in order], [strides[axis] for axis in order], 0)

    def permute(self, tensor: Tensor, first: Value, count: Value) -> Value:
        sizes, strides = tensor.sizes(), tensor.all_strides()
        listed = [self._axis(tensor, axis) for axis in self._listed(first, count) or ()]
        order = [axis for axis in listed if axis is not None]
        if sizes is None or strides is None or sorted(order) != list(range(len(sizes))):
            return self._some_view(tensor, count)
        return self._strided(tensor, [sizes[axis] for axis in order], [strides[axis] for axis in order], 0)

    def narrow(self, tensor: Tensor, axis: Value, start: Value, length: Value, drops_axis: Value) -> Value:
        sizes, strides, own = tensor.sizes(), tensor.all_strides(), self._axis(tensor, axis)
        if sizes is None or strides is None or own is None or (isinstance(start, int) and start < 0):
            return self._some_view(tensor, axis)
        offset, kept = times(start, strides[own]), slice(0 if drops_axis else 1)
        sizes[own : own + 1] = [length][kept]
        strides = strides[:own] + strides[own : own + 1][kept] + strides[own + 1 :]
        return self._strided(tensor, sizes, None if own == 0 and not tensor.strides else strides, offset)

    def _strided(
        self, tensor: Tensor, sizes: list[Value], strides: list[Value] | None, offset: Value
    ) -> Value:
        view = tensor.view(sizes)
        view.strides, view.offset = strides, computed(ir.Operator.ADD, tensor.offset, offset, INT64)
        if strides is not None:
            view.properties["is_contiguous"] = lambda: 0
        return view.handle()

    def _some_view(self, tensor: Tensor, *reasons: Value) -> Value:
        self.write(tensor)  # What is written through it would be lost.
        return tensor.unknown(tensor["dim"], *reasons)


def _itself(value: Value) -> Value:
    return value


def _name_of(handle: Input) -> str:
    """The parameter that holds it, or else the member `x` of the `x.size(0)` in which it was first read."""
    holder = handle.parent.name if handle.parent else "this"
    return holder if holder != "this" else handle.name.partition(".")[0]
