"""Barriers that only some threads of a block reach."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import DATA, THREAD, UNKNOWN, load_offsets
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, device_programs
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.guards import has_remainder
from cuda_ls.analysis.kernels.scenes import Round, Scene, builtin, extents, symbols
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run
from cuda_ls.cuda.cooperation import FIRST_WITH_INDEPENDENT_THREADS
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.flow.regions import Region, RegionKind
from cuda_ls.flow.symbolic import Guards, Operation, Symbol, SymInt, conjuncts, negate

_SMALLEST_USUAL_BLOCK = 64


class Divergence(NamedTuple):
    barrier: Action
    cause: str
    """branch, loop, jump or return."""
    region: Region | None
    condition: SymInt
    others: tuple[Action, ...] = ()
    """The later barriers that the same test keeps threads from."""


def early_exits(event: Action) -> Guards:
    """The guards that no branch around an event accounts for: whoever fails them has left."""
    enclosing = [each for region in event.region.chain for each in conjuncts(region.condition)]
    jumped = {
        each
        for loop in event.region.loops
        for jump in loop.jumps
        for region in jump.conditions_beyond(loop)
        for each in conjuncts(region.condition and negate(region.condition))
    }
    jump_tests = {test.atom for test in jumped if type(test.atom) is Operation}
    return tuple(
        guard
        for guard in Counter(event.guards) - Counter(enclosing)
        if guard not in jumped and jump_tests.isdisjoint(guard.atoms)
    )


@for_each(device_programs)
def divergent_barriers(program: Program, device: DeviceProgram) -> Iterator[Divergence]:
    exits_count = any(arch < FIRST_WITH_INDEPENDENT_THREADS for arch in program.archs)
    by_cause: dict[object, list[Divergence]] = defaultdict(list)
    for barrier in device.events:
        if (
            isinstance(barrier, Action)
            and barrier.kind in (ActionKind.BLOCK_BARRIER, ActionKind.COLLECTIVE)
            and can_run(barrier)
        ):
            for found in _first_cause(device, barrier, exits_count):
                by_cause[found.region.site if found.region else found.condition].append(found)
    for first, *rest in by_cause.values():
        others = {
            found.barrier.site: found.barrier for found in rest if found.barrier.site != first.barrier.site
        }
        yield first._replace(others=tuple(others.values()))


def _first_cause(device: DeviceProgram, barrier: Action, exits_count: bool) -> Iterator[Divergence]:
    left = early_exits(barrier)
    tests: list[tuple[str, Region | None, SymInt | None, list[Region]]] = []
    for region in barrier.region.chain:
        tests.append((region.kind, region, region.condition, region.loops))
        for jump in region.jumps if region.kind is RegionKind.LOOP else ():
            is_before = (
                jump.site is not None
                and jump.site.start < (barrier.via[-1] if barrier.via else barrier.site).start
            )
            if jump.jumps_past is region or is_before:
                tests += [
                    ("jump", each, each.condition, each.loops) for each in jump.conditions_beyond(region)
                ]
    tests += [("return", None, guard, barrier.region.loops) for guard in left if exits_count]
    for cause, place, condition, loops in tests:
        sources = device.dependence.of(condition)
        if condition is None or UNKNOWN in sources or not sources & (THREAD | {DATA}):
            continue
        running = () if cause == "return" else left
        for scene in _scenes(device):
            if _differs(scene, condition, loops, running) and (
                (small := device.smallest_like(scene)) is None or _differs(small, condition, loops, running)
            ):
                yield Divergence(barrier, cause, place, condition)
                return


def _scenes(device: DeviceProgram) -> list[Scene]:
    """Where the block is not known, a condition must differ even within a small one."""
    if all(each.knows_block or each.threads <= _SMALLEST_USUAL_BLOCK for each in device.scenes):
        return device.scenes
    is_flat = not device.sources & {"threadIdx.y", "threadIdx.z"}
    return device.scenes_with((_SMALLEST_USUAL_BLOCK, 1, 1) if is_flat else (8, 8, 1))


def _differs(scene: Scene, condition: SymInt, loops: list[Region], left: Guards) -> bool:
    if scene.threads == 1:
        return False
    x, y, z = scene.grid
    try:
        if DATA in scene.dependence.of(condition):
            threads = scene.passing(left, scene.start())
            return _loads_differ(scene, condition, next(scene.nest(loops, scene.start())), threads, set())
        for block in dict.fromkeys([(0, 0, 0), (x - 1, y - 1, z - 1)]):
            for at in scene.nest(loops, scene.start(block)):
                holds = scene.each(condition, at)
                if len({bool(holds[each]) for each in scene.passing(left, at)}) > 1:
                    return True
        # Whoever includes a header may launch its kernel with counts that are multiples.
        is_in_header = scene.launch is None and not scene.kernel.function.item.file.source.path.endswith(
            ".cu"
        )
        return (
            not is_in_header
            and not any(scene.dependence.of(each) & THREAD for each in left)
            and any(
                _ends_within_a_block(scene, each, loops, left)
                for each in (*conjuncts(condition), *conjuncts(negate(condition)))
            )
        )
    except UnsureError:
        return False


def _loads_differ(
    scene: Scene, size: SymInt | None, at: Round, threads: list[int], seen: set[Symbol]
) -> bool:
    """The threads load its data from several addresses. `lengths[i / blockDim.x]` is only one."""
    dependence = scene.dependence
    for symbol in symbols(size) - seen:
        seen.add(symbol)
        if DATA not in dependence.of_symbol(symbol):
            continue
        counter = dependence.counters.get(symbol)
        for source in (counter[0].first, counter[0].next) if counter else load_offsets(symbol):
            if counter or DATA in dependence.of(source):
                if _loads_differ(scene, source, at, threads, seen):
                    return True
            elif len({*map(scene.each(source, at).__getitem__, threads)}) > 1:
                return True
    return False


def _ends_within_a_block(scene: Scene, condition: SymInt, loops: list[Region], left: Guards) -> bool:
    """`i < n`, where `i` grows evenly with the block or the round, and none of those starts at `n`."""
    test = condition.atom
    if (
        type(test) is not Operation
        or test.name != "<"
        or any(type(each) is Operation for each in test.left.atoms)
    ):
        return False
    at = next(scene.nest(loops, scene.start()))
    indices, bound = scene.value(test.left, at), scene.value(test.right, at)
    if isinstance(indices, int) or not isinstance(bound, int):
        return False
    if scene.launch and any(
        symbols(each) & scene.open_symbols(test.right) for each in extents(scene.launch, 1)
    ):
        return False  # The block was chosen to suit the count.
    counts = scene.open_symbols(test.right) | symbols(test.right)
    checks = (*left, *(scene.launch.guards if scene.launch else ()))
    if any(has_remainder(check) and not counts.isdisjoint(check.symbols) for check in checks):
        return False  # The program makes sure of a multiple.
    later: list[Round] = [scene.next_round(loop, at) for loop in loops]
    # A grid that comes from the bound was judged by its last block.
    is_open = not scene.knows_grid and (scene.launch is None or not _sizes_the_grid(scene, test.right))
    if is_open or any(scene.each(test.left, each) != indices for each in later):
        for position, axis in enumerate("xyz"):
            start = scene.start() | {builtin("blockIdx", axis): int(scene.grid[position] > 1)}
            later.append(next(scene.nest(loops, start)))
    pitch = math.gcd(*(scene.each(test.left, each)[0] - indices[0] for each in later))
    if scene.launch is None and type(test.right.atom) is Symbol and scene.open_symbols(test.right):
        return pitch > 1 and max(indices) > min(indices)  # The count may be any number, not only our sample.
    distance = bound - min(indices)
    return pitch > 0 and distance > 0 and 0 < distance % pitch <= max(indices) - min(indices)


def _sizes_the_grid(scene: Scene, bound: SymInt) -> bool:
    return bool(scene.open_symbols(bound) & scene.grid_symbols) or not scene.open_symbols(bound)
