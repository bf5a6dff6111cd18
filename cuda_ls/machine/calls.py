"""Runs calls, of functions that we see and of those that we do not, and finds globals."""

from cuda_ls.cuda.generated import COMPUTED_ELSEWHERE
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Space
from cuda_ls.machine.allocations import Buffer
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.inputs.terms import Open, lacking, resting_on
from cuda_ls.machine.inputs.trace import OpenBuffer, trace_of
from cuda_ls.machine.maths import unknown_function
from cuda_ls.machine.state import Frame, Halt, Machine, OutOfSteps, handles
from cuda_ls.machine.statements import declare
from cuda_ls.machine.streams.timeline import timeline
from cuda_ls.machine.values import KNOWN, UNKNOWN, Unknown, Value
from cuda_ls.machine.witnesses import Place

_MAX_DEPTH = 40
_MAX_UNSEEN = 6
"""A kernel that calls more functions which we do not see is mostly a library's, and a run shows nothing."""
_RECURSION_STEPS = 10_000
_MAX_LAUNCHERS = 2
"""Instances of one template that are followed to their launches, of all that a dispatch may pick."""
SET_UP_STEPS = 2_000
"""For a constructor or a static's first value, which each run from an entry point repeats."""
_FIRST_FUNCTION = 1 << 36
_INITIALIZER_STEPS = 20_000


class _Lost(Halt):
    """The rest of the function cannot be followed."""


def call(machine: Machine, function: ir.Function, arguments: list[Value], is_final: bool = False) -> Value:
    """With `is_final`, the threads or the program end when it returns."""
    facts = function_facts(machine.process.session, function)
    body, frame = facts.body, Frame(facts.in_memory)
    if is_final and isinstance(body.code, ir.Block) and body.code.label:
        machine.final_labels.add(body.code.label)
    caller, first_local, guards = machine.frame, len(machine.locals), len(machine.guards)
    machine.frame = frame
    machine.depth += 1
    machine.outer_registers += len(caller.registers)
    is_outermost = function not in machine.entered
    began = machine.entered.setdefault(function, machine.steps)
    machine.check_steps()
    for position, parameter in enumerate(body.parameters):
        declare(machine, parameter, arguments[position] if position < len(arguments) else Unknown(position))
    is_too_deep = machine.depth > _MAX_DEPTH or machine.steps - began > _RECURSION_STEPS
    _run_body(machine, body, arguments, is_too_deep)
    if is_outermost:
        del machine.entered[function]
    result = frame.registers.get(body.result) if body.result else 0
    machine.depth -= 1
    machine.outer_registers -= len(caller.registers)
    machine.frame = caller
    del machine.locals[first_local:], machine.guards[guards:]
    for allocation in frame.objects.values():
        machine.memory.end_local(allocation)
    return machine.process.unknown() if result is None else machine.settle(result)


def _run_body(machine: Machine, body: ir.Body, arguments: list[Value], is_too_deep: bool) -> None:
    mask, region, loose, loops = machine.mask, machine.region, machine.loose, len(machine.loops)
    was_summarising, patience = machine.is_summarising, machine.patience
    if body.result:
        machine.frame.born[body.result] = mask
    try:
        if is_too_deep:
            raise _Lost("its calls go too deep")
        try:
            machine.run(body.code)
        except RecursionError:
            raise _Lost("its calls go too deep") from None
    except _Lost:
        if machine.width or machine.depth == 1:
            raise
        # The host goes on as if it had not seen this function.
        machine.mask, machine.region, machine.loose = mask, region, loose
        machine.is_summarising, machine.patience, machine.frame.registers = was_summarising, patience, {}
        del machine.loops[loops:]
        run_unseen(machine, arguments, ir.Effect.GLOBALS)


