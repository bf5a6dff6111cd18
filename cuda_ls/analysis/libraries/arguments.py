"""Calls of libraries whose types or whose shape show a mistake, so that it needs no run."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.memo import for_each, functions, host_functions
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.api import ApiRole, Effect
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.values import Operand
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax import tree

_ARRAYS = ("cudaArray_t", "cudaArray_const_t", "cudaArray*")
_INIT_AFTER_FIRST = {"reduce": 2, "exclusive_scan": 3, "inner_product": 3}
"""Where a Thrust algorithm takes the value that its sum starts from, counted from its first iterator."""


class ArrayAsPointer(NamedTuple):
    call: CallSite
    argument: Operand
    role: ApiRole


class NarrowInit(NamedTuple):
    call: CallSite
    init: Operand
    element: Type


@for_each(host_functions)
def arrays_as_pointers(program: Program, summary: Summary) -> Iterator[ArrayAsPointer]:
    for call in summary.calls:
        if call.api and call.api.effect in (Effect.COPIES, Effect.SETS) and call.name.startswith("cuda"):
            for role, argument in zip(call.api.roles, call.arguments, strict=False):
                if role in (ApiRole.DST, ApiRole.SRC) and argument.value.type.key in _ARRAYS:
                    yield ArrayAsPointer(call, argument, role)
                    break


def library_callee(call: CallSite) -> tuple[Cursor, str] | None:
    """The call, and its function's name with the scopes as written. None for one of the project's."""
    cursor = None if call.callee else cursor_at(call.site)
    callee = cursor and cursor.callee
    return (
        (cursor, callee.node.qualified) if cursor and callee and isinstance(callee.node, tree.Name) else None
    )


@for_each(functions)
def narrow_inits(program: Program, summary: Summary) -> Iterator[NarrowInit]:
    for call in summary.calls:
        named = library_callee(call) if call.name in _INIT_AFTER_FIRST else None
        if not named or named[1] != f"thrust::{call.name}":
            continue
        # A policy may come first, and has no elements.
        first = next((n for n, each in enumerate(call.arguments[:2]) if _element(each.value.type)), None)
        # An operator of the caller's may take the two in different types.
        if first is not None and first + _INIT_AFTER_FIRST[call.name] == len(call.arguments) - 1:
            element, init = _element(call.arguments[first].value.type), call.arguments[-1]
            is_range = first == 0 or len(call.arguments) > 3
            if element and is_range and _is_narrower(init.value.type, element):
                yield NarrowInit(call, init, element)


def _element(iterator: Type) -> Type | None:
    return iterator.inner or iterator.contained


def _is_narrower(init: Type, element: Type) -> bool:
    if not (init.is_arithmetic and element.is_arithmetic and init.size and element.size):
        return False
    if element.kind is TypeKind.REAL:
        return init.is_integer or init.size < element.size
    return init.is_integer and init.size < element.size


@for_each(host_functions)
def lone_size_queries(program: Program, summary: Summary) -> Iterator[CallSite]:
    """CUB is asked how much storage it needs, and neither the answer nor that storage goes any further."""
    for call in summary.calls:
        is_query = call.api and call.api.name.startswith("cub::Device") and len(call.arguments) > 2
        named = library_callee(call) if is_query else None
        function = named and named[0].enclosing(tree.FunctionDecl)
        if not (named and function) or any(_may_repeat(each.node) for each in named[0].ancestors()):
            continue
        storage, size = (each.without_casts() for each in named[0].arguments[:2])
        if _is_null(storage, function) and _ends_in_allocation(size, named[0], function):
            yield call


def _local_named(use: Cursor, function: Cursor) -> tuple[tree.VariableDecl, list[Cursor]] | None:
    """The one local of that name, and its uses. None if a branch that is not compiled may have more."""
    name, nodes = use.identifier, list(function.walk())
    declared = [each for each in nodes if isinstance(each.node, tree.VariableDecl) and each.node.name == name]
    node, item = declared[0].node if len(declared) == 1 else None, function.item
    is_whole = not any(isinstance(each.node, tree.Damaged) for each in nodes) and not any(
        item.start <= start < item.end for start, _ in item.file.skipped
    )
    if not (is_whole and isinstance(node, tree.VariableDecl)) or declared[0].parent == function:
        return None
    is_reference = isinstance(node.type, tree.Derived) and node.type.kind is tree.Derivation.REFERENCE
    return None if is_reference else (node, [each for each in nodes if each.identifier == name])


def _call_around(argument: Cursor) -> Cursor | None:
    """The call that it is an argument of, through casts, `&` and subscripts."""
    for inner, outer in zip((argument, *argument.ancestors()), argument.ancestors(), strict=False):
        if isinstance(outer.node, tree.Call):
            return None if outer.node.callee is inner.node else outer
        if not isinstance(outer.node, tree.Cast | tree.Unary | tree.Index):
            break
    return None


def _name_of(call: Cursor | None) -> str:
    callee = call.callee if call else None
    return callee.node.name if callee and isinstance(callee.node, tree.Name) else ""


def _may_repeat(node: tree.Node) -> bool:
    """A macro's `do ... while (0)` does not."""
    if isinstance(node, tree.Loop):
        return not (isinstance(node.condition, tree.Literal) and not node.condition.value)
    return isinstance(node, tree.Lambda)


def _is_null(storage: Cursor, function: Cursor) -> bool:
    """A local counts if it starts as null, and nothing has named it before."""
    node: tree.Node | None = storage.node
    if local := _local_named(storage, function):
        node = local[0].initial if local[1][0].node is storage.node else None
    is_literal = isinstance(node, tree.Literal) and (node.type == "null" or node.value == 0)
    return is_literal or (isinstance(node, tree.Name) and node.name == "NULL")


def _ends_in_allocation(size: Cursor, query: Cursor, function: Cursor) -> bool:
    local = _local_named(size, function)
    for use in local[1] if local else ():
        call = _call_around(use)
        if call is None or call.node is not query.node:
            is_allocation = call and _name_of(call) in ("cudaMalloc", "cudaMallocAsync")
            storage = (
                _local_named(call.arguments[0].without_address(), function)
                if call and is_allocation
                else None
            )
            if storage is None or not all(_only_holds(each, query) for each in storage[1]):
                return False
    return local is not None


def _only_holds(storage: Cursor, query: Cursor) -> bool:
    call = _call_around(storage)
    return bool(call and (call.node is query.node or _name_of(call).startswith(("cudaMalloc", "cudaFree"))))
