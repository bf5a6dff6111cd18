"""An allocation's result does not reach the pointer that was meant to get it.

`cudaMalloc` stores the new address through its first argument. A cast to `void **` hides a missing `&`. And a
function that allocates into a by-value parameter changes only its own copy: the caller's pointer stays as it
was.

Bad:
    cudaError_t make(float *p, size_t n) { return cudaMalloc(&p, n * sizeof(float)); }
Good:
    cudaError_t make(float *&p, size_t n) { return cudaMalloc(&p, n * sizeof(float)); }

Not reported: a parameter whose memory the function releases, stores or returns.

Fix: adds the `&`, which is safe. For a parameter it makes that a reference, which is unsafe, because callers
must then pass a variable.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.model.effects import Transfer
from cuda_ls.model.passes.faults import pointer_name
from cuda_ls.model.passes.leaks import Leak, leaks, missing_addresses
from cuda_ls.model.program import Program
from cuda_ls.rules.wording import callers
from cuda_ls.text.edits import insert


@rule("alloc-address", Severity.ERROR)
def alloc_address(program: Program) -> Iterator[Finding]:
    for transfer in missing_addresses(program):
        assert transfer.value
        name = pointer_name(transfer.value.site)
        message = (
            f"`{transfer.name}` needs the address of `{name}`, but gets its value: `{name}` is never set, "
            f"and the call fails or overwrites other memory. Write `&{name}`."
        )
        yield Finding(transfer.name_site.span, message, callers(transfer), partial(_add_address, transfer))
    for leak in program.result(leaks):
        if (parameter := leak.parameter) and parameter.storage and not leak.allocation.via:
            message = (
                f"`{parameter.name}` is passed by value, so the caller never sees this allocation, and it "
                "is lost. "
                "Take the parameter by reference, or return the pointer."
            )
            related = (Related(parameter.storage.site.span, "a copy of the caller's"),)
            yield Finding(leak.allocation.name_site.span, message, related, partial(_by_reference, leak))


def _add_address(transfer: Transfer) -> Iterator[Fix | None]:
    assert transfer.value
    site = transfer.value.site
    name, span = pointer_name(site), site.spelled
    start = site.source.text.rfind(name, span.start, span.end) if span else -1
    if span and start >= 0 and not transfer.via and re.fullmatch(r"[\w.>\[\]-]+", name):
        yield offer(f"Pass &{name}", [insert(span.path, start, "&")], safe=True, is_sure=True)


def _by_reference(leak: Leak) -> Iterator[Fix | None]:
    parameter, function = leak.parameter, leak.summary.function
    assert parameter and parameter.storage
    span = parameter.storage.site.spelled
    if span and not function.prototypes:
        yield offer(f"Take `{parameter.name}` by reference", [insert(span.path, span.start, "&")])
