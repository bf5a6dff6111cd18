"""Judges each transfer's size, and names at most one cause for it."""

from collections.abc import Iterator
from dataclasses import replace

from cuda_ls.analysis.certainty import (
    certainty_of_passing,
    certainty_of_running,
    levels,
)
from cuda_ls.analysis.memo import for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.copy_types import type_mismatch
from cuda_ls.analysis.sizes.evidence import Evidence
from cuda_ls.analysis.sizes.faults import Fault, FaultKind, memories
from cuda_ls.analysis.sizes.fills import swapped, unreachable_value
from cuda_ls.analysis.sizes.overruns import overrun
from cuda_ls.analysis.sizes.sizeofs import pitch_mismatch, sizeof_mismatch, sizeof_pointer
from cuda_ls.analysis.sizes.units import bytes_for_elements, elements_for_bytes
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import (
    TRAIT,
    Symbol,
    SymInt,
)
from cuda_ls.sema.library_types import STD_ARRAY


def size_faults(program: Program) -> list[Fault]:
    """Of those at one call, the one that needs the fewest callers comes first."""
    return sorted(_faults(program), key=lambda fault: len(fault.transfer.via))


@for_each(functions)
def _faults(program: Program, summary: Summary) -> Iterator[Fault]:
    transfers = [transfer for transfer in summary.transfers if not any(map(_may_exclude, transfer.guards))]
    evidence = Evidence(program, summary, transfers)
    for transfer in transfers:
        fault = _first_fault(evidence, transfer)
        if fault and (fault := _with_certainty(summary, fault)).certainty:
            yield fault
            if transfer.effect is Effect.ALLOCATES:
                evidence.faulty.update(filter(None, (memory.pointer.buffer for memory in memories(transfer))))


def _may_exclude(guard: SymInt) -> bool:
    """It is false, or may be false for this instance of a template."""
    return guard.constant == 0 or any(isinstance(atom, Symbol) and atom.name == TRAIT for atom in guard.atoms)


def _first_fault(evidence: Evidence, transfer: Transfer) -> Fault | None:
    """A cause comes before its effects: a wrong `sizeof` is named, and the overrun that follows is not."""
    count, known = transfer.count.value.integer, memories(transfer)
    if count and any(sizeof.pointer_to and sizeof.type.name == STD_ARRAY for sizeof in count.sizeofs):
        return None  # We follow such a parameter as a pointer, so its size is lost.
    for narrowing in count.narrowings if count else ():
        if narrowing.overflows:
            return Fault(FaultKind.OVERFLOW, transfer, narrowing=narrowing)
    if transfer.counts_elements:
        return bytes_for_elements(transfer, known, count) if count else None
    fault = swapped(transfer) or type_mismatch(evidence.summary, transfer, known)
    if fault is None and count is not None:
        fault = (
            sizeof_pointer(transfer, known, count)
            or sizeof_mismatch(evidence, transfer, known, count)
            or elements_for_bytes(evidence, transfer, known, count)
            or overrun(evidence, transfer)
            or pitch_mismatch(evidence, transfer, known, count)
        )
    return fault or unreachable_value(transfer, known)


def _with_certainty(summary: Summary, fault: Fault) -> Fault:
    """Overruns and overflows rest on the values of sizes, which a test on the way may have ruled out."""
    if fault.kind not in (FaultKind.OVERRUN, FaultKind.OVERFLOW):
        return fault
    reasons = [fault.certainty, certainty_of_running(summary, fault.transfer)]
    if summary.instance and summary.instance.all_arguments:  # A branch may be for another instance.
        reasons += map(certainty_of_passing, levels(summary, fault.transfer)[:1])
    return replace(fault, certainty=min(reasons))
