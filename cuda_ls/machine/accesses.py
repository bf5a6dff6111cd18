"""Loads and stores: from an address in each lane to the bytes, past the checkers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Scalar, Space
from cuda_ls.machine.allocations import Allocation, Buffer, Cells, read_cell
from cuda_ls.machine.arithmetic import from_bits, to_bits
from cuda_ls.machine.inputs.terms import Open, lacking
from cuda_ls.machine.maths import unknown_function
from cuda_ls.machine.open_memory import choose
from cuda_ls.machine.process import Origin
from cuda_ls.machine.state import Access, Halt, Machine
from cuda_ls.machine.values import (
    ADDRESS_BITS,
    KNOWN,
    NOT_INTEGER,
    UNKNOWN,
    UNWRITTEN,
    Array,
    Bits,
    Floats,
    Unknown,
    Value,
    base_of,
    bits_of,
    computed,
    fingerprint,
    narrow,
    select,
    signed,
    state_of,
    worst,
    wrap64,
)
from cuda_ls.machine.witnesses import AccessKind, Place, UnwrittenRead, Witness

_NULL_PAGE = 1 << 32
_MAX_PARTS = 64
"""Lanes that go to more allocations than this, or to more elements of a local, count as lost."""


class NotIndependent(Halt):
    """The rounds of a host loop cannot run side by side."""


def offset_address(base: Value, index: Value, stride: int) -> Value:
    if type(base) is int and type(index) is int:
        return signed(base + index * stride)
    bits = wrap64(bits_of(base) + wrap64(bits_of(index) * stride))
    if isinstance(base, Unknown) or isinstance(index, Unknown):
        address = Unknown(bits, computed(worst(state_of(base), state_of(index))), base_of(base))
        is_open = isinstance(base, Open) or isinstance(index, Open)
        return Open(address, lacking([base, index])) if is_open else address
    return bits


Address = tuple[Value, Value, tuple[tuple[Value, int], ...]]
"""With the pointer that it starts from, and the subscripts that the allocation's bounds do not cover."""


def evaluate_address(machine: Machine, node: ir.Node) -> Address:
    if type(node) is not ir.Offset:
        root = machine.run(node)
        return root, root, ()
    machine.steps += machine.step_cost
    base, root, subscripts = evaluate_address(machine, node.base)
    index = machine.run(node.index)
    machine.meter.indexed(machine, node.index.site, index)
    # An array of one at the end of a struct is the old way to write a flexible one.
    length = node.extent or 0
    may_overrun = length > 1 and not (type(index) is int and 0 <= index < length)
    if may_overrun and isinstance(node.base, ir.Offset) and not _is_first_row(node.base):
        subscripts = (*subscripts, (index, length))
    return offset_address(base, index, node.stride), root, subscripts


def _is_first_row(node: ir.Offset) -> bool:
    """`a[0][i]` is how a whole 2D array is walked flat."""
    index = node.index.operand if isinstance(node.index, ir.Convert) else node.index
    return node.extent is not None and isinstance(index, ir.Constant) and index.value == 0


def _record_size(access: Access) -> int:
    """Of the struct that is written, whole or a field at a time. Else it is that of the scalar."""
    node = access.address
    while isinstance(node, ir.Offset) and node.stride <= access.size:
        node = node.base
    if isinstance(node, ir.Offset):
        return node.stride
    return access.size


