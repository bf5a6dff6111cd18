"""Runs declarations, blocks, jumps and branches."""

from functools import partial

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import INT64, Kind, Space
from cuda_ls.machine import doubt
from cuda_ls.machine.accesses import write_local
from cuda_ls.machine.allocations import BLANK, Allocation, Buffer, Cells
from cuda_ls.machine.expressions import decide, overlap
from cuda_ls.machine.inputs.terms import computed
from cuda_ls.machine.inputs.trace import Trace, trace_of
from cuda_ls.machine.state import Branching, Exit, Machine, handles
from cuda_ls.machine.threads import MANY_LANES
from cuda_ls.machine.traced_branches import fork, note_taken, wanted_arm
from cuda_ls.machine.values import (
    NOT_INTEGER,
    UNSET,
    UNWRITTEN,
    Mask,
    Value,
    invert,
    narrow,
    signed,
    union,
)

_PLAIN = (ir.Read, ir.Constant, ir.Binary, ir.Convert, ir.Not, ir.Logical)
_INTEGERS = (Kind.SIGNED, Kind.UNSIGNED)
_MAX_HOST_CELLS = 512
"""In bytes. A larger local of the host is an array of data, which a buffer holds better."""


@handles(ir.Declare)
def _declare(machine: Machine, node: ir.Declare) -> Value:
    variable, value = node.variable, machine.run(node.value) if node.value else None
    if value is not None and variable.name and variable.type and variable.type.kind in _INTEGERS:
        machine.meter.indexed(machine, variable.site, value)
    declare(machine, variable, value)
    return 0


def declare(machine: Machine, variable: ir.Variable, value: Value | None) -> None:
    frame = machine.frame
    if variable.type and variable not in frame.in_memory:
        frame.registers[variable] = UNSET if value is None else value
        frame.born[variable] = machine.mask
        return
    allocation = frame.objects.get(variable) or _allocate(machine, variable)
    if isinstance(allocation, Cells):
        allocation.contents, allocation.born = BLANK, machine.mask
    elif isinstance(allocation, Buffer):
        allocation.reset(UNWRITTEN)
        allocation.region = machine.region
    if variable.size is None:
        allocation.forget()
    if variable.type and value is not None:
        write_local(machine, allocation.address, variable.type, value)


def _allocate(machine: Machine, variable: ir.Variable) -> Allocation:
    is_small = machine.width or (variable.size or 0) <= _MAX_HOST_CELLS
    kind: type[Allocation] = Cells if is_small else Buffer
    space = Space.LOCAL if machine.threads else Space.HOST
    allocation = machine.memory.allocate(
        kind, variable.name, space, variable.size, machine.place(variable.site)
    )
    machine.frame.objects[variable] = allocation
    if isinstance(allocation, Cells):
        allocation.owner = machine
        machine.locals.append(allocation)
    return allocation


@handles(ir.Discard)
def _discard(machine: Machine, node: ir.Discard) -> Value:
    return 0


@handles(ir.Block)
def _block(machine: Machine, node: ir.Block) -> Value:
    if node.label is None:
        _run_all(machine, node.statements)
        return 0
    mask, region, loose = machine.mask, machine.region, machine.loose
    exit = machine.frame.exits[node.label] = Exit(region)
    trace = trace_of(machine)
    depth = len(trace.path) if trace else 0
    _run_all(machine, node.statements)
    if exit.doubtful:
        doubt.arrive(machine, node.label, exit.doubtful)
        if trace:  # What follows is reached whichever way those branches went.
            del trace.path[depth:]
            trace.jumps.pop(node.label, None)
    machine.mask = narrow(mask, union(machine.mask, exit.certain))
    if machine.region != region:
        doubt.leave(machine, region, loose)
    return 0


def _run_all(machine: Machine, statements: list[ir.Node]) -> None:
    for statement in statements:
        if machine.mask is False:
            return
        if machine.width > MANY_LANES:
            machine.check_steps()
        machine.run(statement)


@handles(ir.Leave)
def _leave(machine: Machine, node: ir.Leave) -> Value:
    exit = machine.frame.exits[node.label]
    if node.label in machine.final_labels:
        machine.returned = union(machine.returned, machine.mask)
    if machine.region == exit.region:
        exit.certain = union(exit.certain, machine.mask)
    elif node.label in machine.final_labels and not machine.threads:
        pass  # The program ends here, so what follows is run for the inputs that do not end it.
    else:
        if trace := trace_of(machine):
            trace.jumps[node.label] = trace.deciding()
        doubt.jump(machine, node.label, exit)
    machine.mask = False
    return 0


