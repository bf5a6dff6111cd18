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

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.kernels.fix_targets import stride_in, subscripts_like
from cuda_ls.analysis.kernels.strides import StrideFault, stride_faults
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import combined, replace


@rule("stride-loop-index", Severity.WARNING, per_arch=True)
def stride_loop_index(program: Program) -> Iterator[Finding]:
    for fault in stride_faults(program):
        loop, name, axis = fault.loop.statement, fault.counter.name, fault.axis
        assert loop
        keyword = loop._replace(end=loop.start + len(re.split(r"\W", loop.expanded, maxsplit=1)[0]))
        if fault.access:
            message = (
                f"`{fault.access.site.text}` is the same element in every round, so those beyond the grid's "
                "first pass "
                f"are never reached. Index with `{name}`."
            )
            related = (Related(keyword.span, f"`{name}` strides over the grid"),)
            yield Finding(fault.access.site.span, message, related, partial(_use_counter, fault))
        elif fault.starts_in_block:
            message = (
                f"`{name}` strides over the whole grid, but starts at the same place in every block: most "
                "elements are "
                f"skipped. Start at `blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis}`."
            )
            yield Finding(keyword.span, message)
        else:
            message = (
                f"`{name}` starts at the thread's index in the grid, but does not step by the grid's size: "
                "elements are "
                f"done twice or skipped. Step by `blockDim.{axis} * gridDim.{axis}`."
            )
            yield Finding(keyword.span, message, (), partial(_use_stride, fault))


def _use_counter(fault: StrideFault) -> Iterator[Fix | None]:
    assert fault.access and fault.loop.statement
    name = fault.counter.name
    if not fault.access.via and (subscripts := subscripts_like(fault.access.site, fault.loop.statement)):
        yield offer(f"Index with `{name}`", combined(*(replace(subscript, name) for subscript in subscripts)))


def _use_stride(fault: StrideFault) -> Iterator[Fix | None]:
    if written := fault.loop.step and stride_in(fault.loop.step, fault.counter.name):
        stride = f"blockDim.{fault.axis} * gridDim.{fault.axis}"
        yield offer(f"Step by {stride}", replace(written, stride, Precedence.MULTIPLICATIVE), is_sure=True)
