"""Follows each tensor's `data_ptr` to the launches that get it, and to the host's own accesses."""

from dataclasses import field

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.contracts import TensorFault, TensorMisuse
from cuda_ls.machine.inputs.terms import Input, Open, term_of
from cuda_ls.machine.inputs.trace import OpenBuffer
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.tensors.model import CUDA, Tensor, times
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import Place
from cuda_ls.text.structs import struct

_MINDS_LAYOUT = ("stride", "strides", "is_contiguous")


@struct
class _Uses:
    """Of one storage, by any of its views."""

    pointers: list[tuple[Tensor, Place]] = field(default_factory=list)
    is_layout_minded: bool = False
    is_on_device: bool = False


class _Pointers(Observer):
    def __init__(self) -> None:
        self.uses: dict[Allocation, _Uses] = {}

    def access(self, machine: Machine, access: Access) -> None:
        uses = self.uses.get(access.allocation) if access.allocation else None
        if uses and uses.is_on_device and uses.pointers and not access.is_copy:
            _report(machine, TensorMisuse(access.place, TensorFault.ON_DEVICE, [uses.pointers[-1][1]]))
            uses.pointers = []  # Once is enough.


def _report(host: Machine, misuse: TensorMisuse) -> None:
    host.process.session.tensor_misuses.setdefault(misuse.key, misuse)


def note_question(host: Machine, tensor: Tensor, name: str, place: Place) -> None:
    """`name` is that of the operation."""
    if name != "data" and name not in _MINDS_LAYOUT:
        return
    pointers: _Pointers | None = host.process.checkers.get(_Pointers)
    if pointers is None:
        pointers = host.process.checkers[_Pointers] = _Pointers()
        host.observers.append(pointers)
    uses = pointers.uses.setdefault(tensor.storage.buffer, _Uses())
    if name in _MINDS_LAYOUT:
        uses.is_layout_minded = True
        return
    uses.pointers.append((tensor, place))
    # A tensor that takes its device from a given one may well be on the CPU.
    device = None if tensor.name else tensor.properties["device"]()
    uses.is_on_device |= type(device) is int and device == CUDA


def check_tensors(host: Machine, node: ir.Launch, arguments: list[Value]) -> None:
    pointers: _Pointers | None = host.process.checkers.get(_Pointers)
    if pointers is None:
        return
    found: dict[TensorFault, list[Place]] = {}
    for buffer in host.memory.reachable(arguments):
        uses = pointers.uses.get(buffer)
        if uses and uses.pointers:
            faults = {_fault(host, tensor, uses, arguments) for tensor, _ in uses.pointers}
            # Which of a storage's pointers the kernel got is not known.
            if len(faults) == 1 and (fault := faults.pop()):
                found.setdefault(fault, []).append(uses.pointers[-1][1])
            uses.is_on_device |= buffer.space is Space.GLOBAL and not host.region
    for fault, places in found.items():
        _report(host, TensorMisuse(host.place(node.site), fault, places))


def _fault(host: Machine, tensor: Tensor, uses: _Uses, arguments: list[Value]) -> TensorFault | None:
    buffer = tensor.storage.buffer
    if buffer.space is Space.HOST:
        return TensorFault.ON_CPU if buffer.size != 0 else None  # An empty one stands for no tensor.
    if uses.is_layout_minded:
        return None
    if tensor.strides is not None:
        return TensorFault.STRIDED if _has_gaps(tensor) and not _gets_pitch(tensor, arguments) else None
    return TensorFault.UNCHECKED if tensor.is_as_given and not _may_be_checked(host, tensor) else None


def _may_be_checked(host: Machine, tensor: Tensor) -> bool:
    """Code that is not seen has had it, or the object that holds it."""
    holders: list[Input] = []
    holder = tensor.shape.pointer if isinstance(tensor.shape, OpenBuffer) else None
    while holder:
        holders.append(holder)
        holder = holder.parent
    return not holders or any(
        each is tensor.storage.buffer or (isinstance(each, OpenBuffer) and each.pointer in holders)
        for each in host.memory.escaped
    )


def _has_gaps(tensor: Tensor) -> bool:
    """An axis of size 1 has no stride to speak of."""
    sizes, strides = tensor.sizes(), tensor.strides
    if sizes is None or strides is None:
        return False
    axes = [(size, stride) for size, stride in zip(sizes, strides, strict=True) if _origin(size) != 1]
    expected: Value = 1
    for size, stride in reversed(axes):
        if _origin(stride) != _origin(expected):
            return True
        expected = times(expected, size)
    return False


def _gets_pitch(tensor: Tensor, arguments: list[Value]) -> bool:
    """The width of the tensor that a slice was cut from serves as its stride."""
    own = [1, *map(_origin, tensor.sizes() or ())]
    pitches = [pitch for pitch in map(_origin, tensor.strides or ()) if pitch not in own]
    return any(_origin(argument) in pitches for argument in arguments)


def _origin(value: Value) -> object:
    """Equal for two numbers that are the same whatever the inputs are."""
    if isinstance(value, Open):
        return value.copy_of or value.inputs
    return term_of(value) if isinstance(value, int) else id(value)
