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

Not reported: taking an element's address, managed and pinned memory, Thrust's `device_ptr` and
`device_vector`, and a pointer that may be either kind.

Fix: allocates managed memory instead. Unsafe, because an explicit `cudaMemcpy` may serve better.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import replace
from cuda_ls.model.effects import Transfer
from cuda_ls.model.passes.placement import Misuse, device_memory_on_host
from cuda_ls.model.program import Program
from cuda_ls.rules.wording import accessed_name, callers, origin


@rule("device-pointer-on-host", Severity.ERROR)
def device_pointer_on_host(program: Program) -> Iterator[Finding]:
    lines = set()
    for misuse in sorted(device_memory_on_host(program), key=lambda each: len(each.event.via)):
        event = misuse.event
        site = event.name_site if isinstance(event, Transfer) else misuse.site
        line = site.source.path, site.source.line_of(site.span.start)
        if misuse.home.is_symbol or line in lines:
            continue
        lines.add(line)
        who = f"`{event.name}`" if isinstance(event, Transfer) else "this"
        message = (
            f"`{accessed_name(misuse.site)}` points to device memory, and {who} "
            f"{'writes' if misuse.writes else 'reads'} "
            "it on the host: the program crashes. Copy with `cudaMemcpy`, or allocate managed memory."
        )
        related = (*origin(misuse.home.buffer), *callers(event))
        yield Finding(site.span, message, related, partial(_fixes, misuse))


def _fixes(misuse: Misuse) -> Iterator[Fix | None]:
    call = misuse.home.buffer.site
    if misuse.home.allocators == {"cudaMalloc"} and call.expanded.startswith("cudaMalloc"):
        name = call._replace(end=call.start + len("cudaMalloc"))
        yield offer("Allocate with cudaMallocManaged", replace(name, "cudaMallocManaged"))
