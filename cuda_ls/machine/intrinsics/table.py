"""Finds the function that carries out a primitive."""

from collections.abc import Callable

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.state import Machine, handles
from cuda_ls.machine.values import Value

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
    return 0 if machine.mask is False else _IMPLEMENTATIONS[node.primitive](machine, node, arguments)
