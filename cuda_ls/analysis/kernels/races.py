"""Updates that several threads make to one address without an atomic."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import BLOCK, DATA, THREAD, UNKNOWN
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, device_programs, is_shared, offset_of
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.guards import may_pick_one, with_implied
from cuda_ls.analysis.kernels.scenes import Scene, Shape
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import is_action
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import ActionKind, Event
from cuda_ls.flow.symbolic import POINTEE, Operation, Symbol, SymInt


class Race(NamedTuple):
    update: Access
    scene: Scene
    kind: str
    """threads, blocks, or bins for an index that comes from data."""


@for_each(device_programs)
def racy_updates(program: Program, device: DeviceProgram) -> Iterator[Race]:
    if not device.summary.function.is_kernel or any(
        each.mode is AccessMode.ATOMIC_EXCHANGE for each in device.accesses
    ):
        return
    for access in device.accesses:
        root = access.place.root
        is_common = (
            root.storage.home is not MemorySpace.UNKNOWN
            if root.storage
            else root.is_input and root.step == POINTEE
        )
        if (
            access.mode is AccessMode.UPDATE
            and is_common
            and UNKNOWN not in device.dependence.of_place(access.place)
        ):
            yield from _first_race(device, access)


def _first_race(device: DeviceProgram, update: Access) -> Iterator[Race]:
    for scene in device.scenes:
        try:
            kind = _race(device, scene, update)
            small = device.smallest_like(scene) if kind else None
            if kind and (small is None or _race(device, small, update)):
                yield Race(update, scene, kind)
                return
        except UnsureError:
            continue


def _race(device: DeviceProgram, scene: Scene, update: Access) -> str | None:
    sources = scene.dependence.of_place(update.place)
    position = device.events.index(update)
    may_wait = _may_order(device, device.events[:position])
    may_hold_a_lock = may_wait and _may_order(device, device.events[position:])
    if may_hold_a_lock or any(may_pick_one(scene.dependence, guard) for guard in update.guards):
        return None
    if DATA in sources:
        return "bins" if _has_fewer_bins_than_threads(scene, update, sources) else None
    if sources & THREAD and not (scene.knows_block and scene.launch):
        return None
    offsets = [step for step in update.place.steps if isinstance(step, SymInt)]
    if any(
        type(atom) is Operation and scene.open_symbols(atom.right) for each in offsets for atom in each.atoms
    ):
        return None
    first = _addresses(scene, update, offsets, (0, 0, 0))
    # A block that we do not know may be one thread, unless the kernel gives threads their own data.
    if len(set(first)) < len(first) and (scene.knows_block or device.addressing & THREAD):
        return "threads"
    # A grid that we do not know may be one block, unless the kernel tells blocks apart.
    for position, axis in enumerate("xyz"):
        telling = device.sources if scene.launch else device.addressing
        is_many = scene.grid[position] > 1 and (scene.knows_grid or f"blockIdx.{axis}" in telling)
        is_picked = any(
            f"blockIdx.{axis}" in scene.dependence.of(each) and scene.is_open(each) for each in update.guards
        )
        if is_many and not (
            is_picked or may_wait or is_shared(update) or _is_loaded_per_block(scene, update)
        ):
            x, y, z = (int(each == axis) for each in "xyz")
            if not set(first).isdisjoint(_addresses(scene, update, offsets, (x, y, z))):
                return "blocks"
    return None


def _is_loaded_per_block(scene: Scene, update: Access) -> bool:
    """Its pointer, a part of its offset, or what it tests is."""
    dependence = scene.dependence
    offsets = [step for step in update.place.steps if isinstance(step, SymInt)]
    return bool(dependence.of_place(update.place._replace(steps=())) & BLOCK) or any(
        dependence.is_loaded_by(size, BLOCK) for size in (*offsets, *map(_lower_bound, update.guards))
    )


def _lower_bound(guard: SymInt) -> SymInt | None:
    test = guard.atom
    return test.left if type(test) is Operation and test.name == "<" else None


def _may_order(device: DeviceProgram, events: list[Event]) -> bool:
    """A fence, a spin or code that we cannot see may make threads take turns."""
    return any(
        is_action(event, ActionKind.UNSEEN, ActionKind.SKIPPED) or event in device.spins for event in events
    )


def _addresses(scene: Scene, update: Access, offsets: list[SymInt], block: Shape) -> list[tuple[int, ...]]:
    at = next(scene.nest(update.region.loops, scene.start(block)))
    values = [scene.each(each, at) for each in offsets]
    return [tuple(each[thread] for each in values) for thread in scene.passing(update.guards, at)]


def _has_fewer_bins_than_threads(scene: Scene, update: Access, sources: frozenset[str]) -> bool:
    """An index from data may be a permutation, but not if it has too few values."""
    offset, size = offset_of(update), update.type.size
    index = offset.over(SymInt({(): size})) if offset and size else None
    atom = index.atom if index and not sources & THREAD else None
    if atom is None or scene.dependence.of_place(update.place._replace(steps=())):
        return False
    limits = []
    if type(atom) is Operation and atom.name in ("%", "&") and atom.right.constant:
        limits.append(atom.right.constant + 1)
    if type(atom) is Symbol and atom.type and atom.type.size == 1:
        limits.append(256)
    has_few_values = bool(limits)
    guards = with_implied(update.guards)
    # The memory's length tells nothing if a test may leave no more threads than it has elements.
    is_filtered = any(map(scene.is_open_count, guards)) or (
        any(DATA in scene.dependence.of(guard) for guard in guards)
        and not any(guard.bounded == index for guard in guards)
    )
    place = scene.binding.place(update.place) if scene.binding and not is_shared(update) else update.place
    storage = place.root.storage if place else None
    if storage and storage.bytes and storage.bytes.constant and size and not is_filtered:
        limits.append(storage.bytes.constant // size)
    at = next(scene.nest(update.region.loops, scene.start()))
    threads = len(scene.passing(update.guards, at))
    if not limits or threads < 2:
        return False
    if is_shared(update):
        return min(limits) < threads or (has_few_values and bool(update.region.loops))
    # The thread after as many as there are bins must get here too.
    block, lane = divmod(min(limits), scene.threads)
    x, y, z = scene.grid
    if threads < scene.threads or block >= x * y * z:
        return False
    at = next(scene.nest(update.region.loops, scene.start((block % x, block // x % y, block // (x * y)))))
    return len(scene.passing(update.guards, at)) > lane
