"""A block's size comes from a tensor's shape or a container's size, with no upper limit.

It works in tests, and the launch fails on the first input with more than 1,024 along that axis. A grid's y
and z stop at 65,535; that is a hint.

Bad:
    __global__ void clear(float *x, int n) {
        for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = 0.0f;
    }
    cudaError_t run(float *x, const std::vector<float> &row) {
        clear<<<1, row.size()>>>(x, row.size());
        return cudaGetLastError();
    }
Good:
    __global__ void clear(float *x, int n) {
        for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = 0.0f;
    }
    cudaError_t run(float *x, const std::vector<float> &row) {
        clear<<<1, std::min<size_t>(row.size(), 1024)>>>(x, row.size());
        return cudaGetLastError();
    }

Not reported: a size that goes through `min`, or that any check on the way limits; and a grid of tiles.

Fix: none, because a capped block needs a kernel that loops.
"""

from collections.abc import Iterator

from cuda_ls.analysis.kernels.unbounded import unbounded_launches
from cuda_ls.analysis.program import Program
from cuda_ls.flow.symbolic import LENGTH
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.wording import callers


@rule("unbounded-launch", Severity.WARNING)
def unbounded_launch(program: Program) -> Iterator[Finding]:
    for launch, what, axis, source, limit in unbounded_launches(program):
        size = "a container's size" if source.step == LENGTH else "a tensor's shape"
        message = (
            f"The {what}'s {axis} grows with {size}, and nothing limits it: above {limit:,}, "
            f"`{launch.name}` never runs. "
            "Cap it and loop in the kernel, or check the input."
        )
        severity = Severity.HINT if what == "grid" else None
        yield Finding(launch.name_site.span, message, callers(launch), severity=severity)
