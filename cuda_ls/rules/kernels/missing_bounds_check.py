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

Where the launch was simulated, the finding or its last note names the first spare thread. Any other overrun
that the run shows is `out-of-bounds`.

Not reported: a buffer that is padded to the grid, a count that is a multiple of the block, an index that is
clamped or wraps, a buffer that the launch passes as null, an access after a macro that we cannot see (it may
return), and a kernel whose launch we do not see. Where we do not see the allocation, neither are rows with a
pitch of their own, and `i <= n` under a grid that is sized for more than `n` or in a kernel that counts from
1. Only a kernel's first such access is reported.

Fix: corrects the comparison. Where there is no guard, it returns early, unless a barrier would then be
missed. Both are unsafe, because it may be the buffer that is too small.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.coverage import Overrun, goes_by_name, guard_for, overruns
from cuda_ls.analysis.pointer_names import accessed_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, OutOfBounds
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.statements import add_following
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import overrun as witnessed_overrun
from cuda_ls.rules.kernels.witnessed import stricter
from cuda_ls.rules.wording import launched, origin


@rule("missing-bounds-check", Severity.WARNING, per_arch=True)
def missing_bounds_check(program: Program) -> Iterator[Finding]:
    for overrun in overruns(program):
        access, scene = overrun.access, overrun.scene
        assert scene.launch
        name, verb = accessed_name(access.site), "write" if access.writes else "read"
        position = "xyz".index(overrun.axis)
        threads = scene.grid[position] * scene.block[position]
        if overrun.guard:
            holds = f", which holds {overrun.elements:,} elements" if overrun.elements else ""
            tests = " and ".join(f"`{comparison.site.text}`" for comparison in overrun.comparisons)
            guard = (
                f"The guards {tests} are"
                if len(overrun.comparisons) > 1
                else f"The guard {tests}".strip() + " is"
            )
            effect = f"one thread {verb}s past the end of `{name}`{holds}"
            message = f"{guard} off by one: {effect}. Make the test stricter."
        elif overrun.elements and overrun.elements < threads == scene.threads * scene.grid[0]:
            message = (
                f"`{scene.launch.name}` is launched with {threads:,} threads, but `{name}` holds "
                f"{overrun.elements:,} "
                f"{access.type}s: threads {overrun.elements:,} to {threads - 1:,} {verb} past its end. Test "
                "the index first."
            )
        else:
            basis = (
                " (going by the name of the function that makes the grid)" if goes_by_name(overrun) else ""
            )
            message = (
                f"`{scene.launch.name}` is launched with more threads along {overrun.axis} than there are "
                f"elements{basis}, "
                f"and the spare ones {verb} past the end of `{name}`. Test the index first."
            )
        guards = [
            Related(test.site.span, "this lets one thread too many through") for test in overrun.comparisons
        ]
        related = (*guards, *launched(scene.launch), *origin(overrun.buffer))
        yield Finding(access.site.span, message, related, partial(_fixes, overrun))


def _fixes(overrun: Overrun) -> Iterator[Fix | None]:
    if overrun.guard:
        edits = [edit for comparison in overrun.comparisons if (edit := stricter(comparison.site))]
        if edits and len(edits) == len(overrun.comparisons):
            yield offer(f"Use `{edits[0].text}`", edits)
        return
    index, count, may_return = guard_for(overrun)
    if index and index.statement and count and may_return:
        guard = f"if ({index.name} >= {count}) return;"
        yield offer(f"Add `{guard}`", add_following(index.site, guard))


@simulated_rule("missing-bounds-check", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, OutOfBounds, "missing-bounds-check"):
        yield witnessed_overrun(
            witness, "The grid has more threads than there are elements: test the index first."
        )
