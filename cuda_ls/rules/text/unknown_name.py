"""A name or a member is declared nowhere, and is a near miss of one that is.

nvcc rejects the file, as for `threadidx`, `__synchthreads` or `cudaMemCpy`. cuda-ls knows every name of the
CUDA runtime and of the C and C++ libraries, so it needs no headers for this.

Bad:
    __global__ void clear(float *a) { a[threadidx.x] = 0.0f; }
Good:
    __global__ void clear(float *a) { a[threadIdx.x] = 0.0f; }

A near miss has one letter missing, added, changed or swapped, or letters in the wrong case. Where a header
is not found, or is a library's that may declare anything, only members and the longer names of CUDA's are
checked, and the finding is a warning.

Not reported: a name that is near no other, or that a branch of an `#if`, a macro or an including file may
declare; a short macro that the build may define; code that may not be compiled or does not parse; and, in an
editor, the word that you are typing.

Fix: writes the name that is meant, or mends the declaration if that is the odd one out. Unsafe, because the
choice is a guess.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.unknown_names import UnknownName, unknown_names
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.text.edits import Edit


@rule("unknown-name", Severity.ERROR)
def unknown_name(program: Program) -> Iterator[Finding]:
    for unknown in unknown_names(program):
        word, (first, *others) = unknown.word, unknown.uses
        problem = (
            f"`{unknown.owner}` has no member `{word}`" if unknown.owner else f"`{word}` is not declared"
        )
        message = f"{problem}. Did you mean {' or '.join(f'`{name}`' for name in unknown.names)}?"
        related = [Related(span, "it is used here too") for span in others]
        related += [Related(unknown.declaration, "this is never used")] if unknown.declaration else []
        severity = None if unknown.is_certain else Severity.WARNING
        yield Finding(first, message, tuple(related), partial(_fixes, unknown), severity)


def _fixes(unknown: UnknownName) -> Iterator[Fix]:
    if unknown.declaration:
        yield Fix(f"Declare it as `{unknown.word}`", [Edit(unknown.declaration, unknown.word)], safe=False)
    for name in unknown.names:
        edits = [Edit(span, name) for span in unknown.uses]
        yield Fix(f"Change to `{name}`", edits, safe=False, is_choice=len(unknown.names) > 1)
