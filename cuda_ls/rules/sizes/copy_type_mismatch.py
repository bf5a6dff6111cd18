"""A copy goes between buffers of different element types.

A copy moves bytes and converts nothing: `double`s that arrive in a `float` buffer are garbage.

Bad:
    cudaError_t upload(float *d, const double *h, int n) {
        return cudaMemcpy(d, h, n * sizeof(float), cudaMemcpyHostToDevice);
    }
Good:
    cudaError_t upload(float *d, const float *h, int n) {
        return cudaMemcpy(d, h, n * sizeof(float), cudaMemcpyHostToDevice);
    }

Not reported: byte buffers; types of the same layout, such as two `float`s and a complex; structs of mixed
members; a pointer that is cast to the other type; and `memcpy` as a way to reinterpret bits.

Fix: none, because you must choose which side changes, or convert the values in a loop.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import FaultKind
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.sizes.common import faults, related


@rule("copy-type-mismatch", Severity.WARNING)
def copy_type_mismatch(program: Program) -> Iterator[Finding]:
    for fault in faults(program, FaultKind.TYPE_MISMATCH):
        target, source = fault.memory, fault.other
        assert target and source
        message = (
            f"`{source.name}` holds `{source.element}`, but `{target.name}` holds `{target.element}`. A "
            "copy converts "
            "nothing, so the values arrive as garbage. Give both the same type, or convert the values first."
        )
        buffer = source.pointer.buffer
        origin = (Related(buffer.site.span, f"the `{source.element}` buffer"),) if buffer else ()
        yield Finding(fault.transfer.name_site.span, message, related(fault) + origin)
