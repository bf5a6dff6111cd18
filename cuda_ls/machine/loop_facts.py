"""What a loop's code says of how it counts."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive

_GEOMETRY = (Primitive.THREAD_INDEX, Primitive.BLOCK_INDEX, Primitive.BLOCK_SIZE, Primitive.GRID_SIZE)
_EFFECTS = (ir.Write, ir.Store, ir.Update, ir.Copy, ir.Opaque, ir.Launch)
_ARITHMETIC = (
    ir.Constant,
    ir.Read,
    ir.Binary,
    ir.Convert,
    ir.Not,
    ir.Logical,
    ir.Select,
    ir.Offset,
    ir.Address,
)


class LoopFacts(NamedTuple):
    assigned: list[ir.Variable]
    """The variables from outside that it writes."""
    inductions: list[ir.Variable]
    """Those of them that move by the same amount in every round."""
    comparison: ir.Binary | None
    """The condition, if it can be worked out for any round from the inductions."""
    deciding: list[ir.Variable]
    """The variables that alone decide whether it goes on, and their own next values. Empty if others do."""
    has_exit: bool
    """It can be left other than by its condition."""
    declared: set[ir.Variable]

    @property
    def may_wait(self) -> bool:
        return not self.deciding and not self.inductions


def loop_facts(loop: ir.Loop) -> LoopFacts:
    nodes = list(ir.descendants(loop))
    declared = {node.variable for node in nodes if isinstance(node, ir.Declare)}
    writes = Counter(node.variable for node in nodes if isinstance(node, ir.Write))
    assigned = [variable for variable in writes if variable not in declared]
    changing = declared | writes.keys()
    labels = {node.label for node in nodes if isinstance(node, ir.Block)}
    has_exit = any(isinstance(node, ir.Leave) and node.label not in labels for node in nodes)
    steps = {
        write.variable: write.value
        for part in (loop.body, loop.step)
        for write in unconditional_writes(part)
        if writes[write.variable] == 1 and write.variable not in declared
    }
    inductions = [variable for variable, value in steps.items() if _is_increment(variable, value, changing)]
    condition = loop.condition
    comparison = None
    if isinstance(condition, ir.Binary) and _is_invariant(condition, changing - set(inductions)):
        comparison = condition
    deciding = _deciding(condition, steps, changing) if condition and not has_exit else []
    return LoopFacts(assigned, inductions, comparison, deciding, has_exit, declared)


def unconditional_writes(node: ir.Node | None) -> Iterator[ir.Write]:
    """Those that every round makes. A labelled block may be left early."""
    if isinstance(node, ir.Write):
        yield node
    elif isinstance(node, ir.Sequence | ir.Convert) or (isinstance(node, ir.Block) and node.label is None):
        for child in ir.children(node):
            yield from unconditional_writes(child)


def unconverted(node: ir.Expression) -> ir.Expression:
    while isinstance(node, ir.Convert):
        node = node.operand
    return node


def _is_increment(variable: ir.Variable, value: ir.Expression, changing: set[ir.Variable]) -> bool:
    value = unconverted(value)
    if isinstance(value, ir.Offset):
        previous, amount = value.base, value.index
    elif isinstance(value, ir.Binary) and value.operator in (ir.Operator.ADD, ir.Operator.SUBTRACT):
        previous, amount = value.left, value.right
    else:
        return False
    previous = unconverted(previous)
    is_own = isinstance(previous, ir.Read) and previous.variable is variable
    # `sum += *p` has the same shape, but what is loaded through a pointer may change.
    loads = [node.address for node in ir.descendants(amount) if isinstance(node, ir.Load)]
    return is_own and _is_invariant(amount, changing) and all(map(_is_field_of_local, loads))


def _is_field_of_local(address: ir.Expression) -> bool:
    return isinstance(ir.without_fields(address), ir.Address | ir.Read)


def _is_invariant(node: ir.Node, changing: set[ir.Variable]) -> bool:
    return not any(
        isinstance(part, _EFFECTS) or (isinstance(part, ir.Read) and part.variable in changing)
        for part in ir.descendants(node)
    )


def _deciding(
    condition: ir.Expression, steps: dict[ir.Variable, ir.Expression], changing: set[ir.Variable]
) -> list[ir.Variable]:
    found: dict[ir.Variable, None] = {}
    pending = [condition]
    for expression in pending:
        for node in ir.descendants(expression):
            if not _is_arithmetic(node):
                return []
            if isinstance(node, ir.Read) and node.variable not in found:
                found[node.variable] = None
                if node.variable in steps:
                    pending.append(steps[node.variable])
                elif node.variable in changing:
                    return []
    return list(found)


def _is_arithmetic(node: ir.Node) -> bool:
    return isinstance(node, _ARITHMETIC) or (isinstance(node, ir.Intrinsic) and node.primitive in _GEOMETRY)
