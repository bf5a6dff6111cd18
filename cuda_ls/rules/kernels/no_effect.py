"""A value is computed and certainly lost, or a loop's step changes nothing.

These compile, and read almost like what was meant: `sum = x[i]` in every round, `dim3 block = (16, 16)`,
which is a block of 16, `__syncthreads;` without its parentheses, a tile that is filled and never read.

Bad:
    __global__ void total(const float *x, float *y, int n) {
        float sum = 0.0f;
        for (int k = 0; k < n; k++) sum = x[threadIdx.x * n + k];
        y[threadIdx.x] = sum;
    }
Good:
    __global__ void total(const float *x, float *y, int n) {
        float sum = 0.0f;
        for (int k = 0; k < n; k++) sum += x[threadIdx.x * n + k];
        y[threadIdx.x] = sum;
    }

Not reported: a cast to `void`, stores to `volatile`, and a value that another build or another instance of
the template may use.

Fix: adds to the sum, or calls the function. Both are unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation import faults
from cuda_ls.analysis.simulation.faults import EndlessLoop, Loss, LostValue, Outcome, site_of
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.rewrite import wrap
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding, given, who
from cuda_ls.text.edits import Edit

_MESSAGES = {
    Loss.UNCALLED: "`{text}` names the function, and does not call it. Write `{text}()`.",
    Loss.DISCARDED: "`{text}` is thrown away. Of `a, b`, only `b` counts.",
    Loss.OVERWRITTEN: "Each round overwrites `{name}`, so only the last one counts. Did you mean `+=`?",
    Loss.UNUSED: "The loop gathers its result in `{name}`, and nothing ever uses it. Store it.",
    Loss.UNREAD: "The shared `{name}` is filled and never read. Read from it, or remove it.",
}


@simulated_rule("no-effect", Severity.WARNING)
def no_effect(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for lost in claimed(outcome, LostValue):
        if faults.is_lost_in_every_build(program, lost):
            message = _MESSAGES[lost.loss].format(text=site_of(lost.place.site).text, name=lost.name)
            yield finding(lost, message, fixes=partial(_fixes, lost))
    for loop in claimed(outcome, EndlessLoop):
        message = (
            f"In {who(loop.thread, loop)}, a round of this loop leaves `{loop.variable.name}` at "
            f"{loop.value:,}{given(loop)}, so it never ends: the kernel hangs. Correct its step or test."
        )
        yield finding(loop, message)


def _fixes(lost: LostValue) -> Iterator[Fix | None]:
    if lost.loss is Loss.UNCALLED:
        yield offer("Call it", wrap(site_of(lost.place.site), "", "()"))
    elif lost.loss is Loss.OVERWRITTEN and (operator := faults.operator_span(lost.place.site)):
        yield offer("Use `+=`", [Edit(operator[0], "+=")])
