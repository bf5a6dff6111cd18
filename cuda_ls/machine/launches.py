"""The host's side of a launch: whether it is worth running, and what it leaves unknown."""

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.accesses import NotIndependent
from cuda_ls.machine.allocations import Allocation, Buffer, Cells
from cuda_ls.machine.calls import callee, run_unseen
from cuda_ls.machine.checkers.coverage import history
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.kernels import device_memory, is_size, lane_count, run_launch
from cuda_ls.machine.process import OpenLaunch, Process
from cuda_ls.machine.state import Machine, handles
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


def _start(host: Machine, record: LaunchRecord, arguments: list[Value], is_open: bool) -> None:
    process = host.process
    given = device_memory(host, arguments)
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
