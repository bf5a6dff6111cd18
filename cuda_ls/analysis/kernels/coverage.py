"""Threads past the end of their data."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cuda_ls.analysis.function_trees import has_operator
from cuda_ls.analysis.kernels.dependence import BLOCK, DATA, THREAD, UNKNOWN
from cuda_ls.analysis.kernels.device_programs import (
    DeviceProgram,
    device_programs,
    is_shared,
    offset_of,
)
from cuda_ls.analysis.kernels.evaluation import UnsureError, evaluate
from cuda_ls.analysis.kernels.guards import has_remainder, may_be_rounded
from cuda_ls.analysis.kernels.launch_shapes import division_of, is_swapped
from cuda_ls.analysis.kernels.scenes import Round, Scene, builtin, extents, symbols
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.memory.homes import origins
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.sizing import size_faults
from cuda_ls.analysis.timeline import is_action, timeline
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.flow.marks import Blocks
from cuda_ls.flow.regions import RegionKind
from cuda_ls.flow.summary import Local
from cuda_ls.flow.symbolic import (
    ONE,
    POINTEE,
    Buffer,
    BufferKind,
    Operation,
    Symbol,
    SymInt,
    bytes_of,
    conjuncts,
    negate,
    number,
    of,
    operate,
)
from cuda_ls.sema.types import UNSIGNED


def along(axis: str) -> set[str]:
    return {f"threadIdx.{axis}", f"blockIdx.{axis}"}


def global_accesses(device: DeviceProgram) -> list[Access]:
    return [
        each
        for each in device.accesses
        if each.place.root.is_input and not is_shared(each) and offset_of(each)
    ]


def memory_behind(scene: Scene, access: Access) -> tuple[Buffer | None, SymInt | None]:
    """What the launch gives the kernel there, and its bytes from where the kernel's pointer starts."""
    root = access.place.root
    if root.step != POINTEE or root.parent is None or scene.binding is None:
        return root.storage, root.storage.bytes.plain if root.storage and root.storage.bytes else None
    pointer = scene.binding.symbol(root.parent).pointer
    if pointer is None or pointer.target.steps:
        return None, None
    buffers = [each.storage for each in origins(pointer.target.root)]
    buffer = (
        pointer.buffer
        if pointer.buffer and pointer.buffer.kind is BufferKind.CONTAINER
        else buffers[0]
        if buffers
        else None
    )
    is_agreed = all(each and buffers[0] and each.bytes == buffers[0].bytes for each in buffers)
    return (
        buffer,
        buffer.bytes.plain - pointer.offset
        if buffer and buffer.bytes and pointer.offset and is_agreed
        else None,
    )


class Overrun(NamedTuple):
    access: Access
    scene: Scene
    axis: str
    length: SymInt | None
    """Along that axis, in the launcher's terms."""
    guard: SymInt | None
    """The test that is off by one."""
    buffer: Buffer | None
    elements: int | None
    comparisons: tuple[Action, ...] = ()
    """Where that test is written, and the kernel's others that are off by one."""


def overruns(program: Program) -> list[Overrun]:
    """A buffer that is too small by a fault of its own is reported as that."""
    found = _overruns(program)
    faults = program.result(size_faults) if found else []
    faulty = {each.memory.pointer.target.root.storage for each in faults if each.memory}
    return [
        overrun
        for overrun in found
        if (overrun.buffer is None or overrun.buffer not in faulty)
        and not _may_have_no_spare(program, overrun)
    ]


def _may_have_no_spare(program: Program, overrun: Overrun) -> bool:
    launch, block = overrun.scene.launch, overrun.scene.block["xyz".index(overrun.axis)]
    return bool(launch and overrun.length and may_be_rounded(program, launch, overrun.length, block))


@for_each(device_programs)
def _overruns(program: Program, device: DeviceProgram) -> Iterator[Overrun]:
    distinct = {(access.place, access.guards): access for access in reversed(_before_hidden_return(device))}
    accesses = [*reversed(distinct.values())]
    if accesses and device.launches and _may_stop_spare_threads(device):
        return
    for scene in device.scenes if device.launches and accesses else ():
        if scene.launch and not is_swapped(scene.launch):
            found = [overrun for access in accesses if (overrun := _overrun(scene, access))]
            if first := min(found, key=_place_in_text, default=None):
                guards = {first.guard, *_inclusive_guards(scene, first.access)} if first.guard else set()
                yield first._replace(comparisons=_comparisons(device, guards))
                break


