"""Grids whose size is a quotient that drops the last elements."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import cursor_at, roots
from cuda_ls.analysis.function_trees import is_same_expression, names_in, storage_name
from cuda_ls.analysis.kernels.coverage import (
    along,
    global_accesses,
    memory_behind,
)
from cuda_ls.analysis.kernels.dependence import ROUND, THREAD
from cuda_ls.analysis.kernels.device_programs import (
    DeviceProgram,
    launched_programs,
)
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.guards import has_remainder, may_be_rounded
from cuda_ls.analysis.kernels.launch_shapes import division_of
from cuda_ls.analysis.kernels.remainders import Remainders
from cuda_ls.analysis.kernels.scenes import Scene, builtin, extents, symbols
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.flow.marks import Division
from cuda_ls.flow.symbolic import ONE, Operation, SymInt, bytes_of, operate
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


class Truncation(NamedTuple):
    launch: Launch
    division: Division
    is_under_ceil: bool


def truncations(program: Program) -> list[Truncation]:
    found = _short_grids(program)
    return [each for each in found if not _tail_is_handled(program, each.launch, each.division)]


@for_each(launched_programs)
def _short_grids(program: Program, device: DeviceProgram) -> Iterator[Truncation]:
    for launch in device.launches:
        for position, axis in enumerate("xyz" if len(launch.configuration) > 1 else ""):
            division = division_of(launch, 0, axis)
            if division and _may_leave_a_tail(launch, division, position):
                if "gridDim" in names_in(device.summary.function) or _strides(device):
                    return  # The kernel shares the work out by the grid's size, whatever that is.
                scene = Scene(device.summary, device.dependence, launch, (1, 1, 1))
                if _counts_the_data(device, scene, division, axis):
                    yield Truncation(launch, division, _is_under_ceil(division))


def _is_under_ceil(division: Division) -> bool:
    cursor = cursor_at(division.site)
    outer = cursor and next(
        (outer for outer in cursor.ancestors() if not isinstance(outer.node, tree.Cast)), None
    )
    return bool(outer and outer.callee and storage_name(outer.callee.node) in ("ceil", "ceilf", "ceill"))


def _takes_remainder_of(count: Site) -> bool:
    """Its function has `count % ...`. This also finds a count whose value the walk does not know."""
    return any(
        cursor.operator == "%" and is_same_expression(cursor.children()[0].site, count)
        for root in roots(count.item)
        for cursor in root.walk()
    )


def _may_leave_a_tail(launch: Launch, division: Division, position: int) -> bool:
    dividend, divisor, block = division.dividend.plain, division.divisor.plain, extents(launch, 1)[position]
    if block is None or divisor.over(block.plain) is None or divisor == ONE or divisor.constant == 0:
        return False
    if dividend.constant is not None and divisor.constant:
        return dividend.constant % divisor.constant != 0
    return dividend.over(divisor) is None and not dividend.terms.get((), 0)


def _strides(device: DeviceProgram) -> bool:
    return any(
        device.dependence.of(counter.first) & THREAD
        and any(each.startswith("gridDim") for each in device.dependence.of(counter.next))
        for counter, _ in device.dependence.counters.values()
    )


def _tail_is_handled(program: Program, launch: Launch, division: Division) -> bool:
    """The remainder, or where the tail starts, is computed near by."""
    remainders = {each.plain for summary in program.host_code for each in summary.facts(Remainders)}
    covered = operate("/", division.dividend, division.divisor).plain * division.divisor.plain
    return (
        division.dividend.plain in remainders
        or may_be_rounded(program, launch, division.dividend.plain, division.divisor.constant)
        or _takes_remainder_of(division.sites[0])
        or any(
            symbols(guard) & symbols(division.dividend) and has_remainder(guard) for guard in launch.guards
        )
        or any(
            each.value.integer and each.value.integer.plain in (covered, division.dividend.plain - covered)
            for other in program.launches
            if other.site is not launch.site and other.site.item is launch.site.item
            for each in other.arguments
        )
    )


def _counts_the_data(device: DeviceProgram, scene: Scene, division: Division, axis: str) -> bool:
    """The dividend is what the kernel tests its index against.

    If it is a number, also what the memory holds.
    """
    assert scene.binding and scene.launch
    count, accesses = division.dividend.plain, global_accesses(device)
    indexed = [each for each in accesses if along(axis) <= scene.dependence.of_place(each.place)]
    per_thread = division.divisor.plain.over(extents(scene.launch, 1)["xyz".index(axis)] or ONE)
    for access in indexed:
        for guard in access.guards:
            test = guard.atom
            if type(test) is not Operation or test.name != "<":
                continue
            sources = scene.dependence.of(test.left)
            if along(axis) <= sources and (ROUND not in sources or per_thread != ONE):
                is_count = scene.binding.size(test.right).plain == count
                return is_count and _one_each(scene, test.left, axis, per_thread)
    if count.constant is None or per_thread != ONE:
        return False
    is_argument = any(
        each.value.integer and each.value.integer.plain == count for each in scene.launch.arguments
    )
    return any(
        ROUND not in scene.dependence.of_place(each.place)
        and (is_argument or memory_behind(scene, each)[1] == count * bytes_of(each.type))
        for each in indexed
    )


def _one_each(scene: Scene, index: SymInt, axis: str, per_thread: SymInt | None) -> bool:
    """A block moves the index on by as much as the host divides by."""
    try:
        at = scene.start()
        for loop in {loop for _, loop in scene.dependence.counters.values()}:
            at = next(scene.rounds(loop, at))
        step = scene.each(index, at | {builtin("blockIdx", axis): 1})[0] - scene.each(index, at)[0]
        return per_thread is not None and (per_thread != ONE or step == scene.block["xyz".index(axis)])
    except UnsureError:
        return False
