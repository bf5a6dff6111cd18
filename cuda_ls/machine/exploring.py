"""Runs a kernel whose launch is not fully known, and keeps only what holds however the rest is chosen."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import FORGOTTEN, REST, Cells
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.contracts import Breach, Contract
from cuda_ls.machine.host import is_pointer
from cuda_ls.machine.kernel_code import KernelCode, kernel_code
from cuda_ls.machine.kernels import is_size, run_launch
from cuda_ls.machine.open_memory import unseen_buffer
from cuda_ls.machine.process import OpenLaunch, Process, Scenario, Session
from cuda_ls.machine.streams.witnesses import PendingRead
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.uniformity import BLOCK_AXES, SIZE, THREAD
from cuda_ls.machine.values import Unknown, Value, base_of
from cuda_ls.machine.witnesses import (
    AccessKind,
    Collision,
    Dim3,
    DivergentBarrier,
    LaunchRecord,
    MaskFault,
    Outcome,
    OutOfBounds,
    Parting,
    Place,
    Race,
    Scope,
    UnwrittenRead,
    Witness,
    WrongBlock,
    WrongMask,
    WrongStride,
)

_SIZES = (1_024, 256)
"""Multiples of any likely block, tile and vector. Every open size gets the same, in case two must agree."""
_TINY = 1
"""A fault that a small size avoids may only show that the kernel is not meant for a large one."""
_RAGGED = 7
"""It ends within the first block, along any axis."""
_BLOCKS_ALONG_AXIS = 4
_LARGER_BLOCKS: list[Dim3] = [(512, 1, 1), (1_024, 1, 1)]
_SMALL_BLOCKS = (0x3, 0xF, 0xFF, 0xFFFF)
"""As masks. One of these may name all the threads that there are."""
_BLOCKS: dict[int, list[Dim3]] = {
    0: [(1, 1, 1)],
    1: [(256, 1, 1), (128, 1, 1), (64, 1, 1), (32, 1, 1)],
    2: [(16, 16, 1), (32, 8, 1), (32, 32, 1), (32, 4, 1), (16, 8, 1), (8, 8, 1), (4, 32, 1), (32, 2, 1)],
    3: [(8, 8, 4), (32, 4, 2), (4, 4, 4)],
}
"""The plausible ones, by the number of axes that the kernel uses."""


def unlaunched(kernel: ir.Function) -> OpenLaunch:
    return OpenLaunch(LaunchRecord(kernel, None, Place(None), (1, 1, 1), (1, 1, 1)), None, None, [], {})


def explore(session: Session, launch: OpenLaunch) -> Outcome:
    """Gives one record."""
    code = kernel_code(session, launch.record.kernel)
    axes = max(code.axes(Primitive.THREAD_INDEX), default=-1) + 1
    runs = _runs(session, launch, [launch.block] if launch.block else _BLOCKS[axes])
    first = next(runs, None)
    if first is None:
        return _with(_run(session, launch, _BLOCKS[axes][-1], _SIZES[0]), [], "no plausible block fits it")
    witnesses = [witness for witness in first.witnesses if _may_hold(code, witness)]
    if witnesses and launch.block is None:
        larger = _LARGER_BLOCKS if axes == 1 and first.launches[0].is_underfilled else []
        tried = [first, *runs, *_runs(session, launch, larger)]
        first, *others = [outcome for outcome in tried if not outcome.launches[0].is_underfilled] or tried
        witnesses = [
            witness
            for witness in first.witnesses
            if _may_hold(code, witness)
            and all(_shows(other, witness) or _is_excused(session, code, other, witness) for other in others)
        ]
    record = first.launches[0]
    again = cache(partial(_run, session, launch, record.block))
    witnesses = [
        witness
        for witness in witnesses
        if all(_shows(again(size), witness) for size in (_other_sizes(witness) if record.chosen else ()))
    ]
    if record.chosen and _may_end_within_block(code, record):
        ragged = [each for each in again(_RAGGED).witnesses if isinstance(each, DivergentBarrier)]
        witnesses += [each for each in ragged if _is_meant_for_any_size(each) and not _shows(first, each)]
    return _with(first, witnesses)


def explore_other_modes(session: Session, records: list[LaunchRecord]) -> list[Witness]:
    """Of kernels whose inputs were chosen so that no run came to a barrier, or had a second warp."""
    runs: dict[ir.Site | None, list[LaunchRecord]] = defaultdict(list)
    for record in records:
        runs[record.kernel.site].append(record)
    found: list[Witness] = []
    for own in runs.values():
        first, reached = own[0], set().union(*(record.barriers for record in own))
        if not first.chosen or any(record.obstacle for record in own):
            continue
        code = kernel_code(session, first.kernel)
        lacks_warps = code.tells_warps_apart and all(
            record.is_block_chosen and math.prod(record.block) <= WARP_SIZE for record in own
        )
        if lacks_warps or any(node.site not in reached for node in code.uses(Primitive.SYNC_BLOCK)):
            block = None if lacks_warps else first.block
            outcome = explore(session, OpenLaunch(replace(first, counts={}), None, block, [], {}))
            is_new = lacks_warps or not set(outcome.launches[0].barriers) <= reached
            found += [witness for witness in outcome.witnesses if is_new and witness.is_of_threads]
    return found


def _runs(session: Session, launch: OpenLaunch, blocks: list[Dim3]) -> Iterator[Outcome]:
    """A kernel is not written for a block that overruns an array, nor for another than its collectives'."""
    for block in blocks:
        outcome = _run(session, launch, block, _SIZES[0])
        declared = [
            each.declared for each in outcome.witnesses if isinstance(each, WrongBlock) and each.declared
        ]
        if declared and launch.block is None:
            yield _run(session, launch, declared[0], _SIZES[0])
            return
        overruns = any(isinstance(witness, OutOfBounds) for witness in outcome.witnesses)
        if launch.block or not (overruns or outcome.launches[0].is_overfilled):
            yield outcome