def _before_hidden_return(device: DeviceProgram) -> list[Access]:
    """The accesses that no unseen macro can keep a thread from. One in a callee leaves only the callee."""
    hidden = [
        (index, event.via)
        for index, event in enumerate(device.events)
        if is_action(event, ActionKind.MAY_RETURN)
    ]
    doubtful = {
        event
        for index, via in hidden
        for event in device.events[index:]
        if not via or event.via[-len(via) :] == via
    }
    return [access for access in global_accesses(device) if access not in doubtful]


def _may_stop_spare_threads(device: DeviceProgram) -> bool:
    """Code that we cannot see runs for those past a bound, as in `if (i >= n) asm("exit;")`."""
    return any(
        type(test := guard.atom) is Operation
        and test.name == "<"
        and device.dependence.of(test.right) >= along("x")
        for event in device.events
        if is_action(event, ActionKind.UNSEEN) and event.region.kind is RegionKind.BRANCH
        for guard in conjuncts(event.region.condition)
    )


def _inclusive_guards(scene: Scene, access: Access) -> Iterator[SymInt]:
    """Each `i <= n` before an access, where the grid is rounded up from that `n`."""
    assert scene.binding
    for guard in filter(_may_be_off_by_one, access.guards):
        test = guard.atom
        assert type(test) is Operation
        bound, sources = scene.binding.size(test.right - ONE).plain, scene.dependence.of(test.left)
        with suppress(UnsureError):
            if any(along(axis) <= sources and _rounded_count(scene, axis) == bound for axis in "xyz"):
                yield guard


def _comparisons(device: DeviceProgram, guards: set[SymInt]) -> tuple[Action, ...]:
    found = {
        event.site: event
        for event in device.events
        if isinstance(event, Action)
        and event.kind is ActionKind.BOUNDS
        and (test := event.operands[-1].value.integer)
        and (test if "=" in event.name else negate(test)) in guards
    }
    return tuple(found.values())


def guard_for(overrun: Overrun) -> tuple[Local | None, str | None, bool]:
    """The kernel's variables for the thread's index and the count, and whether a thread may return early."""
    scene, kernel = overrun.scene, overrun.scene.kernel
    assert scene.launch
    start = scene.start((1, 1, 1))
    flat = scene.each(_flat_index(overrun.axis), start)

    def is_flat(local: Local) -> bool:
        try:
            return scene.each(local.initial, start) == flat
        except UnsureError:
            return False

    index = next((each for each in kernel.locals if each.initial and is_flat(each)), None)
    is_plain = (
        index and index.initial and offset_of(overrun.access) == index.initial * bytes_of(overrun.access.type)
    )
    count = overrun.length or (number(overrun.elements) if overrun.elements and is_plain else None)
    names = [
        parameter.name
        for parameter, (value, _) in zip(kernel.locals, scene.launch.arguments, strict=False)
        if parameter.type.is_integer and value.integer and value.integer.plain == count
    ]
    waits = any(
        is_action(each, ActionKind.BLOCK_BARRIER, ActionKind.COLLECTIVE, ActionKind.WARP, ActionKind.UNSEEN)
        for each in timeline(kernel)
    )
    return index, names[0] if len(names) == 1 else None, not waits


def _place_in_text(overrun: Overrun) -> int:
    access = overrun.access
    return (access.via[-1] if access.via else access.site).start


def _overrun(scene: Scene, access: Access) -> Overrun | None:
    offset, dependence = offset_of(access), scene.dependence
    sources = dependence.of(offset)
    if offset is None or sources & {DATA, UNKNOWN} or dependence.of_place(access.place._replace(steps=())):
        return None
    if _is_given_null(scene, access) or any(
        dependence.of(each) & {DATA, UNKNOWN} or (scene.is_open(each) and dependence.of(each) - {"input"})
        for each in access.guards
    ):
        return None
    for axis in "xyz":
        if f"threadIdx.{axis}" in sources or (f"blockIdx.{axis}" in sources and not sources & THREAD):
            tests = [each for each in access.guards if dependence.of(each) & along(axis)]
            try:
                if (not tests or any(_may_be_off_by_one(each) for each in tests)) and (
                    found := _past_the_end(scene, access, offset, axis, tests)
                ):
                    return found
            except UnsureError:
                continue
    return None


