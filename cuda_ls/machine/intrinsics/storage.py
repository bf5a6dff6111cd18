"""Allocating, copying and filling."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import UINT8, UINT32, Scalar, Space
from cuda_ls.machine.accesses import NotIndependent, Reference
from cuda_ls.machine.allocations import REST, Buffer, Cells
from cuda_ls.machine.arithmetic import to_bits
from cuda_ls.machine.checkers.unwritten import check_written
from cuda_ls.machine.expressions import copy_scalars, plain_layout, type_of
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.maths import unknown_function
from cuda_ls.machine.state import Access, Machine
from cuda_ls.machine.streams.timeline import timeline
from cuda_ls.machine.values import ADDRESS_BITS, KNOWN, UNKNOWN, Value, bits_of
from cuda_ls.machine.witnesses import AccessKind

_MAX_SIZE = 1 << (ADDRESS_BITS - 2)
_MAX_FILLED_CELLS = 512
_MAX_ROWS = 512
_STEPS_PER_ROW = 10
_BYTES_PER_STEP = 2_000


def _size(machine: Machine, value: Value) -> int | None:
    size = machine.uniform(value)
    return size if size is not None and 0 <= size < _MAX_SIZE else None


def _refuse_side_by_side(machine: Machine) -> None:
    if machine.deferred is not None:
        raise NotIndependent


@implements(Primitive.ALLOCATE)
def _allocate(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    _refuse_side_by_side(machine)
    if machine.width:
        return machine.process.unknown()  # Each thread gets memory of its own.
    space = Space(int(bits_of(arguments[1])))
    buffer = machine.memory.allocate(
        Buffer, "", space, _size(machine, arguments[0]), machine.place(node.site)
    )
    buffer.region = machine.region
    # One that stands for those of many rounds must not count as unwritten.
    buffer.may_be_written = machine.is_summarising
    return buffer.address


@implements(Primitive.RESIZE)
def _resize(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    _refuse_side_by_side(machine)
    for buffer in machine.memory.pointees(arguments[0]):
        if isinstance(buffer, Buffer):
            buffer.size = _size(machine, arguments[1]) if machine.region <= buffer.region else None
            if buffer.size is None:
                machine.memory.forget([buffer])
    return 0


@implements(Primitive.FREE)
def _free(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    _refuse_side_by_side(machine)
    _may_wait(machine, arguments[0])
    if isinstance(arguments[0], int) and not machine.region:
        for buffer in machine.memory.pointees(arguments[0]):
            machine.memory.free(buffer)
    return 0


def _may_wait(machine: Machine, address: Value) -> None:
    """A library that is given device memory may wait, unless the prelude says which stream it works on."""
    if machine.width or (order := timeline(machine.process)).work:
        return
    if not all(held.space is Space.HOST for held in machine.memory.pointees(address)):
        order.wait_for_all()


@implements(Primitive.CLOBBER, Primitive.ESCAPE)
def _clobber(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    if node.primitive is Primitive.ESCAPE:
        machine.memory.escape(arguments)
    _may_wait(machine, arguments[0])
    _lose(machine, arguments[0])
    return arguments[0]


def _lose(machine: Machine, target: Value, source: Value = 0) -> None:
    """The target is written, we do not know where or with what."""
    memory = machine.memory
    targets = memory.pointees(target)
    for allocation in memory.pointees(source):
        memory.escape(allocation.held_pointers())
    memory.forget(targets or memory.escaped)
    machine.written.update(targets)
    if not machine.width and not (targets and (source == 0 or memory.pointees(source))):
        timeline(machine.process).lost_access(machine, None)  # That end may be the host's.
    for observer in machine.observers:
        for allocation in targets + memory.pointees(source):
            observer.lost_access(machine, allocation)


def _range(machine: Machine, node: ir.Intrinsic, position: int, address: Value, size: int) -> Reference:
    """The first argument is the one that is written."""
    kind = AccessKind.READ if position else AccessKind.WRITE
    access = Access(machine.place(node.site), node.arguments[position], kind, size, 1, is_copy=True)
    return Reference(machine, access, address)


def _alignment(*references: Reference) -> int:
    """The widest word that divides the offsets and the size."""
    bits = 8
    for reference in references:
        bits |= int(np.bitwise_or.reduce(reference.access.offsets, axis=None)) | reference.access.size
    return bits & -bits


@implements(Primitive.COPY)
def _copy(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    copy(machine, node, *arguments)
    return 0


def copy(machine: Machine, node: ir.Intrinsic, to: Value, start: Value, count: Value) -> Reference | None:
    """Gives the target, if the size is known."""
    size = _size(machine, count)
    if size is None:
        _lose(machine, to, start)
    if not size:
        return None
    source, target = _range(machine, node, 1, start, size), _range(machine, node, 0, to, size)
    _move(machine, source, target)
    return target


def overwrite(machine: Machine, node: ir.Intrinsic, to: Value, count: Value) -> Reference | None:
    """The same, with contents that are not known."""
    if (size := _size(machine, count)) is None:
        _lose(machine, to)
        return None
    target = _range(machine, node, 0, to, size)
    _fill_one_by_one(machine, target, UINT32, unknown_function([to]), size // UINT32.size)
    return target


def _move(machine: Machine, source: Reference, target: Reference) -> None:
    old, new, size = source.access.allocation, target.access.allocation, source.access.size
    if not source.is_located or not target.is_located:
        _lose(machine, target.address, source.address)
        return
    if isinstance(old, Buffer) and new and new.space is not Space.GLOBAL and not machine.width:
        check_written(machine, source.access, old)
    if isinstance(old, Buffer) and isinstance(new, Buffer) and not machine.width:
        _move_bytes(machine, old, int(source.positions), new, int(target.positions), size)
    else:
        copy_scalars(
            source, target, plain_layout(size, min(_alignment(source, target), 4 if size % 8 else 8))
        )


def _move_bytes(machine: Machine, old: Buffer, start: int, new: Buffer, to: int, size: int) -> None:
    memory = machine.memory
    machine.steps += size // _BYTES_PER_STEP if old.data is not None else 0
    new.pointers |= old.pointers
    new.record_size = max(new.record_size, old.record_size)
    new.may_be_written |= old.may_be_written
    machine.written.add(new)
    if machine.region > new.region:
        memory.losses += new.data is not None
        memory.forget([new])
    elif old.data is None and size == new.size:
        new.reset(old.uniform_state)
    elif memory.track(old) and memory.track(new):  # In this order, a failure wastes no array.
        assert (
            old.data is not None
            and old.states is not None
            and new.data is not None
            and new.states is not None
        )
        new.data[to : to + size] = old.data[start : start + size]
        new.states[to : to + size] = old.states[start : start + size]
    else:
        memory.forget([new])


@implements(Primitive.USE)
def _use(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    _may_wait(machine, arguments[0])
    if size := _size(machine, arguments[1]):
        access = Access(machine.place(node.site), node.arguments[0], AccessKind.READ, size, 1, is_copy=True)
        if Reference(machine, access, arguments[0]).is_located and isinstance(access.allocation, Buffer):
            check_written(machine, access, access.allocation)
    return 0


@implements(Primitive.COPY_ROWS)
def _copy_rows(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    target, source = arguments[0], arguments[2]
    target_pitch, source_pitch, width, rows = (_size(machine, arguments[index]) for index in (1, 3, 4, 5))
    is_sized = target_pitch is not None and source_pitch is not None and width and rows
    if not (is_sized and isinstance(target, int) and isinstance(source, int)):
        _lose(machine, target, source)
        return 0
    assert target_pitch is not None and source_pitch is not None and width and rows
    if target_pitch == source_pitch == width:
        width, rows = width * rows, 1
    # Rows are copied one by one only if there is something to learn from them.
    origin = machine.memory.at(source)
    is_followed = rows == 1 or (rows <= _MAX_ROWS and not (origin and origin.is_forgotten))
    # The last row is the one that may be out of bounds.
    for row in range(rows) if is_followed else [rows - 1]:
        machine.steps += _STEPS_PER_ROW
        old = _range(machine, node, 2, source + row * source_pitch, width)
        _move(machine, old, _range(machine, node, 0, target + row * target_pitch, width))
    if not is_followed:
        _lose(machine, target, source)
    return 0


@implements(Primitive.FILL)
def _fill(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    address, value, count = arguments[0], arguments[1], _size(machine, arguments[2])
    type = type_of(node.arguments[1])
    if count is None:
        _lose(machine, address)
    elif count:
        target = _range(machine, node, 0, address, count * type.size)
        if not target.is_located or not _fill_at_once(machine, target, type, value, count):
            _fill_one_by_one(machine, target, type, value, count)
    return 0


def _fill_at_once(machine: Machine, target: Reference, type: Scalar, value: Value, count: int) -> bool:
    allocation, (bits, state) = target.access.allocation, to_bits(value, type)
    if not isinstance(bits, int) or not isinstance(state, int) or allocation is None:
        return False
    is_cleared = bits == 0 and state == KNOWN and target.access.size == allocation.size
    if isinstance(allocation, Cells):
        if is_cleared and machine.mask is allocation.born and allocation.owner is machine:
            allocation.contents = {REST: (UINT8, 0)}
            return True
        return False
    if machine.width or not isinstance(allocation, Buffer) or target.positions % type.size:
        return False
    machine.written.add(allocation)
    if machine.region > allocation.region or (not is_cleared and not machine.memory.track(allocation)):
        machine.memory.forget([allocation])
    elif is_cleared:
        allocation.reset(KNOWN)
    else:
        machine.steps += target.access.size // _BYTES_PER_STEP
        allocation.pointers.update(held.address for held in machine.memory.pointees(value))
        allocation.store(
            target.positions + np.arange(count) * type.size, type.size, bits, min(state, UNKNOWN)
        )
    return True


def _fill_one_by_one(machine: Machine, target: Reference, type: Scalar, value: Value, count: int) -> None:
    if not target.is_located or count > _MAX_FILLED_CELLS or _alignment(target) < type.size:
        _lose(machine, target.address)
        return
    machine.steps += 4 * count * machine.step_cost
    for index in range(count):
        target.write(type, value, index * type.size)
