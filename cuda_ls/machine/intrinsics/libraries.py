"""What a library's call asks of its arguments, and what it does to its arrays."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Space
from cuda_ls.machine.accesses import NotIndependent, Reference
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.checkers.unwritten import check_written
from cuda_ls.machine.contracts import Breach, Contract
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.state import Access, Machine
from cuda_ls.machine.streams.timeline import timeline
from cuda_ls.machine.values import NOT_INTEGER, UNKNOWN, Value, in_lane
from cuda_ls.machine.witnesses import AccessKind

_READS, _WRITES = 1, 2
_HOST, _DEVICE, _EITHER = 0, 1, 2
"""As the prelude numbers an array's uses and its side."""


def _report(
    machine: Machine,
    node: ir.Intrinsic,
    contract: Contract,
    position: int,
    numbers: tuple[int, ...] = (),
    allocation: Allocation | None = None,
) -> None:
    """One call has one fault, however many of its arguments show it."""
    place = machine.place(node.site)
    is_block_assumed = machine.launch and machine.launch.is_block_assumed
    if machine.region or machine.is_summarising or (is_block_assumed and contract is not Contract.WHOLE_WARP):
        return
    if not any(isinstance(each, Breach) and each.place.site == place.site for each in machine.witnesses):
        machine.report(Breach(place, contract, position, numbers, allocation.storage if allocation else None))


@implements(Primitive.REQUIRE)
def _require(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    name, (_, holds, *numbers) = node.arguments[0], arguments
    assert isinstance(name, ir.Constant)
    known = [number for number in numbers if not isinstance(number, NOT_INTEGER)]
    if isinstance(holds, NOT_INTEGER) or len(known) < len(numbers) or np.all(machine.gather(holds)):
        return 0
    if machine.deferred is not None:
        raise NotIndependent
    lane = int(machine.active[np.argmin(machine.gather(holds))]) if machine.width else 0
    position, *rest = (in_lane(number, lane) for number in known)
    _report(machine, node, Contract[str(name.value).upper()], position, tuple(rest))
    return 0


def _allocation(machine: Machine, address: Value) -> Allocation | None:
    """None unless the run saw it made."""
    allocation = machine.memory.at(address) if isinstance(address, int) else None
    return allocation if allocation and not allocation.is_open else None


def side_of(allocation: Allocation | None) -> int:
    if allocation is None or allocation.is_open or allocation.is_pinned:
        return _EITHER
    return {Space.HOST: _HOST, Space.LOCAL: _HOST, Space.GLOBAL: _DEVICE}.get(allocation.space, _EITHER)


@implements(Primitive.SIDE)
def _side(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    return _EITHER if machine.threads else side_of(_allocation(machine, arguments[0]))


@implements(Primitive.ROOM)
def _room(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    allocation, address = _allocation(machine, arguments[0]), arguments[0]
    if allocation is None or allocation.size is None or not isinstance(address, int):
        return machine.process.unknown()
    return allocation.address + allocation.size - address


@implements(Primitive.IS_COOPERATIVE)
def _is_cooperative(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    launch = machine.launch.node if machine.launch else None
    return int(launch is None or launch.may_cooperate)


@implements(Primitive.OPERAND)
def _operand(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    if machine.deferred is not None:
        raise NotIndependent
    address = arguments[0]
    position, use, side, size, rows, columns, leading = map(machine.uniform, arguments[1:])
    assert position is not None and use is not None
    if not machine.threads:
        timeline(machine.process).wait_for_all()  # Its stream is not followed.
    if rows == 0 or columns == 0:
        return 0
    allocation = None if machine.threads else _allocation(machine, address)
    if {side, side_of(allocation)} == {_HOST, _DEVICE}:
        contract = Contract.DEVICE_MEMORY if side == _DEVICE else Contract.HOST_MEMORY
        _report(machine, node, contract, position, (), allocation)
    elif size and rows and columns and leading is not None and min(rows, columns) > 0:
        shape = rows, columns, leading
        if _fits(machine, node, position, address, size, shape) and allocation:
            _touch(machine, node, address, use, size, shape)
            return 0
    arrays = machine.memory.pointees(address)
    for observer in machine.observers:
        for array in arrays:
            observer.lost_access(machine, array)
    if use & _WRITES:
        machine.memory.forget(arrays or machine.memory.escaped)
        machine.written.update(arrays)
    return 0


def _fits(
    machine: Machine,
    node: ir.Intrinsic,
    position: int,
    address: Value,
    size: int,
    shape: tuple[int, int, int],
) -> bool:
    rows, columns, leading = shape
    if leading < rows:
        # Sizes that were chosen need not fit together, unless one stands in the other's place.
        if not machine.process.chosen or leading == columns:
            _report(machine, node, Contract.LEADING_DIMENSION, position, shape)
        return False
    room = _room(machine, node, [address])
    if isinstance(room, int) and room < (leading * (columns - 1) + rows) * size:
        numbers = (*shape, max(room, 0) // size)
        _report(machine, node, Contract.ROOM, position, numbers, _allocation(machine, address))
        return False
    return True


def _touch(
    machine: Machine, node: ir.Intrinsic, address: Value, use: int, size: int, shape: tuple[int, int, int]
) -> None:
    """Of a matrix with gaps, the first column stands for what is read, and the gaps count as written."""
    rows, columns, leading = shape
    extent = (leading * (columns - 1) + rows) * size
    kind = AccessKind.WRITE if use == _WRITES else AccessKind.READ
    length = extent if leading == rows else rows * size
    access = Access(machine.place(node.site), node.arguments[0], kind, length, 1, is_copy=True)
    is_located, allocation = Reference(machine, access, address).is_located, access.allocation
    if use & _READS and is_located and isinstance(allocation, Buffer):
        check_written(machine, access, allocation)
    if use & _WRITES and allocation and isinstance(address, int):
        machine.written.add(allocation)
        is_part = isinstance(allocation, Buffer) and extent != allocation.size and not machine.region
        if is_part and isinstance(allocation, Buffer) and machine.memory.track(allocation):
            assert allocation.states is not None
            start = address - allocation.address
            allocation.states[start : start + extent] = UNKNOWN
        else:
            machine.memory.forget([allocation])
