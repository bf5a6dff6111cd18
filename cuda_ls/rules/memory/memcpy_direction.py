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

Fix: corrects the kind. Where the source is new memory that nothing has written, it swaps the two pointers instead.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import replace, swap
from cuda_ls.model.passes.faults import pointer_name
from cuda_ls.model.passes.lifetimes import is_unwritten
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
    is_swapped = is_reversed and is_unwritten(wrong.summary, transfer, transfer.memory[1].value)
    pointers = swap(transfer.memory[0].site, transfer.memory[1].site) if is_reversed else None
    fixes = [
        offer(
            f"Use {kind}", replace(transfer.direction.site, kind), safe=bool(wrong.actual) and not is_swapped
        ),
        offer("Swap the destination and the source", pointers, safe=is_swapped),
    ]
    yield from reversed(fixes) if is_swapped else fixes
