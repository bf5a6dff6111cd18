"""Macros of headers that are not read, such as `TORCH_CHECK`, which go on only if a condition holds."""

from cuda_ls.cuda.host_library import COMPARISON_OF_SUFFIX, ENFORCES, THROWS
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import BOOL
from cuda_ls.lower import operators
from cuda_ls.lower.conversions import condition
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.operands import Operand, effects_of, void
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree


def check(frame: Frame, node: tree.Call) -> Operand | None:
    """None for any other call. The message that follows the condition is never made."""
    callee, site = node.callee, frame.site(node)
    name = callee.name if isinstance(callee, tree.Name) and callee.scope is None else ""
    enforced = ENFORCES.fullmatch(name)
    if not (enforced or name in THROWS) or not isinstance(callee, tree.Name) or frame.context.lookup(callee):
        return None
    stop = ir.Intrinsic(None, Primitive.EXIT, [], site=site)
    if not enforced:
        return void([stop], site)
    comparison = COMPARISON_OF_SUFFIX.get(enforced[1])
    operands = [frame.expression(argument) for argument in node.arguments[: 2 if comparison else 1]]
    if comparison and len(operands) == 2:
        operands = [operators.binary(frame, comparison, operands[0], operands[1], site)]
    # Macros with such names also take a status, for which zero is success.
    if len(operands) != 1 or operands[0].type.kind is not TypeKind.BOOL:
        return void([effect for operand in operands for effect in effects_of(operand)], site)
    return void([ir.If(ir.Not(BOOL, condition(frame, operands[0]), site=site), stop, site=site)], site)
