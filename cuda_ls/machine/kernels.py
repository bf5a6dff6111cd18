"""Runs a launch: all of its blocks if that is cheap, and else a few that stand for them."""

import math
from contextlib import suppress

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Space
from cuda_ls.machine.allocations import Allocation, Cells
from cuda_ls.machine.calls import call
from cuda_ls.machine.causes import causes
from cuda_ls.machine.checkers.alignment import Alignment
from cuda_ls.machine.checkers.barriers import Barriers
from cuda_ls.machine.checkers.block_shapes import BlockShapes
from cuda_ls.machine.checkers.bounds import Bounds
from cuda_ls.machine.checkers.coverage import Coverage
from cuda_ls.machine.checkers.lifetimes import Lifetimes
from cuda_ls.machine.checkers.masks import Masks
from cuda_ls.machine.checkers.races import Races
from cuda_ls.machine.checkers.strides import Strides
from cuda_ls.machine.checkers.unwritten import Garbage
from cuda_ls.machine.checkers.updates import Updates
from cuda_ls.machine.checkers.wrapping import LARGEST_INT, check_product
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.process import Process
from cuda_ls.machine.speed.meter import Profiler
from cuda_ls.machine.state import Halt, Machine, OutOfSteps
from cuda_ls.machine.streams.launching import Footprints
from cuda_ls.machine.threads import MANY_LANES, Threads, all_blocks, first_blocks, sample_blocks
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import Dim3, LaunchRecord

MAX_LANES = 1 << 17
_MAX_BLOCK = 1_024
_MAX_SHARED_BYTES = 256 << 10
_SAMPLE_STEPS = 80_000


def is_size(parameter: ir.Variable) -> bool:
    type = parameter.type
    return type is not None and type.kind in (Kind.SIGNED, Kind.UNSIGNED) and (parameter.size or 0) >= 4


def lane_count(record: LaunchRecord) -> int:
    return math.prod(record.grid) * math.prod(record.block)


def device_memory(host: Machine, arguments: list[Value]) -> list[Allocation]:
    """What a kernel with these arguments can reach."""
    variables = [buffer.address for buffer in host.process.globals.values() if buffer.space is not Space.HOST]
    reached = host.memory.reachable([*arguments, *variables])
    return [held for held in [*reached, *host.memory.escaped] if held.space in (Space.GLOBAL, Space.MANAGED)]


def run_launch(
    process: Process,
    record: LaunchRecord,
    arguments: list[Value],
    signature: object,
    is_sample: bool = False,
) -> Machine | None:
    """Adds the record and the witnesses to the outcome."""
    process.outcome.launches.append(record)
    record.obstacle = refusal(record) or (
        "" if process.session.steps_left > 0 else "the file's budget of steps is spent"
    )
    if record.obstacle:
        return None
    parameters = function_facts(process.session, record.kernel).body.parameters
    pairs = zip(parameters, arguments, strict=False)
    record.arguments = [(own.name, value) for own, value in pairs if is_size(own) and isinstance(value, int)]
    lanes, machine = lane_count(record), None
    if lanes <= (MAX_LANES if process.session.tries_many_lanes else MANY_LANES) and not is_sample:
        machine = _run_blocks(process, record, all_blocks(record.grid), arguments, signature)
    if machine is None or (lanes > MANY_LANES and record.is_unfinished and not machine.witnesses):
        if machine:
            process.memory.forget(machine.written)
            process.session.tries_many_lanes = False  # This program's sizes are too large.
        sample = sample_blocks(record.grid, record.block, [size for _, size in record.arguments])
        blocks = first_blocks(record.grid) if record.is_explored else sample
        machine = _run_blocks(process, record, blocks, arguments, signature)
    witnesses = causes(machine)
    record.has_fault = bool(witnesses)
    process.outcome.witnesses += witnesses
    return machine


def refusal(record: LaunchRecord) -> str:
    if min(*record.grid, *record.block) < 1:
        return "its grid or its block is empty"
    if math.prod(record.block) > _MAX_BLOCK or max(record.grid[1:]) > 65_535 or record.grid[0] >= 1 << 31:
        return "no card can launch its grid and block"
    return "" if 0 <= (record.shared_bytes or 0) <= _MAX_SHARED_BYTES else "no card has its shared memory"


def _run_blocks(
    process: Process, record: LaunchRecord, blocks: list[Dim3], arguments: list[Value], signature: object
) -> Machine:
    session, threads = process.session, Threads(record.grid, record.block, blocks)
    machine = Machine(process, _SAMPLE_STEPS, threads)
    if threads.is_whole_grid and not record.is_explored:
        machine.limit = session.whole_steps
    machine.launch, machine.is_exact = record, threads.is_whole_grid and not record.is_explored
    machine.given = device_memory(machine, arguments)
    parameters, chosen = function_facts(session, record.kernel).body.parameters, dict(record.chosen)
    machine.chosen_parameters = {own for own in parameters if own.name in chosen}
    machine.observers = [
        Bounds(),
        Alignment(),
        Barriers(threads),
        Masks(threads),
        Garbage(),
        Strides(threads),
    ]
    machine.observers += [Races(threads), Updates(threads), BlockShapes(threads), Coverage(signature)]
    if _may_wrap(record):
        machine.watchers[ir.Operator.MULTIPLY] = check_product
    machine.meter = profiler = Profiler(threads)
    machine.observers += [profiler, Lifetimes(), Footprints(machine)]
    record.blocks_run, record.obstacle, record.is_cut, record.is_unfinished = len(blocks), "", False, False
    try:
        call(machine, record.kernel, [_own_copy(machine, argument) for argument in arguments], is_final=True)
    except Halt as halt:
        record.obstacle, record.obstacle_site = halt.reason, halt.site
        record.is_unfinished = isinstance(halt, OutOfSteps)
    for observer in machine.observers:
        with suppress(Halt):
            observer.finish(machine)
    machine.observers = []  # Their logs are large, and the witnesses keep the machine alive.
    for allocation in (*machine.shared.values(), *machine.locals):
        process.memory.free(allocation)
    for allocation in machine.written:
        allocation.last_writer = record
    session.steps_left -= machine.steps
    return machine


def _may_wrap(record: LaunchRecord) -> bool:
    """That an `int` index wraps for some size is no news, so a chosen size counts only if it has 64 bits."""
    largest = sorted([lane_count(record), *(size for _, size in record.arguments)])
    is_meant = not record.chosen or any(size > LARGEST_INT for _, size in record.arguments)
    return is_meant and not record.is_explored and math.prod(largest[-3:]) > LARGEST_INT


def _own_copy(machine: Machine, argument: Value) -> Value:
    """A struct is passed by value, so each thread may change its own."""
    original = machine.memory.at(argument) if isinstance(argument, int) else None
    if not isinstance(original, Cells) or not isinstance(argument, int):
        return argument
    copy = machine.memory.allocate(Cells, original.name, Space.LOCAL, original.size, original.place)
    copy.contents, copy.may_be_written, copy.owner = original.contents.copy(), True, machine
    copy.is_open = original.is_open
    machine.locals.append(copy)
    return argument - original.address + copy.address
