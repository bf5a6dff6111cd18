"""What can be wrong with a transfer, and the operands whose elements we know."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.pointer_names import pointer_name
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.symbolic import ZERO, Buffer, Narrowing, Pointer, SizeOf, bytes_of
from cuda_ls.flow.values import Operand
from cuda_ls.sema.types import Type

SMALL_COUNT = 16
"""Up to here, a bare number is as likely to be the bytes of a few elements."""


@dataclass(frozen=True)
class Memory:
    """An operand whose element we know."""

    operand: Operand
    pointer: Pointer
    element: Type

    @cached_property
    def name(self) -> str:
        return pointer_name(self.operand.site)

    @property
    def size(self) -> int:
        return self.element.size or 0


class FaultKind(Enum):
    OVERFLOW = auto()
    """The count overflows a 32-bit integer."""
    OVERRUN = auto()
    SIZEOF_POINTER = auto()
    SIZEOF_MISMATCH = auto()
    ELEMENTS_FOR_BYTES = auto()
    BYTES_FOR_ELEMENTS = auto()
    TYPE_MISMATCH = auto()
    """A copy goes between two element types."""
    SWAPPED_FILL = auto()
    FILL_VALUE = auto()
    """The elements will not hold the value that a fill is given."""


@dataclass(frozen=True, slots=True)
class Fault:
    kind: FaultKind
    transfer: Transfer
    memory: Memory | None = None
    other: Memory | None = None
    """The source, where `memory` is the destination of a copy."""
    sizeof: SizeOf | None = None
    narrowing: Narrowing | None = None
    buffer: Buffer | None = None
    certainty: Certainty = Certainty.CERTAIN


def _is_payload(pointer: Pointer) -> bool:
    """What follows a header struct in its block has a type of its own."""
    element, bytes = pointer.element, pointer.buffer.bytes if pointer.buffer else None
    if element is None or element.record is None or element.record.scope is None or pointer.offset == ZERO:
        return False
    return pointer.offset == bytes_of(element) or (
        bytes is not None and len({sizeof.type.key for sizeof in bytes.sizeofs}) > 1
    )


def memories(transfer: Transfer) -> list[Memory]:
    return [
        Memory(operand, pointer, pointer.element.element)
        for operand in transfer.memory
        if (pointer := operand.value.pointer)
        and pointer.element
        and pointer.element.element.size
        and not _is_payload(pointer)
    ]
