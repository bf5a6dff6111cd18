"""What the program does once it has seen that a call failed."""

from enum import IntEnum

from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.errors.statuses import checks_last_error
from cuda_ls.analysis.function_trees import FunctionTree, function_trees, storage_name
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.statuses import FAMILIES
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.walk.unseen import CHECK_LIKE
from cuda_ls.syntax import tree

_SUCCESSES = {family.success for family in FAMILIES}
_MAX_DEPTH = 12


class Reaction(IntEnum):
    """How the program reacts to a failure, the mildest way first. What we cannot follow continues."""

    CONTINUES = 0
    RETURNS = 1
    """It returns from the function, or jumps to a label."""
    THROWS = 2
    EXITS = 3


class Reactions:
    def __init__(self, program: Program) -> None:
        self._tree_of = program.result(function_trees)
        self._to_last_error: dict[Summary, Reaction] = {}

    def to(self, summary: Summary, call: CallSite) -> Reaction:
        body = self._tree_of(summary)
        cursor = body.cursor_of(call)
        return self._follow(body, cursor, True, 0) if cursor else Reaction.CONTINUES

    def to_parameter(self, summary: Summary, index: int, depth: int = 0) -> Reaction:
        """How a function reacts when this parameter holds a failure."""
        parameters = summary.function.node.parameters
        name = parameters[index].name if index < len(parameters) else ""
        return self._of_variable(self._tree_of(summary), name, 0, True, depth)

    def to_last_error(self, summary: Summary) -> Reaction:
        """The mildest reaction to the last error in a function and its callees."""
        if summary not in self._to_last_error:
            found = (self.as_reader(summary, call) for call in summary.calls)
            self._to_last_error[summary] = min(found, default=Reaction.EXITS)
        return self._to_last_error[summary]

    def as_reader(self, summary: Summary, call: CallSite) -> Reaction:
        """How a call reacts to a pending last error. One that never reads it counts as the gravest."""
        if call.api:
            return self.to(summary, call) if call.api.effect is Effect.READS_LAST_ERROR else Reaction.EXITS
        if call.callee is None:
            return Reaction.EXITS
        reaction = self.to_last_error(call.callee)
        if reaction is Reaction.RETURNS:
            return self.to(summary, call) if checks_last_error(summary, call) else Reaction.CONTINUES
        return reaction

    def _follow(self, body: FunctionTree, value: Cursor, is_true: bool, depth: int) -> Reaction:
        """Follow a value that tells of a failure to what it decides. `is_true` is its truth on a failure."""
        outer, node = value.parent, value.node
        if outer is None or depth > _MAX_DEPTH:
            return Reaction.CONTINUES
        if (outer_is_true := _truth_passed_on(outer.node, is_true)) is not None:
            return self._follow(body, outer, outer_is_true, depth + 1)
        match parent := outer.node:
            case tree.VariableDecl():
                return self._of_variable(body, parent.name, node.end, is_true, depth + 1)
            case tree.Assign() if node is parent.value:
                stored = self._of_variable(body, storage_name(parent.target), node.end, is_true, depth + 1)
                return max(stored, self._follow(body, outer, is_true, depth + 1))
            case tree.If() if node is parent.condition:
                return self._of_test(body, outer, is_true)
            case tree.Jump():
                return self._of_statement(body, outer)
            case tree.Call() if node in parent.arguments:
                return self._of_argument(body, outer, parent.arguments.index(node), is_true, depth + 1)
        return Reaction.CONTINUES

    def _of_variable(
        self, body: FunctionTree, name: str | None, start: int, is_true: bool, depth: int
    ) -> Reaction:
        """The first use that ends the function decides, unless an earlier one tests for a certain error."""
        for use in body.uses_from(name, start):
            assert use.parent
            parent = use.parent.node
            if isinstance(parent, tree.Assign) and parent.target is use.node and not parent.operator:
                break
            is_comparison = use.parent.operator in ("==", "!=")
            reaction = self._follow(body, use, is_true, depth + 1)
            if reaction or (is_comparison and not _compares_with_success(parent)):
                return reaction
        return Reaction.CONTINUES

    def _of_argument(
        self, body: FunctionTree, cursor: Cursor, position: int, is_true: bool, depth: int
    ) -> Reaction:
        name, call = cursor.callee and storage_name(cursor.callee.node), body.call_of(cursor)
        if name == "__builtin_expect":
            return self._follow(body, cursor, is_true, depth)
        if name == "assert" and not is_true:
            return Reaction.EXITS
        if call is None or call.callee is None:
            return Reaction.EXITS if call and CHECK_LIKE.search(call.name) else Reaction.CONTINUES
        reaction = self.to_parameter(call.callee, position, depth)
        return reaction if reaction > Reaction.RETURNS and is_true else Reaction.CONTINUES

    def _of_test(self, body: FunctionTree, cursor: Cursor, is_true: bool) -> Reaction:
        test, block = cursor.node, cursor.parent
        assert isinstance(test, tree.If)
        if branch := test.then if is_true else test.otherwise:
            return self._of_statement(body, cursor.child(branch))
        # After `if (status == cudaSuccess) return;`, the rest of the block is for failures.
        returns_on_success = self._of_statement(body, cursor.child(test.then)) is Reaction.RETURNS
        if returns_on_success and block and isinstance(block.node, tree.Block):
            return self._of_statements(body, block.children()[block.node.statements.index(test) + 1 :])
        return Reaction.CONTINUES

    def _of_statements(self, body: FunctionTree, statements: list[Cursor]) -> Reaction:
        found = (self._of_statement(body, statement) for statement in statements)
        return next(filter(None, found), Reaction.CONTINUES)

    def _of_statement(self, body: FunctionTree, cursor: Cursor) -> Reaction:
        function = body.summary.function
        match node := cursor.node:
            case tree.Block():
                return self._of_statements(body, cursor.children())
            case tree.Loop(tests_first=False):
                return self._of_statement(body, cursor.child(node.body))
            # `if (abort) exit(code);`, where the flag is a parameter that is rarely passed.
            case tree.If(condition=tree.Name(name=flag)) if any(
                parameter.name == flag for parameter in function.node.parameters
            ):
                return self._of_statement(body, cursor.child(node.then))
            case tree.Jump(kind=tree.JumpKind.THROW):
                return Reaction.THROWS
            case tree.Jump(kind=tree.JumpKind.RETURN | tree.JumpKind.GOTO):
                leaves_main = function.name == "main" and not cursor.enclosing(tree.Lambda)
                return Reaction.EXITS if leaves_main and _is_failure_code(node.value) else Reaction.RETURNS
            case tree.Expression(value=tree.Call() as called) if call := body.call_of(cursor.child(called)):
                return _of_call(call, function.name == "main")
        return Reaction.CONTINUES


