"""A launch or a call has the wrong number of arguments, or a pointer to another type.

nvcc rejects the file. It usually follows from adding a parameter to a kernel, or changing its precision, and
missing one of its launches.

Bad:
    __global__ void scale(float *x, float by, int n) { if (threadIdx.x < n) x[threadIdx.x] *= by; }
    cudaError_t run(float *x, float by, int n) { scale<<<1, 64>>>(x, n); return cudaGetLastError(); }
Good:
    __global__ void scale(float *x, float by, int n) { if (threadIdx.x < n) x[threadIdx.x] *= by; }
    cudaError_t run(float *x, float by, int n) { scale<<<1, 64>>>(x, by, n); return cudaGetLastError(); }

A function of the CUDA runtime that gets too few arguments counts too.

Not reported: a function that a header which is not found, a library or another branch of an `#if` may
overload; arguments from a pack or from a macro that we cannot see; and conversions that a class may allow.

Fix: passes the variable that best fits the missing parameter, by its type and its name. Unsafe, because that
is a guess.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.arguments import WrongCount, WrongType, wrong_calls
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import add_argument_after, add_argument_before


@rule("call-arguments", Severity.ERROR)
def call_arguments(program: Program) -> Iterator[Finding]:
    for wrong, is_certain in wrong_calls(program):
        assert wrong.call.callee
        callee, severity = wrong.call.callee.site, None if is_certain else Severity.WARNING
        related = (Related(wrong.declared.span, "declared here"),) if wrong.declared else ()
        if isinstance(wrong, WrongType):
            given = f"`{wrong.argument.text}` has the type `{wrong.given}`"
            message = f"{given}, but `{callee.text}` takes `{wrong.wanted}` here."
            yield Finding(wrong.argument.span, message, related, severity=severity)
        else:
            yield Finding(
                callee.span, f"`{callee.text}` {_count(wrong)}", related, partial(_insert, wrong), severity
            )


def _count(wrong: WrongCount) -> str:
    given, counts = len(wrong.call.arguments), wrong.counts
    nearest = counts.start if given < counts.start else counts[-1]
    limit = "" if len(counts) == 1 else "at least " if given < nearest else "at most "
    missing = f" `{wrong.gap.parameter}` seems to be missing." if wrong.gap and wrong.gap.parameter else ""
    return f"takes {limit}{nearest} argument{'s' * (nearest != 1)}, and gets {given}.{missing}"


def _insert(wrong: WrongCount) -> Iterator[Fix | None]:
    arguments, gap = wrong.call.arguments, wrong.gap
    if gap and gap.variable and arguments:
        if gap.position:
            edits = add_argument_after(arguments[gap.position - 1], gap.variable)
        else:
            edits = add_argument_before(arguments[0], gap.variable)
        yield offer(f"Pass `{gap.variable}`", edits, is_sure=True)
