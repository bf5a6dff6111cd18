"""A bracket, comment or string is not closed, a launch is malformed, or the code has a pasted character.

nvcc does not accept the file, and its own message is often about a line far below the mistake. cuda-ls
goes by the indentation to find the bracket that lacks its partner, and reports only the first such bracket.

Code that is copied from a web page or a PDF may have no-break or zero-width spaces, typographic quotes and
dashes, or full-width punctuation. Each kind is reported once for the file, and the other rules check the code
as if it were mended.

Bad:
    __global__ void clear(float *a, int n) {
        if (threadIdx.x < n) {
            a[threadIdx.x] = 0;
    }
Good:
    __global__ void clear(float *a, int n) {
        if (threadIdx.x < n) {
            a[threadIdx.x] = 0;
        }
    }

Not reported: any other syntax error, such as a missing `;`; code in a branch that may not be compiled;
brackets that a macro, a header or another branch of an `#if` may balance; and a header without an include
guard that only starts or ends something.

Fix: gives a launch its three angle brackets, or its `()`, and replaces pasted characters by plain ones. Safe,
except for a dash that may stand for `--` and a quote without its partner. Adding or removing a bracket, a
quote or a `*/` is unsafe, because the place is a guess from the layout.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.mistakes import Mistake, text_mistakes
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule


@rule("syntax-error", Severity.ERROR)
def syntax_error(program: Program) -> Iterator[Finding]:
    for mistake in text_mistakes(program):
        related = (Related(*mistake.related),) if mistake.related else ()
        yield Finding(mistake.span, mistake.message, related, partial(_fixes, mistake))


def _fixes(mistake: Mistake) -> Iterator[Fix]:
    if remedy := mistake.remedy:
        yield Fix(remedy.title, remedy.edits, safe=remedy.is_sure)
