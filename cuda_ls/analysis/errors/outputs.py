"""Whether the program may learn of a call's failure from what the call was to write."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache

from cuda_ls.analysis.cursor import Cursor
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
    """What becomes of a value that a call writes."""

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
            # A failed allocation writes null. Other calls write nothing when they fail, so a test
            # tells of that only if the variable had a value before.
            elif allocates or _has_value(body, target.node):
                fates.append(self._of_storage(body, target.node, 0))
        return max(fates)

    def is_tested_at_once(self, summary: Summary, call: CallSite) -> bool:
        """The next `if` looks at a pointer or a count that a failure leaves at zero, before any other use."""
        if call.api is None or not (
            call.api.effect is Effect.ALLOCATES or call.api.name == "cudaGetDeviceCount"
        ):
            return False
        body, target = self._tree_of(summary), next(self.targets(summary, call), None)
        later = body.uses_from(storage_name(target.node), call.site.end) if target else []
        operation = later[0].parent if later else None
        if target is None or operation is None or operation.operator not in ("!", "==", "<", "<="):
            return False
        test = operation.enclosing(tree.If)
        if test is None or test.parent is None or not isinstance(test.node, tree.If):
            return False
        is_in_scope = any(outer.node is test.parent.node for outer in target.ancestors())
        return is_in_scope and operation.node.end <= test.node.condition.end

    def targets(self, summary: Summary, call: CallSite) -> Iterator[Cursor | None]:
        """The `x` of each `&x` that a call may write. None for an address that comes from elsewhere."""
        cursor = self._tree_of(summary).cursor_of(call)
        if cursor is None or (call.api and call.api.effect in _MOVES_DATA):
            return
        is_query = bool(call.api and call.api.effect in (Effect.QUEUES, Effect.CREATES, Effect.ALLOCATES))
        for written, (value, _) in zip(cursor.arguments, call.arguments, strict=False):
            argument, pointee = written.without_casts(), value.type.inner
            if pointee and pointee.kind is TypeKind.REAL:
                continue
            if isinstance(argument.node, tree.Unary) and argument.operator == "&":
                yield argument.child(argument.node.operand)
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

    def _of_use(self, body: FunctionTree, use: Cursor, depth: int) -> Fate:
        while use.parent and _passes_on(use.parent.node, use.node):
            use = use.parent
        if use.parent is None:
            return Fate.UNTESTED
        match parent := use.parent.node:
            case _ if _tests(parent, use.node):
                return Fate.TESTED
            case tree.VariableDecl():
                return self._in_function(body, parent.name, depth)
            case tree.Assign() if use.node is parent.value:
                return self._of_storage(body, parent.target, depth)
            case tree.Jump() | tree.Braces():
                return Fate.ESCAPES
            case tree.Call() if use.node in parent.arguments:
                return self._of_argument(body, use.parent, parent.arguments.index(use.node), depth)
        return Fate.UNTESTED

    def _of_argument(self, body: FunctionTree, cursor: Cursor, position: int, depth: int) -> Fate:
        call = body.call_of(cursor)
        if call is None or call.api:
            return Fate.UNTESTED
        parameters = call.callee.function.node.parameters if call.callee else []
        if call.callee is None or position >= len(parameters):
            return Fate.ESCAPES
        argument = cursor.arguments[position].node
        if isinstance(argument, tree.Unary) and argument.operator == "&":
            return Fate.ESCAPES
        return self._in_function(self._tree_of(call.callee), parameters[position].name, depth)


def _tests(parent: tree.Node, operand: tree.Node) -> bool:
    match parent:
        case tree.Binary():
            return parent.operator in _TESTS
        case tree.Unary():
            return parent.operator == "!"
        case tree.If() | tree.Loop() | tree.Conditional():
            return operand is parent.condition
        case tree.Switch():
            return operand is parent.value
    return False


def _passes_on(parent: tree.Node, operand: tree.Node) -> bool:
    """The parent's value is computed from the operand, so a test of it is a test of the operand."""
    match parent:
        case tree.Cast() | tree.Binary() | tree.Conditional() | tree.Unary(operator="&"):
            return not _tests(parent, operand)
        case tree.Member(through_pointer=False):
            return operand is parent.owner
    return False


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


def _declarations(body: FunctionTree, name: str) -> list[tree.VariableDecl]:
    nodes = (cursor.node for cursor in body.variables.get(name, ()))
    return [node for node in nodes if isinstance(node, tree.VariableDecl)]


def _is_local(body: FunctionTree, name: str) -> bool:
    variables = _declarations(body, name)
    return bool(variables) and not any(
        isinstance(variable.type, tree.Derived) and variable.type.kind is tree.Derivation.REFERENCE
        for variable in variables
    )


def _has_value(body: FunctionTree, target: tree.Node) -> bool:
    """The target has a value before the call. A local that is only declared has none."""
    root = _root(target)
    if not isinstance(target, tree.Name) or not _is_local(body, root):
        return True
    return body.uses[root][0].node is not target or any(
        variable.initial or "static" in variable.attributes for variable in _declarations(body, root)
    )
