"""A PyTorch op launches on the current device, which need not be the one that holds its tensors.

With a tensor on `cuda:1` and `cuda:0` current, the kernel gets an illegal address, or quietly runs on the
wrong GPU. A guard helps only if it has a name, so that it lives on, and comes before the stream is asked for.

Bad:
    __global__ void twice(float *x) { x[threadIdx.x] *= 2.0f; }
    void scale(torch::Tensor x) {
        TORCH_CHECK(x.is_contiguous());
        twice<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("scale", &scale); }
Good:
    __global__ void twice(float *x) { x[threadIdx.x] *= 2.0f; }
    void scale(torch::Tensor x) {
        TORCH_CHECK(x.is_contiguous());
        const c10::cuda::CUDAGuard guard(x.device());
        twice<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("scale", &scale); }

Not reported: a function that we do not see bound by `PYBIND11_MODULE` or `TORCH_LIBRARY`, in this file or
another; and one whose caller, or a macro, sets the device.

Fix: names an unnamed guard, or adds one for the op's first tensor. Unsafe, because the code after it then
runs on another device, and that tensor may be on the CPU.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, count

from cuda_ls.analysis import Site
from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.function_trees import first_statement
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.streams.device_guards import GuardFault, guard_faults
from cuda_ls.analysis.timeline import own_site
from cuda_ls.flow.events import Action, Launch
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import wrap
from cuda_ls.lint.statements import add_before
from cuda_ls.rules.streams.torch_edits import include
from cuda_ls.rules.wording import one_for_each_cause


@rule("missing-device-guard", Severity.WARNING)
def missing_device_guard(program: Program) -> Iterator[Finding]:
    return one_for_each_cause(_findings(program))


def _findings(program: Program) -> Iterator[tuple[object, Finding]]:
    """Each finding with its cause. One guard mends all of an op's launches, so they share one."""
    for fault in guard_faults(program):
        event, function = fault.event, fault.summary.function
        if isinstance(event, Launch):
            message = (
                f"`{event.name}` runs on the current device, and nothing in `{function.name}` makes that the "
                "tensors' one: with several GPUs it reads the wrong memory. Add a `c10::cuda::CUDAGuard`."
            )
            related = (Related(function.site.span, "Python calls this"),)
            fixes = partial(_add_guard, program, fault)
            yield function, Finding(event.name_site.span, message, related, fixes)
        elif fault.query:
            message = (
                f"This guard comes after `{fault.query.name}`, which has answered for another device. "
                "Move the guard up."
            )
            related = (Related(own_site(fault.query).span, "asked here"),)
            yield event, Finding(event.site.span, message, related)
        else:
            message = (
                "This guard has no name, so it ends at the semicolon and sets the device for nothing. "
                "Name it."
            )
            yield event, Finding(event.site.span, message, (), partial(_name_guard, program, event))


def _add_guard(program: Program, fault: GuardFault) -> Iterator[Fix | None]:
    function = fault.summary.function
    tensor = next(local.name for local in fault.summary.locals if local.type.name == "Tensor")
    first = first_statement(function)
    guard = f"const c10::cuda::CUDAGuard {_guard_name(program, function.site)}({tensor}.device());"
    edits = first and add_before(first, guard)
    header = include(program, function.site, "c10/cuda/CUDAGuard.h")
    yield offer(f"Guard the device of `{tensor}`", edits and [*header, *edits], is_sure=True)


def _guard_name(program: Program, near: Site) -> str:
    names = chain(["device_guard"], (f"device_guard_{number}" for number in count(2)))
    return next(name for name in names if not program.mentions(name, near))


def _name_guard(program: Program, guard: Action) -> Iterator[Fix | None]:
    cursor = cursor_at(guard.site)
    if cursor and (parts := cursor.children()):
        # The first part of `Guard(device)` and of `Guard{device}` is the type.
        edits = wrap(parts[0], "", f" {_guard_name(program, guard.site)}")
        yield offer("Name the guard", edits, is_sure=True)
