"""Where a tensor's storage ends. That is known only as far as the run made the tensor, or read its sizes."""

from itertools import takewhile

from cuda_ls.machine.inputs.terms import Input
from cuda_ls.machine.inputs.trace import OpenBuffer, Trace
from cuda_ls.machine.tensors.model import MAX_RANK, Storage, Tensor, product, times
from cuda_ls.machine.values import Value

_MAX_BYTES = 1 << 38


def bound(storage: Storage) -> Value:
    """Gives the buffer its size, and returns what that rests on."""
    tensor, buffer = storage.owner, storage.buffer
    size = _bytes(tensor) if tensor else 0
    buffer.size = int(size) if tensor and isinstance(size, int) and 0 <= size < _MAX_BYTES else None
    return size


def _bytes(tensor: Tensor) -> Value:
    trace, buffer = tensor.process.trace, tensor.storage.buffer
    if not (trace and isinstance(buffer, OpenBuffer) and buffer.pointer):
        return times(tensor.numel(), tensor.item_size())
    read = _sizes_read(trace, tensor)
    if "numel" in tensor.asked or ("dim" in tensor.asked and read):
        rank = tensor["dim"]
        if not isinstance(rank, int):
            return rank
        if len(read) >= rank:
            return times(tensor.numel(), tensor.item_size())
    count = product(map(trace.value, read))
    if read and isinstance(count, int) and tensor.storage.item_size:
        trace.rows[buffer] = count, tensor.storage.item_size
    width = trace.choice.row_widths.get(buffer.pointer)
    return times(count, width) if width and read else tensor.unknown()


def _sizes_read(trace: Trace, tensor: Tensor) -> list[Input]:
    """From the outermost on, up to the first that the host has not asked for."""
    sizes = (tensor.size_input(trace, axis) for axis in range(MAX_RANK))
    return list(takewhile(lambda each: each in trace.values, sizes))
