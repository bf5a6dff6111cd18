"""Runs a program's host code from one entry point."""

from contextlib import suppress

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Space
from cuda_ls.machine.allocations import Buffer
from cuda_ls.machine.calls import call
from cuda_ls.machine.checkers.bounds import Bounds
from cuda_ls.machine.checkers.coverage import history
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.open_memory import unseen_buffer
from cuda_ls.machine.process import Process, Scenario, Session
from cuda_ls.machine.state import Halt, Machine
from cuda_ls.machine.values import KNOWN, Value
from cuda_ls.machine.witnesses import OutOfBounds, Place, UnwrittenRead

_MAIN_STEPS = 80_000
"""Besides those for making inputs."""
_ENTRY_STEPS = 20_000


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
    _run(process, main, [count, table.address], _MAIN_STEPS)
    return process


def run_entry(session: Session, function: ir.Function) -> Process:
    """Of a function that nothing in the file calls. Its arguments and the globals are unknown."""
    process = Process(session, Scenario())
    process.are_globals_unknown = True
    arguments: list[Value] = [
        unseen_buffer(process, Space.MANAGED).address if is_pointer(parameter) else process.unknown()
        for parameter in function_facts(session, function).body.parameters
    ]
    _run(process, function, arguments, _ENTRY_STEPS)
    process.release()
    return process


def is_pointer(parameter: ir.Variable) -> bool:
    return parameter.type is not None and parameter.type.kind is Kind.POINTER


def _run(process: Process, function: ir.Function, arguments: list[Value], steps: int) -> None:
    session, outcome = process.session, process.outcome
    host = Machine(process, min(steps, session.steps_left))
    host.observers = [Bounds()]
    is_finished = False
    with suppress(Halt):
        call(host, function, arguments, is_final=True)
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
        witness.chosen = list(process.chosen.items())
