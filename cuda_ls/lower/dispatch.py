"""PyTorch's `AT_DISPATCH_...` macros, which run a lambda for the type of a tensor's elements."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import POINTER
from cuda_ls.lower import invocation, places, unseen
from cuda_ls.lower.conversions import convert
from cuda_ls.lower.frame import Frame, Target
from cuda_ls.lower.operands import Operand, address_of, after, effects_of, unseen_value
from cuda_ls.sema.calls import methods_for
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.types import INT, UNKNOWN, VOID
from cuda_ls.syntax import tree

_PREFIX = "AT_DISPATCH_"
_NUMBERS = {"float": 6, "double": 7, "half": 5, "nv_bfloat16": 15, "int": 3, "int64_t": 4}
"""Of `c10::ScalarType`."""
_REALS, _INTEGERS = ("float", "double", "half", "nv_bfloat16"), ("int", "int64_t")
_TYPES = {
    "FLOATING": _REALS,
    "REDUCED_FLOATING": _REALS[2:],
    "INTEGRAL": _INTEGERS,
    "INDEX": _INTEGERS,
    "ALL": _REALS + _INTEGERS,
    "V2": _REALS + _INTEGERS,
}
"""By how the macro's name goes on: the types that it may cover, the likeliest first."""


def dispatch(frame: Frame, node: tree.Call) -> Operand | None:
    """None for any other call."""
    name = node.callee.name if isinstance(node.callee, tree.Name) else ""
    kind = next((kind for kind in _TYPES if name.startswith(_PREFIX + kind)), None)
    bodies = [_lambda_in(argument) for argument in node.arguments] if kind else []
    position = next((position for position, body in enumerate(bodies) if body), 0)
    if kind is None or position < 2 or (body := bodies[position]) is None:
        return None
    site, end, types = frame.site(node), Target(), _TYPES[kind]
    if kind == "FLOATING" and name.endswith("_TYPES"):
        types = types[:2]
    cases = [
        ir.Case([_NUMBERS[type]], False, ir.Block([*_run_for(frame, body, kind, type), end.leave(site)]))
        for type in types
    ]
    cases.append(ir.Case([], True, ir.Intrinsic(None, Primitive.EXIT, [], site=site)))
    dtype = frame.expression(node.arguments[position - 2])
    if dtype.type.name == "TensorOptions":  # Old code passes `tensor.type()`.
        dtype = places.field(dtype, "scalar", site)
    switch = ir.Switch(convert(frame, dtype, INT), cases, site=site)
    return after([ir.Block([switch], end.label)], unseen_value("a dispatch's result is not followed", site))


def _lambda_in(argument: tree.Node) -> tree.Lambda | None:
    """`AT_DISPATCH_V2` takes it within `AT_WRAP`."""
    inner = argument.arguments[0] if isinstance(argument, tree.Call) and argument.arguments else argument
    return inner if isinstance(inner, tree.Lambda) else None


def _run_for(frame: Frame, body: tree.Lambda, kind: str, type: str) -> list[ir.Node]:
    site = frame.site(body)
    with frame.inner_scope():
        frame.context.scope.names["index_t" if kind == "INDEX" else "scalar_t"] = (
            library_type(type) or UNKNOWN
        )
        closure = frame.expression(body)
    operators = methods_for(frame.context, closure.typed, "operator()", (), [])
    if not operators:
        return effects_of(closure)
    if any(isinstance(inner, tree.Jump) and inner.value for inner in unseen.nodes_in(body.body)):
        return effects_of(frame.invoke(operators[0], closure, [], site))
    # Deducing its result would lower every type's instance, though few are run.
    callee = ir.Address(POINTER, frame.function(operators[0]), site=site)
    return effects_of(invocation.result_of(callee, [address_of(closure)], VOID, site))
