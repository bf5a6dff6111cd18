"""How far a launch's threads reach into `extern __shared__` memory."""

from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import DATA, UNKNOWN
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, offset_of
from cuda_ls.analysis.kernels.evaluation import UnsureError
from cuda_ls.analysis.kernels.scenes import Scene
from cuda_ls.analysis.timeline import can_run, is_action
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import ActionKind, Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import BufferKind, SymInt


class Demand(NamedTuple):
    exceeds: bool
    """A thread certainly goes past the bytes that the launch gives."""
    fits: bool
    """No thread can. Where we cannot tell, neither holds."""


def demand(launch: Launch, kernel: Summary, given: SymInt) -> Demand:
    device = DeviceProgram(kernel, [launch])
    uses = [
        event
        for event in device.events
        if isinstance(event, Access)
        and (storage := event.place.root.storage)
        and storage.kind is BufferKind.DYNAMIC
        and event.mode is not AccessMode.ADDRESS
    ]
    if not device.scenes:
        return Demand(False, False)
    scene = device.scenes[0]
    try:
        room = scene.on_host(given.plain)
    except UnsureError:
        return Demand(False, False)
    demands = [_of_access(scene, access, room) for access in uses]
    is_all_seen = not any(is_action(event, ActionKind.UNSEEN, ActionKind.SKIPPED) for event in device.events)
    return Demand(
        any(found.exceeds for found in demands), is_all_seen and all(found.fits for found in demands)
    )


def _of_access(scene: Scene, access: Access, room: int) -> Demand:
    dependence = scene.dependence
    is_switched = any(
        scene.is_open(guard)
        or dependence.of(guard) & {DATA, UNKNOWN}
        or (not scene.knows_block and _tests_only_the_block(scene, guard))
        for guard in access.guards
    )
    is_certain = can_run(access) and (access.reads or access.writes) and not is_switched
    is_exact = scene.knows_block and not any(map(scene.open_symbols, access.guards))
    fits = is_exact and not access.region.loops
    try:
        for at in scene.first_and_last(access.region.loops):
            if not (threads := scene.passing(access.guards, at)):
                continue
            if room == 0:
                return Demand(is_certain, False)
            if not (access.reads or access.writes) or not access.type.size:
                return Demand(False, False)
            offsets = scene.each(offset_of(access), at)
            if max(offsets[thread] for thread in threads) + access.type.size > room:
                return Demand(is_certain and _is_measured(scene, access), False)
            fits = fits and not scene.open_symbols(offset_of(access))
    except UnsureError:
        return Demand(False, False)
    return Demand(False, fits or _is_switched_off(scene, access))


def _tests_only_the_block(scene: Scene, guard: SymInt) -> bool:
    return all(source.startswith("blockDim") for source in scene.dependence.of(guard))


def _is_switched_off(scene: Scene, access: Access) -> bool:
    """By a test of the launch's fixed numbers."""
    fixed = tuple(
        guard
        for guard in access.guards
        if scene.knows_block and all(symbol in scene.start() or symbol.is_input for symbol in guard.symbols)
        if not scene.dependence.of(guard) & {DATA, UNKNOWN}
    )
    return not scene.passing(fixed, scene.start())


def _is_measured(scene: Scene, access: Access) -> bool:
    """Whatever is open in its offset is open in the launch's size too, so our samples do not decide."""
    assert scene.launch
    size = scene.launch.configuration[2].value.integer
    return size is not None and scene.open_symbols(offset_of(access)) <= set(size.symbols)
