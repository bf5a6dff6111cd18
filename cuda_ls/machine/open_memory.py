"""Chooses the sizes and pointers that a kernel reads from memory which the run did not see being filled."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Scalar, Space
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.process import Process
from cuda_ls.machine.state import Access, Machine
from cuda_ls.machine.values import UNKNOWN
from cuda_ls.machine.witnesses import Place


def unseen_buffer(process: Process, space: Space) -> Buffer:
    buffer = process.memory.allocate(Buffer, "", space, None, Place(None))
    buffer.reset(UNKNOWN)
    buffer.is_open = True
    return buffer


def choose(machine: Machine, access: Access, allocation: Allocation, offset: int, type: Scalar) -> int | None:
    """For a scalar that all threads read from one place, such as a field of the kernel's parameters."""
    process, record = machine.process, machine.launch
    if process.open_size is None or record is None or not allocation.is_open or allocation in machine.written:
        return None
    if access.is_update or isinstance(ir.without_fields(access.address), ir.Offset):
        return None  # A counter changes, and the elements of an array differ.
    if type.kind is Kind.UNSIGNED and type.size == 8 < access.size:
        return None  # A word of a struct that is copied without its types may be a pointer.
    key = allocation.address + offset
    if type.kind is Kind.POINTER and key not in process.open_values:
        process.open_values[key] = unseen_buffer(process, Space.GLOBAL).address
    elif type.kind in (Kind.SIGNED, Kind.UNSIGNED) and type.size >= 4 and key not in process.open_values:
        process.open_values[key] = process.open_size
        record.chosen.append((access.place.site.text if access.place.site else "a size", process.open_size))
    return process.open_values.get(key) if type.kind is not Kind.FLOAT and type.size >= 4 else None
