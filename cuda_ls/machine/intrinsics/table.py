"""Finds the function that carries out a primitive."""

from collections.abc import Callable

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.inputs.terms import by_function, derived
from cuda_ls.machine.inputs.trace import Trace, trace_of
from cuda_ls.machine.state import Machine, handles
from cuda_ls.machine.values import Value, bits_of

Implementation = Callable[[Machine, ir.Intrinsic, list[Value]], Value]

_IMPLEMENTATIONS: dict[Primitive, Implementation] = {}


def implements(*primitives: Primitive) -> Callable[[Implementation], Implementation]:
    def register(implementation: Implementation) -> Implementation:
        _IMPLEMENTATIONS.update(dict.fromkeys(primitives, implementation))
        return implementation

    return register


@handles(ir.Intrinsic)
def _intrinsic(machine: Machine, node: ir.Intrinsic) -> Value:
    arguments = [machine.settle(machine.run(argument)) for argument in node.arguments]
    if machine.mask is False:
        return 0
    trace = trace_of(machine)
    if trace and node.primitive in trace.shapes:
        return trace.shapes[node.primitive][int(bits_of(arguments[0]))]
    result = _IMPLEMENTATIONS[node.primitive](machine, node, arguments)
    return _traced(machine, trace, node, arguments, result) if trace else result


def _traced(
    machine: Machine, trace: Trace, node: ir.Intrinsic, arguments: list[Value], result: Value
) -> Value:
    if node.primitive is Primitive.ALLOCATE and isinstance(result, int):
        trace.sizes[result] = arguments[0]
    elif node.primitive is Primitive.RESIZE and isinstance(arguments[0], int):
        trace.sizes[arguments[0]] = arguments[1]
    elif node.primitive is Primitive.MATHS and len(arguments) > 1 and node.type:
        name, operand = node.arguments[:2]
        if isinstance(name, ir.Constant) and operand.type:
            result = derived(result, by_function(str(name.value), operand.type, node.type), arguments[1:])
    site = machine.place(node.site).site
    return trace.opened(result, (node, machine.calls), site, node.type) if node.type and site else result