def _shows(outcome: Outcome, witness: Witness) -> bool:
    return any(other.key == witness.key for other in outcome.witnesses)


def _is_excused(session: Session, code: KernelCode, other: Outcome, witness: Witness) -> bool:
    """A block of one warp hides a fault only if the kernel may be meant for it, and would then be right."""
    if math.prod(other.launches[0].block) > WARP_SIZE:
        return False
    is_unsynced = isinstance(witness, Race) and not witness.update and not witness.is_warp_synced
    return code.tells_warps_apart or (is_unsynced and not session.warps_keep_in_step)


def _may_hold(code: KernelCode, witness: Witness) -> bool:
    """Whether it is more than a sign of a block, a grid or sizes that the kernel is not meant for."""
    record = witness.launch
    assert record
    match witness:
        case Race():
            return _race_may_hold(code, record, witness)
        case Breach(contract=Contract.WHOLE_WARP) if record.is_block_assumed:
            return math.prod(record.block) % WARP_SIZE == 0
        case DivergentBarrier():
            return not (record.chosen and witness.may_suit_block)
        case WrongMask(fault=MaskFault.UNNAMED, mask=mask) if record.is_block_assumed:
            return mask not in _SMALL_BLOCKS
        case WrongMask() if record.is_block_assumed and math.prod(record.block) < WARP_SIZE:
            return witness.fault in (MaskFault.VALUE, MaskFault.WIDTH)  # The others need the warp's lanes.
        case UnwrittenRead() if record.is_block_assumed:
            is_sum = witness.is_local_sum or (witness.touch.is_update and witness.touch.is_shared)
            return witness.variable is not None or is_sum
    return not record.is_block_assumed or isinstance(
        witness, WrongMask | WrongStride | Collision | PendingRead
    )


def _race_may_hold(code: KernelCode, record: LaunchRecord, race: Race) -> bool:
    """Most come also of sizes that do not fit together, such as a pitch that is shorter than a row."""
    if (
        race.update is None
        and race.second.is_shared
        and {race.first.kind, race.second.kind} != {AccessKind.WRITE}
    ):
        return True
    if record.chosen and (race.sources & SIZE or not race.is_of_threads):
        return False
    if record.is_block_assumed and (race.sources & THREAD or not race.update):
        return False
    if race.scope is not Scope.GRID:
        # Unless the kernel gives threads their own data, its block may be one thread.
        return not record.is_block_assumed or bool(code.addressing & THREAD)
    assert race.first.thread and race.second.thread
    pairs = zip(BLOCK_AXES, race.first.thread.block, race.second.thread.block, strict=True)
    apart = sum(axis for axis, one, other in pairs if one != other)
    return not record.is_grid_assumed or code.addressing & apart == apart


