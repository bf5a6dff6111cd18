"""A grid has more threads than there are elements, and the kernel lets the spare ones through.

They read and write past the end of the buffer. That rarely crashes: it changes whatever was allocated next.
A guard that is off by one, such as `i <= n` or `if (i > n) return`, lets one thread through.

Bad:
    __global__ void clear(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        x[i] = 0.0f;
    }
    cudaError_t run(float *x, int n) {
        clear<<<(n + 255) / 256, 256>>>(x, n);
        return cudaGetLastError();
    }
Good:
    __global__ void clear(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
    cudaError_t run(float *x, int n) {
        clear<<<(n + 255) / 256, 256>>>(x, n);
        return cudaGetLastError();
    }

The finding names the first spare thread. Any other overrun is `out-of-bounds`. Where we do not see the
allocation, it is taken to end at the count that the grid is rounded up from.

Not reported: a buffer that is padded to the grid, a count that is a multiple of the block, an index that is
clamped or wraps, an access after a macro that we cannot see (it may return), and a kernel whose launch we do
not see. Where we do not see the allocation, neither are rows with a pitch of their own, and `i <= n` under a
grid that is sized for more than `n` or in a kernel that counts from 1. Only a launch's first such access is
reported.

Fix: corrects the comparison. Where there is no guard, it returns early, unless a barrier would then be
missed. Both are unsafe, because it may be the buffer that is too small.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import AccessKind, Outcome, OutOfBounds, Spare, site_of, target_of
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.statements import add_following
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import allocated, element, finding, given, sentence, stricter, verb, who


@simulated_rule("missing-bounds-check", Severity.WARNING)
def missing_bounds_check(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, OutOfBounds, "missing-bounds-check"):
        touch, spare = witness.touch, witness.spare
        assert spare
        example = f"{sentence(who(touch.thread, witness))} {verb(touch)} {element(touch)}{given(witness)}"
        advice = "Make the test stricter" if spare.guards else "Test the index first"
        guards = [
            Related(test.site.span, "this lets one thread too many through")
            for test in spare.guards
            if test.site
        ]
        message = f"{_problem(witness, spare)}. {example}. {advice}."
        fixes = partial(_fixes, witness, spare)
        yield finding(
            witness, message, *guards, *allocated(touch), fixes=fixes, at=target_of(touch.place.site)
        )


def _problem(witness: OutOfBounds, spare: Spare) -> str:
    touch, record = witness.touch, witness.launch
    assert record and touch.storage
    name, deed = (
        f"`{touch.name}`" if touch.name else "the array",
        "read" if touch.kind is AccessKind.READ else "write",
    )
    elements = touch.storage.size and touch.storage.size // touch.size
    if spare.guards:
        tests = " and ".join(f"`{site_of(test.site).text}`" for test in spare.guards)
        subject = f"The guards {tests} are" if len(spare.guards) > 1 else f"The guard {tests} is"
        holds = f", which holds {elements:,} elements" if elements else ""
        return f"{subject} off by one: one thread {deed}s past the end of {name}{holds}"
    threads = record.grid[spare.axis] * record.block[spare.axis]
    if elements == spare.first < threads - 1:
        return (
            f"`{record.kernel.name}` is launched with {threads:,} threads, but {name} holds {elements:,} "
            f"elements: threads {elements:,} to {threads - 1:,} {deed} past its end"
        )
    return (
        f"`{record.kernel.name}` is launched with more threads along {'xyz'[spare.axis]} than there are "
        f"elements, and the spare ones {deed} past the end of {name}"
    )


def _fixes(witness: OutOfBounds, spare: Spare) -> Iterator[Fix | None]:
    edits = [edit for test in spare.guards if (edit := stricter(site_of(test.site)))]
    if edits and len(edits) == len(spare.guards):
        yield offer(f"Use `{edits[0].text}`", edits)
    arguments = witness.launch.arguments if witness.launch else []
    counts = [name for name, value in arguments if value == spare.first and name]
    if spare.index and spare.index.site and spare.may_return and len(counts) == 1:
        guard = f"if ({spare.index.name} >= {counts[0]}) return;"
        yield offer(f"Add `{guard}`", add_following(site_of(spare.index.site), guard))
