"""An allocation's result does not reach the pointer that was meant to get it.

`cudaMalloc` stores the new address through its first argument. A cast to `void **` hides a missing `&`. And a
function that allocates into a by-value parameter changes only its own copy: the caller's pointer stays as it
was.

Bad:
    cudaError_t make(float *p, size_t n) { return cudaMalloc(&p, n * sizeof(float)); }
Good:
    cudaError_t make(float *&p, size_t n) { return cudaMalloc(&p, n * sizeof(float)); }

It is an error where the pointer is unset or null, and otherwise a warning.

Not reported: a parameter whose memory the function releases, stores or returns, or whose type we cannot see;
and raw bytes that may be meant to hold the pointer.

Fix: adds the `&`, which is safe where the pointer is unset or null. For a parameter it makes that a
reference, which is unsafe, because callers must then pass a variable.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.memory.addresses import missing_addresses
from cuda_ls.analysis.memory.leaks import Leak, leaks
from cuda_ls.analysis.pointer_names import pointer_expression, pointer_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.value_uses import names_storage
from cuda_ls.flow.events import Transfer
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import wrap
from cuda_ls.rules.safety import has_one_meaning
from cuda_ls.rules.wording import callers, severity_of


@rule("alloc-address", Severity.ERROR)
def alloc_address(program: Program) -> Iterator[Finding]:
    for transfer, certainty in missing_addresses(program):
        assert transfer.value
        name = pointer_name(transfer.value.site)
        message = (
            f"`{transfer.name}` needs the address of `{name}`, but gets its value: `{name}` is never set, "
            f"and the call fails or overwrites other memory. Write `&{name}`."
        )
        fixes = partial(_add_address, transfer, certainty)
        yield Finding(transfer.name_site.span, message, callers(transfer), fixes, severity_of(certainty))
    for leak in program.result(leaks):
        if (parameter := leak.parameter) and parameter.storage and not leak.allocation.via:
            message = (
                f"`{parameter.name}` is passed by value, so the caller never sees this allocation, and it "
                "is lost. "
                "Take the parameter by reference, or return the pointer."
            )
            related = (Related(parameter.storage.site.span, "a copy of the caller's"),)
            yield Finding(
                leak.allocation.name_site.span,
                message,
                related,
                partial(_by_reference, leak),
                Severity.WARNING,
            )


def _add_address(transfer: Transfer, certainty: Certainty) -> Iterator[Fix | None]:
    assert transfer.value
    site = transfer.value.site
    pointer = pointer_expression(site)
    if pointer and names_storage(pointer) and site.spelled and not transfer.via:
        # Without a cast, the address of a typed pointer does not suit every allocator.
        is_safe = certainty is Certainty.CERTAIN and has_one_meaning(site) and pointer.site != site
        edits = wrap(pointer, "&", "", Precedence.PREFIX)
        yield offer(f"Pass &{pointer.site.text}", edits, safe=is_safe, is_sure=True)


def _by_reference(leak: Leak) -> Iterator[Fix | None]:
    parameter, function = leak.parameter, leak.summary.function
    assert parameter and parameter.storage
    if not function.prototypes:
        yield offer(f"Take `{parameter.name}` by reference", wrap(parameter.storage.site, "&", ""))
