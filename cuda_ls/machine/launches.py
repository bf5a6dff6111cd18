"""Runs a launch: all of its blocks if that is cheap, and else a few that stand for them."""

import math
from contextlib import suppress

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Space
from cuda_ls.machine.accesses import NotIndependent
from cuda_ls.machine.allocations import Allocation, Buffer, Cells
from cuda_ls.machine.calls import call, callee, run_unseen
from cuda_ls.machine.checkers.alignment import Alignment
from cuda_ls.machine.checkers.barriers import Barriers
from cuda_ls.machine.checkers.bounds import Bounds
from cuda_ls.machine.checkers.coverage import Coverage, history
from cuda_ls.machine.checkers.races import Races
from cuda_ls.machine.checkers.unwritten import Garbage
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.process import OpenLaunch, Process
from cuda_ls.machine.state import Halt, Machine, OutOfSteps, handles
from cuda_ls.machine.threads import MANY_LANES, Threads, all_blocks, sample_blocks
from cuda_ls.machine.values import Unknown, Value, base_of
from cuda_ls.machine.witnesses import Dim3, LaunchRecord, Race, Scope, UndefinedLane, UnwrittenRead, Witness

MAX_LANES = 1 << 17
_MAX_BLOCK = 1_024
_MAX_SHARED_BYTES = 256 << 10
_SAMPLE_STEPS = 80_000
# When a kernel's launches have cost so much, further ones are skipped.
_EXACT_KERNEL_STEPS = 60_000
_SAMPLED_SITE_STEPS = 3_000
_SAMPLES = 2
"""The first of a list of block sizes is often one warp, which hides races between warps."""
_CHUNKS = 6
"""Of launches on parts of one array, only the last may overrun it."""


@handles(ir.Launch)
def _launch(host: Machine, node: ir.Launch) -> Value:
    kernel = callee(host, node.kernel)
    grid, block = (_dimensions(host, sizes) for sizes in (node.grid, node.block))
    shared_bytes = host.uniform(host.run(node.shared_bytes))
    arguments = [host.settle(host.run(argument)) for argument in node.arguments]
    if host.deferred is not None:
        raise NotIndependent
    if host.mask is False:
        return 0
    host.process.launch_count += 1
    if kernel is None or host.threads:
        history(host.process).note_unseen(host.memory.reachable(arguments), node)
        run_unseen(host, arguments, ir.Effect.ESCAPED)
        return 0
    record = LaunchRecord(
        kernel, node, host.place(node.site), grid or (1, 1, 1), block or (1, 1, 1), shared_bytes
    )
    record.chosen = list(host.process.chosen.items())
    is_open = grid is None or block is None
    if not host.is_summarising and (is_open or _has_unknown_size(host, kernel, arguments)):
        held = [allocation for argument in arguments for allocation in host.memory.pointees(argument)]
        structs = {cells.address: cells.contents.copy() for cells in held if isinstance(cells, Cells)}
        host.process.open_launches.append(OpenLaunch(record, grid, block, arguments, structs))
    _start(host, record, arguments, is_open)
    return 0


def _dimensions(host: Machine, sizes: list[ir.Expression]) -> Dim3 | None:
    x, y, z = (host.uniform(host.run(size)) for size in sizes)
    return None if x is None or y is None or z is None else (x, y, z)


def _has_unknown_size(host: Machine, kernel: ir.Function, arguments: list[Value]) -> bool:
    parameters = function_facts(host.process.session, kernel).body.parameters
    return any(
        is_size(parameter) and isinstance(argument, Unknown)
        for parameter, argument in zip(parameters, arguments, strict=False)
    )


def is_size(parameter: ir.Variable) -> bool:
    type = parameter.type
    return type is not None and type.kind in (Kind.SIGNED, Kind.UNSIGNED) and (parameter.size or 0) >= 4


def _start(host: Machine, record: LaunchRecord, arguments: list[Value], is_open: bool) -> None:
    process = host.process
    given = _device_memory(host, arguments)
    known = [argument for argument in arguments if isinstance(argument, int)]
    signature = (record.kernel, record.grid, record.block, record.shared_bytes, *known)
    machine = None if is_open or host.is_summarising else _run_if_new(process, record, arguments, signature)
    if machine is None or record.has_fault or record.obstacle or machine.has_own_order:
        history(process).note_unseen(given, signature)
        _forget_outputs(process, given, None)
    elif machine.threads and not machine.threads.is_whole_grid:
        _forget_outputs(process, given, machine)
    elif host.region:
        older = [held for held in machine.written if isinstance(held, Buffer) and held.region < host.region]
        process.memory.forget(older)


