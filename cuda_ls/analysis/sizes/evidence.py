"""What the rest of a function says about how many elements a buffer has."""

from functools import cached_property

from cuda_ls.analysis.extents import indexed_counts, is_length_field
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import Memory, memories
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import (
    ONE,
    ZERO,
    Buffer,
    Pointer,
    Symbol,
    SymInt,
    number,
)


class Evidence:
    def __init__(self, program: Program, summary: Summary, transfers: list[Transfer]) -> None:
        self.program = program
        self.summary = summary
        self._transfers = transfers
        self.faulty: set[Buffer] = set()
        """Allocations with a fault of their own, which prove nothing about the transfers that use them."""

    @cached_property
    def _index_bounds(self) -> dict[Symbol, set[SymInt]]:
        return indexed_counts(self.program, self.summary)

    @cached_property
    def _by_memory(self) -> dict[Symbol, list[Transfer]]:
        table: dict[Symbol, list[Transfer]] = {}
        for transfer in self._transfers:
            for memory in memories(transfer):
                table.setdefault(memory.pointer.target.root, []).append(transfer)
        return table

    def transfers_of(self, pointer: Pointer) -> list[Transfer]:
        return self._by_memory.get(pointer.target.root, [])

    def is_reinterpreted(self, memory: Memory) -> bool:
        """The function casts it to another element type."""
        return memory.pointer.target.root in self.summary.reinterpreted

    def only_carries(self, memory: Memory, bytes: SymInt) -> bool:
        """It is made for that many bytes of untyped data, and nothing here takes them for its elements."""
        pointer, root = memory.pointer, memory.pointer.target.root
        if not (pointer.buffer and pointer.buffer.bytes and pointer.buffer.bytes.plain == bytes.plain):
            return False
        copies = [each for each in self.transfers_of(pointer) if each.effect is Effect.COPIES]
        given = (each.value.pointer for launch in self.summary.launches for each in launch.arguments)
        return (
            bool(copies)
            and all(len(memories(copy)) < len(copy.memory) for copy in copies)
            and not any(each and each.target.root is root for each in given)
            and not any(
                isinstance(each, Access) and each.place.root is root and (each.reads or each.writes)
                for each in self.summary.events
            )
        )

    def has_length(self, transfer: Transfer, memory: Memory, count: SymInt) -> bool:
        """Something other than this transfer says that the memory has `count` elements."""
        return self._has_own_length(transfer, memory, count.plain) or self._is_copied_with_length(
            transfer, memory, count.plain
        )

    def _has_own_length(self, transfer: Transfer, memory: Memory, count: SymInt) -> bool:
        """By its allocation, the bound of an index, a member beside it, or another transfer's size."""
        pointer, buffer, wanted = memory.pointer, memory.pointer.buffer, count * number(memory.size)
        if pointer.offset != ZERO or count in (ZERO, ONE):
            return False
        is_trusted = transfer.effect is not Effect.ALLOCATES and buffer not in self.faulty
        if is_trusted and buffer and buffer.bytes and buffer.bytes.plain == wanted:
            return True
        root = pointer.target.root
        if pointer.target.steps:
            return False
        if count in self._index_bounds.get(root, ()) or is_length_field(self.program, root, count):
            return True
        return any(
            size.plain == wanted and size.sizeofs and size.sizeofs[0].type.element.size == memory.size
            for _, size in self._other_sizes(transfer, pointer)
        )

    def _is_copied_with_length(self, allocation: Transfer, memory: Memory, count: SymInt) -> bool:
        """An allocation is copied whole to or from memory that has this many elements."""
        pointer, allocated = memory.pointer, allocation.count.value.integer
        if allocation.effect is not Effect.ALLOCATES or allocated is None:
            return False
        return any(
            self._has_own_length(copy, peer, count)
            for copy, size in self._other_sizes(allocation, pointer)
            if copy.effect is Effect.COPIES and size.plain == allocated.plain
            for peer in memories(copy)
            if peer.pointer.target != pointer.target and peer.size == memory.size
        )

    def _other_sizes(self, transfer: Transfer, pointer: Pointer) -> list[tuple[Transfer, SymInt]]:
        """The other transfers of the same memory whose sizes are in the same unit."""
        return [
            (other, size)
            for other in self.transfers_of(pointer)
            if (size := other.count.value.integer)
            and other is not transfer
            and not other.counts_elements
            and other.is_row == transfer.is_row
        ]
