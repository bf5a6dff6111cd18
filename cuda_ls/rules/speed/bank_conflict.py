"""A warp's access to shared memory is serialised four ways or more.

Shared memory has 32 banks, and consecutive 4-byte words lie in consecutive banks. A bank serves one word at a
time, so lanes that want different words of one bank take turns. A column of a tile that is 32 floats wide
lies wholly in one bank. Hover on the access to see the warp.

Bad:
    __global__ void transpose(const float *in, float *out) {
        __shared__ float tile[32][32];
        tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
        __syncthreads();
        out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    }
    cudaError_t run(float *a, float *b) { transpose<<<1, dim3(32, 32)>>>(a, b); return cudaGetLastError(); }
Good:
    __global__ void transpose(const float *in, float *out) {
        __shared__ float tile[32][32 + 1];
        tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
        __syncthreads();
        out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    }
    cudaError_t run(float *a, float *b) { transpose<<<1, dim3(32, 32)>>>(a, b); return cudaGetLastError(); }

Not reported: lanes that share a word; an access whose requests take less than twice the least on average; an
address or a branch that depends on data; a block that is only assumed; a stride that may be a size which
cuda-ls chose; and neighbouring accesses that have no conflict once the compiler merges them into a wide one.

Fix: pads the rows of an array that is only ever subscripted in full, if a run of the result shows that this
helps. Unsafe, because a larger tile may lower the occupancy, or no longer fit.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.counts import BANK_BYTES
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.analysis.speed.fix_targets import row_length
from cuda_ls.analysis.speed.waste import Waste, conflicts
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.rewrite import wrap
from cuda_ls.rules.speed.wording import finding, given


@simulated_rule("bank-conflict", Severity.HINT)
def bank_conflict(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for waste in conflicts(outcome):
        worst = waste.accesses[0]
        ways = f"{'up to ' * (round(worst.excess) < round(worst.worst))}{worst.worst:.0f} ways"
        if worst.merged:
            ways += f", or {worst.merged.excess:.0f} if the compiler makes {worst.merged.width}-byte accesses"
        message = (
            f"`{worst.text}` is serialised {ways}{given(waste)}: a warp's lanes want different words of one "
            "bank. Give consecutive words to consecutive threads, or pad the array."
        )
        yield finding(waste, message, partial(_pad, waste))


def _pad(waste: Waste) -> Iterator[Fix | None]:
    worst = waste.accesses[0]
    if length := row_length(waste.record.kernel, worst.declared):
        padding = max(BANK_BYTES // worst.width, 1)
        yield offer(f"Pad each row by {padding}", wrap(length, "", f" + {padding}", Precedence.ADDITIVE))