def _is_given_null(scene: Scene, access: Access) -> bool:
    """The launch goes without this optional buffer."""
    pointer = access.place.root.parent
    return bool(pointer and scene.binding and scene.binding.symbol(pointer).constant == 0)


def _may_be_off_by_one(guard: SymInt) -> bool:
    test = guard.atom
    return type(test) is Operation and test.name == "<" and test.right.terms.get((), 0) > 0


def _past_the_end(
    scene: Scene, access: Access, offset: SymInt, axis: str, tests: list[SymInt]
) -> Overrun | None:
    buffer, bytes = memory_behind(scene, access)
    if not tests and (items := _items_of_unseen_grid(scene, axis)) and _is_flat_index(offset, axis):
        is_for_each_item = (buffer is None or buffer.kind is BufferKind.TENSOR) or bytes == items * bytes_of(
            access.type
        )
        return Overrun(access, scene, axis, items, None, buffer, None) if is_for_each_item else None
    count = _rounded_count(scene, axis)
    open_symbols = scene.open_symbols(offset).union(*map(scene.open_symbols, tests))
    is_exact = scene.knows_block and scene.knows_grid and not open_symbols and bytes and bytes.constant
    if not is_exact and not (count and _is_flat_index(offset, axis)):
        return None
    if buffer and buffer.kind is not BufferKind.TENSOR and buffer.kind is not BufferKind.TEMPORARY:
        if bytes is None or not (is_exact or symbols(count) <= symbols(bytes)):
            return None
        limit, index = scene.on_host(bytes), offset
    else:
        assert count
        if _is_padded(scene, offset, axis) or _has_its_own_pitch(scene, offset, axis, count):
            return None
        if tests and (_has_room_past(scene, count, axis) or _counts_from_one(scene, tests, axis)):
            return None
        if any(type(test := each.atom) is Operation and test.name in ("==", "!=") for each in tests):
            return None  # A thread for the element after the last is meant.
        limit, index = scene.on_host(count), _flat_index(axis)
    if any(not scene.open_symbols(each) <= symbols(count) | symbols(bytes) for each in tests):
        return None
    last = [extent - 1 for extent in scene.grid]
    corners = {
        (last[0], last[1], last[2]),
        *((last[0] * (axis == "x"), last[1] * (axis == "y"), last[2] * (axis == "z")),),
    }
    rounds = [next(scene.nest(access.region.loops, scene.start(each))) for each in corners]
    if scene.each(index, next(scene.nest(access.region.loops, scene.start())))[0] >= limit:
        return None
    if _highest(scene, index, access.guards, rounds) < limit:
        return None
    elements = limit // access.type.size if is_exact and access.type.size else None
    for guard in filter(_may_be_off_by_one, tests):
        test = guard.atom
        assert type(test) is Operation
        tighter = tuple(
            operate("<", test.left, test.right - ONE) if each is guard else each for each in access.guards
        )
        if _highest(scene, index, tighter, rounds) < limit:
            return Overrun(access, scene, axis, count, guard, buffer, elements)
    return None if tests else Overrun(access, scene, axis, count, None, buffer, elements)


def goes_by_name(overrun: Overrun) -> bool:
    """Only the name of a function that we cannot see says that the grid is rounded up."""
    return overrun.guard is None and _items_of_unseen_grid(overrun.scene, overrun.axis) is not None


def _items_of_unseen_grid(scene: Scene, axis: str) -> SymInt | None:
    """The `n` of `<<<blocks_for(n), ...>>>(..., n)`, unless it is a number, which may be a multiple."""
    assert scene.launch
    grid = scene.launch.configuration[0].value
    mark = grid.meaning or grid.field(axis, UNSIGNED).meaning
    items = (
        mark.items.plain if isinstance(mark, Blocks) and axis == "x" and mark.items.constant is None else None
    )
    is_given = any(
        each.value.integer and each.value.integer.plain == items for each in scene.launch.arguments
    )
    is_tested = any(
        symbols(each) & symbols(items) and each.atom and has_remainder(each) for each in scene.launch.guards
    )
    return items if is_given and not is_tested else None


