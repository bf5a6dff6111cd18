"""Shared memory is read before the wait for the asynchronous copy that fills it.

`cp.async`, `__pipeline_memcpy_async` and `memcpy_async` return at once, and `__syncthreads()` does not wait
for them. A thread must commit its copies and wait for their group. Other threads may read the data only
after a barrier that follows this wait. Until then they can get the previous tile.

Bad:
    __global__ void flip(const float4 *in, float4 *out) {
        __shared__ float4 tile[64];
        __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(float4));
        __pipeline_commit();
        __syncthreads();
        out[threadIdx.x] = tile[63 - threadIdx.x];
    }
    cudaError_t run(const float4 *in, float4 *out) { flip<<<1, 64>>>(in, out); return cudaGetLastError(); }
Good:
    __global__ void flip(const float4 *in, float4 *out) {
        __shared__ float4 tile[64];
        __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(float4));
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        out[threadIdx.x] = tile[63 - threadIdx.x];
    }
    cudaError_t run(const float4 *in, float4 *out) { flip<<<1, 64>>>(in, out); return cudaGetLastError(); }

Groups are counted, so a pipeline that leaves one stage too many in flight is found too. Reads by `ldmatrix`
and WMMA count.

Not reported: what follows a wait that we cannot follow, such as an `mbarrier`, a `cuda::barrier`, a
block-wide pipeline or unseen code; copies and waits under a branch on data; predicated and bulk copies.

Fix: none, because the right count of stages depends on the pipeline.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, site_of
from cuda_ls.analysis.simulation.streams import PendingRead
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import element, finding, given, sentence, who


@simulated_rule("async-copy-wait", Severity.WARNING)
def async_copy_wait(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for read in claimed(outcome, PendingRead):
        if read.is_complete:
            cause = "another thread copies it, and waits only after the last barrier. Wait before the barrier"
        elif read.is_committed:
            cause = "no wait has covered its group. Wait for it first, or leave fewer groups in flight"
        else:
            cause = "it is in no committed group yet. Commit it and wait for it first"
        reader = sentence(who(read.touch.thread, read, with_block=False))
        message = (
            f"{reader} reads {element(read.touch)} while an asynchronous copy may still be filling "
            f"it{given(read)}: {cause}."
        )
        yield finding(read, message, Related(site_of(read.copy.site).span, "the copy starts here"))
