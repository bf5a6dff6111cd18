"""Byte counts that are built from the wrong `sizeof`."""

from dataclasses import replace

from cuda_ls.analysis.sizes.evidence import Evidence
from cuda_ls.analysis.sizes.faults import Fault, FaultKind, Memory
from cuda_ls.analysis.sizes.layouts import is_byte, is_part, makes_up, same_layout, sole_sizeof
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.symbolic import (
    ONE,
    SymInt,
    number,
)
from cuda_ls.sema.layout import POINTER_BYTES
from cuda_ls.sema.types import Type, TypeKind


def sizeof_pointer(transfer: Transfer, known: list[Memory], count: SymInt) -> Fault | None:
    sole = sole_sizeof(count)
    if sole is None or sole[0].pointer_to is None:
        return None
    sizeof = sole[0]
    pointers = [value.pointer for value, _ in transfer.memory if value.pointer]
    elements = [pointer.element.element for pointer in pointers if pointer.element]
    if any(element.kind is TypeKind.POINTER or element.key == sizeof.type.key for element in elements):
        return None  # The memory does hold pointers.
    typed = [memory for memory in known if not is_byte(memory.element) and not memory.pointer.is_object]
    first = next(iter(typed or known), None)
    fault = Fault(FaultKind.SIZEOF_POINTER, transfer, first, sizeof=sizeof)
    if any(pointer.target.root is sizeof.pointer_to for pointer in pointers):
        return fault
    # It is the size of some other pointer, so only the types can tell that the data was meant.
    pointee = sizeof.type.inner
    are_all_typed = bool(typed) and len(known) == len(transfer.memory)
    if pointee and any(memory.element.key == pointee.element.key for memory in known):
        return fault if are_all_typed or transfer.effect is Effect.ALLOCATES else None
    may_hold_addresses = first is not None and first.element.is_integer and first.size == POINTER_BYTES
    return fault if are_all_typed and not may_hold_addresses else None


def sizeof_mismatch(
    evidence: Evidence, transfer: Transfer, known: list[Memory], count: SymInt
) -> Fault | None:
    sole = sole_sizeof(count)
    if sole is None or not known or not (counted := sole[0].type.element).size:
        return None
    sizeof, times = sole
    if any(same_layout(counted, memory.element) for memory in known):
        return None
    if sizeof.type.kind is TypeKind.ARRAY:
        times *= number((sizeof.type.size or 0) // counted.size)
    first = next((memory for memory in known if not is_byte(memory.element)), known[0])
    is_raw = len(known) < len(transfer.memory) or any(is_byte(memory.element) for memory in known)
    if evidence.is_reinterpreted(first) or (
        is_raw and (first.pointer.is_object or counted.size == first.size)
    ):
        return None
    if _is_pointee_meant(first, counted, times) or (
        counted.size > first.size and evidence.only_carries(first, count)
    ):
        return None
    fault = Fault(FaultKind.SIZEOF_MISMATCH, transfer, first, sizeof=sizeof)
    if counted.size == first.size or any(
        memory.size == first.size and evidence.has_length(transfer, memory, times) for memory in known
    ):
        return fault
    if (verdict := _is_wrong_by_types(transfer, counted, first.element, times)) is not None:
        return fault if verdict else None
    elements = count.plain.over(number(first.size))
    comes_out_right = makes_up(count, counted, first.element) or (
        elements and any(evidence.has_length(transfer, memory, elements) for memory in known)
    )
    return None if comes_out_right else fault


def _is_pointee_meant(memory: Memory, counted: Type, times: SymInt) -> bool:
    """As in `f(&p, n * sizeof(*p))`: the `&` is wrong, and another `sizeof` would only hide that."""
    pointee = memory.element.inner if memory.element.kind is TypeKind.POINTER else None
    return bool(memory.pointer.is_object and pointee and pointee.key == counted.key and times.plain != ONE)


def _is_wrong_by_types(transfer: Transfer, counted: Type, held: Type, times: SymInt) -> bool | None:
    """For two types of different sizes. None if the count must decide."""
    are_structs = all(type.record and type.record.scope for type in (counted, held))
    if are_structs and times.plain == ONE:
        return not is_part(counted, held)  # One may be the other's base or header.
    is_nested = not are_structs and (is_part(counted, held) or is_part(held, counted))
    if is_nested or any(is_byte(type) and type.kind is not TypeKind.BOOL for type in (counted, held)):
        # cuBLAS's `elemSize` is that of one whole element, whatever it is made of.
        is_element_size = transfer.is_one_element and transfer.name.startswith("cublas") and times == ONE
        return is_element_size and not is_byte(held)
    return None


def pitch_mismatch(
    evidence: Evidence, transfer: Transfer, known: list[Memory], width: SymInt
) -> Fault | None:
    """A row's width counts the elements, but a pitch counts something else."""
    if not width.sizeofs or len({memory.size for memory in known}) != 1:
        return None
    for pitch in transfer.pitches:
        size = pitch.value.integer
        sole = size and sole_sizeof(size)
        if not (size and sole) or sole[0].type.size == width.sizeofs[0].type.size:
            continue
        # A pitch of one struct, or of one wider element, picks a field out of each element.
        if sole[1].plain != ONE and not sole[0].type.record:
            return sizeof_mismatch(evidence, replace(transfer, count=pitch), known, size)
    return None