class Reference:
    """Where the lanes that run are pointing."""

    def __init__(self, machine: Machine, access: Access, address: Value) -> None:
        self.machine, self.access = machine, access
        self.address = address = machine.settle(address)
        self.parts: list[tuple[Array, Reference]] = []
        """If the lanes point into several allocations: one for each, with its lanes."""
        self.is_located = False
        self.positions: Bits = 0
        """Within a buffer's contents, which hold all blocks' copies."""
        if machine.mask is False:
            return
        if isinstance(address, NOT_INTEGER):
            self._lose(address)
        else:
            self._locate(address)

    def _lose(self, address: Value) -> None:
        machine, allocation = self.machine, self.machine.memory.at(base_of(address))
        guess = self._anywhere_in(allocation) if isinstance(allocation, Buffer) and machine.threads else None
        for observer in machine.observers:
            if isinstance(address, Unknown) and not machine.region:
                observer.decided(machine, address, self.access.place.site)
            if isinstance(address, Unknown) and guess:
                observer.scattered(machine, guess, address)
            observer.lost_access(machine, allocation)

    def _anywhere_in(self, buffer: Buffer) -> Access:
        """As if its unknown index were 0."""
        offset, machine = base_of(self.address) - buffer.address, self.machine
        return replace(
            self.access, allocation=buffer, lanes=machine.active, offsets=offset, step=machine.steps
        )

    def _locate(self, address: Bits) -> None:
        machine, access = self.machine, self.access
        lanes = machine.gather(address)
        low, high = (lanes, lanes) if isinstance(lanes, int) else (int(lanes.min()), int(lanes.max()))
        if low >> ADDRESS_BITS != high >> ADDRESS_BITS and not -_NULL_PAGE < low <= high < _NULL_PAGE:
            self._divide(np.asarray(address))
            return
        allocation = access.allocation = machine.memory.at(low)
        if allocation is None and not -_NULL_PAGE < low <= high < _NULL_PAGE:
            self._lose(address)
            return
        start = allocation.address if allocation else 0
        access.offsets = offsets = low - start if low == high else lanes - start
        access.lanes = machine.active if machine.width else None
        size = allocation.size if allocation else None
        access.is_outside = size is not None and (low < start or high + access.size > start + size)
        every_bit = offsets if isinstance(offsets, int) else int(np.bitwise_or.reduce(offsets))
        access.is_misaligned = bool(every_bit & (access.alignment - 1))
        self.is_located = allocation is not None and not access.is_outside and low >= start
        if isinstance(allocation, Buffer):
            if allocation.is_open:
                reach = machine.process.reach
                reach[allocation] = max(reach[allocation], high + access.size - start)
            self._locate_in_buffer(allocation)
        for observer in machine.observers:
            if machine.region:
                observer.lost_access(machine, allocation)
                if self.is_located and not machine.is_summarising:
                    observer.possible_access(machine, access)
                elif access.is_outside:
                    observer.possible_overrun(machine, access)
            else:
                observer.access(machine, access)

    def _locate_in_buffer(self, buffer: Buffer) -> None:
        machine, access = self.machine, self.access
        machine.steps += 20 + machine.width // 80 if machine.width else 4
        self.is_located &= not access.is_misaligned or not machine.width
        self.positions, access.step = access.offsets, machine.steps
        if access.kind is AccessKind.WRITE and machine.threads:
            buffer.record_size = max(buffer.record_size, _record_size(access))
        if buffer.copies > 1 and machine.threads:
            self.positions = access.offsets + machine.gather(machine.threads.slot) * buffer.pitch

    def _divide(self, address: Array) -> None:
        machine, whole = self.machine, self.access
        numbers = address >> ADDRESS_BITS
        distinct = np.unique(machine.gather(numbers)).tolist()
        if len(distinct) > _MAX_PARTS:
            self._lose(address)
            return
        mask = machine.mask
        for number in distinct:
            machine.mask = lanes = narrow(mask, numbers == number)
            part = Access(whole.place, whole.address, whole.kind, whole.size, whole.alignment)
            part.is_volatile, part.is_update = whole.is_volatile, whole.is_update
            self.parts.append((np.asarray(lanes), Reference(machine, part, address)))
        machine.mask = mask

    def _each_part(self) -> Iterator[tuple[Array, "Reference"]]:
        mask = self.machine.mask
        for lanes, part in self.parts:
            self.machine.mask = lanes
            yield lanes, part
        self.machine.mask = mask

    def read(self, type: Scalar, at: int = 0) -> Value:
        machine, allocation = self.machine, self.access.allocation
        if self.parts:
            value: Value = 0
            for lanes, part in self._each_part():
                value = select(lanes, part.read(type, at), value)
            return machine.settle(value)
        if not self.is_located or allocation is None:
            return self._read_lost(type, at)
        if isinstance(allocation, Buffer):
            machine.read.add(allocation)
            if allocation.data is not None and not machine.memory.track(allocation):
                machine.memory.forget([allocation])
            bits, state = allocation.load(self.positions + at if at else self.positions, type.size)
            if type.kind is Kind.FLOAT and isinstance(bits, int) and not isinstance(self.positions, int):
                bits = np.full(len(self.positions), bits)
            value = from_bits(machine.scatter(bits), machine.scatter(state), type)
            if isinstance(value, Floats) and allocation.space is Space.GLOBAL:
                # An input that happens to be all zeros must not hide a race between its elements.
                value.bits = fingerprint(bits_of(self.address) + at)
        else:
            assert isinstance(allocation, Cells)
            value = self._read_cells(allocation, type, at)
        return self._open(value, allocation, type, at) if isinstance(value, Unknown) else value

    def _open(self, value: Unknown, allocation: Allocation, type: Scalar, at: int) -> Value:
        machine, offset = self.machine, self.access.offsets
        chosen = (
            choose(machine, self.access, allocation, offset + at, type) if isinstance(offset, int) else None
        )
        return self._taint(machine.settle(value), allocation) if chosen is None else chosen

    def _read_lost(self, type: Scalar, at: int) -> Value:
        memory = self.machine.memory
        for allocation in memory.pointees(self.address):
            self.machine.read.add(allocation)
            if type.size == 8:
                memory.escape(allocation.held_pointers())
        return Unknown(unknown_function([self.address], at).bits)

    def _elements(self) -> list[int]:
        """The distinct offsets into a local, or none if they are too many."""
        offsets = self.access.offsets
        distinct: list[int] = [offsets] if isinstance(offsets, int) else np.unique(offsets).tolist()
        self.machine.steps += 4 * self.machine.step_cost * min(len(distinct) - 1, _MAX_PARTS)
        return distinct if len(distinct) <= _MAX_PARTS else []

    def _read_cells(self, cells: Cells, type: Scalar, at: int) -> Value:
        elements = self._elements()
        if not elements:
            return self._read_lost(type, at)
        value = read_cell(cells.contents, elements[0] + at, type)
        for offset in elements[1:]:
            lanes = bits_of(self.address) == cells.address + offset
            value = select(lanes, read_cell(cells.contents, offset + at, type), value)
        return value

    def _taint(self, value: Value, allocation: Allocation) -> Value:
        machine, access = self.machine, self.access
        if not isinstance(value, Unknown):
            return value
        is_unwritten = value.state == UNWRITTEN
        if is_unwritten is False or not np.any(own := machine.gather(is_unwritten)):
            return value
        state = UNKNOWN
        if not machine.region and not allocation.may_be_written and machine.threads:

            def describe(lane: int, use: Place) -> Witness:
                """The lane's own read, if it made one. Else the garbage came from another's."""
                positions = np.flatnonzero(np.broadcast_to(own, np.asarray(access.lanes).shape))
                mine = positions[np.asarray(access.lanes)[positions] == lane]
                touch = machine.touch(access, int(mine[0] if len(mine) else positions[0]))
                return UnwrittenRead(access.place, touch, use, launch=machine.launch)

            key = (access.place, allocation, machine)
            state = machine.process.taint(key, lambda: Origin(describe, allocation))
        return with_state(value, is_unwritten, state)

    def write(self, type: Scalar, value: Value, at: int = 0) -> None:
        machine, allocation = self.machine, self.access.allocation
        if self.parts:
            for _, part in self._each_part():
                part.write(type, value, at)
        elif machine.mask is False:
            return
        elif not self.is_located:
            self._write_lost(value)
        elif isinstance(allocation, Buffer):
            self._write_buffer(allocation, type, machine.settle(value), at)
        elif isinstance(allocation, Cells):
            self._write_cells(allocation, type, value, at)

    def _write_lost(self, value: Value) -> None:
        machine, memory = self.machine, self.machine.memory
        targets = memory.pointees(self.address)
        memory.escape([value])
        memory.forget(targets)
        machine.written.update(targets)
        if not targets:
            memory.store_anywhere()
            memory.forget(machine.shared.values())

    def _write_cells(self, cells: Cells, type: Scalar, value: Value, at: int) -> None:
        machine = self.machine
        is_foreign = bool(machine.width) and cells.owner is not machine
        if is_foreign and not machine.threads:
            raise NotIndependent
        elements = self._elements()
        if is_foreign or not elements:
            self._write_lost(value)
        elif len(elements) == 1:
            cells.store(elements[0] + at, type, value, machine.mask)
        else:
            for offset in elements:
                lanes = narrow(machine.mask, bits_of(self.address) == cells.address + offset)
                cells.store(offset + at, type, value, lanes)

    def _write_buffer(self, buffer: Buffer, type: Scalar, value: Value, at: int) -> None:
        machine, memory = self.machine, self.machine.memory
        machine.written.add(buffer)
        bits, state = (machine.gather(part) for part in to_bits(value, type))
        if type.size == 8 and type.kind is not Kind.FLOAT:
            buffer.pointers.update(allocation.address for allocation in memory.pointees(value))
            if isinstance(value, Unknown):
                memory.escape([value])
        is_integer = type.kind is not Kind.FLOAT and not isinstance(value, Unknown)
        machine.index_stores += is_integer and not buffer.name
        machine.known_stores += is_integer or (isinstance(value, float) and value.is_integer())
        if not machine.region:
            for observer in machine.observers:
                observer.stored(machine, self.access, value)
        if machine.threads:
            own = machine.gather(value.bits) if isinstance(value, Floats) else bits
            own = own if type.size == 8 else own & ((1 << 8 * type.size) - 1)
            self.access.stored = wrap64(self.access.stored * 31 + own) if at else own
        # The blocks that do not run would overwrite the contents anyway.
        is_partial = (
            machine.threads and not machine.threads.is_whole_grid and buffer.space is not Space.SHARED
        )
        if is_partial or not memory.track(buffer):
            memory.forget([buffer])
            return
        positions = self.positions + at if at else self.positions
        if isinstance(positions, int):
            bits, state = (part if isinstance(part, int) else int(part[-1]) for part in (bits, state))
        if machine.region > buffer.region:
            state = self._weaken(buffer, positions, type.size, state)
        if machine.deferred is None:
            buffer.store(positions, type.size, bits, state)
        else:
            machine.deferred.append((buffer, partial(buffer.store, positions, type.size, bits, state)))

    def _weaken(self, buffer: Buffer, positions: Bits, size: int, state: Bits) -> Bits:
        """A store in doubt leaves the old value or the new one."""
        old_bits, old_state = buffer.load(positions, size)
        if np.any(old_state == KNOWN):
            self.machine.memory.losses += 1
            if size == 8:
                self.machine.memory.escape([old_bits])
        # A correct program does not read what it has not written, so there only the new value counts.
        if not self.machine.width and old_state == UNWRITTEN and not self.machine.is_summarising:
            return state
        if size == 8:
            self.machine.memory.escape(buffer.pointers)
        return UNKNOWN


