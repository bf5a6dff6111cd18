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
from cuda_ls.analysis.kernels.grid_divisions import GridDivision, division_behind, short_of_constants
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, Uncovered, site_of
from cuda_ls.flow.marks import Division
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.rewrite import as_operand, replace
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import missing_values
from cuda_ls.rules.wording import launched


@simulated_rule("grid-truncation", Severity.WARNING)
def grid_truncation(program: Program, outcome: Outcome) -> Iterator[Finding]:
    found: dict[object, tuple[GridDivision, list[Related]]] = {
        each.division.site: (each, []) for each in short_of_constants(program, outcome)
    }
    for gap in claimed(outcome, Uncovered):
        if each := division_behind(program, gap):
            found[each.division.site] = each, [Related(site_of(gap.place.site).span, missing_values(gap))]
    for each, related in found.values():
        if not each.has_remainder_taken:
            division = each.division
            reason = " `ceil` comes too late: both sides are integers." if each.is_under_ceil else ""
            message = f"{_effect(each)}{reason} Round up: `{_rounded_up(division)}`."
            yield Finding(
                division.site.span, message, (*launched(each.launch), *related), partial(_fixes, division)
            )


def _effect(found: GridDivision) -> str:
    division, kernel = found.division, found.launch.name
    count, per_block, text = division.dividend.constant, division.divisor.constant, division.site.text
    if count is None or not per_block:
        name = division.sites[0].text
        return f"`{text}` rounds down, so `{kernel}` skips the last elements unless `{name}` is a multiple."
    if count < per_block:
        return f"`{text}` is 0, so `{kernel}` never runs."
    blocks, covered = count // per_block, count - count % per_block
    return f"`{text}` rounds down to {blocks:,}, so `{kernel}` covers {covered:,} of {count:,} elements."


def _rounded_up(division: Division) -> str:
    dividend, divisor = division.sites
    cursor = cursor_at(division.site)
    is_shift = cursor is not None and cursor.operator == ">>"
    per_block = str(division.divisor.constant) if is_shift else as_operand(divisor)
    return f"({as_operand(dividend, Precedence.ADDITIVE)} + {per_block} - 1) / {per_block}"


def _fixes(division: Division) -> Iterator[Fix | None]:
    yield offer("Round up", replace(division.site, _rounded_up(division)))
