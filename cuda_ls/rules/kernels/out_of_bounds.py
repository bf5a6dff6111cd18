"""A thread reads or writes outside an allocation, an array, or one dimension of an array.

On a GPU this rarely crashes. It reads or changes whatever lies next to the array, and the damage shows
somewhere else. cuda-ls finds it by running the launch, and names the thread and the element.

Bad:
    __global__ void difference(const float *x, float *d) {
        int i = threadIdx.x;
        d[i] = x[i] - x[i - 1];
    }
    cudaError_t run(float *d) {
        float *x;
        if (cudaMalloc(&x, 256 * sizeof(float)) || cudaMemset(x, 0, 256 * sizeof(float))) abort();
        difference<<<1, 256>>>(x, d);
        if (cudaGetLastError() != cudaSuccess) abort();
        return cudaFree(x);
    }
Good:
    __global__ void difference(const float *x, float *d) {
        int i = threadIdx.x;
        d[i] = i > 0 ? x[i] - x[i - 1] : 0.0f;
    }
    cudaError_t run(float *d) {
        float *x;
        if (cudaMalloc(&x, 256 * sizeof(float)) || cudaMemset(x, 0, 256 * sizeof(float))) abort();
        difference<<<1, 256>>>(x, d);
        if (cudaGetLastError() != cudaSuccess) abort();
        return cudaFree(x);
    }

Not reported: padding that is really there, `a[0][i]` as a flat walk over a 2D array, an index or a branch
that depends on unknown data, and the end of an allocation that the run did not see being made.

Fix: corrects a comparison that is off by one. Unsafe, because it may be the array that is too small.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, OutOfBounds
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import overrun


@simulated_rule("out-of-bounds", Severity.WARNING)
def out_of_bounds(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, OutOfBounds):
        what = "the size of the copy" if witness.touch.is_copy else "the index, its guard"
        yield overrun(witness, f"Correct {what}, or the size of the array.")
