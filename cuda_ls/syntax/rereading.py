"""Parses an expression again, once it is known that a `<` in it opens no template's arguments."""

from functools import cache

from cuda_ls.syntax import tree
from cuda_ls.syntax.limits import TooLarge
from cuda_ls.syntax.lower_base import Lowering
from cuda_ls.syntax.lower_members import members
from cuda_ls.syntax.parser import CudaParser

_BEFORE, _AFTER = "int _=(", ");"


@cache
def _parser() -> CudaParser:
    return CudaParser()


def reread(text: str, node: tree.Node, comparisons: list[int]) -> tree.Node | None:
    """The parser is shown `>` at those offsets, which binds as `<` does. All offsets stay as they are."""
    if node.start < len(_BEFORE):
        return None
    alone = _BEFORE.rjust(node.start) + text[node.start : node.end] + _AFTER
    shown = list(alone)
    for offset in comparisons:
        shown[offset] = ">"
    try:
        parse = _parser().parse("".join(shown))
    except TooLarge:
        return None
    declared = [] if parse.root.has_error else members(Lowering(alone, parse, None), parse.root)
    return declared[0].initial if declared and isinstance(declared[0], tree.VariableDecl) else None
