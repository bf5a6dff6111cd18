"""What a run from an entry point does at a launch that rests on open inputs."""

import math
from functools import reduce
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import INT64, Kind, Space
from cuda_ls.machine.allocations import REST, Cells
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.host import is_pointer
from cuda_ls.machine.inputs.terms import (
    Apply,
    Chosen,
    Input,
    Open,
    Term,
    as_input,
    chosen,
    computed,
    evaluate,
    in_order,
    inputs_in,
    lacking,
    parts,
    plain,
    resting_on,
)
from cuda_ls.machine.inputs.trace import LARGEST_PRODUCT, Arrival, Goal, Trace
from cuda_ls.machine.kernel_code import kernel_code
from cuda_ls.machine.kernels import is_size
from cuda_ls.machine.open_memory import unseen_buffer
from cuda_ls.machine.process import Process
from cuda_ls.machine.state import Machine
from cuda_ls.machine.traced_branches import require
from cuda_ls.machine.values import Unknown, Value
from cuda_ls.machine.witnesses import LaunchRecord

_MAX_BLOCK, _MAX_GRID_YZ, _MAX_SHARED_BYTES = 1_024, 65_535, 48 << 10


class Operands(NamedTuple):
    """Of a launch, as the host computed them."""

    kernel: Value
    grid: list[Value]
    block: list[Value]
    shared_bytes: Value
    arguments: list[Value]


def arrival_at(host: Machine, trace: Trace, kernel: ir.Function | None, given: Operands) -> Arrival:
    parameters = function_facts(host.process.session, kernel).body.parameters if kernel else []
    numbers = [
        value
        for own, value in zip(parameters, given.arguments, strict=False)
        if is_size(own) or is_pointer(own)
    ]
    for allocation in host.memory.reachable(given.arguments):
        if isinstance(allocation, Cells):
            cells = allocation.contents.values()
            numbers += [value for type, value in cells if is_size(ir.Variable("", type, type.size))]
        extent = trace.extents.get(allocation)
        numbers.append(extent() if extent else trace.sizes.get(allocation.address, 0))
    numbers.append(given.shared_bytes)
    wide = [value for own, value in zip(parameters, given.arguments, strict=False) if own.size == 8]
    missing = lacking([given.kernel, *given.grid, *given.block, *numbers])
    return Arrival(
        given.grid,
        given.block,
        numbers,
        missing,
        wide,
        _unused(host, kernel, given) if kernel and trace.goal else [],
    )


def _unused(host: Machine, kernel: ir.Function, given: Operands) -> list[Value]:
    shapes = ((given.grid, Primitive.BLOCK_INDEX), (given.block, Primitive.THREAD_INDEX))
    return [
        shape[axis]
        for shape, index in shapes
        for axis in (1, 2)
        if isinstance(shape[axis], Open) and axis not in kernel_code(host.process.session, kernel).axes(index)
    ]


def note_goal(host: Machine, trace: Trace, node: ir.Launch, kernel: ir.Function | None) -> None:
    path = {step.branch: step.arm for step in trace.path}
    trace.goals.append(Goal((node, host.calls), kernel, path))


def require_launchable(trace: Trace, given: Operands) -> None:
    """The card's limits are checks too."""
    threads = reduce(lambda left, right: computed(ir.Operator.MULTIPLY, left, right, INT64), given.block)
    limits = [(threads, _MAX_BLOCK), (given.shared_bytes, _MAX_SHARED_BYTES)]
    limits += [(extent, _MAX_GRID_YZ) for extent in given.grid[1:]]
    tests = [computed(ir.Operator.LESS_EQUAL, value, limit, INT64) for value, limit in limits]
    # A count that is held at zero is meant to show whether an empty grid is launched.
    is_empty = any(trace.choice.number(each) == 0 for each in trace.choice.held)
    extents = [] if is_empty else [*given.grid, *given.block]
    tests += [computed(ir.Operator.GREATER, extent, 0, INT64) for extent in extents]
    # Where all sizes are the same, a range such as `end - begin` is empty.
    ranges = [
        part
        for extent in extents
        if isinstance(extent, Chosen)
        for part in parts(extent.term)
        if _is_range(part)
    ]
    for part in ranges:
        length = evaluate(part, trace.choice.value)
        if isinstance(length, int):
            tests.append(
                computed(ir.Operator.GREATER, chosen(length, part, frozenset(inputs_in(part))), 0, INT64)
            )
    lanes = [extent for extent in (*given.grid, *given.block) if isinstance(extent, int)]
    trace.is_too_large |= bool(resting_on(lanes)) and math.prod(lanes) >= LARGEST_PRODUCT
    for test in tests:
        require(trace, test)


def _is_range(term: Term) -> bool:
    return (
        isinstance(term, Apply)
        and term.operator is ir.Operator.SUBTRACT
        and all(map(as_input, term.operands))
    )


def rests_on(arrival: Arrival) -> list[Input]:
    inputs = resting_on([*arrival.grid, *arrival.block, *arrival.arguments])
    return in_order(each for each in inputs if each.type.kind is not Kind.POINTER and not each.allowed)


def note_chosen(host: Machine, trace: Trace, record: LaunchRecord, arguments: list[Value]) -> None:
    """An input is named after the kernel's parameter, if it is passed as one."""
    assert trace.arrival
    parameters = function_facts(host.process.session, record.kernel).body.parameters
    names = {
        input: own.name
        for own, value in zip(parameters, arguments, strict=False)
        if isinstance(value, Chosen) and is_size(own) and (input := as_input(value.term)) and own.name
    }
    choice = trace.choice
    # Those that a check has left no choice for come last.
    inputs = sorted(
        rests_on(trace.arrival), key=lambda each: each in choice.pinned and each not in choice.held
    )
    pairs = [(names.get(each, each.name), choice.number(each)) for each in inputs]
    record.chosen = list(dict.fromkeys(pairs))


def row_widths(process: Process, trace: Trace) -> dict[Input, int]:
    """The least that hold the launch's accesses, of the tensors whose last row it gets to."""
    widths = {}
    for buffer, (count, item_size) in trace.rows.items():
        reach = process.reach[buffer]
        width = -(-reach // (max(count, 1) * item_size)) * item_size
        if buffer.pointer and reach > (count - 1) * width:
            widths[buffer.pointer] = width
    return widths


def for_kernel(host: Machine, kernel: ir.Function, arguments: list[Value]) -> list[Value]:
    """A pointer that the host has lost stands for memory of its own."""
    parameters = function_facts(host.process.session, kernel).body.parameters
    given = [plain(argument) for argument in arguments]
    for position, (own, value) in enumerate(zip(parameters, given, strict=False)):
        if is_pointer(own) and isinstance(value, Unknown) and not value.base:
            host.memory.store_anywhere()
            given[position] = unseen_buffer(host.process, Space.GLOBAL).address
        for cells in host.memory.pointees(value):
            if isinstance(cells, Cells):
                cells.is_open = isinstance(cells.contents[REST][1], Unknown)
                cells.contents = {at: (type, plain(held)) for at, (type, held) in cells.contents.items()}
    return given
