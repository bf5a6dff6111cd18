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

The finding names a thread that waits and one that does not come, unless their data decide.

Not reported: a condition that is the same for the whole block under every launch that we see, one that we
cannot trace to `threadIdx` or to a thread's own data, and threads that have returned, which count only below
sm_70. Barriers under one test make one finding.

Fix: ends the branch before the barrier, and opens it again after. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.kernels.fix_targets import split_at
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import DivergentBarrier, Outcome, Parting, callee_name, site_of
from cuda_ls.cuda.cooperation import BLOCK_BARRIERS
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding, given, sentence, who
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span

_CAUSES = {
    Parting.BRANCH: "{} differs between the threads of a block, so only some reach this barrier",
    Parting.LOOP: "Threads leave the loop on {} in different rounds, so not all reach this barrier",
    Parting.JUMP: "Threads that jump on {} do not reach this barrier",
    Parting.RETURN: "Below sm_70, threads that have returned are missed at this barrier",
}


@simulated_rule("divergent-barrier", Severity.WARNING)
def divergent_barrier(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, DivergentBarrier):
        test, name = witness.test, callee_name(witness.place.site)
        cause = sentence(_CAUSES[witness.parting].format(f"`{test.text}`" if test else "a condition"))
        example = ""
        if witness.threads:
            waiting, absent = (
                who(witness.threads[0], witness),
                who(witness.threads[1], witness, with_block=False),
            )
            example = f" {sentence(waiting)} waits, and {absent} of that block does not come{given(witness)}."
        effect = "the kernel can hang, or read shared memory too early"
        message = f"{cause}: {effect}.{example} Let every thread reach it."
        related = [Related(test.span, "the threads part here")] if test else []
        related += [
            Related(place.site.span, "nor do all reach this barrier")
            for place in witness.others
            if place.site
        ]
        at = name if name.expanded in BLOCK_BARRIERS else None
        yield finding(witness, message, *related, fixes=partial(_fixes, witness, name), at=at)


def _fixes(witness: DivergentBarrier, site: Site) -> Iterator[Fix | None]:
    split = None if witness.others or witness.test is None else split_at(site)
    branch, barrier = (split.branch.spelled, split.barrier.spelled) if split else (None, None)
    if not (split and branch and barrier and site.spelled and split.test.contains(site_of(witness.test))):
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
            f"{text}{source.newline}{indent}if ({split.test.text}) {{",
        )
    yield offer("Move the barrier out of the branch", [edit])