def with_state(value: Unknown, lanes: bool | Array, state: int) -> Unknown:
    if isinstance(lanes, bool):
        return Unknown(value.bits, state, value.base) if lanes else value
    return Unknown(value.bits, np.where(lanes, state, value.state).astype(np.uint8), value.base)


def refer(machine: Machine, access: Access, address: Address) -> Reference:
    _, access.root, access.subscripts = address
    return Reference(machine, access, address[0])


def read_local(machine: Machine, address: Value, scalar: Scalar) -> Value | None:
    """The short way for the commonest access: a local's scalar that was stored with this type."""
    if type(address) is int and type(cells := machine.memory.at(address)) is Cells:
        cell = cells.contents.get(address - cells.address)
        if cell and cell[0] == scalar and address >= cells.address:
            value = cell[1]
            if type(value) is not Unknown or (type(value.state) is int and value.state != UNWRITTEN):
                return value
    return None


def write_local(machine: Machine, address: Value, scalar: Scalar, value: Value) -> bool:
    """The same for a store."""
    if type(address) is int and type(cells := machine.memory.at(address)) is Cells and cells.owner is machine:
        offset = address - cells.address
        if 0 <= offset <= (cells.size or 0) - scalar.size:
            cells.store(offset, scalar, value, machine.mask)
            return True
    return False
