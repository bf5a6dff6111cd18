"""Nothing reads `cudaGetLastError()` after a `<<<>>>` launch.

A launch returns no status. If it is refused (too many threads, too much shared memory, no code for this
card), the kernel never runs and the output keeps its old contents. A checked `cudaDeviceSynchronize()` or
copy does not help: it succeeds.

Bad:
    __global__ void clear(int *x) { x[threadIdx.x] = 0; }
    cudaError_t run(int *x) {
        clear<<<1, 64>>>(x);
        return cudaDeviceSynchronize();
    }
Good:
    __global__ void clear(int *x) { x[threadIdx.x] = 0; }
    cudaError_t run(int *x) {
        clear<<<1, 64>>>(x);
        return cudaGetLastError();
    }

Not reported: a launch that is checked later in its function, or after every call of that function (the
project's other files are searched for callers); one that a checked call of a CUB device-wide algorithm
follows, since that returns the last error; and one that is followed by a check-like macro that we cannot see,
or that `check-macros` names.

Fix: adds the check after the launch, with braces where the launch is a body without them. In a PyTorch
extension it is `C10_CUDA_KERNEL_LAUNCH_CHECK()`. It is safe on the terms of `unchecked-call`. It is also
unsafe if the grid may be empty, since such a launch is refused and does no harm, or if the file tolerates
another failure and does not clear it, since the check would report that one.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.errors.checkers import DeclaredChecks
from cuda_ls.analysis.errors.launch_checks import unchecked_launches
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.errors.fixes import check_launch


@rule("unchecked-launch", Severity.WARNING)
def unchecked_launch(program: Program) -> Iterator[Finding]:
    for launch in unchecked_launches(program):
        if program.result(DeclaredChecks).follow(launch.site):
            continue
        message = (
            f"Nothing checks whether `{launch.name}` started: a refused launch leaves its output untouched, "
            "and a later synchronise or copy still succeeds. Check `cudaGetLastError()` after it."
        )
        related = (Related(launch.kernel.function.site.span, "the kernel"),) if launch.kernel else ()
        yield Finding(launch.name_site.span, message, related, partial(_fixes, program, launch))


def _fixes(program: Program, launch: Launch) -> list[Fix | None]:
    return [check_launch(program, launch)]
