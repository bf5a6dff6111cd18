"""Grids and blocks that cannot be launched, or are the wrong way round."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.extents import launch_extents
from cuda_ls.analysis.function_trees import has_operator
from cuda_ls.analysis.memo import for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.cuda.launch_limits import LaunchLimits, launch_limits
from cuda_ls.flow.events import Launch
from cuda_ls.flow.marks import Division
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.types import UNSIGNED

_NAMES_A_BLOCK = re.compile(r"(?i)threads?|tpb|block_?(?:size|dim|shape)|dim_?block|^block$")
_NAMES_A_GRID = re.compile(r"(?i)^(?!.*per_?block)(?:.*grid|.*blocks|.*block_?(?:count|num)|bpg$)")
_NAMES_THREADS = re.compile(r"(?i)thread")


def division_of(launch: Launch, index: int, axis: str) -> Division | None:
    mark = launch.configuration[index].value.field(axis, UNSIGNED).meaning
    return mark if isinstance(mark, Division) else None


def is_swapped(launch: Launch) -> bool:
    if len(launch.configuration) < 2 or launch.has_status:
        return False
    first, second = (each.site.text for each in launch.configuration[:2])
    says_block = bool(_NAMES_A_BLOCK.search(first)) and not _NAMES_A_GRID.search(first)
    says_grid = bool(_NAMES_A_GRID.search(second)) and not _NAMES_THREADS.search(second)
    grid, block = launch_extents(launch, 0), launch_extents(launch, 1)
    are_names = first.isidentifier() and second.isidentifier()
    threads = math.prod((each.constant or 0) if each else 0 for each in grid)
    rounded_grid, division = division_of(launch, 0, "x"), division_of(launch, 1, "x")
    if rounded_grid and rounded_grid.divisor == block[0]:
        return False  # Whatever their names, the first was divided by the second.
    if says_block and says_grid and are_names:
        fixed_block = math.prod((extent.constant or 0) if extent else 0 for extent in block)
        if 0 < fixed_block <= 1024 and division is None and fixed_block % WARP_SIZE == 0:
            return False
        return threads <= 1024 and (
            threads % WARP_SIZE == 0 or not all(each and each.constant for each in block)
        )
    if _NAMES_A_GRID.search(first) or _NAMES_THREADS.search(second):
        return False
    # The block is a count that was divided by the grid, which has a block's usual size.
    is_rounded_up = (
        division is not None and division.divisor == grid[0] and has_operator(division.sites[0], "+")
    )
    return (
        is_rounded_up
        and 0 < threads <= 1024
        and threads % WARP_SIZE == 0
        and (says_block or says_grid or threads >= 128)
    )


@for_each(functions)
def swapped_launches(program: Program, summary: Summary) -> Iterator[Launch]:
    return filter(is_swapped, summary.launches)


class Excess(NamedTuple):
    launch: Launch
    what: str
    """block, grid, bounds or empty."""
    axis: str
    """Empty for the whole block."""
    value: int
    limit: int


@for_each(functions)
def excesses(program: Program, summary: Summary) -> Iterator[Excess]:
    limits = launch_limits(program.target.archs)
    for launch in summary.launches:
        if len(launch.configuration) > 1 and not any(each.constant == 0 for each in launch.guards):
            excess = next(_excesses(program, launch, limits), None)
            if excess and not is_swapped(launch):
                yield excess


def _excesses(program: Program, launch: Launch, limits: LaunchLimits) -> Iterator[Excess]:
    grid, block = (
        [each.constant if each else None for each in launch_extents(launch, index)] for index in (0, 1)
    )
    threads = math.prod(each for each in block if each and each > 0)
    if threads > limits.threads:
        yield Excess(launch, "block", "", threads, limits.threads)
    for what, values, most in (("block", block, limits.block), ("grid", grid, limits.grid)):
        for axis, value, limit in zip("xyz", values, most, strict=True):
            if value is not None and value > limit:
                yield Excess(launch, what, axis, value, limit)
            # Through a caller, a count of zero is as likely a test of the edge case.
            division = division_of(launch, what == "block", axis)
            if value == 0 and not (division and division.dividend.constant and what == "grid"):
                yield Excess(launch, f"empty {what}", axis, 0, 0)
    bounds = launch.kernel.function.attributes.get("__launch_bounds__") if launch.kernel else None
    if launch.kernel and bounds and threads > 1:
        most_threads = program.host.first_constant(bounds, launch.kernel)
        if most_threads and threads > most_threads:
            yield Excess(launch, "bounds", "", threads, most_threads)
