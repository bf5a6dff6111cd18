"""A byte count takes the `sizeof` of a pointer, an array parameter or a container, not of its data.

A pointer is 8 bytes whatever it points to, and an array parameter is a pointer, however it is declared. Where
the elements happen to be 8 bytes too and the count multiplies them, this is a hint.

Bad:
    cudaError_t upload(float *d, const float h[64]) { return cudaMemcpy(d, h, sizeof(h), cudaMemcpyDefault); }
Good:
    cudaError_t upload(float *d, const float h[64]) {
        return cudaMemcpy(d, h, 64 * sizeof(*h), cudaMemcpyDefault);
    }

Not reported: copies and tables of pointers, where a pointer's size is meant.

Fix: `n * sizeof(p)` becomes `n * sizeof(*p)`. A lone `sizeof` becomes the size of a container's contents, or
of the array that a parameter is declared as; for a lone pointer, that of one element. It is safe where the
size stays the same, an allocation grows, or a copy then covers its buffers exactly. Elsewhere, for a type
that we cannot see, and in templates, macros and helpers, it is unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import Fault, FaultKind
from cuda_ls.flow.symbolic import bytes_of, number
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import as_operand, replace
from cuda_ls.rules.safety import has_one_meaning, is_complete
from cuda_ls.rules.sizes.common import faults, related, verb
from cuda_ls.rules.sizes.fixes import is_evident, replacing
from cuda_ls.sema.layout import POINTER_BYTES
from cuda_ls.sema.types import TypeKind


@rule("sizeof-pointer", Severity.WARNING)
def sizeof_pointer(program: Program) -> Iterator[Finding]:
    for fault in faults(program, FaultKind.SIZEOF_POINTER):
        assert fault.sizeof
        name, type = fault.sizeof.operand.text, fault.sizeof.type
        what = "the container object" if type.contained else f"a pointer ({POINTER_BYTES} bytes)"
        why = ", because an array parameter is one" if type.length or type.bound else ""
        is_harmless = not _is_alone(fault) and fault.memory is not None and fault.memory.size == type.size
        outcome = (
            "which only happens to be an element's size"
            if is_harmless
            else f"so the wrong amount is {verb(fault.transfer)}"
        )
        message = (
            f"`sizeof({name})` is the size of {what}{why}, not of its data, {outcome}. Multiply the number "
            "of elements by the size of one."
        )
        yield Finding(
            fault.transfer.name_site.span,
            message,
            related(fault),
            partial(_fixes, fault),
            Severity.HINT if is_harmless else None,
        )


def _is_alone(fault: Fault) -> bool:
    count = fault.transfer.count.value.integer
    return count is not None and count.atom is not None and not fault.transfer.is_one_element


def _fixes(fault: Fault) -> Iterator[Fix | None]:
    assert fault.sizeof
    type = fault.sizeof.type
    if type.inner and type.inner.kind is TypeKind.VOID:
        return
    element, operand = type.contained or type.inner, as_operand(fault.sizeof.operand, Precedence.POSTFIX)
    if element is None:
        return
    text, bytes = f"sizeof({operand}[0])" if type.is_sequence else f"sizeof(*{operand})", bytes_of(element)
    is_safe = (
        is_complete(element, fault.sizeof.site)
        and not fault.transfer.via
        and has_one_meaning(fault.sizeof.site)
    )
    precedence = Precedence.PREFIX
    if _is_alone(fault):
        precedence = Precedence.MULTIPLICATIVE
        if type.is_sequence:
            text, is_safe = f"{operand}.size() * {text}", False
        elif type.length:
            text, bytes = f"{type.length} * {text}", number(type.length) * bytes
        else:
            is_safe = False
    is_safe = (
        is_safe
        and fault.transfer.site.contains(fault.sizeof.site)
        and (bytes.constant == type.size or is_evident(fault.transfer, replacing(fault.sizeof, bytes)))
    )
    yield offer(f"Use {text}", replace(fault.sizeof.site, text, precedence), is_safe, is_sure=True)