def _truth_passed_on(outer: tree.Node, is_true: bool) -> bool | None:
    """The truth of an expression, given that of one operand. None if that operand does not decide it."""
    match outer:
        case tree.Cast():
            return is_true
        case tree.Unary(operator="!"):
            return not is_true
        case tree.Binary(operator="==" | "!=") if _compares_with_success(outer):
            return is_true == (outer.operator == "!=")
        case tree.Binary() if outer.operator == ("||" if is_true else "&&"):
            return is_true
    return None


def _is_failure_code(value: tree.Node | None) -> bool:
    match value:
        case None | tree.Name(name="EXIT_SUCCESS"):
            return False
        case tree.Literal():
            return bool(value.value)
    return True


def _of_call(call: CallSite, is_in_main: bool) -> Reaction:
    if call.api and call.api.effect is Effect.EXITS:
        succeeds = bool(call.arguments) and call.arguments[0].value.constant == 0
        return Reaction.RETURNS if succeeds and is_in_main else Reaction.EXITS
    if call.callee and not call.callee.returns:
        throws = any(kind is tree.JumpKind.THROW for kind, _ in call.callee.jumps)
        return Reaction.THROWS if throws else Reaction.EXITS
    return Reaction.CONTINUES


def _compares_with_success(comparison: tree.Node) -> bool:
    return isinstance(comparison, tree.Binary) and any(
        (isinstance(side, tree.Name) and side.name in _SUCCESSES)
        or (isinstance(side, tree.Literal) and side.value == 0)
        for side in (comparison.left, comparison.right)
    )
