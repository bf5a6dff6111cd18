"""A kernel or a copy uses a local, a shared element or device memory that nothing has written.

Such memory often holds zeros in a test, and leftovers in production. The usual causes are an upload that is
missing or too short, a tile that only some threads fill, and an output of which no thread reaches a part.

Bad:
    __global__ void spread(const float *x, float *y) {
        __shared__ float tile[256];
        if (threadIdx.x < 128) tile[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        y[threadIdx.x] = tile[threadIdx.x];
    }
    cudaError_t run(const float *x, float *y) { spread<<<1, 256>>>(x, y); return cudaGetLastError(); }
Good:
    __global__ void spread(const float *x, float *y) {
        __shared__ float tile[256];
        tile[threadIdx.x] = threadIdx.x < 128 ? x[threadIdx.x] : 0.0f;
        __syncthreads();
        y[threadIdx.x] = tile[threadIdx.x];
    }
    cudaError_t run(const float *x, float *y) { spread<<<1, 256>>>(x, y); return cudaGetLastError(); }

Not reported: a value that reaches no output, branch or address; padding that is only copied; and memory that
unseen code, an unknown index or a block that was not run may have written.

Fix: starts a local from zero. Unsafe, because the right start may be another.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, UnwrittenRead
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import (
    allocated,
    element,
    finding,
    given,
    sentence,
    started_from_zero,
    who,
)


@simulated_rule("uninitialized-read", Severity.WARNING)
def uninitialized_read(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for read in claimed(outcome, UnwrittenRead):
        touch, related = read.touch, [*allocated(read.touch)]
        if read.variable and read.variable.site:
            related.append(Related(read.variable.site.span, "declared here, with no value"))
        if read.use.site and read.use.site != read.place.site:
            related.append(Related(read.use.site.span, "the value is used here"))
        if read.unwritten:
            start, end = read.unwritten
            part = "all" if end - start == touch.size else f"bytes {start:,} to {end - 1:,}"
            after = f"`{read.launch.kernel.name}` did not write" if read.launch else "nothing has written"
            message = (
                f"This reads device memory that {after}: {part} of the {touch.size:,} bytes{given(read)}."
            )
        else:
            reader = sentence(who(touch.thread, read))
            message = f"{reader} uses {element(touch)}, which nothing has written{given(read)}."
        yield finding(
            read, f"{message} The result is garbage.", *related, fixes=partial(started_from_zero, read)
        )
