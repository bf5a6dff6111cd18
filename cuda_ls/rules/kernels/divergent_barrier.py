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

Not reported: a condition that is the same for the whole block under every launch that we see, one that we
cannot trace to `threadIdx`, and threads that have returned, which count only below sm_70. Barriers under one
test make one finding.

Fix: ends the branch before the barrier, and opens it again after. Unsafe.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.divergence import Divergence, divergent_barriers
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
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
    branch, site = found.barrier.region, found.barrier.site
    whole, span = branch.statement and branch.statement.spelled, site.spelled
    if (
        found.others
        or branch is not found.region
        or not whole
        or not span
        or not branch.site
        or not whole.contains(span)
    ):
        return
    source, code, test = site.source, site.item.file.scan.code, branch.site.text
    before, rest = (
        code[whole.start : span.start],
        re.fullmatch(r"(\s*\(\s*\)\s*;)(.*)\}", code[span.end : whole.end], re.S),
    )
    if (
        rest is None
        or not _can_be_split(test, before, rest[2])
        or code[: whole.start].rstrip().endswith(("else", ")"))
    ):
        return
    indent, line = source.indent_at(whole.start), source.line_start(span.start)
    start, opening = (span.start, "") if code[line : span.start].strip() else (line, indent)
    barrier = f"{opening}}}{source.newline}{indent}{site.text}();"
    edits = [Edit(Span(span.path, start, span.end + rest.end(1)), barrier)]
    if rest[2].strip():
        edits = [Edit(edits[0].span, f"{barrier}{source.newline}{indent}if ({test}) {{")]
    else:
        edits.append(
            Edit(
                Span(
                    span.path,
                    span.end
                    + rest.end(1)
                    + len(source.text[span.end + rest.end(1) : whole.end - 1].rstrip()),
                    whole.end,
                ),
                "",
            )
        )
    yield offer("Move the barrier out of the branch", edits)


def _can_be_split(test: str, before: str, after: str) -> bool:
    """The test gives the same again, and the second half needs no variable of the first."""
    body = before.partition("{")[2]
    declared = set(re.findall(r"[\w>*&]\s+[*&]*(\w+)\s*[=;({\[]|,\s*(\w+)\s*=", body))
    assigned = set(re.findall(r"(\w+)\s*(?:\[[^=]*\]\s*)?(?:[-+*/|&^]?=(?!=)|\+\+|--)", body))
    is_plain = (
        "{" in before and body.count("{") == body.count("}") and not re.search(r"\belse\b", after + body)
    )
    return (
        is_plain
        and not re.search(r"\w\s*\(|\+\+|--|[^=!<>]=[^=]", test)
        and assigned.isdisjoint(re.findall(r"\w+", test))
        and {name for names in declared for name in names if name}.isdisjoint(re.findall(r"\w+", after))
    )