def _other_sizes(witness: Witness) -> tuple[int, ...]:
    """Those for which it must show too."""
    if isinstance(witness, Collision | WrongStride | WrongBlock):
        return ()
    is_of_block = isinstance(witness, Race | DivergentBarrier)
    return _SIZES[1:] if is_of_block else (*_SIZES[1:], _TINY)


def _is_meant_for_any_size(barrier: DivergentBarrier) -> bool:
    """A guard shows that. A loop does not, where a host that we cannot follow may see to a multiple."""
    is_launched = barrier.launch is not None and barrier.launch.node is not None
    return not barrier.may_suit_block and not (is_launched and barrier.parting is Parting.LOOP)


def _may_end_within_block(code: KernelCode, record: LaunchRecord) -> bool:
    """Whether a barrier may stand under a test of a count that is no multiple of the block.

    Whoever includes a header may launch its kernel with multiples only.
    """
    site = code.kernel.site
    if not code.has_barrier or (record.node is None and not (site and site.span.path.endswith(".cu"))):
        return False
    tests = (node.condition for node in code.nodes if isinstance(node, ir.If | ir.Loop) and node.condition)
    return any(code.sources(test) & (THREAD | SIZE) == THREAD | SIZE for test in tests)


def _with(outcome: Outcome, witnesses: list[Witness], obstacle: str = "") -> Outcome:
    record = outcome.launches[0]
    record.is_inconclusive = record.has_fault and not witnesses
    record.has_fault, record.obstacle = bool(witnesses), obstacle or record.obstacle
    return Outcome(witnesses, [record])


def _run(session: Session, launch: OpenLaunch, block: Dim3, size: int) -> Outcome:
    process = Process(session, Scenario())
    process.are_globals_unknown, process.open_size = True, size
    code = kernel_code(session, launch.record.kernel)
    axes = code.axes(Primitive.BLOCK_INDEX) | code.axes(Primitive.GRID_SIZE)
    x, y, z = launch.grid or (_BLOCKS_ALONG_AXIS if axis in axes else 1 for axis in range(3))
    record = replace(
        launch.record,
        grid=(x, y, z),
        block=block,
        chosen=[],
        dense_lengths={},
        barriers=set(),
        is_overfilled=False,
        has_fault=False,
        is_explored=True,
    )
    record.is_grid_assumed, record.is_block_assumed = launch.grid is None, launch.block is None
    arguments: list[Value] = []
    for position, parameter in enumerate(function_facts(session, record.kernel).body.parameters):
        given = launch.arguments[position] if position < len(launch.arguments) else process.unknown()
        if is_size(parameter) and isinstance(given, Unknown):
            given = size
            record.chosen.append((parameter.name, size))
        arguments.append(_stand_in(process, launch, given) if is_pointer(parameter) else given)
    run_launch(process, record, arguments, None, is_sample=True)
    for witness in process.outcome.witnesses:
        witness.chosen = record.chosen
    process.release()
    return process.outcome


def _stand_in(process: Process, launch: OpenLaunch, pointer: Value) -> Value:
    """For a pointer of the host's run. Of a struct, the fields that are plain numbers carry over."""
    if isinstance(pointer, int) and pointer == 0:
        return 0
    if not isinstance(pointer, int) or pointer not in launch.structs:
        return unseen_buffer(process, Space.GLOBAL).address
    copy = process.memory.allocate(Cells, "", Space.HOST, None, Place(None))
    copy.contents, copy.is_open = FORGOTTEN.copy(), True
    for offset, (type, value) in launch.structs[pointer].items():
        if offset != REST and not isinstance(value, Unknown) and not base_of(value):
            copy.contents[offset] = type, value
    return copy.address
