"""A function or variable is used on the side where it does not exist, or a kernel as a plain function.

A function without a qualifier, and a global without one, exist only on the host. A `__device__` function
exists only on the device. A `__global__` function is started with `<<<grid, block>>>`, and returns `void`.
nvcc refuses all of these.

Bad:
    float square(float x) { return x * x; }
    __global__ void squares(float *x) { x[threadIdx.x] = square(x[threadIdx.x]); }
Good:
    __host__ __device__ float square(float x) { return x * x; }
    __global__ void squares(float *x) { x[threadIdx.x] = square(x[threadIdx.x]); }

It is a warning where nvcc may never compile the use: in a template that nothing instantiates, in an inline
function that no kernel calls, and in a `.h` file that is checked by itself.

Not reported: files for the host compiler; `constexpr` functions; calls from `__host__ __device__` functions;
a function behind a qualifier macro that we cannot see, and the arguments of such a macro; a function whose
qualifier a switch of the build may turn on; and a name that may also stand for an overload on the other side,
a member of an unseen class or something in a missing header.

Fix: makes the function `__host__ __device__`. Unsafe, because its body must then suit both.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.crossings import crossings
from cuda_ls.analysis.kernels.sides import Crossing, CrossingKind
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.rules.wording import severity_of
from cuda_ls.text.edits import insert

_MESSAGES = {
    CrossingKind.HOST_FUNCTION: (
        "`{}` is a host function, so device code cannot call it. Declare it `__host__ __device__`."
    ),
    CrossingKind.DEVICE_FUNCTION: (
        "`{}` is a device function, so host code cannot call it. Declare it `__host__ __device__`, or call "
        "it from a kernel."
    ),
    CrossingKind.HOST_VARIABLE: (
        "`{}` is a host variable, so device code cannot use it. Pass it as an argument, or declare it "
        "`__device__` or `__constant__`."
    ),
    CrossingKind.HOST_LIBRARY: "`{}` exists only on the host, so device code cannot use it.",
    CrossingKind.DEVICE_LIBRARY: (
        "`{}` exists only on the device. Declare this function `__global__` or `__device__`."
    ),
    CrossingKind.KERNEL_CALL: "`{0}` is a kernel, so it needs a launch: `{0}<<<grid, block>>>(...)`.",
    CrossingKind.PLAIN_LAUNCH: "`{}` is not a kernel, so it cannot be launched. Declare it `__global__`.",
    CrossingKind.KERNEL_RESULT: "The kernel `{}` must return `void`. Write its result through a pointer.",
}


@rule("execution-space", Severity.ERROR, per_arch=True)
def execution_space(program: Program) -> Iterator[Finding]:
    for crossing, certainty in sorted(crossings(program), key=lambda found: -found[1]):
        related = (Related(crossing.declared.span, "declared here"),) if crossing.declared else ()
        message = _MESSAGES[crossing.kind].format(crossing.name)
        yield Finding(crossing.site.span, message, related, partial(_fixes, crossing), severity_of(certainty))


def _fixes(crossing: Crossing) -> Iterator[Fix | None]:
    function = crossing.function
    if function is None or function.node.body is None or not crossing.calls_other_side:
        return
    qualifiers = "__host__ " * (not function.attributes.keys() & {"__host__"}) + "__device__ " * (
        not function.runs_on_device
    )
    starts = [head.spelled for head in function.heads]
    edits = [insert(start.path, start.start, qualifiers) for start in starts if start]
    yield offer(f"Make `{function.name}` __host__ __device__", edits if all(starts) else None)
