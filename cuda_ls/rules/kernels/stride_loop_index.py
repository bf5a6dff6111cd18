"""A grid-stride loop has the wrong stride, or its body indexes with the thread and not the loop's variable.

With a stride other than `blockDim.x * gridDim.x`, some elements are done twice and others never. With the
wrong index, everything beyond the first round is left as it was. Both work on inputs that fit the grid.

Bad:
    __global__ void clear(float *x, int n) {
        int first = blockIdx.x * blockDim.x + threadIdx.x;
        for (int i = first; i < n; i += blockDim.x * gridDim.x) x[first] = 0.0f;
    }
Good:
    __global__ void clear(float *x, int n) {
        int first = blockIdx.x * blockDim.x + threadIdx.x;
        for (int i = first; i < n; i += blockDim.x * gridDim.x) x[i] = 0.0f;
    }

Not reported: a slot for each thread that gathers a sum or holds its state, a multiple of the right stride,
and `blockDim.x` in a kernel that is launched with one block, or whose blocks each write their own row.

Fix: steps by the grid's stride, or indexes with the loop's variable. Both are unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.kernels.fix_targets import stride_in, subscripts_like
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import (
    Outcome,
    StrideFault,
    WrongStride,
    keyword_of,
    site_of,
    target_of,
)
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.rewrite import combined, replace
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding


@simulated_rule("stride-loop-index", Severity.WARNING)
def stride_loop_index(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, WrongStride):
        keyword, name, axis = keyword_of(witness.loop.site), witness.step.variable.name, "xyz"[witness.axis]
        if witness.fault is StrideFault.INDEX:
            access = target_of(witness.place.site)
            message = (
                f"`{access.text}` is the same element in every round, so those beyond the grid's first pass "
                f"are never reached. Index with `{name}`."
            )
            loop = Related(keyword.span, f"`{name}` strides over the grid")
            yield finding(witness, message, loop, fixes=partial(_use_counter, witness), at=access)
        elif witness.fault is StrideFault.START:
            message = (
                f"`{name}` strides over the whole grid, but starts at the same place in every block: most "
                f"elements are skipped. Start at `blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis}`."
            )
            yield finding(witness, message, at=keyword)
        else:
            stride = f"blockDim.{axis} * gridDim.{axis}"
            message = (
                f"`{name}` starts at the thread's index in the grid, but does not step by the grid's size: "
                f"elements are done twice or skipped. Step by `{stride}`."
            )
            yield finding(witness, message, fixes=partial(_use_stride, witness, stride), at=keyword)


def _use_counter(witness: WrongStride) -> Iterator[Fix | None]:
    access, loop, name = target_of(witness.place.site), site_of(witness.loop.site), witness.step.variable.name
    if loop.contains(access) and (subscripts := subscripts_like(access, loop)):
        yield offer(f"Index with `{name}`", combined(*(replace(subscript, name) for subscript in subscripts)))


def _use_stride(witness: WrongStride, stride: str) -> Iterator[Fix | None]:
    if written := witness.step.site and stride_in(site_of(witness.step.site), witness.step.variable.name):
        yield offer(f"Step by {stride}", replace(written, stride, Precedence.MULTIPLICATIVE), is_sure=True)
