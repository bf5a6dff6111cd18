"""Grid-stride loops: their stride, and the index that their bodies use."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import BLOCK, THREAD
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, device_programs, is_shared, offset_of
from cuda_ls.analysis.kernels.scenes import extents, symbols
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.regions import Counter, Region
from cuda_ls.flow.symbolic import Operation, SymInt, bytes_of, is_builtin, thread_size
from cuda_ls.sema.types import TypeKind


class StrideFault(NamedTuple):
    loop: Region
    counter: Counter
    axis: str
    access: Access | None = None
    """The first that ignores the counter. None if the stride is wrong."""
    starts_in_block: bool = False
    """The stride is the grid's, but every block starts at the same place."""


@cache
def grid_index(axis: str) -> SymInt:
    return thread_size("blockIdx", axis) * thread_size("blockDim", axis) + thread_size("threadIdx", axis)


@cache
def grid_stride(axis: str) -> SymInt:
    return thread_size("blockDim", axis) * thread_size("gridDim", axis)


@for_each(device_programs)
def stride_faults(program: Program, device: DeviceProgram) -> Iterator[StrideFault]:
    for counter, loop in device.dependence.counters.values():
        test = loop.condition.atom if loop.condition else None
        if (
            type(test) is Operation
            and test.name == "<"
            and test.left.atom is counter.symbol
            and not loop.is_doubtful
        ):
            for axis in [each[-1] for each in sorted(device.dependence.of(counter.first) & THREAD)]:
                yield from _faults(device, loop, counter, axis, test.right)


def _faults(
    device: DeviceProgram, loop: Region, counter: Counter, axis: str, bound: SymInt
) -> Iterator[StrideFault]:
    stride = counter.stride
    if stride is None or device.dependence.of(bound) & (BLOCK | {"unknown"}):
        return
    blocks = [extents(launch, 0)["xyz".index(axis)] for launch in device.launches]
    is_one_block = bool(blocks) and all(each and each.constant == 1 for each in blocks)
    if counter.first == thread_size("threadIdx", axis) and stride == grid_stride(axis):
        if (
            not is_one_block
            and f"blockIdx.{axis}" not in device.sources
            and device.summary.function.is_kernel
        ):
            yield StrideFault(loop, counter, axis, starts_in_block=True)
    elif counter.first != grid_index(axis):
        return
    elif stride == grid_stride(axis):
        inside = [each for each in device.accesses if loop.holds(each.region) and not is_shared(each)]
        if access := _by_first_index(device, counter, inside, bound):
            yield StrideFault(loop, counter, axis, access)
    elif (
        symbols(stride)
        and all(map(is_builtin, symbols(stride)))
        and not _is_right_for_the_launches(device, stride, axis)
        and not (is_one_block and stride == thread_size("blockDim", axis))
        and not _has_a_row_for_each_block(device, loop, counter, axis)
    ):
        yield StrideFault(loop, counter, axis)


def _has_a_row_for_each_block(device: DeviceProgram, loop: Region, counter: Counter, axis: str) -> bool:
    """The block picks where the loop writes, apart from where its counter starts: so none is done twice."""
    if counter.stride != thread_size("blockDim", axis):
        return False
    offsets = [
        symbols(offset_of(access))
        for access in device.accesses
        if access.writes and loop.holds(access.region) and not is_shared(access)
    ]
    counted = [offset - {counter.symbol} for offset in offsets if counter.symbol in offset]
    return bool(counted) and all(
        any(f"blockIdx.{axis}" in device.dependence.of_symbol(symbol) for symbol in rest) for rest in counted
    )


def _is_right_for_the_launches(device: DeviceProgram, stride: SymInt, axis: str) -> bool:
    """A multiple of the grid's threads, or the blocks times a constant that may be the block's size."""
    if stride.over(grid_stride(axis)) is not None:
        return True
    per_block = stride.over(thread_size("gridDim", axis))
    sizes = [extents(launch, 1)["xyz".index(axis)] for launch in device.launches]
    if per_block is None or per_block.constant is None:
        return False
    if not sizes:
        return per_block.constant > 1
    return all(
        each and (per_block.constant % each.constant == 0 if each.constant else per_block.constant > 1)
        for each in sizes
    )


def _by_first_index(
    device: DeviceProgram, counter: Counter, inside: list[Access], bound: SymInt
) -> Access | None:
    """A slot for each thread is fine where it gathers the rounds' results, or holds the thread's state."""
    assert counter.first
    own = [
        each
        for each in inside
        if offset_of(each) == counter.first * bytes_of(each.type) and each.place.root.is_input
    ]
    counted = [each for each in inside if counter.symbol in symbols(offset_of(each))]
    read = {each.place.root for each in inside if each.reads}
    written = {each.place.root for each in device.accesses if each.writes}
    loop = device.dependence.counters[counter.symbol][1]
    suspects = [
        each
        for each in own
        if _holds_the_bound(device, each, bound)
        or (
            each.mode is AccessMode.WRITE
            and each.place.root not in read
            and not each.region.conditions_beyond(loop)
        )
        or (
            each.mode is AccessMode.READ
            and each.place.root not in written
            and (not counted or any(other.writes for other in counted))
            and each.type.kind is not TypeKind.OPAQUE
            and not _has_a_slot_for_each_thread(device, each, bound)
        )
    ]
    return min(suspects, key=lambda each: (each.via[-1] if each.via else each.site).start, default=None)


def _capacities(device: DeviceProgram, access: Access, bound: SymInt) -> Iterator[tuple[SymInt, SymInt, int]]:
    """For each launch: the memory's bytes, those that the loop's bound needs, and the grid's threads."""
    for scene in device.scenes:
        place = scene.binding.place(access.place) if scene.binding else None
        storage = place.root.storage if place else None
        if scene.binding and storage and storage.bytes:
            threads = scene.threads * scene.grid[0] * scene.grid[1] * scene.grid[2]
            yield storage.bytes.plain, scene.binding.size(bound).plain * bytes_of(access.type), threads


def _holds_the_bound(device: DeviceProgram, access: Access, bound: SymInt) -> bool:
    return any(
        bytes == needed and bytes.constant != threads * (access.type.size or 0)
        for bytes, needed, threads in _capacities(device, access, bound)
    )


def _has_a_slot_for_each_thread(device: DeviceProgram, access: Access, bound: SymInt) -> bool:
    return any(bytes != needed for bytes, needed, _ in _capacities(device, access, bound))
