"""Only some threads of a block reach a `__syncthreads()`.

Every thread of the block must reach the same barrier. If some skip it, or go round a loop less often, the
kernel hangs or goes on with shared memory that is not ready. The same holds for a block's `sync()` and CUB's
block collectives.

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

Where the launch was simulated, the finding or its last note names a thread that waits and one that does not
come.

Not reported: a condition that is the same for the whole block under every launch that we see, one that we
cannot trace to `threadIdx`, and threads that have returned, which count only below sm_70. Barriers under one
test make one finding.

Fix: ends the branch before the barrier, and opens it again after. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.divergence import Divergence, divergent_barriers
from cuda_ls.analysis.kernels.fix_targets import split_at
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import DivergentBarrier, Outcome
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.rules.kernels.witnessed import claimed, finding, given, sentence, who
from cuda_ls.rules.wording import callers
from cuda_ls.text.edits import Edit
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
        others = [Related(barrier.site.span, "nor do all reach this barrier") for barrier in found.others]
        yield Finding(
            found.barrier.site.span,
            message,
            (*related, *others, *callers(found.barrier)),
            partial(_fixes, found),
        )


def _fixes(found: Divergence) -> Iterator[Fix | None]:
    region, site = found.barrier.region, found.barrier.site
    split = None if found.others or region is not found.region else split_at(site)
    branch, barrier = (split.branch.spelled, split.barrier.spelled) if split else (None, None)
    if split is None or branch is None or barrier is None or region.site is None or not site.spelled:
        return
    source, code = site.source, site.item.file.scan.code
    indent, line = source.indent_at(branch.start), source.line_start(barrier.start)
    start, opening = (barrier.start, "") if code[line : barrier.start].strip() else (line, indent)
    text = f"{opening}}}{source.newline}{indent}{site.text}();"
    if split.is_last:
        # The block's own closing brace goes, and any comment before it stays.
        kept = source.text[barrier.end : branch.end - 1].rstrip()
        edit = Edit(Span(barrier.path, start, branch.end), text + kept)
    else:
        edit = Edit(
            Span(barrier.path, start, barrier.end),
            f"{text}{source.newline}{indent}if ({region.site.text}) {{",
        )
    yield offer("Move the barrier out of the branch", [edit])


@simulated_rule("divergent-barrier", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, DivergentBarrier):
        waiting, absent = who(witness.waiting, witness), who(witness.absent, witness, with_block=False)
        message = (
            f"{sentence(waiting)} waits at this barrier, and {absent} of that block does not come"
            f"{given(witness)}: the kernel can hang, or read shared memory too early. "
            "Let every thread reach it."
        )
        yield finding(witness, message)
