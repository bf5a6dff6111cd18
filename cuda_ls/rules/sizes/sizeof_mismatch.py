"""A byte count is built from the `sizeof` of a type that the buffer does not hold.

Too small, and part of the data is never allocated or copied. Too large, and the call fails or runs over its
neighbours. The count is followed through variables, macros, struct members and calls. Another type of the
same size gives a hint: it works, until one of the two changes. Calls that share one wrong `sizeof` make one
finding.

Bad:
    cudaError_t make(double **d, int n) { return cudaMalloc(d, n * sizeof(float)); }
Good:
    cudaError_t make(double **d, int n) { return cudaMalloc(d, n * sizeof(double)); }

Not reported: types of the same layout; counts that make up the difference, such as `2 * n * sizeof(float)`;
a buffer that is made for wider data behind a `void *`, and only carries it; and byte buffers, or a struct
counted in its members' type, unless the program indexes exactly that many elements.

Fix: corrects the `sizeof` where it is written, if every use of that count wants the same type. Otherwise it
converts the count in this call alone. It is safe where an allocation grows, or a copy then covers its buffers
exactly. Elsewhere, and in templates, macros and helpers, it is unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import Fault, FaultKind
from cuda_ls.lint.finding import Finding, Fix, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.sizes.common import faults, related, shortfall, verb
from cuda_ls.rules.sizes.fixes import correct_sizeof, type_name
from cuda_ls.rules.wording import one_for_each_cause


@rule("sizeof-mismatch", Severity.WARNING)
def sizeof_mismatch(program: Program) -> Iterator[Finding]:
    return one_for_each_cause(_findings(program))


def _findings(program: Program) -> Iterator[tuple[object, Finding]]:
    for fault in faults(program, FaultKind.SIZEOF_MISMATCH):
        assert fault.memory and fault.sizeof
        memory, counted = fault.memory, fault.sizeof.type.element
        size = counted.size or 1
        holds = (
            f"`{memory.name}` holds `{memory.element}` ({memory.size} byte{'s' * (memory.size > 1)}), but "
            f"the size counts `{counted}`"
        )
        if size == memory.size:
            message, severity = f"{holds}, which only happens to be as large.", Severity.HINT
        else:
            message, severity = (
                f"{holds} ({size}): {shortfall(size, memory.size, verb(fault.transfer))}.",
                Severity.WARNING,
            )
        # The type may be that of one instance among several.
        named = type_name(program, memory.element, fault.sizeof.site) or memory.element
        message += f" Use `sizeof({named})`."
        span = fault.transfer.name_site.span
        cause = fault.sizeof.site.written or span, memory.element.key
        yield cause, Finding(span, message, related(fault), partial(_fixes, program, fault), severity)


def _fixes(program: Program, fault: Fault) -> list[Fix | None]:
    return [correct_sizeof(program, fault)]
