"""A launch has its block first and its grid second.

The order is `<<<grid, block>>>`. Swapped, a small input may still work, and a large one asks for more than
1,024 threads a block, so that the kernel never runs.

Bad:
    __global__ void clear(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
    cudaError_t run(float *x, int n) {
        int threads = 256, blocks = (n + threads - 1) / threads;
        clear<<<threads, blocks>>>(x, n);
        return cudaGetLastError();
    }
Good:
    __global__ void clear(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
    cudaError_t run(float *x, int n) {
        int threads = 256, blocks = (n + threads - 1) / threads;
        clear<<<blocks, threads>>>(x, n);
        return cudaGetLastError();
    }

Not reported: a launch where neither the two names nor a rounded-up division say which is which, and one
whose block is a fixed number of whole warps.

Fix: swaps the two. Unsafe, because the kernel may be written for the launch as it is.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.kernels.launch_shapes import swapped_launches
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import swap
from cuda_ls.rules.wording import callers


@rule("launch-swapped", Severity.WARNING)
def launch_swapped(program: Program) -> Iterator[Finding]:
    for launch in swapped_launches(program):
        first, second = (each.site for each in launch.configuration[:2])
        message = (
            f"This launches `{first.text}` blocks of `{second.text}` threads, and fails once that is above "
            "1,024. Going by their names and values, the two are swapped. "
            f"The grid comes first: write `<<<{second.text}, {first.text}>>>`."
        )
        yield Finding(launch.name_site.span, message, callers(launch), partial(_fixes, first, second))


def _fixes(first: Site, second: Site) -> Iterator[Fix | None]:
    yield offer("Swap the grid and the block", swap(first, second), is_sure=True)
