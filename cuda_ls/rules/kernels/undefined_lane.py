"""A thread uses a shuffle's or a reduction's result in a lane where it is partial or undefined.

A sum by `__shfl_down_sync` is whole only in lane 0, and CUB's block reduction only in thread 0. A shuffle
from a lane that takes no part gives an undefined value.

Bad:
    __global__ void normalize(float *x) {
        float sum = x[threadIdx.x];
        for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
        x[threadIdx.x] /= sum;
    }
    cudaError_t run(float *x) { normalize<<<1, 32>>>(x); return cudaGetLastError(); }
Good:
    __global__ void normalize(float *x) {
        float sum = x[threadIdx.x];
        for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(0xffffffff, sum, d);
        x[threadIdx.x] /= sum;
    }
    cudaError_t run(float *x) { normalize<<<1, 32>>>(x); return cudaGetLastError(); }

Not reported: a result that reaches no output, one that is broadcast first, a scan, and a single shuffle,
which gives the last lanes their own value.

Fix: none, because it may be the guard that is missing, or the broadcast.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import LaneFault, Outcome, UndefinedLane
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding, given, sentence, who


@simulated_rule("undefined-lane", Severity.WARNING)
def undefined_lane(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, UndefinedLane):
        thread = sentence(who(witness.thread, witness))
        if witness.fault is LaneFault.PARTIAL:
            message = (
                f"{thread} stores what comes of this reduction, but only its first lane has the whole result"
                f"{given(witness)}. Use it in that lane alone, or broadcast it first."
            )
        else:
            message = (
                f"{thread} shuffles from lane {witness.source}, which takes no part{given(witness)}, and the "
                "undefined value reaches an output. Let every lane take part, with a neutral value."
            )
        use = [Related(witness.use.site.span, "stored here")] if witness.use.site else []
        yield finding(witness, message, *use)
