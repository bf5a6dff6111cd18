"""Notes the user's expressions whose value is thrown away although they do nothing else."""

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.operands import Named, Operand
from cuda_ls.lower.unseen import nodes_in
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_PLAIN = (tree.Name, tree.Literal, tree.Binary, tree.Unary, tree.Member, tree.Index)
_ACTIVE = (ir.Write, ir.Store, ir.Update, ir.Call, ir.Opaque, ir.Sequence)


def discard(frame: Frame, node: tree.Node, operand: Operand, comma: tree.Binary | None) -> list[ir.Node]:
    """`comma` is the expression whose left operand it is. Otherwise it is a statement."""
    if frame.in_prelude or not isinstance(node, _PLAIN) or operand.type.is_volatile:
        return []
    if isinstance(node, tree.Unary) and len(node.operator) > 1:
        return []
    if isinstance(node, tree.Literal) and node.type == "string":
        return []  # It is a message, as in `assert(("too large", n < 8))`.
    if not all(isinstance(inner, _PLAIN) for inner in nodes_in(node)):
        return []
    evaluated = operand.value or operand.address
    if evaluated and any(isinstance(inner, _ACTIVE) for inner in ir.descendants(evaluated)):
        return []
    # In `(ROWS, COLUMNS)` the operands come from macros, and the mistake does not.
    item = frame.context.item
    start = item.parsed.expansion.text.find(",", node.end) if comma else node.start
    if Site(item, start, start + 1).macro:
        return []
    return [ir.Discard(isinstance(operand, Named), site=frame.site(node))]
