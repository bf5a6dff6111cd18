"""What a function's code says, with all that it calls."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.process import Session

_STEPS_PER_LOWERED_NODE = 8


class FunctionFacts(NamedTuple):
    body: ir.Body
    in_memory: frozenset[ir.Variable]
    callees: list[ir.Function]
    """Also those whose address it takes, but for kernels."""
    has_launch: bool


def function_facts(session: Session, function: ir.Function) -> FunctionFacts:
    if function not in session.functions:
        session.poll()
        body = function.body()
        nodes = list(ir.descendants(body.code))
        session.steps_left -= _STEPS_PER_LOWERED_NODE * len(nodes)
        targets = [node.target for node in nodes if isinstance(node, ir.Address)]
        in_memory = frozenset(target for target in targets if isinstance(target, ir.Variable))
        has_launch = any(isinstance(node, ir.Launch) for node in nodes)
        has_launch |= function.external is not None and function.name in session.linker.leads
        session.functions[function] = FunctionFacts(body, in_memory, _callees(nodes), has_launch)
    facts: FunctionFacts = session.functions[function]
    return facts


def _callees(nodes: list[ir.Node]) -> list[ir.Function]:
    targets = dict.fromkeys(node.target for node in nodes if isinstance(node, ir.Address))
    return [target for target in targets if isinstance(target, ir.Function) and not target.is_kernel]


def call_tree(session: Session, roots: list[ir.Function]) -> Iterator[FunctionFacts]:
    functions = list(roots)
    for function in functions:
        yield (facts := function_facts(session, function))
        functions += [callee for callee in facts.callees if callee not in functions]


def may_launch(session: Session, loop: ir.Loop) -> bool:
    if loop not in session.launching:
        nodes = list(ir.descendants(loop))
        session.launching[loop] = any(isinstance(node, ir.Launch) for node in nodes) or any(
            facts.has_launch for facts in call_tree(session, _callees(nodes))
        )
    return session.launching[loop]
