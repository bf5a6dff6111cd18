"""A CUDA call with an effect stands inside `assert`.

Release builds define `NDEBUG`, which removes the whole `assert`, call and all. The program works in a debug
build, and in a release build never allocates, copies or waits. Where your build defines `NDEBUG`, this is an
error.

Bad:
    void clear(int *d) { assert(cudaMemset(d, 0, sizeof(int)) == cudaSuccess); }
Good:
    void clear(int *d) {
        cudaError_t status = cudaMemset(d, 0, sizeof(int));
        assert(status == cudaSuccess);
    }

Not reported: `cudaGetLastError`, `cudaPeekAtLastError`, `cudaStreamQuery` and `cudaEventQuery`, and a file
that has `#undef NDEBUG`.

Fix: replaces an `assert` that only demands success by a check that stays in every build. It is safe where the
check ends the program, as the `assert` did, and is your own or goes into the file that has `main`. It is
unsafe otherwise, in teardown, and in a file that has code under `#if` for `NDEBUG`.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.errors.statuses import calls_in_asserts
from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Assertion, CallSite
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import whole_statement
from cuda_ls.rules.errors.fixes import replace_assertion


@rule("call-in-assert", Severity.WARNING)
def call_in_assert(program: Program) -> Iterator[Finding]:
    for call in calls_in_asserts(program):
        assertion, item = call.assertion, call.site.item
        ndebug = item.macros.definition("NDEBUG", item.clock_at(item.start))
        if assertion is None or (ndebug and ndebug.macro is None):
            continue
        when = "This build defines `NDEBUG`, so it" if ndebug else "With `NDEBUG`, as in release builds, it"
        message = (
            f"`{call.name}` is inside `assert`. {when} is never called. Call it first, then check its status."
        )
        keyword = assertion.site._replace(end=assertion.site.start + len("assert"))
        related = (Related(keyword.written or keyword.span, "the `assert`"),)
        yield Finding(
            call.name_site.span,
            message,
            related,
            partial(_fixes, program, call, assertion),
            Severity.ERROR if ndebug else None,
        )


def _fixes(program: Program, call: CallSite, assertion: Assertion) -> Iterator[Fix | None]:
    statement = assertion.statement
    if statement and assertion.demands_success_of is call and (span := whole_statement(statement)):
        yield replace_assertion(program, call, statement, span)
