"""Host code reads or writes device memory.

The address means nothing to the CPU, so the program ends with a segmentation fault. That includes `memcpy`,
the standard algorithms, and a field of a struct that is itself on the device.

Bad:
    cudaError_t first(float **out) {
        cudaError_t status = cudaMalloc(out, 64 * sizeof(float));
        (*out)[0] = 1.0f;
        return status;
    }
Good:
    cudaError_t first(float **out) {
        cudaError_t status = cudaMallocManaged(out, 64 * sizeof(float));
        (*out)[0] = 1.0f;
        return status;
    }

A run also shows it of the elements of a CUDA tensor, and of a raw pointer that Thrust gets with no policy.

It is a warning where the pointer is a member or a global that another function allocates. A function's uses
of one pointer make one finding.

Not reported: taking an element's address, or passing the element to code that we cannot see; managed and
pinned memory; Thrust's `device_ptr` and `device_vector`; a pointer that may be either kind; a branch that may
be meant for host memory alone; and code that OpenACC or OpenMP offloads.

Fix: allocates managed memory instead. Unsafe, because an explicit `cudaMemcpy` may serve better.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memory.host_accesses import Misuse, device_memory_on_host
from cuda_ls.analysis.pointer_names import accessed_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.flow.events import Transfer
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.rewrite import replace
from cuda_ls.rules.libraries.breached import device_memory_in_libraries
from cuda_ls.rules.libraries.misused import cuda_tensors_on_host
from cuda_ls.rules.wording import callers, one_for_each_cause, origin, severity_of


@rule("device-pointer-on-host", Severity.ERROR)
def device_pointer_on_host(program: Program) -> Iterator[Finding]:
    misuses = [misuse for misuse in device_memory_on_host(program) if not misuse.home.is_symbol]
    misuses.sort(key=lambda misuse: (-misuse.certainty, len(misuse.event.via)))
    return one_for_each_cause(
        ((misuse.site.item, misuse.home.buffer.site, accessed_name(misuse.site)), _finding(misuse))
        for misuse in misuses
    )


def _finding(misuse: Misuse) -> Finding:
    event = misuse.event
    site = event.name_site if isinstance(event, Transfer) else misuse.site
    who = f"`{event.name}`" if isinstance(event, Transfer) else "this"
    message = (
        f"`{accessed_name(misuse.site)}` points to device memory, and {who} "
        f"{'writes' if misuse.writes else 'reads'} "
        "it on the host: the program crashes. Copy with `cudaMemcpy`, or allocate managed memory."
    )
    related = (*origin(misuse.home.buffer), *callers(event))
    return Finding(site.span, message, related, partial(_fixes, misuse), severity_of(misuse.certainty))


def _fixes(misuse: Misuse) -> Iterator[Fix | None]:
    call = cursor_at(misuse.home.buffer.site)
    if misuse.home.allocators == {"cudaMalloc"} and call and call.callee:
        yield offer("Allocate with cudaMallocManaged", replace(call.callee, "cudaMallocManaged"))


@simulated_rule("device-pointer-on-host", Severity.ERROR)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    yield from device_memory_in_libraries(outcome)
    yield from cuda_tensors_on_host(outcome)
