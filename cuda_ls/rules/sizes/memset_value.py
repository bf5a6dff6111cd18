"""`cudaMemset` gets a value that the elements will not hold, or its value and size are swapped.

It writes the value's lowest byte into every byte: ask for 1, and each `int` is 16843009.

Bad:
    cudaError_t ones(int *d, int n) { return cudaMemset(d, 1, n * sizeof(int)); }
Good:
    void ones(int *d, int n) { thrust::fill_n(thrust::device, d, n, 1); }

Not reported: zero; -1 for integers; byte patterns such as `0xFF`, `0x3f3f3f3f`, 127 and 255; byte buffers;
and values or element types that we do not know.

Fix: swaps swapped arguments. Unsafe, because the call then starts to write memory.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import FaultKind
from cuda_ls.analysis.sizes.fills import filled_value
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import swap
from cuda_ls.rules.sizes.common import faults, related


@rule("memset-value", Severity.WARNING)
def memset_value(program: Program) -> Iterator[Finding]:
    for fault in faults(program, FaultKind.SWAPPED_FILL, FaultKind.FILL_VALUE):
        transfer, memory = fault.transfer, fault.memory
        assert transfer.value
        value, span = transfer.value, transfer.name_site.span
        if memory is None:
            message = (
                f"The value and the size are swapped, so this sets {transfer.count.value.constant} bytes. "
                f"`{transfer.name}` takes the value first."
            )
            yield Finding(span, message, related(fault), partial(_swap, value.site, transfer.count.site))
            continue
        wanted = value.value.real or 0
        got = filled_value(memory.element, int(wanted) if abs(wanted) < 2**63 else 0)
        message = (
            f"`{transfer.name}` sets bytes, so each `{memory.element}` in `{memory.name}` becomes "
            f"{got:.10g}, not {wanted:.10g}. "
            "Fill it with "
            f"{'a kernel or `thrust::fill`' if transfer.name.startswith('cu') else 'a loop or `std::fill`'}."
        )
        yield Finding(span, message, related(fault))


def _swap(value: Site, count: Site) -> Iterator[Fix | None]:
    yield offer("Swap the value and the size", swap(value, count), is_sure=True)