@handles(ir.If)
def _if(machine: Machine, node: ir.If) -> Value:
    if not machine.width and (trace := machine.process.trace):
        _traced_if(machine, trace, node)
        return 0
    guards = len(machine.guards)
    true, false = decide(machine, node.condition)
    mask, own_guards = machine.mask, len(machine.guards)
    machine.branchings[node] = Branching(true, false, machine.steps)
    if machine.chosen_parameters and _may_select_a_mode(machine, node):
        true = false = mask
    arms = ((true, node.then), (false, node.otherwise or _NOTHING))
    if overlap(true, false):
        doubt.either(machine, [(lanes, partial(machine.run, arm)) for lanes, arm in arms], node)
    else:
        machine.meter.branched(machine, node, true, false)
        _run_apart(machine, arms, own_guards)
    # After an early return, the condition still guards what follows.
    del machine.guards[guards if machine.mask is mask else own_guards :]
    return 0


_NOTHING = ir.Block([])


def _traced_if(machine: Machine, trace: Trace, node: ir.If) -> None:
    first_test, first_doubt, guards = len(trace.tests), len(trace.doubts), len(machine.guards)
    true, false = decide(machine, node.condition)
    arms = [partial(machine.run, node.then), partial(machine.run, node.otherwise or _NOTHING)]
    if true and false:
        fork(machine, trace, node, arms, trace.doubts[first_doubt:])
    elif true or false:
        note_taken(machine, trace, node, 0 if true else 1, first_test)
        arms[0 if true else 1]()
    del machine.guards[guards:]


def _may_select_a_mode(machine: Machine, node: ir.If) -> bool:
    """It compares a chosen number with constants. Two such modes may never be on together."""
    parameters = machine.process.session.fact(_tested_alone, node)
    return bool(parameters) and parameters <= machine.chosen_parameters


def _tested_alone(node: ir.If) -> set[ir.Variable]:
    """The variables of a condition that has nothing else but constants. An early return only checks them."""
    parts = list(ir.descendants(node.condition))
    is_plain = all(isinstance(part, _PLAIN) for part in parts)
    if not is_plain or any(isinstance(part, ir.Leave) for part in ir.descendants(node.then)):
        return set()
    return {part.variable for part in parts if isinstance(part, ir.Read)}


def _run_apart(machine: Machine, arms: tuple[tuple[Mask, ir.Node], ...], guards: int) -> None:
    mask, region, loose = machine.mask, machine.region, machine.loose
    ends: list[Mask] = []
    for lanes, arm in arms:
        # Doubt that arises in one arm is no concern of the other arm's lanes.
        machine.mask, machine.region = lanes, region
        if lanes is not False and arm is not _NOTHING:
            machine.run(arm)
            del machine.guards[guards:]
        ends.append(machine.mask)
    is_whole = all(end is lanes for end, (lanes, _) in zip(ends, arms, strict=True))
    machine.mask = mask if is_whole else narrow(mask, union(*ends))
    doubt.leave(machine, region, loose)


@handles(ir.Switch)
def _switch(machine: Machine, node: ir.Switch) -> Value:
    value = machine.settle(machine.run(node.value))
    if isinstance(value, NOT_INTEGER):
        ways = [partial(_fall_through, machine, node.cases[first:]) for first in range(len(node.cases))]
        if not any(case.is_default for case in node.cases):
            ways.append(partial(_fall_through, machine, []))
        if trace := trace_of(machine):
            fork(machine, trace, node, ways, [value])
        else:
            doubt.either(machine, [(machine.mask, way) for way in ways])
        return 0
    if trace := trace_of(machine):
        _note_case(machine, trace, node, value)
    mask = machine.mask
    entries: list[Mask] = []
    unmatched = mask
    for case in node.cases:
        matches: Mask = False
        for number in case.values:
            matches = matches | (value == signed(number))
        entries.append(narrow(mask, matches))
        unmatched = narrow(unmatched, invert(matches))
    machine.mask = False
    for case, lanes in zip(node.cases, entries, strict=True):
        if case.is_default:
            lanes, unmatched = union(lanes, unmatched), False
        machine.mask = narrow(mask, union(machine.mask, lanes))
        _run_all(machine, [case.body])
    machine.mask = narrow(mask, union(machine.mask, unmatched))
    return 0


def _note_case(machine: Machine, trace: Trace, node: ir.Switch, value: Value) -> None:
    """As a test of the value against the case that is wanted, or else against the one that is taken."""
    cases, first_test = node.cases, len(trace.tests)
    default = next((arm for arm, case in enumerate(cases) if case.is_default), len(cases))
    taken = next(
        (arm for arm, case in enumerate(cases) if any(value == signed(own) for own in case.values)), default
    )
    wanted = wanted_arm(machine, trace, node)
    labels = [cases[arm].values for arm in (wanted, taken, 0) if arm is not None and arm < len(cases)]
    if label := next(filter(None, labels), None):
        trace.decided(computed(ir.Operator.EQUAL, value, signed(label[0]), INT64))
    note_taken(machine, trace, node, taken, first_test)


def _fall_through(machine: Machine, cases: list[ir.Case]) -> None:
    _run_all(machine, [case.body for case in cases])
