"""A launch's block or grid is larger than the arch or the kernel allows, or is empty.

The kernel does not run at all. The only sign is "invalid argument" or "invalid configuration argument" from
`cudaGetLastError`.

| | x | y | z | in all |
|---|---|---|---|---|
| block | 1,024 | 1,024 | 64 | 1,024, or the kernel's `__launch_bounds__` |
| grid | 2,147,483,647 | 65,535 | 65,535 | |

Below sm_30 the grid's x also stops at 65,535. Below sm_20 a block has at most 512 threads, and a grid has no
z.

Bad:
    __global__ void clear(float *x) { x[threadIdx.y * blockDim.x + threadIdx.x] = 0.0f; }
    cudaError_t run(float *x) {
        clear<<<1, dim3(64, 32)>>>(x);
        return cudaGetLastError();
    }
Good:
    __global__ void clear(float *x) { x[threadIdx.y * blockDim.x + threadIdx.x] = 0.0f; }
    cudaError_t run(float *x) {
        clear<<<1, dim3(32, 32)>>>(x);
        return cudaGetLastError();
    }

It is a warning for an empty x axis, and in a template, whose instance may never run.

Not reported: sizes that are not known or that the program tests first, a count of zero that no check names,
a test that expects the failure, and sizes that `launch-swapped` or `grid-truncation` explain.

Fix: none, because the work must be divided in another way.
"""

from collections.abc import Iterator

from cuda_ls.analysis.kernels.launch_limits import failing_launches
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import EmptyGrid, Outcome
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.rules.wording import callers, severity_of


@rule("launch-limits", Severity.ERROR)
def launch_limits(program: Program) -> Iterator[Finding]:
    for (launch, what, axis, value, limit), certainty in failing_launches(program):
        related = callers(launch)
        if what.startswith("empty"):
            problem, advice = f"The {what.split()[1]} is 0 along {axis}", "Each axis needs at least 1."
        elif what == "bounds" and launch.kernel:
            problem = f"The block has {value:,} threads, but the kernel's `__launch_bounds__` allow {limit:,}"
            advice = "Launch fewer, or raise the bound."
            related = (Related(launch.kernel.function.site.span, "the bound is set here"), *related)
        elif what == "block":
            problem = (
                f"The block has {value:,} threads{f' along {axis}' if axis else ''}, but the limit is "
                f"{limit:,}"
            )
            advice = "Use smaller blocks, and more of them."
        else:
            problem = f"The grid has {value:,} blocks along {axis}, but the limit is {limit:,}"
            advice = "Let each block do more." if axis == "x" else "Put the long axis along x."
        message = f"{problem}: `{launch.name}` never runs. {advice}"
        yield Finding(launch.name_site.span, message, related, severity=severity_of(certainty))


@simulated_rule("launch-limits", Severity.ERROR)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in outcome.witnesses:
        if isinstance(witness, EmptyGrid) and witness.place.site:
            message = (
                f"The check before this launch lets `{witness.count}` be 0, and then the grid is empty: "
                "the launch fails, and leaves an error for the next `cudaGetLastError()`. Return early for 0."
            )
            yield Finding(witness.place.site.span, message, severity=Severity.WARNING)