def _run_if_new(
    process: Process, record: LaunchRecord, arguments: list[Value], signature: object
) -> Machine | None:
    """A launch that ran exactly feeds the next. One that did not would only show the same again."""
    session, scenario = process.session, process.scenario
    if scenario.focus not in (None, record.kernel) and _lanes(record) > MANY_LANES:
        return None
    known = [argument for argument in arguments if isinstance(argument, int)]
    numbers = tuple(
        number - held.address if (held := process.memory.at(number)) else number for number in known
    )
    sizes = (record.grid, record.block, numbers)
    is_chunk = any(base_of(number) and offset for number, offset in zip(known, numbers, strict=True))
    place = (
        record.kernel.site,
        record.node.site if record.node else None,
        is_chunk,
        scenario.numbers,
        scenario.focus and process,
    )
    costs = session.launch_costs.setdefault(place, {})
    is_spent = len(costs) >= (_CHUNKS if is_chunk else _SAMPLES) and sum(costs.values()) > _SAMPLED_SITE_STEPS
    if sizes in costs or is_spent:
        return None
    before, is_sample = session.steps_left, process.exact_steps[record.kernel] > _EXACT_KERNEL_STEPS
    machine = run_launch(process, record, arguments, signature, is_sample)
    if machine and machine.is_exact:
        process.exact_steps[record.kernel] += before - session.steps_left
    if is_sample or not (machine and machine.is_exact):
        costs[sizes] = before - session.steps_left
    return machine


def _lanes(record: LaunchRecord) -> int:
    return math.prod(record.grid) * math.prod(record.block)


def _device_memory(host: Machine, arguments: list[Value]) -> list[Allocation]:
    """What a kernel with these arguments can reach."""
    variables = [buffer.address for buffer in host.process.globals.values() if buffer.space is not Space.HOST]
    reached = host.memory.reachable([*arguments, *variables])
    return [held for held in [*reached, *host.memory.escaped] if held.space in (Space.GLOBAL, Space.MANAGED)]


def _forget_outputs(process: Process, given: list[Allocation], sample: Machine | None) -> None:
    """Blocks that did not run may have written anything, but for what those that ran only read."""
    inputs = sample.read - sample.written if sample else set()
    process.memory.forget(held for held in given if held not in inputs)
    process.are_device_globals_unknown = True


def run_launch(
    process: Process,
    record: LaunchRecord,
    arguments: list[Value],
    signature: object,
    is_sample: bool = False,
) -> Machine | None:
    """Adds the record and the witness, if any, to the outcome."""
    process.outcome.launches.append(record)
    record.obstacle = _refusal(record) or (
        "" if process.session.steps_left > 0 else "the file's budget of steps is spent"
    )
    if record.obstacle:
        return None
    parameters = function_facts(process.session, record.kernel).body.parameters
    pairs = zip(parameters, arguments, strict=False)
    record.arguments = [(own.name, value) for own, value in pairs if is_size(own) and isinstance(value, int)]
    lanes, machine = _lanes(record), None
    if lanes <= (MAX_LANES if process.session.tries_many_lanes else MANY_LANES) and not is_sample:
        machine = _run_blocks(process, record, all_blocks(record.grid), arguments, signature)
    if machine is None or (lanes > MANY_LANES and record.is_unfinished and not machine.witnesses):
        if machine:
            process.memory.forget(machine.written)
            process.session.tries_many_lanes = False  # This program's sizes are too large.
        blocks = [(0, 0, 0)] if record.is_explored else sample_blocks(record.grid)
        machine = _run_blocks(process, record, blocks, arguments, signature)
    if witness := _cause(machine):
        record.has_fault = True
        process.outcome.witnesses.append(witness)
    return machine


def _refusal(record: LaunchRecord) -> str:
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
    machine.given = _device_memory(machine, arguments)
    parameters, chosen = function_facts(session, record.kernel).body.parameters, dict(record.chosen)
    machine.chosen_parameters = {own for own in parameters if record.is_explored and own.name in chosen}
    races = Races(threads, session.warps_keep_in_step)
    machine.observers = [Bounds(), Alignment(), Barriers(), Garbage(), races, Coverage(signature)]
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


def _cause(machine: Machine) -> Witness | None:
    """The first fault spoils all that follows, so a launch has one witness."""
    witnesses = machine.witnesses
    if machine.has_own_order:
        witnesses = [witness for witness in witnesses if not isinstance(witness, Race | UnwrittenRead)]
    if machine.may_lock:
        witnesses = [witness for witness in witnesses if not _needs_lock(witness)]
    if machine.has_fence:
        witnesses = [witness for witness in witnesses if not _is_global_read(witness)]
    # Garbage may come of a race or of a wrong index, and those are found later than it is.
    return min(
        witnesses, key=lambda witness: isinstance(witness, UnwrittenRead | UndefinedLane), default=None
    )


def _needs_lock(witness: Witness) -> bool:
    return isinstance(witness, Race) and (witness.is_on_written_element or witness.scope is Scope.GRID)


def _is_global_read(witness: Witness) -> bool:
    storage = witness.touch.storage if isinstance(witness, UnwrittenRead) else None
    return storage is not None and storage.space in (Space.GLOBAL, Space.MANAGED)
