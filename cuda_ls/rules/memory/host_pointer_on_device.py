"""A kernel dereferences ordinary host memory.

On most systems the GPU cannot reach memory from `malloc`, `new`, a `std::vector` or the stack. The kernel
stops with "an illegal memory access was encountered". The pointer may be an argument, a field of one, a field
of a struct that was copied to the device, or a reference.

Bad:
    __global__ void clear(float *x) { x[threadIdx.x] = 0.0f; }
    cudaError_t run() {
        static float x[64];
        clear<<<1, 64>>>(x);
        return cudaGetLastError();
    }
Good:
    __global__ void clear(float *x) { x[threadIdx.x] = 0.0f; }
    __managed__ float x[64];
    cudaError_t run() {
        clear<<<1, 64>>>(x);
        return cudaGetLastError();
    }

A run also shows it of a CPU tensor in a launch, and of the arrays of cuBLAS, cuFFT, cuRAND, CUB and Thrust.

It is a warning where the pointer is a member or a global that another function allocates.

Not reported: pinned, managed, registered and prefetched memory; a `std::array`, which is copied; a pointer
that the kernel never follows, or follows only under a flag that we do not know; and programs that ask whether
the device has `pageableMemoryAccess`.

Fix: passes the device buffer that the memory is copied to or from, if there is one. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.memory.host_pointers import HostPointer, device_twin, host_pointers_on_device
from cuda_ls.analysis.pointer_names import pointer_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.rewrite import replace
from cuda_ls.rules.libraries.breached import host_memory_in_libraries
from cuda_ls.rules.libraries.misused import cpu_tensors_in_launches
from cuda_ls.rules.wording import callers, origin, severity_of


@rule("host-pointer-on-device", Severity.ERROR, per_arch=True)
def host_pointer_on_device(program: Program) -> Iterator[Finding]:
    for found in sorted(host_pointers_on_device(program), key=lambda found: -found.certainty):
        if _may_reach_host(program):
            return
        launch, (value, site) = found.launch, found.argument
        is_itself = value.pointer is not None and value.pointer.target.root is found.memory
        what = f"`{pointer_name(site)}` {'is' if is_itself else 'holds a pointer to'}"
        message = (
            f"{what} ordinary host memory, which `{launch.name}` "
            f"{'writes' if found.access.writes else 'reads'}: "
            "the kernel stops with an illegal memory access. Give it device or managed memory."
        )
        use = Related(found.access.site.span, "the kernel follows the pointer here")
        related = (*origin(found.home.buffer), use, *callers(launch))
        yield Finding(
            launch.name_site.span,
            message,
            related,
            partial(_fixes, program, found),
            severity_of(found.certainty),
        )


def _may_reach_host(program: Program) -> bool:
    return any(map(program.mentions, ("pageableMemoryAccess", "cudaDevAttrPageableMemoryAccess")))


def _fixes(program: Program, found: HostPointer) -> Iterator[Fix | None]:
    if (twin := device_twin(program, found)) and twin.isidentifier():
        yield offer(f"Pass `{twin}`", replace(found.argument.site, twin))


@simulated_rule("host-pointer-on-device", Severity.ERROR)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    if not (_may_reach_host(program) or program.mentions("cudaHostRegister")):
        yield from host_memory_in_libraries(outcome)
        yield from cpu_tensors_in_launches(outcome)
