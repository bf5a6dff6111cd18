"""What a kernel takes its block to be, against what a launch gives it."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import DATA, ROUND, THREAD, UNKNOWN
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, is_shared, launched_programs, offset_of
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.launch_shapes import is_swapped
from cuda_ls.analysis.kernels.scenes import Scene, Shape, builtin, symbols
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, is_action
from cuda_ls.cuda.cooperation import COLLECTIVES
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.flow.symbolic import BufferKind, Operation, SymInt, bytes_of, thread_size
from cuda_ls.sema.types import Constant, Type
from cuda_ls.syntax.items import Site


class ShapeFault(NamedTuple):
    scene: Scene
    kind: str
    """overrun, shifted (the index is at fault, not the block), rows, unfilled, collective or halving."""
    site: Site
    name: str = ""
    numbers: tuple[int, ...] = ()


@for_each(launched_programs)
def shape_faults(program: Program, device: DeviceProgram) -> Iterator[ShapeFault]:
    uses_block = any(map(is_shared, device.accesses)) or any(
        is_action(each, ActionKind.COLLECTIVE) for each in device.events
    )
    for scene in device.scenes if uses_block and device.launches else ():
        if scene.launch and scene.knows_block and not is_swapped(scene.launch):
            faults = (*_collectives(device, scene), *_halvings(device, scene))
            if fault := next(iter(faults), None) or next(_arrays(device, scene), None):
                yield fault


def _is_reached(scene: Scene, event: Access | Action) -> bool:
    """With this launch's arguments, whatever the data."""
    try:
        at = next(scene.nest(event.region.loops, scene.start()))
        is_switched = any(
            scene.is_open(each) and scene.dependence.of(each) & {"blockDim.x", "blockDim.y"}
            for each in event.guards
        )
        return not is_switched and bool(scene.passing(event.guards, at))
    except UnsureError:
        return False


def _collectives(device: DeviceProgram, scene: Scene) -> Iterator[ShapeFault]:
    for event in device.events:
        if isinstance(event, Action) and event.kind is ActionKind.COLLECTIVE and can_run(event):
            type = event.operands[0].value.type
            declared = _declared_block(type)
            is_partial = event.name in ("Sum", "Reduce") and len(event.operands) > 3 + (
                event.name == "Reduce"
            )
            if declared and declared != scene.block and not is_partial and _is_reached(scene, event):
                is_guarded = any(scene.dependence.of(each) & THREAD for each in event.guards)
                if not is_guarded:
                    yield ShapeFault(scene, "collective", event.site, type.name, declared)


def _declared_block(type: Type) -> Shape | None:
    position = COLLECTIVES[type.name]
    given = [*type.arguments[1:2], *type.arguments[position : position + 2]]
    numbers = [each.integer if isinstance(each, Constant) else None for each in given]
    if not numbers or not all(numbers):
        return None
    x, y, z = (*(each or 1 for each in numbers), 1, 1)[:3]
    return x, y, z


def _halvings(device: DeviceProgram, scene: Scene) -> Iterator[ShapeFault]:
    """`a[t] += a[t + s]`, with `s` halving from half the block, drops an element at each odd count."""
    width = scene.block[0]
    for counter, loop in device.dependence.counters.values() if width & (width - 1) else ():
        step = counter.next.atom if counter.next else None
        if (
            type(step) is not Operation
            or (step.name, step.right.constant) not in (("/", 2), (">>", 1))
            or step.left.atom is not counter.symbol
        ):
            continue
        inside = [each for each in device.accesses if is_shared(each) and loop.holds(each.region)]
        partner = thread_size("threadIdx", "x") + SymInt({(counter.symbol,): 1})
        folds = [each for each in inside if each.reads and offset_of(each) == partner * bytes_of(each.type)]
        own = [
            each for each in inside if offset_of(each) == thread_size("threadIdx", "x") * bytes_of(each.type)
        ]
        if not folds or len(folds) + len(own) < len(inside) or not _is_reached(scene, folds[0]):
            continue
        others = [
            each
            for each in device.accesses
            if each.place.root is folds[0].place.root and each.reads and each not in inside
        ]
        try:
            is_half = scene.value(counter.first, scene.start()) == width // 2
        except UnsureError:
            continue
        if (
            is_half
            and all((offset := offset_of(each)) and offset.constant == 0 for each in others)
            and loop.statement
        ):
            yield ShapeFault(scene, "halving", loop.site or loop.statement)


def _arrays(device: DeviceProgram, scene: Scene) -> Iterator[ShapeFault]:
    distinct = {(each.place, each.guards): each for each in reversed(device.accesses) if is_shared(each)}
    for access in reversed(distinct.values()):
        root, offset, size = access.place.root, offset_of(access), access.type.size
        array = root.storage.bytes if root.storage and root.storage.kind is BufferKind.ARRAY else None
        touched = _touched(scene, access, offset) if array and array.constant and offset and size else []
        if not (touched and array and array.constant and offset and size):
            continue
        length, highest = array.constant // size, max(touched) // size
        across, down = (offset.terms.get((builtin("threadIdx", axis),), 0) for axis in "xy")
        if access.writes and down > across == size and len(set(touched)) < len(touched) == scene.threads:
            yield ShapeFault(scene, "rows", access.site, root.name, (down // size,))
        elif min(touched) < array.constant <= max(touched) and (access.writes or _is_own_slot(offset)):
            shift = (offset.plain.terms.get((), 0)) // size
            is_shifted = highest - shift == length - 1 and 2 * shift < length
            yield ShapeFault(
                scene, "shifted" if is_shifted else "overrun", access.site, root.name, (length, highest)
            )
        elif access.reads and scene.threads <= highest < length and _one_slot_each(device, access):
            yield ShapeFault(scene, "unfilled", access.site, root.name, (length, highest))


def _touched(scene: Scene, access: Access, offset: SymInt) -> list[int]:
    """The offsets in the first round, if they depend on the thread, and on nothing that we do not know."""
    deciding = [
        offset,
        *(each for each in access.guards if scene.dependence.of(each) & (THREAD | {ROUND, DATA})),
    ]
    is_open = any(
        scene.open_symbols(each) or scene.dependence.of(each) & {DATA, UNKNOWN} for each in deciding
    )
    if is_open or not scene.dependence.of(offset) & THREAD or not _is_reached(scene, access):
        return []
    try:
        at = next(scene.nest(access.region.loops, scene.start()))
        values = scene.each(offset, at)
        return [values[thread] for thread in scene.passing(access.guards, at)]
    except UnsureError:
        return []


def _is_own_slot(offset: SymInt) -> bool:
    """A read beyond the end may be harmless, and its value unused, but not one at the thread's own index."""
    return () not in offset.terms and all(each.name in ("threadIdx", "blockDim") for each in symbols(offset))


def _one_slot_each(device: DeviceProgram, read: Access) -> bool:
    """Nothing is ever stored but at the thread's own index."""
    stores = [
        each
        for each in device.events
        if isinstance(each, Access)
        and each.place.root is read.place.root
        and each.mode not in (AccessMode.READ, AccessMode.ADDRESS)
    ]
    return bool(stores) and all(
        each.writes and offset_of(each) == thread_size("threadIdx", "x") * bytes_of(read.type)
        for each in stores
    )
