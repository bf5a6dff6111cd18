"""Decides whether a function is walked as device code or as host code."""

import re

from cuda_ls.cuda import host_library
from cuda_ls.flow.walk.trees import descendants, free_names, outermost_scope
from cuda_ls.sema.entities import Declared, Function, Overloads
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.resolver import Resolver
from cuda_ls.syntax import tree
from cuda_ls.syntax.masking import MACRO_NAME, UNSEEN_ATTRIBUTE
from cuda_ls.syntax.scan import DEVICE_CODE

_HOST_API = re.compile(r"CUresult|cu(?:da|blas|fft|rand|sparse|solver|dnn|)[A-Z]|(?:nccl|nvrtc)[A-Z]")
"""Matches the start of a name in CUDA's libraries for the host."""


def unseen_result(function: Function) -> str | None:
    """The name that stands for its result, if we see no meaning for that, and the function names no side."""
    result = function.node.returns
    if function.attributes.keys() & {"__global__", "__device__", "__host__"}:
        return None
    if isinstance(result, tree.Damaged):  # A macro with arguments.
        return next(iter(result.names), None)
    if not isinstance(result, tree.Name) or result.scope or result.arguments is not None:
        return None
    is_known = (
        any(parameter.name == result.name for parameter in function.template or ())
        or function.scope.find(result.name)
        or library_type(result.name)
    )
    return None if is_known else result.name


def result_may_name_side(function: Function) -> bool:
    """It is written as a macro, which may stand for `__global__ void`."""
    name = unseen_result(function)
    return name is not None and re.fullmatch(MACRO_NAME, name) is not None


def is_read_as_device_code(function: Function) -> bool:
    """A macro that we cannot see may stand for `__device__`, or only export the function.

    What the body uses tells which. A body that would do for both sides is read as device code,
    unless the macro is in the place of the result, where it is more often a type.
    """
    has_macro = UNSEEN_ATTRIBUTE in function.attributes
    is_in_doubt = (has_macro or result_may_name_side(function)) and "constexpr" not in function.attributes
    if function.runs_on_device or not is_in_doubt or function.node.body is None:
        return function.runs_on_device
    block = function.node.body().block
    nodes = [*function.node.parameters, *descendants(block)]
    variables = [node for node in nodes if isinstance(node, tree.VariableDecl)]
    callees, undeclared = _resolve(function, block, {variable.name for variable in variables})
    if (
        any("__shared__" in variable.attributes for variable in variables)
        or any(DEVICE_CODE.fullmatch(name.name) for name in undeclared)
        or any(all(not callee.runs_on_host and not callee.is_kernel for callee in group) for group in callees)
    ):
        return True
    uses_device_variable = any(_is_device_variable(function, name) for name in free_names(block))
    return (has_macro or uses_device_variable) and not (
        any(map(_is_host_syntax, nodes))
        or any(map(_is_host_name, undeclared))
        or any(not any(callee.may_run_on_device for callee in group) for group in callees)
    )


def _resolve(
    function: Function, block: tree.Node, locals: set[str]
) -> tuple[list[list[Function]], list[tree.Name]]:
    """The overloads of each function that a body names, and the names that the project does not declare."""
    resolver = Resolver(function.item, function.scope)
    callees, undeclared = [], []
    for name in free_names(block):
        if name.scope is None and name.name in locals:
            continue
        entity = resolver.lookup(name) if name.scope else function.scope.find(name.name)
        if isinstance(entity, Overloads):
            callees.append(entity.functions)
        elif entity is None:
            undeclared.append(name)
    return callees, undeclared


def _is_device_variable(function: Function, name: tree.Name) -> bool:
    entity = function.scope.find(name.name)
    node = entity.node if isinstance(entity, Declared) else None
    return isinstance(node, tree.VariableDecl) and "__device__" in node.attributes


def _is_host_syntax(node: tree.Node) -> bool:
    match node:
        case tree.Try() | tree.Jump(kind=tree.JumpKind.THROW) | tree.Call(launch=list()):
            return True
        case tree.Lambda():
            return "__device__" in node.attributes
    return False


def _is_host_name(name: tree.Name) -> bool:
    return (
        host_library.is_host_only("std", name.name)
        or name.name == "device_vector"
        or outermost_scope(name) in ("torch", "c10")
        or _HOST_API.match(name.name) is not None
    )
