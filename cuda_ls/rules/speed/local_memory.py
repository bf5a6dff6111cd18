"""A local array of 256 bytes or more has a subscript that is not constant after unrolling.

Registers cannot be indexed, so the compiler puts the whole array in local memory. That lies in device memory,
behind the caches. nvcc calls it a "stack frame", and does not count it among the spills.

Bad:
    __global__ void count(const int *bins, float *out) {
        float counts[64] = {};
        for (int i = 0; i < 64; i++) counts[bins[i]] += 1.0f;
        out[threadIdx.x] = counts[threadIdx.x];
    }
Good:
    __global__ void count(const int *bins, float *out) {
        float own = 0.0f;
        for (int i = 0; i < 64; i++) own += bins[i] == threadIdx.x;
        out[threadIdx.x] = own;
    }

Not reported: a subscript that comes only from constants and from loops with constant bounds, though the
compiler may decline to unroll a long one; and a kernel that is not simulated.

Fix: none.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.analysis.speed.waste import typical_launches
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule


@simulated_rule("local-memory", Severity.HINT)
def local_memory(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for _, counts in typical_launches(outcome):
        for array in counts.profile.local_arrays:
            message = (
                f"`{array.name}` takes {array.size:,} bytes of slow local memory in each thread, because a "
                "subscript is not known when compiling. Index it only in loops with constant bounds, or move "
                "it to shared memory."
            )
            yield Finding(array.span, message, (Related(array.subscript, "this subscript varies"),))
