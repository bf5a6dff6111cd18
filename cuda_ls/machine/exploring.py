"""Runs a kernel whose launch is not fully known, and keeps only what holds however the rest is chosen."""

import math
from collections import defaultdict
from dataclasses import replace

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import FORGOTTEN, REST, Cells
from cuda_ls.machine.code_facts import call_tree, function_facts
from cuda_ls.machine.host import is_pointer
from cuda_ls.machine.kernels import is_size, run_launch
from cuda_ls.machine.open_memory import unseen_buffer
from cuda_ls.machine.process import OpenLaunch, Process, Scenario, Session
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.values import Unknown, Value, base_of
from cuda_ls.machine.witnesses import (
    AccessKind,
    Dim3,
    LaunchRecord,
    Outcome,
    OutOfBounds,
    Place,
    Race,
    UnwrittenRead,
    Witness,
)

_SIZES = (1_024, 256)
"""Multiples of any likely block, tile and vector. Every open size gets the same, in case two must agree."""
_TINY = 1
"""A fault that a small size avoids may only show that the kernel is not meant for a large one."""
_BLOCKS: dict[int, list[Dim3]] = {
    0: [(1, 1, 1)],
    1: [(256, 1, 1), (64, 1, 1), (32, 1, 1)],
    2: [(16, 16, 1), (32, 8, 1), (32, 32, 1), (8, 8, 1), (4, 32, 1), (32, 2, 1)],
    3: [(8, 8, 4), (32, 4, 2), (4, 4, 4)],
}
"""The plausible ones, by the number of axes that the kernel uses."""


def unlaunched(kernel: ir.Function) -> OpenLaunch:
    return OpenLaunch(LaunchRecord(kernel, None, Place(None), (1, 1, 1), (1, 1, 1)), None, None, [], {})


def explore(session: Session, launch: OpenLaunch) -> Outcome:
    """Gives one record, and at most one witness."""
    blocks = [launch.block] if launch.block else _BLOCKS[_axes_used(session, launch.record.kernel)]
    first: Outcome | None = None
    outcome = Outcome()
    for block in blocks:
        if first and math.prod(block) <= WARP_SIZE and _is_wrong_for_one_warp_too(session, first):
            continue
        outcome = _run(session, launch, block, _SIZES[0])
        if launch.block is None and _does_not_fit(outcome):
            continue
        first = first or outcome
        if not _agree(first, outcome) or not _holds_for_other_sizes(session, launch, block, outcome):
            return _cleared(first)
    return first or _cleared(outcome, "no plausible block fits it")


def _is_wrong_for_one_warp_too(session: Session, outcome: Outcome) -> bool:
    """Code that is meant for one warp would still have to sync it, though the race may not show there."""
    race = outcome.witnesses[0]
    return isinstance(race, Race) and not race.is_warp_synced and not session.warps_keep_in_step


def _does_not_fit(outcome: Outcome) -> bool:
    """The block is not one that the kernel was written for."""
    return any(isinstance(witness, OutOfBounds) for witness in outcome.witnesses)


def _agree(first: Outcome, second: Outcome) -> bool:
    keys = [[witness.key for witness in outcome.witnesses] for outcome in (first, second)]
    return bool(keys[0]) and keys[0] == keys[1]


def _holds_for_other_sizes(session: Session, launch: OpenLaunch, block: Dim3, outcome: Outcome) -> bool:
    witness = outcome.witnesses[0]
    if launch.block is None and not _holds_for_any_block(witness):
        return False
    if not outcome.launches[0].chosen:
        return True
    if isinstance(witness, Race) and not _needs_barrier(witness):
        return False
    sizes = _SIZES[1:] if isinstance(witness, Race) else (*_SIZES[1:], _TINY)
    return all(_agree(outcome, _run(session, launch, block, size)) for size in sizes)


def _holds_for_any_block(witness: Witness) -> bool:
    """To fill a tile or to meet at a barrier, a kernel may need a block that is not among ours."""
    if isinstance(witness, UnwrittenRead):
        return witness.variable is not None
    return isinstance(witness, Race) and _needs_barrier(witness)


def _needs_barrier(race: Race) -> bool:
    """Other races also come of sizes that do not fit together, such as a pitch that is shorter than a row."""
    is_shared = race.second.storage is not None and race.second.storage.space is Space.SHARED
    return is_shared and AccessKind.READ in (race.first.kind, race.second.kind)


def _cleared(outcome: Outcome, obstacle: str = "") -> Outcome:
    record = outcome.launches[0]
    record.is_inconclusive, record.has_fault, record.obstacle = (
        record.has_fault,
        False,
        obstacle or record.obstacle,
    )
    return Outcome([], [record])


def _run(session: Session, launch: OpenLaunch, block: Dim3, size: int) -> Outcome:
    process = Process(session, Scenario())
    process.are_globals_unknown, process.open_size = True, size
    record = replace(launch.record, grid=launch.grid or (1, 1, 1), block=block, chosen=[], has_fault=False)
    record.is_explored, record.is_block_assumed = True, launch.block is None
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


def _axes_used(session: Session, kernel: ir.Function) -> int:
    axes: dict[ir.Site | None, set[int]] = defaultdict(set)
    for facts in call_tree(session, [kernel]):
        for node in ir.descendants(facts.body.code):
            if isinstance(node, ir.Intrinsic) and node.primitive is Primitive.THREAD_INDEX:
                axes[node.site] |= {
                    int(axis.value) for axis in node.arguments if isinstance(axis, ir.Constant)
                }
    # A library call asks for all three at once, to work out a rank.
    return max((min(asked, default=0) + 1 for asked in axes.values()), default=0)
