"""A grid's size is a division that rounds down, so the last elements get no thread.

`1000 / 256` is 3, and three blocks cover 768 elements. `ceil` does not help around a division of integers:
that has rounded down already.

Bad:
    __global__ void clear(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
    cudaError_t run(float *x, int n) {
        clear<<<n / 256, 256>>>(x, n);
        return cudaGetLastError();
    }
Good:
    __global__ void clear(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
    cudaError_t run(float *x, int n) {
        clear<<<(n + 256 - 1) / 256, 256>>>(x, n);
        return cudaGetLastError();
    }

Not reported: a count that is a multiple, or whose remainder the program takes; a kernel that strides over the
grid; and an unknown count that the kernel does not test its index against, because it is then meant to be a
multiple.

Fix: rounds up, if the kernel has a guard for the spare threads. Unsafe, because the tail may be left out on
purpose.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence, cursor_at
from cuda_ls.analysis.kernels.truncation import truncations
from cuda_ls.analysis.program import Program
from cuda_ls.flow.marks import Division
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import as_operand, replace
from cuda_ls.rules.wording import launched


@rule("grid-truncation", Severity.WARNING, per_arch=True)
def grid_truncation(program: Program) -> Iterator[Finding]:
    for launch, division, is_under_ceil in truncations(program):
        count, per_block = division.dividend.constant, division.divisor.constant
        text, name = division.site.text, division.sites[0].text
        if count is not None and per_block and count < per_block:
            effect = f"`{text}` is 0, so `{launch.name}` never runs."
        elif count is not None and per_block:
            covered = count // per_block * per_block
            effect = (
                f"`{text}` rounds down to {count // per_block:,}, so `{launch.name}` covers {covered:,} of "
                f"{count:,} elements."
            )
        else:
            effect = (
                f"`{text}` rounds down, so `{launch.name}` skips the last elements unless `{name}` is a "
                "multiple."
            )
        reason = " `ceil` comes too late: both sides are integers." if is_under_ceil else ""
        message = f"{effect}{reason} Round up: `{_rounded_up(division)}`."
        yield Finding(division.site.span, message, launched(launch), partial(_fixes, division))


def _rounded_up(division: Division) -> str:
    dividend, divisor = division.sites
    cursor = cursor_at(division.site)
    is_shift = cursor is not None and cursor.operator == ">>"
    per_block = str(division.divisor.constant) if is_shift else as_operand(divisor)
    return f"({as_operand(dividend, Precedence.ADDITIVE)} + {per_block} - 1) / {per_block}"


def _fixes(division: Division) -> Iterator[Fix | None]:
    yield offer("Round up", replace(division.site, _rounded_up(division)))
