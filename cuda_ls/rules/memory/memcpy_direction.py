"""A copy's `cudaMemcpyKind` contradicts where its pointers live.

The runtime either refuses the call with "invalid argument", so that nothing is copied, or ignores the kind
and copies from the second argument to the first, which may be the opposite of what was meant.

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

It is a warning where the runtime is likely to copy all the same, because both ends are on the device. It is
one too where the pointers are members or globals that another function allocates, and where their names alone
say the opposite, as in `cudaMemcpy(d_x, h_x, n, cudaMemcpyDeviceToHost)`.

Not reported: `cudaMemcpyDefault`, managed memory, pinned memory that is called the device's, a helper's
branch that may be meant for other memory, and pointers whose origin we cannot see.

Fix: corrects the kind, which is safe where both ends are certain and swapping the pointers would not mend the
call. Where it would, both repairs are offered as unsafe, the likelier first.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.memory.directions import (
    Side,
    WrongDirection,
    arguments_giving,
    is_backwards,
    wrong_directions,
)
from cuda_ls.analysis.pointer_names import pointer_name
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import replace, swap
from cuda_ls.rules.safety import has_one_meaning
from cuda_ls.rules.wording import MEMORY, callers, origin, severity_of


@rule("memcpy-direction", Severity.ERROR)
def memcpy_direction(program: Program) -> Iterator[Finding]:
    for wrong in sorted(wrong_directions(program), key=lambda wrong: -wrong.certainty):
        transfer, end = wrong.transfer, wrong.culprit
        what = MEMORY[end.home.space] if end.home else f"on the {(end.side or '').lower()}"
        message = (
            f"The {'destination' if end.is_destination else 'source'} `{pointer_name(end.site)}` is "
            f"{what}{', going by its name' * wrong.is_by_name}, but the kind is "
            f"`{wrong.said.name}`: the copy fails, or goes the other way. Use "
            f"`{_right_kind(wrong)}`, "
            "or check the order of the pointers: the destination comes first."
        )
        related = (*origin(end.home.buffer if end.home else None), *callers(transfer))
        severity = (
            Severity.WARNING if wrong.actual == (Side.DEVICE, Side.DEVICE) else severity_of(wrong.certainty)
        )
        yield Finding(transfer.name_site.span, message, related, partial(_fixes, wrong), severity)


def _right_kind(wrong: WrongDirection) -> str:
    return wrong.actual.name if wrong.actual else "cudaMemcpyDefault"


def _fixes(wrong: WrongDirection) -> Iterator[Fix | None]:
    transfer = wrong.transfer
    assert transfer.direction
    kind = _right_kind(wrong)
    if transfer.direction.site.text != wrong.said.name:
        return
    is_reversed = (
        wrong.actual == wrong.said.reversed
        and len(transfer.memory) == 2
        and not (transfer.is_row or transfer.symbol)
    )
    # Nobody means to copy unwritten memory over a result, so then the swap is the better fix.
    is_swapped = is_reversed and is_backwards(wrong.summary, transfer)
    sites = [operand.site for operand in transfer.memory]
    if transfer.via:  # The helper may be right for its other callers.
        sites = arguments_giving(wrong.summary, transfer)
    pointers = swap(*sites) if is_reversed and len(sites) == 2 else None
    is_evident = (
        wrong.actual is not None
        and wrong.actual != wrong.said.reversed
        and wrong.is_certain_at_both_ends
        and not transfer.via
        and has_one_meaning(transfer.direction.site)
    )
    fixes = [
        offer(f"Use {kind}", replace(transfer.direction.site, kind), safe=is_evident, is_sure=is_evident),
        offer("Swap the destination and the source", pointers),
    ]
    yield from reversed(fixes) if is_swapped else fixes
