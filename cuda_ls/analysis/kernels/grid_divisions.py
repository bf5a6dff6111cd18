"""The division that rounds a grid down. A run shows that the grid is short, and the walk shows why."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import cursor_at, roots
from cuda_ls.analysis.extents import launch_extents
from cuda_ls.analysis.function_trees import has_operator, is_same_expression, storage_name
from cuda_ls.analysis.kernels.launch_shapes import division_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import LaunchRecord, Outcome, Uncovered
from cuda_ls.flow.events import Launch
from cuda_ls.flow.marks import Division
from cuda_ls.flow.symbolic import ZERO
from cuda_ls.syntax import tree


class GridDivision(NamedTuple):
    launch: Launch
    axis: int
    division: Division

    @property
    def is_under_ceil(self) -> bool:
        cursor = cursor_at(self.division.site)
        outers = (
            outer for outer in (cursor.ancestors() if cursor else ()) if not isinstance(outer.node, tree.Cast)
        )
        outer = next(outers, None)
        return bool(outer and outer.callee and storage_name(outer.callee.node) in ("ceil", "ceilf", "ceill"))

    @property
    def has_remainder_taken(self) -> bool:
        """Its function has `count % ...`, so something else sees to the tail."""
        count = self.division.sites[0]
        return any(
            cursor.operator == "%" and is_same_expression(cursor.children()[0].site, count)
            for root in roots(count.item)
            for cursor in root.walk()
        )


def grid_divisions(program: Program) -> list[GridDivision]:
    """Those of a count by a multiple of the block. What is added to the count may round it up."""
    return [
        GridDivision(launch, axis, division)
        for launch in program.launches
        if len(launch.configuration) > 1 and ZERO not in launch.guards
        for axis, block in enumerate(launch_extents(launch, 1))
        if (division := division_of(launch, 0, "xyz"[axis]))
        and block is not None
        and not has_operator(division.sites[0], "+")
        and division.divisor.plain.over(block.plain) is not None
    ]


def division_behind(program: Program, gap: Uncovered) -> GridDivision | None:
    site = gap.launch.place.site if gap.launch else None
    divisions = program.result(grid_divisions)
    return next((each for each in divisions if (each.launch.site, each.axis) == (site, gap.short_axis)), None)


def short_of_constants(program: Program, outcome: Outcome) -> Iterator[GridDivision]:
    """Where no guard shows the gap: the grid is empty, or threads take one each of a known count."""
    for each in program.result(grid_divisions):
        count, per_block = each.division.dividend.constant, each.division.divisor.constant
        if count and per_block and count % per_block:
            own = [record for record in outcome.launches if record.place.site == each.launch.site]
            rest = {count % per_block, count - count % per_block}
            is_handled = any(
                size in rest
                for record in outcome.launches
                if record not in own
                for _, size in record.arguments
            )
            if count < per_block or (
                not is_handled and any(_counts(record, each.axis, count) for record in own)
            ):
                yield each


def _counts(record: LaunchRecord, axis: int, count: int) -> bool:
    sizes = (size for _, size in record.arguments)
    return axis in record.dense_lengths and count in (*record.dense_lengths[axis], *sizes)
