"""A copy's `cudaMemcpyKind` contradicts where its pointers live.

The runtime either refuses the call with "invalid argument", so that nothing is copied, or ignores the kind and
copies from the second argument to the first, which may be the opposite of what was meant.

Bad:
    cudaError_t fetch(float *out) {
        static float host[64];
        return cudaMemcpy(host, out, sizeof(host), cudaMemcpyHostToDevice);
    }
Good:
    cudaError_t fetch(float *out) {
        static float host[64];
        return cudaMemcpy(host, out, sizeof(host), cudaMemcpyDeviceToHost);
    }

Not reported: `cudaMemcpyDefault`, managed memory, pinned memory that is called the device's, and pointers whose
origin we cannot see.

Fix: corrects the kind. Where nothing has written the source, it swaps the two pointers instead. Both are
unsafe in a helper that gets its pointers from callers.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import replace, swap
from cuda_ls.model.passes.faults import pointer_name
from cuda_ls.model.passes.lifetimes import arguments_giving, is_backwards
from cuda_ls.model.passes.placement import WrongDirection, wrong_directions
from cuda_ls.model.program import Program
from cuda_ls.rules.wording import MEMORY, callers, origin


@rule("memcpy-direction", Severity.ERROR)
def memcpy_direction(program: Program) -> Iterator[Finding]:
    for wrong in wrong_directions(program):
        transfer, home = wrong.transfer, wrong.homes[wrong.culprit]
        assert home
        name, role = (
            pointer_name(transfer.memory[wrong.culprit].site),
            ("destination", "source")[wrong.culprit],
        )
        advice = f"Use `cudaMemcpy{wrong.actual or 'Default'}`"
        message = (
            f"The {role} `{name}` is {MEMORY[home.name]}, but the kind is `cudaMemcpy{wrong.said}`: the copy fails, "
            f"or goes the other way. {advice}, or check the order of the pointers: the destination comes first."
        )
        related = (*origin(home.buffer), *callers(transfer))
        yield Finding(transfer.name_site.span, message, related, partial(_fixes, wrong))


def _fixes(wrong: WrongDirection) -> Iterator[Fix | None]:
    transfer = wrong.transfer
    assert transfer.direction
    kind = f"cudaMemcpy{wrong.actual or 'Default'}"
    if transfer.direction.site.text != f"cudaMemcpy{wrong.said}":
        return
    is_reversed = wrong.actual == "To".join(reversed(wrong.said.split("To"))) and not transfer.is_row
    # Copying what nothing has written, or over what a kernel has, is never meant.
    is_swapped = is_reversed and is_backwards(wrong.summary, transfer)
    sites = [each.site for each in transfer.memory]
    if transfer.via:  # The helper may be right for its other callers.
        sites = arguments_giving(wrong.summary, transfer)
    pointers = swap(*sites) if is_reversed and len(sites) == 2 else None
    is_evident = bool(wrong.actual) and not is_swapped and not transfer.via
    fixes = [
        offer(f"Use {kind}", replace(transfer.direction.site, kind), safe=is_evident),
        offer("Swap the destination and the source", pointers, safe=is_swapped and not transfer.via),
    ]
    yield from reversed(fixes) if is_swapped else fixes
