"""A warp's access to global memory needs at least four times the sectors that it could.

Memory moves in sectors of 32 bytes. If the 32 lanes of a warp read consecutive floats, four sectors serve
them all. If each lane reads from another row, it takes 32, and most of every sector goes unused. Lanes are
consecutive in `threadIdx.x`, so that is the index which should run along a row. Hover on the access to
see the warp.

Bad:
    __global__ void scale(float *a, int n) {
        int row = blockIdx.x * blockDim.x + threadIdx.x;
        int column = blockIdx.y * blockDim.y + threadIdx.y;
        a[row * n + column] *= 2.0f;
    }
    cudaError_t run(float *a) { scale<<<dim3(8, 8), dim3(32, 32)>>>(a, 256); return cudaGetLastError(); }
Good:
    __global__ void scale(float *a, int n) {
        int row = blockIdx.y * blockDim.y + threadIdx.y;
        int column = blockIdx.x * blockDim.x + threadIdx.x;
        a[row * n + column] *= 2.0f;
    }
    cudaError_t run(float *a) { scale<<<dim3(8, 8), dim3(32, 32)>>>(a, 256); return cudaGetLastError(); }

Not reported: accesses that make up less than half of the kernel's sectors, or a tenth if they are in a loop;
an address or a branch that depends on data; a block that is only assumed; a stride that may be a size which
cuda-ls chose; fields that the compiler may load together, and a struct that is copied whole; a column of an
array whose rows the kernel reads too; and one side of a transpose, if no shared memory is left for a tile.

Fix: swaps `threadIdx.x` and `threadIdx.y`, if the block is square and a run of the result shows that this
helps. Unsafe, because a launch that cuda-ls did not run may have another block.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.counts import strides
from cuda_ls.analysis.simulation.faults import LaunchRecord, Outcome
from cuda_ls.analysis.speed.fix_targets import thread_axes
from cuda_ls.analysis.speed.waste import Remedy, uncoalesced
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.speed.wording import finding, given
from cuda_ls.text.edits import Edit

_ADVICE = {
    Remedy.SWAP_AXES: "Swap the roles of x and y, so that `threadIdx.x` runs along a row.",
    Remedy.TILE: "Go through a tile in shared memory, so that both sides are consecutive.",
    Remedy.WIDEN: "Move each thread's elements in one access, with a vector type such as `float4`.",
    Remedy.INTERLEAVE: "Give consecutive elements to consecutive threads, rather than a run to each.",
    Remedy.LAYOUT: "Lay the data out so that consecutive threads access consecutive elements.",
}


@simulated_rule("uncoalesced-access", Severity.HINT)
def uncoalesced_access(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for waste, remedy in uncoalesced(outcome):
        worst = waste.accesses[0]
        steps = {abs(stride) for stride in strides(worst) if stride}
        apart = f"{'up to ' * (len(steps) > 1)}{max(steps):,} bytes apart"
        message = (
            f"A warp needs {worst.cost / worst.requests:.0f} sectors for `{worst.text}` where "
            f"{worst.least / worst.requests:.0f} would do, because its lanes are {apart}"
            f"{given(waste)}. {_ADVICE[remedy]}"
        )
        yield finding(
            waste, message, partial(_swap, waste.record, outcome) if remedy is Remedy.SWAP_AXES else tuple
        )


def _swap(record: LaunchRecord, outcome: Outcome) -> Iterator[Fix | None]:
    axes = thread_axes(record, outcome)
    edits = [Edit(axis.spelled, "y" if axis.text == "x" else "x") for axis in axes if axis.spelled]
    if len(edits) == len(axes):
        yield offer("Swap `threadIdx.x` and `threadIdx.y`", edits)