@handles(ir.Call)
def _call(machine: Machine, node: ir.Call) -> Value:
    address = machine.run(node.callee) if not isinstance(node.callee, ir.Address) else 0
    function = callee(machine, node.callee, address)
    arguments = [machine.run(argument) for argument in node.arguments]
    if machine.mask is False:
        return 0
    trace = trace_of(machine)
    if function is None:
        run_unseen(machine, arguments, ir.Effect.GLOBALS | ir.Effect.BARRIER, node.site)
        result: Value = Unknown(unknown_function(arguments).bits)
        return (
            Open(result, inputs) if isinstance(result, Unknown) and (inputs := lacking([address])) else result
        )
    if function.external and _is_worth_linking(machine, function.external, arguments):
        function = linked(machine, function)
    launchers = trace.launchers.setdefault(function.site, set()) if trace and function.site else set()
    if machine.region and len(launchers - {function}) >= _MAX_LAUNCHERS:
        run_unseen(machine, arguments, ir.Effect.NONE)
        return machine.process.unknown()
    calls, launches = machine.calls, machine.process.launch_count
    if node.site:
        machine.calls = (*calls, node.site)
    result = call(machine, function, arguments)
    machine.calls = calls
    if machine.process.launch_count > launches:
        launchers.add(function)
    for input in lacking([result]) | resting_on([result]) if trace and function.external else ():
        input.callee = function.external
    return result


def _is_worth_linking(machine: Machine, symbol: ir.Symbol, arguments: list[Value]) -> bool:
    """Reading another file is costly, so a run with open inputs asks it only for what a launch needs."""
    process, trace = machine.process, trace_of(machine)
    if trace is None or symbol in trace.choice.linked or symbol.name in process.session.linker.leads:
        return True
    targets = [held for argument in arguments for held in machine.memory.pointees(argument)]
    return symbol.has_outputs and any(not (isinstance(held, OpenBuffer) or held.is_const) for held in targets)


def linked(machine: Machine, function: ir.Function) -> ir.Function:
    return (function.external and machine.process.session.linker.definition(function.external)) or function


def callee(machine: Machine, node: ir.Expression, address: Value) -> ir.Function | None:
    if isinstance(node, ir.Address) and isinstance(node.target, ir.Function):
        return node.target
    number = (machine.uniform(address) or 0) - _FIRST_FUNCTION
    functions = machine.process.functions
    return functions[number] if 0 <= number < len(functions) else None


@handles(ir.Opaque)
def _opaque(machine: Machine, node: ir.Opaque) -> Value:
    if ir.Effect.JUMP in node.effects:
        raise _Lost(node.reason, machine.place(node.site).site)
    inputs = [machine.run(operand) for operand in node.inputs]
    outputs = [machine.run(operand) for operand in node.outputs]
    if machine.mask is False:
        return 0
    if node.type and node.type.kind is Kind.POINTER:
        machine.memory.escape(inputs)  # The result may point into them.
    if machine.launch and not machine.launch.unseen and (outputs or node.effects):
        machine.launch.unseen = node.reason, machine.place(node.site).site
    if machine.launch and machine.launch.unseen and ir.Effect.BARRIER in node.effects:
        machine.unseen_calls.add(node.reason)
        if len(machine.unseen_calls) > _MAX_UNSEEN:
            raise Halt(*machine.launch.unseen)
    run_unseen(machine, outputs, node.effects, node.site)
    for allocation in machine.memory.reachable(inputs) if machine.threads else ():
        for observer in machine.observers:
            observer.lost_access(machine, allocation)
    result = Unknown(unknown_function(inputs, machine.process.fresh()).bits)
    # What is computed elsewhere counts as lost, where its variable is read.
    if node.type and (trace := trace_of(machine)) and COMPUTED_ELSEWHERE not in node.reason:
        name = machine.place(node.site).site
        return trace.opened(result, (node, machine.calls), name, node.type, may_be_rounded=len(inputs) > 1)
    return result