def _is_padded(scene: Scene, offset: SymInt, axis: str) -> bool:
    """Its rows are as long as the grid is wide."""
    assert scene.launch and scene.binding
    grid = extents(scene.launch, 0)["xyz".index(axis)]
    quotients = {each for each in (grid.atoms if grid else ()) if type(each) is Operation}
    return f"gridDim.{axis}" in scene.dependence.of(offset) or not quotients.isdisjoint(
        scene.binding.size(offset).atoms
    )


def _has_its_own_pitch(scene: Scene, offset: SymInt, axis: str, count: SymInt) -> bool:
    """`row * pitch + column`, where the pitch is not made of the count of columns, and so may be padded."""
    if (builtin("threadIdx", axis),) not in offset.terms:
        return False
    pitches = [
        scene.open_symbols(term)
        for term in (SymInt({monomial: 1}) for monomial in offset.terms)
        if scene.dependence.of(term) & ((THREAD | BLOCK) - along(axis))
    ]
    return any(pitch and pitch.isdisjoint(count.symbols) for pitch in pitches)


def _has_room_past(scene: Scene, count: SymInt, axis: str) -> bool:
    """The grid always has a thread for index `count`, so the memory may well have that element."""
    assert scene.launch
    position = "xyz".index(axis)
    division = division_of(scene.launch, 0, axis)
    spare = (division.dividend - division.divisor - count).constant if division else None
    if spare is not None and spare >= 0:
        return True
    grid, block = extents(scene.launch, 0)[position], scene.block[position]

    def look_up(symbol: Symbol) -> int:
        return 64 * block if symbol in count.symbols else scene.on_host(of(symbol))

    def with_whole_blocks(size: SymInt) -> int:
        value = evaluate(size, look_up, with_whole_blocks)
        assert isinstance(value, int)
        return value

    items = with_whole_blocks(count)
    return grid is not None and items % block == 0 and with_whole_blocks(grid) * block > items


def _counts_from_one(scene: Scene, tests: list[SymInt], axis: str) -> bool:
    """`i >= 1 && i <= n`."""
    return any(
        type(test := guard.atom) is Operation
        and test.name == "<"
        and test.left.constant is not None
        and scene.dependence.of(test.right) & along(axis)
        and scene.each(guard, scene.start())[0] == 0
        for guard in tests
    )


def _highest(scene: Scene, index: SymInt, guards: tuple[SymInt, ...], rounds: list[Round]) -> int:
    highest = -1
    for at in rounds:
        values = scene.each(index, at)
        highest = max([highest, *(values[thread] for thread in scene.passing(guards, at))])
    return highest


def _flat_index(axis: str) -> SymInt:
    block, width, thread = (
        SymInt({(builtin(name, axis),): 1}) for name in ("blockIdx", "blockDim", "threadIdx")
    )
    return block * width + thread


def _is_flat_index(offset: SymInt, axis: str) -> bool:
    """It grows evenly with the thread and the block, through no operation that could wrap or clamp it."""
    bare = {atom for monomial in offset.terms for atom in monomial}
    inner = {
        symbol
        for atom in bare
        if type(atom) is Operation
        for symbol in symbols(atom.left) | symbols(atom.right)
    }
    own = {builtin("threadIdx", axis), builtin("blockIdx", axis)}
    return own <= bare and not own & inner


def _rounded_count(scene: Scene, axis: str) -> SymInt | None:
    """The `n` that the grid was rounded up from, if the last block has threads to spare."""
    assert scene.launch
    position = "xyz".index(axis)
    size, block = extents(scene.launch, 0)[position], scene.block[position]
    division = division_of(scene.launch, 0, axis)
    quotients = [
        (each.left, each.right)
        for each in (size.atoms if size else ())
        if type(each) is Operation and each.name == "/"
    ]
    quotients += (
        [(division.dividend, division.divisor)] if division and has_operator(division.sites[0], "+") else []
    )
    candidates = [
        each.value.integer
        for each in scene.launch.arguments
        if each.value.type.is_integer and each.value.integer
    ]
    if size and size.constant is None:
        candidates = [each for each in candidates if symbols(each) and symbols(each) <= symbols(size)]
    elif not quotients:
        return None
    for dividend, divisor in quotients:
        counts = (dividend - divisor + ONE, dividend, dividend + ONE)
        candidates += (
            counts[:1] if dividend.constant is not None else [each for each in counts if () not in each.terms]
        )
    total = scene.grid[position] * block
    return next((each.plain for each in candidates if total - block < scene.on_host(each) < total), None)
