"""What the program does once it has seen that a call failed."""

from bisect import bisect_left
from enum import IntEnum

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
    """The mildest first. What we cannot follow counts as carrying on."""

    CONTINUES = 0
    RETURNS = 1
    """Or jumps to a label."""
    THROWS = 2
    EXITS = 3


class Reactions:
    def __init__(self, program: Program) -> None:
        self._tree_of = program.result(function_trees)
        self._to_last_error: dict[Summary, Reaction] = {}

    def to(self, summary: Summary, call: CallSite) -> Reaction:
        body = self._tree_of(summary)
        node = body.node_at(call.site)
        return self._follow(body, node, True, 0) if node else Reaction.CONTINUES

    def to_parameter(self, summary: Summary, index: int, depth: int = 0) -> Reaction:
        """When it holds a failure."""
        parameters = summary.function.node.parameters
        name = parameters[index].name if index < len(parameters) else ""
        return self._of_variable(self._tree_of(summary), name, 0, True, depth)

    def to_last_error(self, summary: Summary) -> Reaction:
        """The mildest of those to the last error, in a function and its callees."""
        if summary not in self._to_last_error:
            found = (self.as_reader(summary, call) for call in summary.calls)
            self._to_last_error[summary] = min(found, default=Reaction.EXITS)
        return self._to_last_error[summary]

    def as_reader(self, summary: Summary, call: CallSite) -> Reaction:
        """How a call takes an error that is pending. One that leaves it alone counts as the gravest."""
        if call.api:
            return self.to(summary, call) if call.api.effect is Effect.READS_LAST_ERROR else Reaction.EXITS
        if call.callee is None:
            return Reaction.EXITS
        reaction = self.to_last_error(call.callee)
        if reaction is Reaction.RETURNS:
            return self.to(summary, call) if checks_last_error(summary, call) else Reaction.CONTINUES
        return reaction

    def _follow(self, body: FunctionTree, node: tree.Node, is_true: bool, depth: int) -> Reaction:
        """`is_true` is what the node's value is on a failure."""
        parent = body.parents.get(node)
        if parent is None or depth > _MAX_DEPTH:
            return Reaction.CONTINUES
        match parent:
            case tree.Cast():
                return self._follow(body, parent, is_true, depth + 1)
            case tree.Unary(operator="!"):
                return self._follow(body, parent, not is_true, depth + 1)
            case tree.Binary(operator="==" | "!=") if _compares_with_success(parent):
                return self._follow(body, parent, is_true == (parent.operator == "!="), depth + 1)
            case tree.Binary() if parent.operator == ("||" if is_true else "&&"):
                return self._follow(body, parent, is_true, depth + 1)
            case tree.VariableDecl():
                return self._of_variable(body, parent.name, node.end, is_true, depth + 1)
            case tree.Assign() if node is parent.value:
                stored = self._of_variable(body, storage_name(parent.target), node.end, is_true, depth + 1)
                return max(stored, self._follow(body, parent, is_true, depth + 1))
            case tree.If() if node is parent.condition:
                return self._of_test(body, parent, is_true)
            case tree.Jump():
                return self._of_statement(body, parent)
            case tree.Call() if node in parent.arguments:
                return self._of_argument(body, parent, node, is_true, depth + 1)
        return Reaction.CONTINUES

    def _of_variable(
        self, body: FunctionTree, name: str | None, start: int, is_true: bool, depth: int
    ) -> Reaction:
        """Its first use that ends the function decides, unless one before it singles out an error."""
        uses = body.uses.get(name or "", [])
        for index in range(bisect_left(uses, start, key=lambda use: use.start), len(uses)):
            parent = body.parents[uses[index]]
            if isinstance(parent, tree.Assign) and parent.target is uses[index] and not parent.operator:
                break
            is_comparison = isinstance(parent, tree.Binary) and parent.operator in ("==", "!=")
            reaction = self._follow(body, uses[index], is_true, depth + 1)
            if reaction or (is_comparison and not _compares_with_success(parent)):
                return reaction
        return Reaction.CONTINUES

    def _of_argument(
        self, body: FunctionTree, node: tree.Call, argument: tree.Node, is_true: bool, depth: int
    ) -> Reaction:
        name, call = storage_name(node.callee), body.call_of(node)
        if name == "__builtin_expect":
            return self._follow(body, node, is_true, depth)
        if name == "assert" and not is_true:
            return Reaction.EXITS
        if call is None or call.callee is None:
            return Reaction.EXITS if call and CHECK_LIKE.search(call.name) else Reaction.CONTINUES
        reaction = self.to_parameter(call.callee, node.arguments.index(argument), depth)
        return reaction if reaction > Reaction.RETURNS and is_true else Reaction.CONTINUES

    def _of_test(self, body: FunctionTree, test: tree.If, is_true: bool) -> Reaction:
        if branch := test.then if is_true else test.otherwise:
            return self._of_statement(body, branch)
        # After `if (status == cudaSuccess) return;`, the rest of the block is for failures.
        block = body.parents.get(test)
        if isinstance(block, tree.Block) and self._of_statement(body, test.then) is Reaction.RETURNS:
            return self._of_statements(body, block.statements[block.statements.index(test) + 1 :])
        return Reaction.CONTINUES

    def _of_statements(self, body: FunctionTree, statements: list[tree.Node]) -> Reaction:
        found = (self._of_statement(body, statement) for statement in statements)
        return next(filter(None, found), Reaction.CONTINUES)

    def _of_statement(self, body: FunctionTree, node: tree.Node) -> Reaction:
        function = body.summary.function
        match node:
            case tree.Block():
                return self._of_statements(body, node.statements)
            case tree.Loop(tests_first=False):
                return self._of_statement(body, node.body)
            # `if (abort) exit(code);`, where the flag is a parameter that is rarely passed.
            case tree.If(condition=tree.Name(name=flag)) if any(
                parameter.name == flag for parameter in function.node.parameters
            ):
                return self._of_statement(body, node.then)
            case tree.Jump(kind="throw"):
                return Reaction.THROWS
            case tree.Jump(kind="return" | "goto"):
                succeeds = isinstance(node.value, tree.Literal) and not node.value.value
                succeeds |= isinstance(node.value, tree.Name) and node.value.name == "EXIT_SUCCESS"
                in_lambda = any(isinstance(outer, tree.Lambda) for outer in body.ancestors(node))
                fails_program = function.name == "main" and node.value and not succeeds and not in_lambda
                return Reaction.EXITS if fails_program else Reaction.RETURNS
            case tree.Expression(value=tree.Call() as called) if call := body.call_of(called):
                if call.api and call.api.effect is Effect.EXITS:
                    succeeds = bool(call.arguments) and call.arguments[0].value.constant == 0
                    return Reaction.RETURNS if succeeds and function.name == "main" else Reaction.EXITS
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
