"""Blocks and grids that grow with their input, with no upper limit."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.extents import launch_extents, symbols
from cuda_ls.analysis.kernels.device_programs import entry_launches
from cuda_ls.analysis.kernels.launch_shapes import is_swapped
from cuda_ls.analysis.memo import for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.launch_limits import MAX_GRID_YZ
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import LENGTH, SHAPE, Operation, Symbol, SymInt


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
        sizes = [
            ("block", axis, size, 1024) for axis, size in zip("xyz", launch_extents(launch, 1), strict=True)
        ]
        sizes += [
            ("grid", axis, size, MAX_GRID_YZ)
            for axis, size in zip("yz", launch_extents(launch, 0)[1:], strict=True)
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


def _growing_with(size: SymInt | None) -> list[Symbol]:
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


def _may_cap(guard: SymInt, alike: set[Symbol]) -> bool:
    test = guard.atom
    if type(test) is not Operation or test.name == "!=":
        return False
    if test.name == "<":
        return bool(symbols(test.left) & alike)
    if test.name == "==":
        is_remainder = type(inner := test.left.atom) is Operation and inner.name == "%"
        return not is_remainder and not (test.left.atom in alike and test.right.atom in alike)
    return True
