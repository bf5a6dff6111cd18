"""Whether the program may learn of a call's failure from what the call was to write."""

from bisect import bisect_left
from collections.abc import Iterator
from enum import IntEnum
from functools import cache

from cuda_ls.analysis.function_trees import FunctionTree, function_trees, storage_name
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree

_TESTS = {"==", "!=", "<", ">", "<=", ">=", "&&", "||"}
_MOVES_DATA = {
    Effect.COPIES,
    Effect.SETS,
    Effect.COUNTS,
    Effect.COVERS,
    Effect.LAUNCHES,
    Effect.SETS_ATTRIBUTE,
}
_MAX_DEPTH = 6


class Fate(IntEnum):
    UNTESTED = 0
    ESCAPES = 1
    """Code that we do not follow gets it, and may test it."""
    TESTED = 2


def is_program(program: Program) -> bool:
    """The checked file itself has `main`."""
    unit = program.host
    return any(
        function.name == "main" and function.node.body and unit.is_own(function.item)
        for function in unit.functions
    )


class Outputs:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._tree_of = program.result(function_trees)
        self._in_function = cache(self._follow_in_function)
        self._anywhere = cache(self._follow_anywhere)

    def fate(self, summary: Summary, call: CallSite) -> Fate:
        body = self._tree_of(summary)
        allocates = bool(call.api and call.api.effect is Effect.ALLOCATES)
        fates = [Fate.UNTESTED]
        for target in self.targets(summary, call):
            if target is None:
                fates.append(Fate.ESCAPES)
            # A failed allocation gives null. Others write nothing, so a test needs an earlier value.
            elif allocates or _has_value(body, target):
                fates.append(self._of_storage(body, target, 0))
        return max(fates)

    def is_tested_at_once(self, summary: Summary, call: CallSite) -> bool:
        """The next `if` looks at a pointer or a count that a failure leaves at zero, before any other use."""
        if call.api is None or not (
            call.api.effect is Effect.ALLOCATES or call.api.name == "cudaGetDeviceCount"
        ):
            return False
        body, target = self._tree_of(summary), next(self.targets(summary, call), None)
        uses = body.uses.get(storage_name(target) or "", []) if target else []
        index = bisect_left(uses, call.site.end, key=lambda use: use.start)
        if target is None or index == len(uses):
            return False
        parent = body.parents[uses[index]]
        is_test = isinstance(parent, tree.Unary | tree.Binary) and parent.operator in ("!", "==", "<", "<=")
        test = next((outer for outer in body.ancestors(parent) if isinstance(outer, tree.If)), None)
        if not is_test or test is None or parent.end > test.condition.end:
            return False
        return body.parents[test] in body.ancestors(target)

    def targets(self, summary: Summary, call: CallSite) -> Iterator[tree.Node | None]:
        """The `x` of each `&x` that it may write. None for an address that comes from elsewhere."""
        node = self._tree_of(summary).node_at(call.site)
        if node is None or (call.api and call.api.effect in _MOVES_DATA):
            return
        is_query = bool(call.api and call.api.effect in (Effect.QUEUES, Effect.CREATES, Effect.ALLOCATES))
        for argument, (value, _) in zip(node.arguments, call.arguments, strict=False):
            while isinstance(argument, tree.Cast):
                argument = argument.operand
            pointee = value.type.inner
            if pointee and pointee.kind is TypeKind.REAL:
                continue
            if isinstance(argument, tree.Unary) and argument.operator == "&":
                yield argument.operand
            elif pointee and call.api and (pointee.kind is TypeKind.POINTER or pointee.is_handle or is_query):
                yield None

    def _of_storage(self, body: FunctionTree, target: tree.Node, depth: int) -> Fate:
        name = storage_name(target)
        if name is None:
            return Fate.ESCAPES
        root = _root(target)
        if name.partition("[")[0] == root and _is_local(body, root):
            return self._in_function(body, name, depth)
        is_callers = any(parameter.name == root for parameter in body.summary.function.node.parameters)
        is_own = self._program.host.is_own(body.summary.function.item)
        is_seen = is_own and self._program.result(is_program) and not is_callers
        return max(self._anywhere(name, depth), Fate.UNTESTED if is_seen else Fate.ESCAPES)

    def _follow_anywhere(self, name: str, depth: int) -> Fate:
        bodies = map(self._tree_of, self._program.host_code)
        return max(
            (self._in_function(body, name, depth) for body in bodies if name in body.uses),
            default=Fate.UNTESTED,
        )

    def _follow_in_function(self, body: FunctionTree, name: str, depth: int) -> Fate:
        if depth > _MAX_DEPTH:
            return Fate.ESCAPES
        return max(
            (self._of_use(body, use, depth + 1) for use in body.uses.get(name, ())), default=Fate.UNTESTED
        )

    def _of_use(self, body: FunctionTree, node: tree.Node, depth: int) -> Fate:
        for parent in body.ancestors(node):
            match parent:
                case tree.Binary() if parent.operator in _TESTS:
                    return Fate.TESTED
                case tree.Unary(operator="!"):
                    return Fate.TESTED
                case tree.If() | tree.Loop() | tree.Conditional() if node is parent.condition:
                    return Fate.TESTED
                case tree.Switch() if node is parent.value:
                    return Fate.TESTED
                case tree.VariableDecl():
                    return self._in_function(body, parent.name, depth)
                case tree.Assign() if node is parent.value:
                    return self._of_storage(body, parent.target, depth)
                case tree.Jump() | tree.Braces():
                    return Fate.ESCAPES
                case tree.Call() if node in parent.arguments:
                    return self._of_argument(body, parent, parent.arguments.index(node), depth)
                case tree.Cast() | tree.Binary() | tree.Conditional() | tree.Unary(operator="&"):
                    node = parent
                case tree.Member(through_pointer=False) if node is parent.owner:
                    node = parent
                case _:
                    break
        return Fate.UNTESTED

    def _of_argument(self, body: FunctionTree, node: tree.Call, index: int, depth: int) -> Fate:
        call = body.call_of(node)
        if call is None or call.api:
            return Fate.UNTESTED
        parameters = call.callee.function.node.parameters if call.callee else []
        if call.callee is None or index >= len(parameters):
            return Fate.ESCAPES
        callee, name = self._tree_of(call.callee), parameters[index].name
        argument = node.arguments[index]
        by_address = isinstance(argument, tree.Unary) and argument.operator == "&"
        return Fate.ESCAPES if by_address else self._in_function(callee, name, depth)


def _root(node: tree.Node) -> str:
    match node:
        case (
            tree.Member(owner=inner)
            | tree.Index(base=inner)
            | tree.Unary(operand=inner)
            | tree.Cast(operand=inner)
        ):
            return _root(inner)
    return node.name if isinstance(node, tree.Name) else ""


def _is_local(body: FunctionTree, name: str) -> bool:
    variables = body.variables.get(name, [])
    return bool(variables) and not any(
        isinstance(variable.type, tree.Derived) and variable.type.kind is tree.Derivation.REFERENCE
        for variable in variables
    )


def _has_value(body: FunctionTree, target: tree.Node) -> bool:
    """Before the call. A local that is only declared has none."""
    root = _root(target)
    if not isinstance(target, tree.Name) or not _is_local(body, root):
        return True
    return body.uses[root][0] is not target or any(
        variable.initial or "static" in variable.attributes for variable in body.variables[root]
    )
