"""A kernel's asynchronous copies, and its wait for the kernel before it."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.checkers.async_copies import AsyncCopies
from cuda_ls.machine.intrinsics.storage import copy, overwrite
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.maths import unknown_function
from cuda_ls.machine.state import Machine
from cuda_ls.machine.streams.launching import Footprints
from cuda_ls.machine.values import NOT_INTEGER, Unknown, Value, base_of

_WINDOW = 1 << 20
"""Each shared array has one among the offsets, with room to overrun it on both sides."""


def _checker(machine: Machine) -> AsyncCopies:
    """Only a kernel that has such copies pays for it."""
    found = next((each for each in machine.observers if isinstance(each, AsyncCopies)), None)
    if found is None:
        machine.observers.append(found := AsyncCopies(machine.width))
    return found


@implements(Primitive.COPY_ASYNC)
def _copy_async(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    to, start, size, read = arguments
    # A source that is not read in full may well be out of bounds.
    is_whole = machine.uniform(read) == machine.uniform(size)
    target = copy(machine, node, to, start, size) if is_whole else overwrite(machine, node, to, size)
    if target and target.is_located and machine.threads:
        _checker(machine).issue(machine, target.access)
    return 0


@implements(Primitive.COMMIT_COPIES)
def _commit(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    _checker(machine).commit(machine)
    return 0


@implements(Primitive.AWAIT_COPIES)
def _await(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    left = arguments[0] if arguments else None
    if isinstance(left, NOT_INTEGER):
        _checker(machine).forget()
    else:
        _checker(machine).wait(machine, left)
    return 0


@implements(Primitive.SHARED_OFFSET)
def _shared_offset(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    address, arrays = arguments[0], list(machine.shared.values())
    machine.memory.escape(arguments)
    array = None if isinstance(address, NOT_INTEGER) else machine.memory.at(base_of(machine.gather(address)))
    if array is None or array not in arrays or isinstance(address, NOT_INTEGER):
        return unknown_function(arguments)
    return address - array.address + arrays.index(array) * _WINDOW + _WINDOW // 2


@implements(Primitive.SHARED_ADDRESS)
def _shared_address(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    offset, arrays = arguments[0], list(machine.shared.values())
    if not isinstance(offset, NOT_INTEGER):
        windows: list[int] = np.unique(machine.gather(offset) // _WINDOW).tolist()
        if len(windows) == 1 and 0 <= windows[0] < len(arrays):
            return arrays[windows[0]].address + offset % _WINDOW - _WINDOW // 2
    return Unknown(unknown_function(arguments).bits)


@implements(Primitive.AWAIT_GRID)
def _await_grid(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    for observer in machine.observers:
        if isinstance(observer, Footprints):
            observer.recording.is_early = False
    return 0
