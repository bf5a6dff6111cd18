"""Only some threads of a block reach a `__syncthreads()`.

Every thread of the block must reach the same barrier. If some skip it, or go round a loop less often, the kernel hangs
or goes on with shared memory that is not ready. The same holds for a block's `sync()` and CUB's block collectives.

Bad:
    __global__ void reverse(float *x, int n) {
        __shared__ float tile[256];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) {
            tile[threadIdx.x] = x[i];
            __syncthreads();
        }
        if (i < n) x[i] = tile[255 - threadIdx.x];
    }
Good:
    __global__ void reverse(float *x, int n) {
        __shared__ float tile[256];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) {
            tile[threadIdx.x] = x[i];
        }
        __syncthreads();
        if (i < n) x[i] = tile[255 - threadIdx.x];
    }

Not reported: a condition that is the same for the whole block under every launch that we see, one that we cannot
trace to `threadIdx`, and threads that have returned, which count only below sm_70.

Fix: moves a barrier that ends its branch to after it. Unsafe.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.model.passes.divergence import Divergence, divergent_barriers
from cuda_ls.model.program import Program
from cuda_ls.rules.wording import callers
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span

_CAUSES = {
    "branch": "`{}` differs between the threads of a block, so only some reach this barrier",
    "loop": "Threads leave the loop on `{}` in different rounds, so not all reach this barrier",
    "jump": "Threads that jump on `{}` do not reach this barrier",
    "return": "Below sm_70, threads that have returned are missed at this barrier",
}


@rule("divergent-barrier", Severity.WARNING, per_arch=True)
def divergent_barrier(program: Program) -> Iterator[Finding]:
    for found in divergent_barriers(program):
        test = found.region.site if found.region else None
        cause = _CAUSES[found.cause].format(test.text if test else "")
        message = f"{cause}: the kernel can hang, or read shared memory too early. Let every thread reach it."
        related = (Related(test.span, "the threads part here"),) if test else ()
        yield Finding(
            found.barrier.site.span, message, (*related, *callers(found.barrier)), partial(_fixes, found)
        )


def _fixes(found: Divergence) -> Iterator[Fix | None]:
    site = found.barrier.site
    statement = found.region.statement if found.region and found.cause == "branch" else None
    whole, span = statement and statement.spelled, site.spelled
    if whole and span and statement and statement.contains(site) and found.barrier.name == "__syncthreads":
        source = site.source
        tail = re.fullmatch(r"(\s*\(\s*\)\s*;)\s*\}", source.text[span.end : whole.end])
        if tail and found.barrier.region is found.region:
            start = len(source.text[: span.start].rstrip(" \t").removesuffix(source.newline))
            moved = f"{source.newline}{source.indent_at(whole.start)}__syncthreads();"
            edits = [
                Edit(Span(span.path, start, span.end + tail.end(1)), ""),
                insert(span.path, whole.end, moved),
            ]
            yield offer("Move the barrier out of the branch", edits)
