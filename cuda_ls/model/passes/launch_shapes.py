"""Grids and blocks that cannot be launched, are the wrong way round, or have no upper limit."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.cuda.launch_limits import MAX_GRID_YZ, LaunchLimits, launch_limits
from cuda_ls.model.effects import Launch, Summary
from cuda_ls.model.marks import Division
from cuda_ls.model.passes.device_programs import entry_launches
from cuda_ls.model.passes.memo import for_each, functions
from cuda_ls.model.passes.scenes import extents, symbols
from cuda_ls.model.program import Program
from cuda_ls.model.sizes import LENGTH, SHAPE, Operation, Size, Symbol
from cuda_ls.model.types import UNSIGNED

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
    grid, block = extents(launch, 0), extents(launch, 1)
    are_names = first.isidentifier() and second.isidentifier()
    threads = math.prod((each.constant or 0) if each else 0 for each in grid)
    if says_block and says_grid and are_names:
        return threads <= 1024 and (
            threads % WARP_SIZE == 0 or not all(each and each.constant for each in block)
        )
    if _NAMES_A_GRID.search(first) or _NAMES_THREADS.search(second):
        return False
    # The block is a count that was divided by the grid, which has a block's usual size.
    division = division_of(launch, 1, "x")
    is_rounded_up = division is not None and division.divisor == grid[0] and "+" in division.sites[0].expanded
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
    grid, block = ([each.constant if each else None for each in extents(launch, index)] for index in (0, 1))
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
        most_threads = program.host.constant(_first_argument(bounds), launch.kernel)
        if most_threads and threads > most_threads:
            yield Excess(launch, "bounds", "", threads, most_threads)


def _first_argument(arguments: str) -> str:
    depth = 0
    text = arguments.strip()
    text = text[1:-1] if text.startswith("(") and text.endswith(")") and text.count("(") == 1 else text
    for index, character in enumerate(text):
        depth += (character in "(") - (character in ")")
        if character == "," and depth == 0:
            return text[:index]
    return text


class Unbounded(NamedTuple):
    launch: Launch
    what: str
    axis: str
    shape: Symbol
    limit: int


def unbounded_launches(program: Program) -> list[Unbounded]:
    """A caller's check counts, so only the outermost callers' launches do."""
    found = _unbounded(program)
    outermost = set(program.result(entry_launches)) if found else set()
    return [each for each in found if each.launch in outermost]


@for_each(functions)
def _unbounded(program: Program, summary: Summary) -> Iterator[Unbounded]:
    for launch in summary.launches:
        if len(launch.configuration) < 2 or is_swapped(launch):
            continue
        sizes = [("block", axis, size, 1024) for axis, size in zip("xyz", extents(launch, 1), strict=True)]
        sizes += [
            ("grid", axis, size, MAX_GRID_YZ) for axis, size in zip("yz", extents(launch, 0)[1:], strict=True)
        ]
        for what, axis, size, limit in sizes:
            # Tiles of rows run out much later than rows do.
            is_tiled = (
                what == "grid" and size is not None and any(type(each) is Operation for each in size.atoms)
            )
            shapes = [] if is_tiled else _growing_with(size)
            if shape := next((each for each in shapes if not _is_capped(each, launch)), None):
                yield Unbounded(launch, what, axis, shape, limit)
                break


def _growing_with(size: Size | None) -> list[Symbol]:
    """The shapes that make a size as large as one likes."""
    found = []
    for monomial, factor in size.terms.items() if size else ():
        for atom in monomial if factor > 0 else ():
            if type(atom) is Symbol and (str(atom.step).startswith(SHAPE) or atom.step == LENGTH):
                found.append(atom)
            elif (
                type(atom) is Operation
                and atom.name in ("/", ">>", "max")
                and atom.right.constant is not None
            ):
                found += _growing_with(atom.left)
            elif type(atom) is Operation and atom.name == "max":
                found += _growing_with(atom.right)
    return found


def _is_capped(shape: Symbol, launch: Launch) -> bool:
    """Any test but one for emptiness may be a cap, also through another shape that it must equal."""
    alike = {shape}
    for guard in launch.guards:
        test = guard.atom
        if type(test) is Operation and test.name == "==" and symbols(guard) & alike:
            left, right = test.left.atom, test.right.atom
            if type(left) is Symbol and type(right) is Symbol:
                alike |= {left, right}
    return any(symbols(guard) & alike and _may_cap(guard, alike) for guard in launch.guards)


def _may_cap(guard: Size, alike: set[Symbol]) -> bool:
    test = guard.atom
    if type(test) is not Operation or test.name == "!=":
        return False
    if test.name == "<":
        return bool(symbols(test.left) & alike)
    if test.name == "==":
        is_remainder = type(inner := test.left.atom) is Operation and inner.name == "%"
        return not is_remainder and not (test.left.atom in alike and test.right.atom in alike)
    return True
