"""A `cuda-ls: assume` or `cuda-ls: launch` comment cannot be used, or the program contradicts it.

These comments give the [simulation](../simulation.md#tell-it-what-you-know) its facts. One that is wrong
would leave the kernel unchecked, or checked for sizes that it never gets.

Bad:
    // cuda-ls: assume count % 4 == 0
    __global__ void clear(float4 *x, int n) { if (threadIdx.x < n / 4) x[threadIdx.x] = float4{}; }
Good:
    // cuda-ls: assume n % 4 == 0
    __global__ void clear(float4 *x, int n) { if (threadIdx.x < n / 4) x[threadIdx.x] = float4{}; }

It reports a comment that does not parse, names something unknown, or does not stand above a function's
definition, and an assumption that is false for the numbers which the program itself passes.

Not reported: a name that may come from a header which was not found, and a comment in code that this build
leaves out.

Fix: none, because only you know what was meant.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.analysis.simulation.remarks import BrokenAssumption, faulty_remarks
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule, simulated_rule


@rule("invalid-comment", Severity.WARNING)
def invalid_comment(program: Program) -> Iterator[Finding]:
    for span, problem in faulty_remarks(program):
        yield Finding(span, f"This comment has no effect: {problem}.")


@simulated_rule("invalid-comment", Severity.WARNING)
def broken_assumption(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in outcome.witnesses:
        if isinstance(witness, BrokenAssumption):
            launch = witness.launch
            cause = launch.place.site if launch else next(reversed(witness.place.calls), None)
            numbers = [f"{name} = {value:,}" for name, value in (launch.arguments if launch else ())]
            passed = "what the program passes" + f" ({', '.join(numbers)})" * bool(numbers)
            yield Finding(
                witness.assumption.comment,
                f"`{witness.assumption.text}` is false for {passed}. Correct the comment, or the caller.",
                (Related(cause.span, "passed here"),) if cause else (),
            )
