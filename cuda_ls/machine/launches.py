"""The host's side of a launch: whether it is worth running, and what it leaves unknown."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER
from cuda_ls.machine.accesses import NotIndependent
from cuda_ls.machine.allocations import Allocation, Buffer, Cells, Contents
from cuda_ls.machine.arriving import (
    Operands,
    arrival_at,
    for_kernel,
    note_chosen,
    note_goal,
    require_launchable,
    row_widths,
)
from cuda_ls.machine.assumptions import assume_at_launch
from cuda_ls.machine.calls import callee, linked, run_unseen
from cuda_ls.machine.checkers.coverage import history
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.inputs.counts import rounded_counts
from cuda_ls.machine.inputs.terms import plain, resting_on
from cuda_ls.machine.inputs.trace import Trace, trace_of
from cuda_ls.machine.kernels import device_memory, is_size, lane_count, run_launch
from cuda_ls.machine.process import OpenLaunch, Process
from cuda_ls.machine.state import Halt, Machine, handles
from cuda_ls.machine.streams.launching import from_table, launching
from cuda_ls.machine.tensors.pointers import check_tensors
from cuda_ls.machine.threads import MANY_LANES
from cuda_ls.machine.values import Unknown, Value, base_of
from cuda_ls.machine.witnesses import Dim3, LaunchRecord

# When a kernel's launches have cost so much, further ones are skipped.
_EXACT_KERNEL_STEPS = 60_000
_SAMPLED_SITE_STEPS = 3_000
_SAMPLES = 2
"""The first of a list of block sizes is often one warp, which hides races between warps."""
_CHUNKS = 6
"""Of launches on parts of one array, only the last may overrun it."""


@handles(ir.Launch)
def _launch(host: Machine, node: ir.Launch) -> Value:
    address = host.run(node.kernel)
    grid, block = ([host.run(size) for size in sizes] for sizes in (node.grid, node.block))
    shared_bytes = host.run(node.shared_bytes)
    stream = host.settle(host.run(node.stream)) if node.stream else 0
    arguments = [host.settle(host.run(argument)) for argument in node.arguments]
    if host.deferred is not None:
        raise NotIndependent
    if host.mask is False:
        return 0
    host.process.launch_count += 1
    check_tensors(host, node, arguments)
    kernel = callee(host, node.kernel, address)
    kernel = kernel and linked(host, kernel)
    if kernel and node.has_table and not host.threads:
        arguments = from_table(host, node, kernel, arguments[0])
    given, trace = Operands(address, grid, block, shared_bytes, arguments), trace_of(host)
    is_own = kernel is None or kernel.path == host.process.session.linker.path
    if trace and trace.goal and trace.goal.launch == (node, host.calls) and not trace.arrival:
        _arrive(host, trace, node, kernel if is_own else None, given)
        return 0
    is_put_off = bool(trace and is_own and _is_put_off(host, trace, node, kernel, given))
    if kernel is None or host.threads:
        history(host.process).note_unseen(host.memory.reachable(arguments), node)
        run_unseen(host, arguments, ir.Effect.ESCAPED)
    else:
        _submit(host, node, kernel, given, stream, is_own, is_put_off)
    return 0


def _is_put_off(
    host: Machine, trace: Trace, node: ir.Launch, kernel: ir.Function | None, given: Operands
) -> bool:
    """With open inputs, each launch has runs of its own, in which it is the goal."""
    if trace.goal is None:
        if not (arrival_at(host, trace, kernel, given).lacking or host.is_summarising):
            return False
        note_goal(host, trace, node, kernel)
    return True


def _submit(
    host: Machine,
    node: ir.Launch,
    kernel: ir.Function,
    given: Operands,
    stream: Value,
    is_own: bool,
    is_put_off: bool,
) -> None:
    record, grid, block = _record(host, node, kernel, given)
    process, awaited = host.process, host.process.scenario.awaited
    is_open = is_put_off or grid is None or block is None or not is_own or bool(awaited)
    arguments = (
        given.arguments if is_open or not trace_of(host) else for_kernel(host, kernel, given.arguments)
    )
    if is_own and not host.is_summarising and (is_open or _has_unknown_size(host, kernel, arguments)):
        held = [allocation for argument in arguments for allocation in host.memory.pointees(argument)]
        structs = {cells.address: _settled(host, cells) for cells in held if isinstance(cells, Cells)}
        sizes = tuple(array.size or 0 for array in device_memory(host, arguments))
        process.open_launches.append(
            OpenLaunch(record, grid, block, _passed(host, node, arguments), structs, sizes)
        )
        if awaited and awaited <= {launch.record.place.site for launch in process.open_launches}:
            raise Halt
    with launching(host, record, stream, arguments):
        _start(host, record, arguments, is_open)
    if record.has_fault and kernel is process.scenario.focus:
        raise Halt


def _passed(host: Machine, node: ir.Launch, arguments: list[Value]) -> list[Value]:
    """In a run from an entry point, a pointer may be null only because nothing has set it up yet."""
    computed = [own.type == POINTER and not isinstance(own, ir.Constant) for own in node.arguments]
    doubted = {position for position, is_computed in enumerate(computed) if is_computed and trace_of(host)}
    return [
        host.process.unknown() if position in doubted and value == 0 else plain(value)
        for position, value in enumerate(arguments)
    ]


def _settled(host: Machine, cells: Cells) -> Contents:
    """The same for the fields of a struct."""
    is_open = trace_of(host) is not None
    return {
        offset: (type, plain(value))
        for offset, (type, value) in cells.contents.items()
        if not (is_open and type == POINTER)
    }


def _record(
    host: Machine, node: ir.Launch, kernel: ir.Function, given: Operands
) -> tuple[LaunchRecord, Dim3 | None, Dim3 | None]:
    grid, block = (_dimensions(host, sizes) for sizes in (given.grid, given.block))
    shared_bytes = host.uniform(plain(given.shared_bytes))
    record = LaunchRecord(
        kernel, node, host.place(node.site), grid or (1, 1, 1), block or (1, 1, 1), shared_bytes
    )
    record.chosen = list(host.process.chosen.items())
    return record, grid, block


def _dimensions(host: Machine, sizes: list[Value]) -> Dim3 | None:
    x, y, z = (host.uniform(plain(size)) for size in sizes)
    return None if x is None or y is None or z is None else (x, y, z)


def _arrive(
    host: Machine, trace: Trace, node: ir.Launch, kernel: ir.Function | None, given: Operands
) -> None:
    """At the run's goal. It goes on only to see whether later launches fill a gap that this one leaves."""
    process, arrival = host.process, arrival_at(host, trace, kernel, given)
    arrival.lacking = (arrival.lacking | trace.tied) - trace.choice.bound
    if not arrival.lacking:
        require_launchable(trace, given)
        if kernel:
            assume_at_launch(host, trace, kernel, given)
    trace.arrival = arrival
    if kernel is None or arrival.lacking or trace.wants_smaller_sizes:
        raise Halt
    record, grid, block = _record(host, node, kernel, given)
    if grid is None or block is None:
        raise Halt
    note_chosen(host, trace, record, given.arguments)
    record.counts = rounded_counts(trace.choice, given.grid, block)
    record.is_block_chosen = bool(resting_on(given.block))
    arrival.record, process.open_size, count = record, trace.choice.size, len(record.chosen)
    run_launch(process, record, for_kernel(host, kernel, given.arguments), record, is_sample=True)
    arrival.has_chosen_more, arrival.row_widths = len(record.chosen) > count, row_widths(process, trace)
    if not history(process).suspects:
        raise Halt


def _has_unknown_size(host: Machine, kernel: ir.Function, arguments: list[Value]) -> bool:
    parameters = function_facts(host.process.session, kernel).body.parameters
    return any(
        is_size(parameter) and isinstance(argument, Unknown)
        for parameter, argument in zip(parameters, arguments, strict=False)
    )


def _start(host: Machine, record: LaunchRecord, arguments: list[Value], is_open: bool) -> None:
    process = host.process
    given = device_memory(host, arguments)
    known = [argument for argument in arguments if isinstance(argument, int)]
    signature = (record.kernel, record.grid, record.block, record.shared_bytes, *known)
    if host.is_summarising:
        process.skipped_launches.add(record.node)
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
    if scenario.focus not in (None, record.kernel) and lane_count(record) > MANY_LANES:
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
        record.node in process.skipped_launches,  # The last round has a turn of its own.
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


def _forget_outputs(process: Process, given: list[Allocation], sample: Machine | None) -> None:
    """Blocks that did not run may have written anything, but for what those that ran only read."""
    inputs = sample.read - sample.written if sample else set()
    process.memory.forget(held for held in given if held not in inputs)
    process.are_device_globals_unknown = True
