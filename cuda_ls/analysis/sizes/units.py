"""Counts in the wrong unit: elements where bytes are due, or bytes where elements are."""

from dataclasses import replace

from cuda_ls.analysis.sizes.evidence import Evidence
from cuda_ls.analysis.sizes.faults import SMALL_COUNT, Fault, FaultKind, Memory, memories
from cuda_ls.analysis.sizes.layouts import is_byte, same_layout, sole_sizeof
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.symbolic import (
    PITCH,
    SymInt,
    number,
)


def elements_for_bytes(
    evidence: Evidence, transfer: Transfer, known: list[Memory], count: SymInt
) -> Fault | None:
    if (
        not known
        or transfer.is_one_element
        or _may_be_in_bytes(count, known)
        or evidence.is_reinterpreted(known[0])
    ):
        return None
    if (
        _splits_an_element(transfer, known, count)
        or any(evidence.has_length(transfer, memory, count) for memory in known)
        or _is_row_of_elements(evidence, transfer, known[0], count)
    ):
        return Fault(FaultKind.ELEMENTS_FOR_BYTES, transfer, known[0])
    return None


def _may_be_in_bytes(count: SymInt, known: list[Memory]) -> bool:
    constant = count.constant
    is_small = constant is not None and (
        constant <= 0 or (constant <= SMALL_COUNT and constant % known[0].size == 0)
    )
    return (
        is_small
        or bool(count.sizeofs)
        or any(symbol.name == PITCH for symbol in count.symbols)
        or any(is_byte(memory.element) for memory in known)
    )


def _splits_an_element(transfer: Transfer, known: list[Memory], count: SymInt) -> bool:
    """Taken as bytes, it ends within a scalar. A fill may mean to clear only a part of one."""
    return (
        count.constant is not None
        and transfer.effect is not Effect.SETS
        and len(known) == len(transfer.memory)
        and all(count.constant % memory.size and not memory.element.record for memory in known)
    )


def _is_row_of_elements(evidence: Evidence, transfer: Transfer, first: Memory, width: SymInt) -> bool:
    """A pitch is that many elements, or width times height is the length of this memory or its peer."""
    pitches = [value.integer for value, _ in transfer.pitches if value.integer]
    if any(pitch.sizeofs and pitch.plain == width * number(first.size) for pitch in pitches):
        return True
    if not transfer.is_row or transfer.total is None:
        return False
    as_one_copy = replace(transfer, is_row=False, effect=Effect.COPIES)
    users = evidence.transfers_of(first.pointer) if transfer.effect is Effect.ALLOCATES else [transfer]
    return any(
        evidence.has_length(as_one_copy, memory, transfer.total)
        for user in users
        if user.effect is not Effect.ALLOCATES and user.count.value.integer == width
        for memory in memories(user)
    )


def bytes_for_elements(transfer: Transfer, known: list[Memory], count: SymInt) -> Fault | None:
    sole = sole_sizeof(count)
    if sole is None or (counted := sole[0].type.element).size in (None, 1):
        return None
    if known and not same_layout(counted, known[0].element):
        return None
    # Without a typed buffer, only these calls of CUDA's are certain to count elements.
    counts_elements = "Memcpy3D" in transfer.name or "MemsetD" in transfer.name
    is_cuda_array = transfer.effect is Effect.ALLOCATES and transfer.name.startswith("cu")
    if known or counts_elements or is_cuda_array:
        return Fault(FaultKind.BYTES_FOR_ELEMENTS, transfer, next(iter(known), None), sizeof=sole[0])
    return None
