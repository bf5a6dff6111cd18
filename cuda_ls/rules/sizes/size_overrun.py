"""A copy or a fill is provably larger than its allocation or array.

The runtime refuses some of these with "invalid argument" and copies nothing. Others succeed, and overwrite or
read whatever comes next.

Bad:
    __constant__ float taps[8];
    cudaError_t load(const float *h) { return cudaMemcpyToSymbol(taps, h, 9 * sizeof(float)); }
Good:
    __constant__ float taps[8];
    cudaError_t load(const float *h) { return cudaMemcpyToSymbol(taps, h, sizeof(taps)); }

A run also shows it of the arrays of cuBLAS, cuFFT, cuRAND, CUB and Thrust.

It is a warning where the buffer is a member array or an empty container, or a helper tests something first.

Not reported: sizes that depend on different unknowns, a call that a test may keep from running, a member
array that stands for the rest of its struct, and an overrun whose cause another size rule has named.

Fix: none, because either the count or the buffer may be wrong.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.analysis.sizes.faults import FaultKind
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.rules.libraries.breached import overruns_in_libraries
from cuda_ls.rules.sizes.common import faults, related, verb
from cuda_ls.rules.wording import severity_of


@rule("size-overrun", Severity.ERROR)
def size_overrun(program: Program) -> Iterator[Finding]:
    for fault in faults(program, FaultKind.OVERRUN):
        transfer, memory, buffer = fault.transfer, fault.memory, fault.buffer
        assert memory and buffer and buffer.bytes and transfer.total
        total, available = transfer.total.constant, buffer.bytes.constant
        offset = memory.pointer.offset.constant if memory.pointer.offset else None
        if total is None or available is None:
            message = (
                f"`{transfer.count.site.text}` is more than `{memory.name}` holds, so this runs past its end."
            )
        else:
            start = f" from byte {offset:,} on" if offset else ""
            message = (
                f"{total:,} bytes are {verb(transfer)}{start}, but `{memory.name}` has only {available:,}: "
                f"this runs {total + (offset or 0) - available:,} bytes past its end."
            )
        yield Finding(
            transfer.name_site.span,
            f"{message} Correct the count, or enlarge the buffer.",
            related(fault),
            severity=severity_of(fault.certainty),
        )


@simulated_rule("size-overrun", Severity.ERROR)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    return overruns_in_libraries(outcome)
