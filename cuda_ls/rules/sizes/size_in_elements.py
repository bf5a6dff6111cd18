"""A number of elements is given where bytes are due, or bytes where elements are due.

`cudaMalloc` and `cudaMemcpy` count bytes, so `n` floats need `n * sizeof(float)`. `new T[n]`, containers, a
CUDA array's width and cuBLAS's lengths count elements. NCCL counts in the call's datatype, so `ncclChar`
counts bytes.

Bad:
    cudaError_t upload(float *d, const std::vector<float> &h) {
        return cudaMemcpy(d, h.data(), h.size(), cudaMemcpyHostToDevice);
    }
Good:
    cudaError_t upload(float *d, const std::vector<float> &h) {
        return cudaMemcpy(d, h.data(), h.size() * sizeof(float), cudaMemcpyHostToDevice);
    }

Not reported: a count that may already be in bytes. It takes evidence: the same number is the length of one of
the buffers or bounds an index into it, or it is no multiple of the element's size.

Fix: multiplies or divides the count by the element's size, in this call. It is safe where an allocation
grows, or a copy or a fill then covers its buffers exactly. Elsewhere, and in templates, macros and helpers,
it is unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import Fault, FaultKind
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.symbolic import number
from cuda_ls.lint.finding import Finding, Fix, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import drop_factor
from cuda_ls.rules.sizes.common import faults, related, shortfall, verb
from cuda_ls.rules.sizes.fixes import can_name, element_size, is_evident, scale, type_name
from cuda_ls.sema.types import TypeKind
from cuda_ls.text.edits import Edit


@rule("size-in-elements", Severity.WARNING)
def size_in_elements(program: Program) -> Iterator[Finding]:
    for fault in faults(program, FaultKind.ELEMENTS_FOR_BYTES, FaultKind.BYTES_FOR_ELEMENTS):
        transfer, memory = fault.transfer, fault.memory
        count = "the width" if "3D" in transfer.name else f"`{transfer.count.site.text}`"
        if fault.sizeof:
            counted = fault.sizeof.type.element
            message = (
                f"`{transfer.name}` counts elements, but {count} is in bytes: that is {counted.size} times "
                f"too many. Leave out `sizeof({counted})`."
            )
        else:
            assert memory
            message = (
                f"`{transfer.name}` counts bytes, but {count} is the number of `{memory.element}` elements "
                f"in `{memory.name}`: {shortfall(1, memory.size, verb(transfer))}. Multiply it by "
                f"`sizeof({memory.element})`."
            )
        yield Finding(transfer.name_site.span, message, related(fault), partial(_fixes, program, fault))


def _fixes(program: Program, fault: Fault) -> Iterator[Fix]:
    transfer = fault.transfer
    count = transfer.count.site
    # A helper's other callers may pass what it expects.
    callers = {
        other.via[0]
        for summary in program.code
        for other in summary.transfers
        if other.site == transfer.site and other.via
    }
    if (transfer.via and len(callers) > 1) or "3D" in transfer.name:
        return
    if fault.sizeof:
        name = type_name(program, fault.sizeof.type.element, count)
        edits = _without_sizeof(fault) or (scale(count, f" / sizeof({name})") if name else None)
        title, is_safe = "Count elements", False  # The room to spare may be in use.
    else:
        assert fault.memory
        name = element_size(program, fault.memory, count, at_call=True)
        edits, title = scale(count, f" * sizeof({name})") if name else None, f"Multiply by sizeof({name})"
        bytes = number(fault.memory.size)
        is_safe = (
            name is not None
            and not transfer.via
            and can_name(program, fault.memory, name, count)
            and is_evident(transfer, lambda total: total * bytes)
            # A number may be the bytes of a part, and equal the length by chance.
            and (transfer.effect is Effect.ALLOCATES or transfer.count.value.constant is None)
        )
    if edits:
        yield Fix(title, edits, is_safe)


def _without_sizeof(fault: Fault) -> list[Edit] | None:
    assert fault.sizeof
    sizeof = fault.sizeof
    is_in_call = fault.transfer.count.site.contains(sizeof.site)
    factor = cursor_at(sizeof.site) if is_in_call and sizeof.type.kind is not TypeKind.ARRAY else None
    return drop_factor(factor) if factor else None
