"""A kernel reads or writes through a pointer that is null.

The kernel stops with "illegal address", which the host sees only at a later call. Usually an allocation went
to a copy of the pointer, or an optional argument is used without its test.

Bad:
    __global__ void add(float *x, const float *bias) { x[threadIdx.x] += bias[threadIdx.x]; }
    cudaError_t run(float *x) { add<<<1, 256>>>(x, nullptr); return cudaGetLastError(); }
Good:
    __global__ void add(float *x, const float *bias) { if (bias) x[threadIdx.x] += bias[threadIdx.x]; }
    cudaError_t run(float *x) { add<<<1, 256>>>(x, nullptr); return cudaGetLastError(); }

Not reported: a use after a test, and a pointer that code which we do not see may have set.

Fix: none.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import NullAccess, Outcome
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding, given, sentence, verb, who


@simulated_rule("null-dereference", Severity.WARNING)
def null_dereference(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, NullAccess):
        touch, assigned = witness.touch, witness.assigned and witness.assigned.site
        pointer = f"`{touch.name}`, which" if touch.name else "a pointer that"
        message = (
            f"{sentence(who(touch.thread, witness))} {verb(touch)} through {pointer} is null"
            f'{given(witness)}: the kernel stops with "illegal address". Set the pointer, or test it first.'
        )
        yield finding(
            witness, message, *([Related(assigned.span, "it becomes null here")] if assigned else ())
        )
