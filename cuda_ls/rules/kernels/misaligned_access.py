"""A wide access, such as a `float4` or a word read from bytes, is at no multiple of its alignment.

The kernel stops with "misaligned address", and every later call fails. An allocation starts well aligned, so
the cause is an offset: a row whose length is no multiple of four, or a part of a workspace that follows one
of odd size.

Bad:
    __global__ void first(float *y) {
        __shared__ __align__(16) float tile[8];
        if (threadIdx.x < 8) tile[threadIdx.x] = 1.0f;
        __syncthreads();
        float4 four = *reinterpret_cast<float4 *>(&tile[1]);
        y[threadIdx.x] = four.x + four.w;
    }
    cudaError_t run(float *y) { first<<<1, 32>>>(y); return cudaGetLastError(); }
Good:
    __global__ void first(float *y) {
        __shared__ __align__(16) float tile[8];
        if (threadIdx.x < 8) tile[threadIdx.x] = 1.0f;
        __syncthreads();
        float4 four = *reinterpret_cast<float4 *>(&tile[4]);
        y[threadIdx.x] = four.x + four.w;
    }
    cudaError_t run(float *y) { first<<<1, 32>>>(y); return cudaGetLastError(); }

Not reported: an unknown offset, a pointer whose allocation the run did not see, an access behind a test of
its alignment, and `memcpy`.

Fix: none.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Misaligned, Outcome
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import allocated, finding, given, sentence, verb, who


@simulated_rule("misaligned-access", Severity.WARNING)
def misaligned_access(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, Misaligned):
        touch = witness.touch
        message = (
            f"{sentence(who(touch.thread, witness))} {verb(touch)} {touch.size} bytes at byte "
            f"{touch.offset:,} of the array, which is no multiple of {witness.alignment}{given(witness)}: "
            'the kernel stops with "misaligned address". Round the offset up, or use narrower accesses.'
        )
        yield finding(witness, message, *allocated(touch))
