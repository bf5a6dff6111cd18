"""Runs the user's `assume` comments. They steer chosen inputs, and are tested against the program's own."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.arriving import Operands
from cuda_ls.machine.calls import call
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.expressions import decide
from cuda_ls.machine.inputs.trace import Trace, trace_of
from cuda_ls.machine.inputs.witnesses import BrokenAssumption
from cuda_ls.machine.state import Halt, Machine, handles
from cuda_ls.machine.traced_branches import Strayed
from cuda_ls.machine.values import Value, invert, narrow

_ON_THE_HOST = (Primitive.BLOCK_SIZE, Primitive.GRID_SIZE, Primitive.MATHS)


@handles(ir.Assume)
def _assume(machine: Machine, node: ir.Assume) -> Value:
    trace = trace_of(machine)
    first = len(trace.tests) if trace else 0
    true, false = decide(machine, node.condition)
    tests = trace.tests[first:] if trace else []
    if narrow(false, invert(true)) is False:
        if trace:
            trace.kept += tests
        return 0
    if trace and tests:
        trace.strayed_at = len(trace.tests)
        raise Strayed
    if machine.region:
        machine.mask = true
        return 0
    launch = machine.launch
    if not (machine.process.chosen or (launch and (launch.chosen or launch.is_explored))):
        machine.report(BrokenAssumption(machine.place(node.site), node))
    raise Halt(f"`{node.text}` does not hold for the sizes tried", node.site)


def assume_at_launch(host: Machine, trace: Trace, kernel: ir.Function, given: Operands) -> None:
    """A kernel's are run by the host too, where the arguments still know their inputs."""
    session = host.process.session
    if assumptions := session.fact(_assumptions_of, function_facts(session, kernel).body):
        trace.shapes = {Primitive.GRID_SIZE: given.grid, Primitive.BLOCK_SIZE: given.block}
        call(host, assumptions, given.arguments)


def _assumptions_of(body: ir.Body) -> ir.Function | None:
    statements = body.code.statements if isinstance(body.code, ir.Block) else []
    own: list[ir.Node] = [
        each for each in statements if isinstance(each, ir.Assume) and _needs_no_thread(each)
    ]
    alone = ir.Body(body.parameters, ir.Block(own))
    return ir.Function("", None, lambda: alone) if own else None


def _needs_no_thread(assumption: ir.Assume) -> bool:
    nodes = ir.descendants(assumption)
    return all(node.primitive in _ON_THE_HOST for node in nodes if isinstance(node, ir.Intrinsic))
