"""A half-typed line may parse together with the statement below it: `if (ready)`, `return` or `float *`.

The sign is a call in the next line that is indented as a new statement. Then either reading may be right, so
the tree says that what the first line does is unknown. Valid code too often leaves an assignment unindented.
"""

import re

from cuda_ls.syntax import tree
from cuda_ls.syntax.lower_base import Lowering
from cuda_ls.syntax.nesting import residue

# A check macro expands to a `do`, or to a block on one line.
_TWO_LINES = re.compile(r"([^\n{]*+)\n(?:[ \t]*+\n)*+([ \t]++)(?=do\b|(?:\{ *)?\w[\w:.]*+ ?(?:\(|<<<))")
_ENDS_IN_SCOPE = re.compile(r"(?:\w++::)++[ \t]*+\n(?:[ \t]*+\n)*+([ \t]*+)")
_NESTED = re.compile(r"(?:if|for|while|switch)\b")
_LONGEST_LINE = 400


def _indent(masked: str, offset: int) -> str:
    before = masked[masked.rfind("\n", max(offset - _LONGEST_LINE, 0), offset) + 1 : offset]
    return before[: len(before) - len(before.lstrip())]


def doubting_run_on(lowering: Lowering, node: tree.Node) -> tree.Node:
    start, end, masked = node.start, node.end, lowering.masked
    scope = _ENDS_IN_SCOPE.match(masked, start, end)
    # A formatter breaks a long name after a `::`, and indents the rest.
    if scope and len(scope[1].expandtabs()) <= len(_indent(masked, start).expandtabs()):
        return lowering.damaged_range(start, end)
    lines = _TWO_LINES.match(masked, start, end)
    if not lines or residue(lines[1]) or lines[1].rstrip().endswith((";", ",", ":")):
        return node
    if _indent(masked, start) != lines[2]:
        return node
    if isinstance(node, (tree.If, tree.Loop)):
        body = node.then if isinstance(node, tree.If) else node.body
        # Nested loops are often written without indentation, and an `else` shows that the `if` is complete.
        if _NESTED.match(masked, lines.end()) or body.end != end:
            return node
        node.condition = lowering.doubt(start, lines.end(1))
    elif isinstance(node, tree.Jump) and node.value:
        node.value = tree.Binary(start, end, "|", node.value, lowering.doubt(start, lines.end(1)))
    elif isinstance(node, tree.Expression) or (isinstance(node, tree.Block) and "=" in lines[1]):
        doubt = lowering.doubt(start, lines.end(1))
        return tree.Block(start, end, [node, doubt], is_scope=False)
    elif isinstance(node, tree.Block):  # A call, taken for a declarator.
        return lowering.damaged_range(start, end)
    return node
