"""PyTorch's `AT_DISPATCH_...` macros, which run a lambda for the type of a tensor's elements."""

from cuda_ls.lower.frame import Frame
from cuda_ls.lower.operands import Operand, after, effects_of
from cuda_ls.sema.calls import methods_for
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.types import UNKNOWN
from cuda_ls.syntax import tree

_PREFIX = "AT_DISPATCH_"
_CHOICES = {
    "FLOATING_TYPES": ("scalar_t", "float"),
    "FLOATING_AND_COMPLEX_TYPES": ("scalar_t", "float"),
    "ALL_TYPES": ("scalar_t", "float"),
    "REDUCED_FLOATING_TYPES": ("scalar_t", "half"),
    "INTEGRAL_TYPES": ("scalar_t", "int"),
    "INDEX_TYPES": ("index_t", "int"),
}
"""By how the macro's name goes on: the name that it declares, and one of the types that it covers."""


def dispatch(frame: Frame, node: tree.Call) -> Operand | None:
    """None for any other call."""
    callee, body = node.callee, node.arguments[-1] if node.arguments else None
    if not (
        isinstance(callee, tree.Name) and callee.name.startswith(_PREFIX) and isinstance(body, tree.Lambda)
    ):
        return None
    chosen = next((pair for kind, pair in _CHOICES.items() if callee.name.startswith(_PREFIX + kind)), None)
    if chosen is None:
        return None
    before = [effect for argument in node.arguments[:-1] for effect in effects_of(frame.expression(argument))]
    with frame.inner_scope():
        frame.context.scope.names[chosen[0]] = library_type(chosen[1]) or UNKNOWN
        closure = frame.expression(body)
    operators = methods_for(frame.context, closure.typed, "operator()", (), [])
    return after(before, frame.invoke(operators[0], closure, [], frame.site(node))) if operators else None
