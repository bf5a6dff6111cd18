"""The two kinds of memory: a `Buffer` that threads share, and `Cells` of which each lane has its own."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cuda_ls.ir.types import UINT8, Scalar, Space
from cuda_ls.machine.arithmetic import from_bits, reinterpret, to_bits, wrap
from cuda_ls.machine.values import (
    ADDRESS_BITS,
    KNOWN,
    UNKNOWN,
    UNSET,
    UNWRITTEN,
    Array,
    Bits,
    Mask,
    Unknown,
    Value,
    fingerprint,
    select,
    state_of,
    worst,
    wrap64,
)
from cuda_ls.machine.witnesses import LaunchRecord, Place, Storage

_WORDS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.int64}


class End(NamedTuple):
    place: Place | None
    """Of the release. None for a local."""
    region: int = 0


class Allocation:
    def __init__(self, number: int, name: str, space: Space, size: int | None, place: Place) -> None:
        self.number = number
        self.address = (number << ADDRESS_BITS) + (1 << (ADDRESS_BITS - 1))
        self.name, self.space, self.place = name, space, place
        self.size = size
        """None if unknown."""
        self.is_dynamic = False
        self.is_const = False
        self.is_open = False
        """It was filled before the run began."""
        self.may_be_written = False
        """Something that we did not follow may have written any of it."""
        self.is_pinned = False
        """Or managed: the host uses it in place, as the device does."""
        self.end: End | None = None
        self.last_writer: LaunchRecord | None = None

    @property
    def storage(self) -> Storage:
        return Storage(self.name, self.space, self.size, self.place, self.is_dynamic)

    def forget(self) -> None:
        """All of it counts as written, with unknown contents."""
        raise NotImplementedError

    @property
    def is_forgotten(self) -> bool:
        raise NotImplementedError

    def held_pointers(self) -> Iterable[Value]:
        raise NotImplementedError


class Buffer(Allocation):
    """Bytes, each with its state. Until the first store, one state stands for them all."""

    def __init__(self, number: int, name: str, space: Space, size: int | None, place: Place) -> None:
        super().__init__(number, name, space, size, place)
        self.copies = 1
        """Shared memory has one for each block, `pitch` bytes apart."""
        self.uniform_state = UNWRITTEN
        """If it is KNOWN, the bytes are zero."""
        self.data: Array | None = None
        self.states: Array | None = None
        self.pointers: set[int] = set()
        self.region = 0
        """The doubt under which it was made. See `Machine.region`."""
        self.record_size = 0
        """Of the structs that were stored in it, whose padding nobody writes."""

    @property
    def pitch(self) -> int:
        return -(-self.size // 16) * 16 if self.size is not None else 1 << 24

    def reset(self, state: int) -> None:
        self.uniform_state, self.data, self.states = state, None, None

    def forget(self) -> None:
        self.reset(UNKNOWN)
        self.pointers = set()

    @property
    def is_forgotten(self) -> bool:
        return self.data is None and self.uniform_state == UNKNOWN and not self.pointers

    def held_pointers(self) -> Iterable[Value]:
        return self.pointers

    def track(self, length: int) -> None:
        """Makes room for at least so many bytes of contents."""
        old_data, old_states = self.data, self.states
        self.states = np.full(length, self.uniform_state, np.uint8)
        self.data = np.zeros(length, np.uint8)
        if self.uniform_state == UNKNOWN:
            self.data = np.asarray(fingerprint(np.arange(length // 8) + self.address)).view(np.uint8)
        if old_data is not None and old_states is not None:
            self.data[: len(old_data)], self.states[: len(old_data)] = old_data, old_states

    def load(self, positions: Bits, size: int) -> tuple[Bits, Bits]:
        """The bits and the states of aligned scalars."""
        if self.data is None or self.states is None:
            state = self.uniform_state
            return 0 if state == KNOWN else fingerprint(positions + self.address), state
        if isinstance(positions, int):
            end = positions + size
            bits = int.from_bytes(self.data.data[positions:end], "little", signed=size == 8)
            return bits, max(self.states.data[positions:end])
        index = positions >> (size.bit_length() - 1)
        words = self.states.view(_WORDS[size]).take(index)
        loaded = self.data.view(_WORDS[size]).take(index).astype(np.int64, copy=False)
        bytes_ = words.view(np.uint8)
        if (lowest := int(bytes_.min())) == bytes_.max():
            return loaded, lowest
        return loaded, np.maximum.reduce([bytes_[byte::size] for byte in range(size)])

    def store(self, positions: Bits, size: int, bits: Bits, state: Bits) -> None:
        assert self.data is not None and self.states is not None
        if isinstance(positions, int):
            assert isinstance(bits, int) and isinstance(state, int)
            end = positions + size
            self.data.data[positions:end] = (bits & ((1 << 8 * size) - 1)).to_bytes(size, "little")
            self.states.data[positions:end] = bytes([state]) * size
            return
        index, word = positions >> (size.bit_length() - 1), _WORDS[size]
        self.data.view(word)[index] = np.asarray(bits).astype(word)
        in_every_byte = np.asarray(state).astype(np.int64) * 0x0101010101010101
        self.states.view(word)[index] = in_every_byte.astype(word)


Contents = dict[int, tuple[Scalar, Value]]
"""What was stored at each offset. The entry at `REST` is the value of every other byte."""
REST = -1
BLANK: Contents = {REST: (UINT8, UNSET)}
FORGOTTEN: Contents = {REST: (UINT8, Unknown(0))}


class Cells(Allocation):
    """A local. Its scalars are kept whole, so that an access costs no more than a register's."""

    def __init__(self, number: int, name: str, space: Space, size: int | None, place: Place) -> None:
        super().__init__(number, name, space, size, place)
        self.contents = BLANK
        self.writable: Contents | None = None
        """`contents`, unless a snapshot shares them."""
        self.born: Mask = True
        """The lanes that have one."""
        self.owner: object = None
        """The machine whose lanes those are."""

    def forget(self) -> None:
        self.contents = FORGOTTEN

    @property
    def is_forgotten(self) -> bool:
        return self.contents is FORGOTTEN

    def held_pointers(self) -> Iterable[Value]:
        return [value for type, value in self.contents.values() if type.size == 8]

    def store(self, offset: int, type: Scalar, value: Value, mask: Mask) -> None:
        if mask is not self.born:
            value = select(mask, value, read_cell(self.contents, offset, type))
        if self.writable is not self.contents:
            self.writable = self.contents = self.contents.copy()
        write_cell(self.contents, offset, type, value)


