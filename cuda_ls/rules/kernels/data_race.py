"""Two threads meet at one address, one of them with a plain write, and nothing orders them.

The result depends on which comes first, so it changes between runs and between cards. No barrier orders
threads of different blocks. compute-sanitizer does not look for races in global memory.

Bad:
    __global__ void shift(float *x) {
        int i = threadIdx.x;
        if (i + 1 < 256) x[i] = x[i + 1];
    }
    cudaError_t run(float *x) { shift<<<1, 256>>>(x); return cudaGetLastError(); }
Good:
    __global__ void shift(const float *x, float *y) {
        int i = threadIdx.x;
        if (i + 1 < 256) y[i] = x[i + 1];
    }
    cudaError_t run(const float *x, float *y) { shift<<<1, 256>>>(x, y); return cudaGetLastError(); }

Not reported: threads that write one and the same value, `volatile` flags, a kernel that has a
`__threadfence()` or waits on an atomic, and accesses that `grid.sync()` parts. A race in shared memory that
a barrier would mend is `missing-barrier`'s, and an update without an atomic is `racy-update`'s.

Fix: none, because the mistake may be in the index, the guard or the launch.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import AccessKind, Outcome, Race, Scope
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import element, finding, given, other_accesses, rivals, sentence, verb


@simulated_rule("data-race", Severity.WARNING)
def data_race(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for race in claimed(outcome, Race):
        (one, other), deed = rivals(race), f"{verb(race.first)} it"
        if AccessKind.READ not in (race.first.kind, race.second.kind):
            deed = "writes another value to it"
            advice = "Give each thread its own element, or let only one write."
        elif race.scope is Scope.GRID:
            advice = "Blocks run in any order: write to another array, or split the kernel in two."
        else:
            advice = "Put `__syncthreads()` between the two, or write to another array."
        text = f"{sentence(other)} {verb(race.second)} {element(race.second)} while {one} {deed}{given(race)}"
        yield finding(race, f"{text}, and either may come first. {advice}", *other_accesses(race))