def run_unseen(
    machine: Machine, outputs: list[Value], effects: ir.Effect, site: ir.Site | None = None
) -> None:
    process, memory = machine.process, machine.memory
    if not machine.width:
        timeline(process).unseen_call(effects)
    reached = memory.reachable(outputs)
    memory.escaped.update(reached)
    is_pointer_lost = any(isinstance(value, Unknown) and not value.base for value in outputs)
    if is_pointer_lost or effects & (ir.Effect.ESCAPED | ir.Effect.GLOBALS):
        # The host's libraries are handed unknown handles all the time, and do not write the host's locals.
        is_library = not machine.width and effects in ir.Effect.WAITS
        reached += [held for held in memory.escaped if not is_library or isinstance(held, Buffer)]
    if ir.Effect.GLOBALS in effects:
        process.are_globals_unknown = True
        reached += [*process.globals.values(), *machine.shared.values()]
    machine.may_lock |= ir.Effect.BARRIER in effects
    memory.forget(reached)
    machine.written.update(reached)
    machine.steps += len(reached) // 4
    for observer in machine.observers:
        for allocation in reached:
            observer.lost_access(machine, allocation)
        if ir.Effect.BARRIER in effects:
            observer.block_barrier(machine, site, is_opaque=True)


@handles(ir.Address)
def _address(machine: Machine, node: ir.Address) -> Value:
    target, process = node.target, machine.process
    if isinstance(target, ir.Variable):
        if target not in machine.frame.objects:
            declare(machine, target, None)  # A jump has passed its declaration.
        return machine.frame.objects[target].address
    if isinstance(target, ir.Function):
        if target not in process.functions:
            process.functions.append(target)
        return _FIRST_FUNCTION + process.functions.index(target)
    if target.space is Space.SHARED:
        return _shared(machine, target).address
    if target.linked_as and target not in process.globals:
        target = _linked_global(machine, target)
    return (process.globals.get(target) or _create_global(machine, target)).address


def _linked_global(machine: Machine, variable: ir.Global) -> ir.Global:
    """Each file has a declaration of its own, and all mean one object."""
    process, name = machine.process, (variable.linked_as, variable.space)
    if name not in process.linked_globals:
        is_wanted = not variable.is_defined and (variable.is_const or not process.are_globals_unknown)
        process.linked_globals[name] = (is_wanted and process.session.linker.variable(variable)) or variable
    return process.linked_globals[name]


@handles(ir.Once)
def _once(machine: Machine, node: ir.Once) -> Value:
    """Runs with open inputs are many, so they leave open what is costly to work out."""
    process, before = machine.process, machine.steps
    costly = process.session.costly if process.trace else set()
    if node not in process.done_once and node not in costly:
        process.done_once.add(node)
        machine.run(node.body)
        if machine.steps - before > SET_UP_STEPS:
            costly.add(node)
    return 0


def _shared(machine: Machine, variable: ir.Global) -> Buffer:
    is_dynamic = variable.size is None
    key = None if is_dynamic else variable
    if key not in machine.shared:
        size = machine.launch.shared_bytes if is_dynamic and machine.launch else variable.size
        buffer = machine.memory.allocate(Buffer, variable.name, Space.SHARED, size, Place(variable.site))
        buffer.is_dynamic, buffer.copies = is_dynamic, len(machine.threads.blocks) if machine.threads else 1
        machine.shared[key] = buffer
    return machine.shared[key]


def _create_global(machine: Machine, variable: ir.Global) -> Buffer:
    process = machine.process
    buffer = machine.memory.allocate(
        Buffer, variable.name, variable.space, variable.size, Place(variable.site)
    )
    process.globals[variable] = buffer
    is_on_device = variable.space in (Space.GLOBAL, Space.MANAGED)
    may_have_changed = process.are_globals_unknown or (is_on_device and process.are_device_globals_unknown)
    is_known = variable.is_defined and (variable.is_const or not may_have_changed)
    buffer.reset(KNOWN if is_known else UNKNOWN)
    if variable.text:
        buffer.track(buffer.pitch)
        assert buffer.data is not None
        buffer.data.data[: len(variable.text)] = variable.text
    if is_known and variable.initializer:
        start_up = Machine(process, _INITIALIZER_STEPS)
        try:
            call(start_up, variable.initializer, [])
        except (OutOfSteps, _Lost):
            buffer.forget()
        machine.steps += start_up.steps
    buffer.is_const, buffer.is_open = variable.is_const, not is_known
    return buffer
