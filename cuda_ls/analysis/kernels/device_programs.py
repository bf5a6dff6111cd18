"""Each kernel with all that it calls, and the launches to picture it under."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from cuda_ls.analysis.function_trees import body_of
from cuda_ls.analysis.kernels.dependence import THREAD, UNKNOWN, Dependence
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.scenes import Scene, Shape, builtin, extents, symbols
from cuda_ls.analysis.memo import results_of
from cuda_ls.analysis.other_files import kernel_of, launchers_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, timeline
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import Event, Launch
from cuda_ls.flow.regions import RegionKind
from cuda_ls.flow.summary import Results, Summary
from cuda_ls.flow.symbolic import Operation, Symbol, SymInt
from cuda_ls.sema.entities import Function
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree

_MAX_SCENES = 8
_USUAL_EXTENTS = {1: 256, 2: 16, 3: 8}
"""Along each axis, by how many axes a kernel uses."""
_FEWEST_ROWS = 2


def entry_launches(program: Program) -> list[Launch]:
    """Each launch with all that the file tells of its arguments: as its outermost callers make it."""
    called = {callee for summary in program.code for callee in summary.callees}
    outermost = [each for summary in program.code if summary not in called for each in summary.launches]
    sites = {each.site for each in outermost}
    lost = [each for each in program.launches if each.site not in sites and not each.via and not each.guards]
    return [each for each in outermost + lost if not any(guard.constant == 0 for guard in each.guards)]


def is_shared(access: Access) -> bool:
    storage = access.place.root.storage
    return storage is not None and storage.home is MemorySpace.SHARED


def offset_of(access: Access) -> SymInt | None:
    """In bytes, from the start of its memory."""
    first = next(iter(access.place.steps), None)
    return first if isinstance(first, SymInt) else None


class DeviceProgram:
    """A kernel, or a device function that nothing in the file calls."""

    def __init__(self, summary: Summary, launches: list[Launch]) -> None:
        self.summary = summary
        self.launches = launches
        self._smallest: dict[Scene, Scene | None] = {}

    @cached_property
    def events(self) -> list[Event]:
        return timeline(self.summary)

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.summary, self.events)

    @cached_property
    def accesses(self) -> list[Access]:
        return [
            each
            for each in self.events
            if isinstance(each, Access) and (each.reads or each.writes) and can_run(each)
        ]

    @cached_property
    def spins(self) -> list[Access]:
        """The reads of loops that do nothing but wait for memory to change. They order threads."""
        busy = {
            loop
            for access in self.accesses
            for loop in access.region.loops
            if not (loop.site and loop.site.contains(access.site))
        }
        return [
            access
            for access in self.accesses
            if (loop := access.region).kind is RegionKind.LOOP and loop not in busy and not loop.counters
        ]

    @cached_property
    def sources(self) -> frozenset[str]:
        """All that its addresses and conditions depend on."""
        sizes = {id(guard): guard for each in self.events for guard in each.guards}
        return self.addressing.union(*map(self.dependence.of, sizes.values()))

    @cached_property
    def addressing(self) -> frozenset[str]:
        """All that its addresses depend on."""
        return frozenset().union(*map(self.dependence.of_place, {access.place for access in self.accesses}))

    @cached_property
    def scenes(self) -> list[Scene]:
        """One for each launch that differs, or one without a launch.

        None if the launches rule our numbers out.
        """
        return self.scenes_with(self._assumed_block)

    @cached_property
    def scene_without_launch(self) -> Scene:
        return Scene(self.summary, self.dependence, None, self._assumed_block)

    def scenes_with(self, assumed: Shape) -> list[Scene]:
        distinct: dict[object, Launch | None] = {}
        for launch in self.launches:
            sizes = [
                *extents(launch, 0),
                *extents(launch, 1),
                *(each.value.integer for each in launch.arguments),
            ]
            distinct.setdefault((launch.site, *(each and each.constant for each in sizes)), launch)
        scenes = [
            Scene(self.summary, self.dependence, launch, assumed)
            for launch in list(distinct.values())[:_MAX_SCENES] or [None]
        ]
        return [each for each in scenes if each.can_run]

    def smallest_like(self, scene: Scene) -> Scene | None:
        """Where a scene's block is a guess, the same scene with the smallest block that may be meant.

        What is reported must hold there too. None if the block is known, or a small one is not plausible.
        """
        if scene not in self._smallest:
            small = (
                None
                if scene.knows_block
                else Scene(self.summary, self.dependence, scene.launch, self._small_block)
            )
            is_plausible = (
                small and small.block != scene.block and small.can_run and self._fills_what_it_reads(small)
            )
            self._smallest[scene] = small if is_plausible else None
        return self._smallest[scene]

    @cached_property
    def _small_block(self) -> Shape:
        width = self._block_within({"x": WARP_SIZE, "y": _FEWEST_ROWS, "z": _FEWEST_ROWS})
        if width[1:] == (1, 1) and self._tells_warps_apart:
            return self._block_within({"x": 2 * WARP_SIZE, "y": 1, "z": 1})
        return width

    @cached_property
    def _tells_warps_apart(self) -> bool:
        """It computes a warp's number."""
        sizes = [local.initial for local in self.summary.locals] + [*map(offset_of, self.accesses)]
        return any(
            type(atom) is Operation
            and (atom.name, atom.right.constant) in (("/", WARP_SIZE), (">>", 5))
            and self.dependence.of(atom.left) & THREAD
            for size in sizes
            if size
            for atom in size.atoms
        )

    def _fills_what_it_reads(self, scene: Scene) -> bool:
        """A block is too small for a kernel if it leaves shared memory unwritten that is then read."""
        written: dict[Symbol, set[int]] = defaultdict(set)
        read: dict[Symbol, set[int]] = defaultdict(set)
        unsure = set()
        distinct = {
            (access.place, access.guards, access.mode): access
            for access in self.accesses
            if is_shared(access)
        }
        for access in distinct.values():
            root, offset = access.place.root, offset_of(access)
            guards = tuple(guard for guard in access.guards if UNKNOWN not in self.dependence.of(guard))
            limits = [guard for guard in access.guards if symbols(guard) & symbols(offset)]
            is_fixed = not any(
                scene.open_symbols(size) or UNKNOWN in self.dependence.of(size) for size in (offset, *limits)
            )
            try:
                for at in scene.first_and_last(access.region.loops):
                    offsets = scene.each(offset, at)
                    reached = {offsets[thread] for thread in scene.passing(guards, at)}
                    if access.mode is AccessMode.WRITE:
                        written[root] |= reached
                    elif is_fixed:
                        read[root] |= reached
            except UnsureError:
                unsure |= {root} if access.writes else set()
        return all(read[root] <= written[root] for root in written.keys() - unsure)

    @cached_property
    def _axes(self) -> list[str]:
        axes = [axis for axis in "xyz" if f"threadIdx.{axis}" in self.sources]
        if len(axes) == 3:  # A group's `thread_rank()` brings in all three, whatever the block's shape.
            named = {"x", *_named_axes(self.summary.function)}
            axes = [axis for axis in axes if axis in named]
        return axes

    @cached_property
    def _assumed_block(self) -> Shape:
        return self._block_within(dict.fromkeys("xyz", _USUAL_EXTENTS.get(len(self._axes), 1)))

    def _block_within(self, most: dict[str, int]) -> Shape:
        """No larger than the kernel's shared arrays have room for."""
        axes = self._axes
        limits = {axis: most[axis] if axis in axes else 1 for axis in "xyz"}
        rows = {
            each.shared: each.type
            for summary in (self.summary,)
            for each in (*summary.locals, *summary.device_globals)
            if each.shared
        }
        for access in filter(is_shared, self.accesses):
            offset, storage = offset_of(access), access.place.root.storage
            if (
                offset is None
                or storage is None
                or any(self.dependence.of(each) & THREAD for each in access.guards)
            ):
                continue
            ends = [
                abs(factor) for term, factor in offset.terms.items() if term or min(offset.terms.values()) > 0
            ] + [storage.bytes and storage.bytes.constant]
            row = rows.get(storage)
            while row and row.inner:
                ends.append(row.size)
                row = row.inner if row.inner.kind is TypeKind.ARRAY else None
            for axis in axes:
                if stride := offset.terms.get((builtin("threadIdx", axis),), 0):
                    least = abs(stride) * (WARP_SIZE if len(axes) == 1 else 2)
                    room = [end // abs(stride) for end in ends if end and end >= least]
                    whole = ((storage.bytes and storage.bytes.constant) or 0) // abs(stride)
                    limits[axis] = min(limits[axis], *room, whole or limits[axis])
        x, y, z = (1 << (limits[axis].bit_length() - 1) for axis in "xyz")
        return x, y, z


def _named_axes(function: Function) -> Iterator[str]:
    """The `y` of `threadIdx.y`, `blockIdx.y` or `block.thread_index().y`."""
    for cursor in body_of(function):
        match cursor.node:
            case tree.Member(owner=tree.Name(name="threadIdx" | "blockIdx") | tree.Call(), name=axis):
                yield axis.name


def device_programs(program: Program) -> list[tuple[DeviceProgram, Results]]:
    """The file's own."""
    return [each for each in program.result(_all) if each[0].summary in program.device_set]


def launched_programs(program: Program) -> list[tuple[DeviceProgram, Results]]:
    """Those that the file launches, wherever they are defined."""
    own = set(program.launches)
    return [each for each in program.result(_all) if each[0].launches and each[0].launches[0] in own]


def _all(program: Program) -> list[tuple[DeviceProgram, Results]]:
    launches: dict[Summary | None, list[Launch]] = defaultdict(list)
    for launch in program.result(entry_launches):
        launches[kernel_of(program, launch)].append(launch)
    for kernel in program.kernels:
        for other, declared in launchers_of(program, kernel.function) if not launches[kernel] else ():
            launches[kernel] += [
                each
                for each in other.result(entry_launches)
                if each.kernel and each.kernel.function in declared
            ]
    called = {callee for summary in program.device_code for callee in summary.callees}
    return [
        (
            DeviceProgram(summary, launches[summary]),
            results_of(program, summary, "launched", launches[summary]),
        )
        for summary in dict.fromkeys([*program.device_code, *filter(None, launches)])
        if summary.function.is_kernel or (summary not in called and not summary.function.runs_on_host)
    ]
