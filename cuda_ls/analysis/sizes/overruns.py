"""Transfers that are larger than their buffers."""

from cuda_ls.analysis.certainty import (
    Certainty,
    may_exclude_each_other,
)
from cuda_ls.analysis.sizes.evidence import Evidence
from cuda_ls.analysis.sizes.faults import Fault, FaultKind, Memory
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.symbolic import (
    POINTEE,
    ZERO,
    Buffer,
    BufferKind,
    Pointer,
    Symbol,
    SymInt,
    UnknownSize,
)


def overrun(evidence: Evidence, transfer: Transfer) -> Fault | None:
    if transfer.total is None or transfer.effect is Effect.ALLOCATES:
        return None
    for operand in transfer.memory:
        pointer = operand.value.pointer
        buffer = pointer.buffer if pointer and pointer.offset is not None else None
        if not (pointer and buffer and buffer.bytes) or buffer in evidence.faulty:
            continue
        start = pointer.offset if pointer.offset and pointer.offset.constant is not None else ZERO
        if _exceeds(start + transfer.total.plain, buffer.bytes.plain, transfer):
            memory = Memory(operand, pointer, (pointer.element or operand.value.type).element)
            certainty = _certainty_of_end(evidence, transfer, pointer, buffer)
            return Fault(FaultKind.OVERRUN, transfer, memory, buffer=buffer, certainty=certainty)
    return None


def _exceeds(used: SymInt, available: SymInt, transfer: Transfer) -> bool:
    """For every positive value of the unknowns that the two share."""
    excess = used - available
    if not excess.terms or any(factor < 0 for factor in (*excess.terms.values(), *available.terms.values())):
        return False
    if UnknownSize("?") in used.atoms or not excess.terms.keys() <= {(), *available.terms}:
        return False
    if excess.constant is not None and available.constant is not None:
        return True
    # A test of one of the unknowns may rule the excess out.
    tested = {atom for guard in transfer.guards for atom in guard.atoms if isinstance(atom, Symbol)}
    return excess.constant is not None or tested.isdisjoint(excess.atoms)


def _certainty_of_end(evidence: Evidence, transfer: Transfer, pointer: Pointer, buffer: Buffer) -> Certainty:
    """That the memory ends where its buffer does."""
    if transfer.effect is Effect.COVERS:  # These calls work on whole pages.
        return Certainty.UNKNOWN if "Register" in transfer.name else Certainty.LIKELY
    if pointer.target.steps:
        return Certainty.UNKNOWN if _may_mean_whole_struct(transfer, pointer) else Certainty.LIKELY
    allocations = (other for other in evidence.transfers_of(pointer) if other.effect is Effect.ALLOCATES)
    if any(may_exclude_each_other(allocation, transfer) for allocation in allocations):
        return Certainty.UNKNOWN
    # An empty container is waiting to be filled, perhaps by an operator that we do not follow.
    is_empty = buffer.kind is BufferKind.CONTAINER and buffer.bytes == ZERO
    return Certainty.LIKELY if is_empty else Certainty.CERTAIN


def _may_mean_whole_struct(transfer: Transfer, member: Pointer) -> bool:
    """A member array may stand for all that follows it in its struct, or in the struct's allocation."""
    root, total = member.target.root, transfer.total
    assert total
    counts_struct = any(sizeof.type.record for sizeof in total.sizeofs)
    whole = root.storage.bytes if root.storage else None
    if whole is None:
        return counts_struct
    return not _exceeds(total.plain, whole.plain, transfer) and (counts_struct or root.step == POINTEE)
