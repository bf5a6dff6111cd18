"""Runs a program's host code from one entry point."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, Kind, Space
from cuda_ls.machine.allocations import FORGOTTEN, REST, Buffer, Cells
from cuda_ls.machine.calls import SET_UP_STEPS, call, linked
from cuda_ls.machine.checkers.bounds import Bounds
from cuda_ls.machine.checkers.coverage import history
from cuda_ls.machine.checkers.lifetimes import Lifetimes
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.inputs.choices import Choice
from cuda_ls.machine.inputs.terms import Chosen, Input
from cuda_ls.machine.inputs.trace import Goal, Trace
from cuda_ls.machine.open_memory import unseen_buffer
from cuda_ls.machine.process import Process, Scenario, Session
from cuda_ls.machine.state import Halt, Machine
from cuda_ls.machine.streams.timeline import timeline
from cuda_ls.machine.values import KNOWN, Unknown, Value
from cuda_ls.machine.witnesses import OutOfBounds, Place, UnwrittenRead

_MAIN_STEPS = 80_000
"""Besides those for making inputs."""
_ENTRY_STEPS = 40_000


class EntryPoint(NamedTuple):
    function: ir.Function
    constructor: ir.Function | None = None
    """Of its class, if it is a method."""


def run_main(session: Session, main: ir.Function, scenario: Scenario) -> Process:
    process = Process(session, scenario)
    count = scenario.argument_count
    process.command_line = [unseen_buffer(process, Space.HOST) for _ in range(count)]
    table = process.memory.allocate(Buffer, "argv", Space.HOST, None, Place(None))
    table.size = 8 * (count + 1)
    table.reset(KNOWN)
    process.memory.track(table)
    for position, text in enumerate(process.command_line):
        table.store(8 * position, 8, text.address, KNOWN)
    # Reading past the last argument only shows that the program wants more of them.
    table.is_const, process.argument_table = True, table
    _run(process, lambda host: call(host, main, [count, table.address], is_final=True), _MAIN_STEPS)
    return process


def run_entry(
    session: Session, entry: EntryPoint, inputs: dict[object, Input], choice: Choice, goal: Goal | None
) -> Process:
    """Its arguments and the globals are open inputs."""
    process = Process(session, Scenario(is_smaller_card=choice.is_smaller_card))
    process.are_globals_unknown = True
    trace = process.trace = Trace(process.memory, inputs, choice, goal)

    def start(host: Machine) -> None:
        arguments = _open_arguments(session, trace, entry.function)
        if entry.constructor:
            names = [own.name for own in function_facts(session, entry.function).body.parameters]
            arguments[names.index("this")] = _constructed(host, trace, linked(host, entry.constructor))
        call(host, entry.function, arguments, is_final=True)

    _run(process, start, _ENTRY_STEPS)
    process.release()
    return process


def is_pointer(parameter: ir.Variable) -> bool:
    return parameter.type is not None and parameter.type.kind is Kind.POINTER


def _open_arguments(session: Session, trace: Trace, function: ir.Function) -> list[Value]:
    parameters = function_facts(session, function).body.parameters
    return [trace.value(trace.input(own, own.name, own.type or POINTER)) for own in parameters]


def _constructed(host: Machine, trace: Trace, constructor: ir.Function) -> Value:
    """What the constructor leaves empty is open, as another method may set it before this one is called."""
    memory = host.memory
    made = memory.allocate(Cells, "", Space.HOST, None, Place(constructor.site))
    made.contents, made.owner = FORGOTTEN, host
    host.locals.append(made)
    limit, host.limit = host.limit, host.limit if trace.goal else min(host.limit, SET_UP_STEPS)
    call(host, constructor, [made.address, *_open_arguments(host.process.session, trace, constructor)[1:]])
    host.limit = limit

    def is_empty(value: Value) -> bool:
        if isinstance(value, Chosen | Unknown):
            return False
        return bool(value <= 0) or any(held.size == 0 for held in memory.pointees(value))

    made.contents = {at: cell for at, cell in made.contents.items() if at == REST or not is_empty(cell[1])}
    for held in memory.reachable([made.address]):
        held.may_be_written = True
        if held is not made:
            memory.forget([held])
    return made.address


def _run(process: Process, start: Callable[[Machine], object], steps: int) -> None:
    session, outcome = process.session, process.outcome
    host = Machine(process, min(steps, session.steps_left))
    host.observers = [Lifetimes(), Bounds(), timeline(process)]
    is_finished = False
    with suppress(Halt):
        start(host)
        is_finished = True
    session.steps_left -= host.steps
    process.is_exhausted = host.steps > host.limit
    for witness in host.witnesses:
        storage = witness.touch.storage if isinstance(witness, OutOfBounds) else None
        if storage and process.argument_table and storage == process.argument_table.storage:
            process.wants_arguments = True
        else:
            outcome.witnesses.append(witness)
    # A gap in one launch may be filled by any later one.
    for gap in history(process).witnesses() if is_finished else ():
        outcome.witnesses = [
            witness
            for witness in outcome.witnesses
            if not (isinstance(witness, UnwrittenRead) and witness.touch.storage == gap.storage)
        ]
        if gap.launch and not gap.launch.has_fault:
            gap.launch.has_fault = True
            outcome.witnesses.append(gap)
    for witness in outcome.witnesses:
        witness.chosen = (
            witness.launch.chosen if process.trace and witness.launch else list(process.chosen.items())
        )