def read_cell(contents: Contents, offset: int, type: Scalar) -> Value:
    cell = contents.get(offset)
    if cell and cell[0].size == type.size:
        return reinterpret(cell[1], cell[0], type)
    rest = contents[REST][1]
    found = _overlapping(contents, offset, type.size)
    if not found:
        if isinstance(rest, Unknown):
            return rest if rest is UNSET else Unknown(fingerprint(offset), rest.state)
        return from_bits(0, KNOWN, type)
    bits: Bits = 0
    is_covered = sum(
        min(start + contents[start][0].size, offset + type.size) - max(start, offset) for start in found
    )
    state: Bits = KNOWN if is_covered == type.size else state_of(rest)
    for start in found:
        part_type, part = contents[start]
        part_bits, part_state = to_bits(part, part_type)
        if part_type.size < 8:
            part_bits = part_bits & ((1 << 8 * part_type.size) - 1)
        moved = part_bits << 8 * (start - offset) if start >= offset else part_bits >> 8 * (offset - start)
        if start < offset:
            moved = moved & ((1 << 8 * (start + part_type.size - offset)) - 1)
        bits, state = bits | wrap64(moved), worst(state, part_state)
    return from_bits(bits, state, type)


def write_cell(contents: Contents, offset: int, type: Scalar, value: Value) -> None:
    cell = contents.get(offset)
    if not cell or cell[0].size != type.size:
        for start in _overlapping(contents, offset, type.size):
            _split(contents, start, range(offset, offset + type.size))
    contents[offset] = type, value


def _overlapping(contents: Contents, offset: int, size: int) -> list[int]:
    return [
        start
        for start in range(max(offset - 7, 0), offset + size)
        if start in contents and start + contents[start][0].size > offset
    ]


def _split(contents: Contents, start: int, dropped: range) -> None:
    type, value = contents.pop(start)
    bits, state = to_bits(value, type)
    for byte in range(type.size):
        if start + byte not in dropped:
            contents[start + byte] = UINT8, from_bits(wrap(bits >> 8 * byte, UINT8), state, UINT8)
