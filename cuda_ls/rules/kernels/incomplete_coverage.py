"""A launch never reaches part of the range that the kernel's own guard or loop describes.

There are too few blocks, the grid's axes are swapped, or an index or a stride skips elements. Nothing fails:
part of the data is simply left as it was.

Bad:
    __global__ void scale(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] *= 2.0f;
    }
    cudaError_t run() {
        float *x;
        if (cudaMalloc(&x, 1000 * sizeof(float)) || cudaMemset(x, 0, 1000 * sizeof(float))) abort();
        scale<<<3, 256>>>(x, 1000);
        if (cudaGetLastError() != cudaSuccess) abort();
        return cudaFree(x);
    }
Good:
    __global__ void scale(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] *= 2.0f;
    }
    cudaError_t run() {
        float *x;
        if (cudaMalloc(&x, 1000 * sizeof(float)) || cudaMemset(x, 0, 1000 * sizeof(float))) abort();
        scale<<<4, 256>>>(x, 1000);
        if (cudaGetLastError() != cudaSuccess) abort();
        return cudaFree(x);
    }

Not reported: a range that another launch may complete, as when the host loops over batches; a gap at the very
start; and a gap that does not leave the same share of an array untouched, unless one more block would
close it.

Fix: none, because either the launch or the index may be wrong.
"""

from collections.abc import Iterator

from cuda_ls.analysis.kernels.grid_divisions import division_behind
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, Uncovered, declaration_of
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding, missing_values


@simulated_rule("incomplete-coverage", Severity.WARNING)
def incomplete_coverage(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for gap in claimed(outcome, Uncovered):
        # A tail that a division drops is `grid-truncation`'s.
        if not gap.launch or division_behind(program, gap):
            continue
        array = f"`{gap.name}`" if gap.name else "the array"
        message = (
            f"{missing_values(gap)}: part of {array} is never reached. Correct the grid, or the index"
            f"{' or its stride' * gap.is_loop}."
        )
        node = gap.launch.node
        grid = declaration_of(node.grid_site) if node and node.grid_site else None
        yield finding(gap, message, *([Related(grid.site.span, "the grid is set here")] if grid else ()))
