"""A launch of many blocks leaves half of each warp's lanes or more idle.

A warp has 32 lanes, and never spans two blocks. So `<<<n, 1>>>` uses one lane in 32, and a multiprocessor
holds at most 32 such blocks where it has room for up to 2,048 threads.

Bad:
    __global__ void clear(float *x) { x[blockIdx.x] = 0.0f; }
    cudaError_t run(float *x, int n) { clear<<<n, 1>>>(x); return cudaGetLastError(); }
Good:
    __global__ void clear(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
    cudaError_t run(float *x, int n) { clear<<<(n + 255) / 256, 256>>>(x, n); return cudaGetLastError(); }

Not reported: a grid of fewer than 64 blocks, and a block whose size is not a constant.

Fix: none, since the kernel's indices must change with its block.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.speed.thin_blocks import thin_launches
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.wording import callers


@rule("partial-warp", Severity.HINT)
def partial_warp(program: Program) -> Iterator[Finding]:
    for launch, threads in thin_launches(program):
        message = (
            f"Each block has {threads} thread{'s' * (threads > 1)}, so {WARP_SIZE - threads} of a warp's "
            f"{WARP_SIZE} lanes are idle. Launch fewer blocks, of a multiple of {WARP_SIZE} threads."
        )
        yield Finding(launch.configuration[1].site.span, message, callers(launch))
