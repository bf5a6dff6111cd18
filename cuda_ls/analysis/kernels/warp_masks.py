"""Warp intrinsics whose mask or width contradicts the lanes that reach them."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import DATA, THREAD, UNKNOWN
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, device_programs
from cuda_ls.analysis.kernels.divergence import early_exits
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.scenes import Scene
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, is_action
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.cuda.cooperation import MASKED, SHUFFLES
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.sema.types import TypeKind

ALL_LANES = 2**WARP_SIZE - 1


class MaskFault(NamedTuple):
    intrinsic: Action
    kind: str
    """width, value, unnamed (lanes arrive outside the mask) or absent (named ones stay away)."""
    arriving: int = 0
    """As a mask."""


@for_each(device_programs)
def mask_faults(program: Program, device: DeviceProgram) -> Iterator[MaskFault]:
    for index, event in enumerate(device.events):
        if isinstance(event, Action) and event.name in MASKED and event.operands and can_run(event):
            yield from filter(None, [_fault(device, index, event)])


def _fault(device: DeviceProgram, index: int, intrinsic: Action) -> MaskFault | None:
    mask, *others = (each.value for each in intrinsic.operands)
    width = others[2].constant if intrinsic.name in SHUFFLES and len(others) > 2 else None
    if width is not None and (width & (width - 1) or not 0 < width <= WARP_SIZE):
        return MaskFault(intrinsic, "width")
    if mask.type.kind is TypeKind.REAL or (mask.type.kind is TypeKind.BOOL and not mask.fixed):
        return MaskFault(intrinsic, "value")
    guarded = frozenset().union(*map(device.dependence.of, intrinsic.guards))
    if mask.constant is None or guarded & {DATA, UNKNOWN} or not device.summary.function.is_kernel:
        return None
    named = mask.constant & ALL_LANES
    if named == ALL_LANES and not (guarded & THREAD and _others_go_on(device, index, intrinsic)):
        return None
    for scene in {(each.block, each.knows_block): each for each in device.scenes}.values():
        try:
            # Lanes are known only where a block's rows are, or where it has one.
            is_laid_out = scene.knows_block or not device.sources & {"threadIdx.y", "threadIdx.z"}
            for arriving, alive in _warps(scene, intrinsic) if is_laid_out else ():
                if arriving & ~named and (scene.knows_block or not _may_be_the_whole_block(named)):
                    return MaskFault(intrinsic, "unnamed", arriving)
                if named & alive & ~arriving and _others_go_on(device, index, intrinsic):
                    return MaskFault(intrinsic, "absent", arriving)
        except UnsureError:
            continue
    return None


def _may_be_the_whole_block(mask: int) -> bool:
    """The first 2, 4, 8 or 16 lanes."""
    lanes = mask.bit_length()
    return mask == 2**lanes - 1 and lanes in (2, 4, 8, 16)


def _warps(scene: Scene, intrinsic: Action) -> Iterator[tuple[int, int]]:
    """For each warp that gets there: the lanes that do, and those that have not returned."""
    x, y, z = scene.grid
    seen = set()
    for block in dict.fromkeys([(0, 0, 0), (x - 1, y - 1, z - 1)]):
        for at in scene.nest(intrinsic.region.loops, scene.start(block)):
            threads = [scene.passing(each, at) for each in (intrinsic.guards, early_exits(intrinsic))]
            if (key := tuple(map(tuple, threads))) not in seen:
                seen.add(key)
                arriving, alive = map(_masks, threads)
                yield from ((lanes, alive.get(warp, 0)) for warp, lanes in arriving.items())


def _masks(threads: list[int]) -> dict[int, int]:
    masks: dict[int, int] = {}
    for thread in threads:
        warp, lane = divmod(thread, WARP_SIZE)
        masks[warp] = masks.get(warp, 0) | 1 << lane
    return masks


def _others_go_on(device: DeviceProgram, index: int, intrinsic: Action) -> bool:
    """The lanes that skip it meet the others later, and make no such call of their own.

    If they left, all is well.
    """
    choices = {each.choice for each in intrinsic.region.chain if each.choice}
    is_matched = any(
        is_action(each, ActionKind.WARP)
        and not each.region.leads_to(intrinsic.region)
        and not intrinsic.region.leads_to(each.region)
        and any(region.choice in choices for region in each.region.chain)
        for each in device.events
    )
    return not is_matched and any(
        is_action(each, ActionKind.BLOCK_BARRIER, ActionKind.COLLECTIVE, ActionKind.WARP)
        and intrinsic.region.leads_to(each.region)
        and any(
            device.dependence.of(region.condition) & THREAD
            for region in intrinsic.region.chain
            if not region.holds(each.region) and region.condition
        )
        for each in device.events[index + 1 :]
    )
