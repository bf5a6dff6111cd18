"""Follows a function as if one of its calls failed, and says what becomes of the last error."""

import enum
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.errors.reactions import Reaction, Reactions
from cuda_ls.analysis.errors.statuses import checks_last_error, clears_last_error
from cuda_ls.analysis.function_trees import FunctionTree, body_of, storage_name
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.statuses import RUNTIME, family_of_constant
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.syntax import tree

ANY_ERROR = "any error"
_ROUNDS = 2

_Value = str | bool | None
"""A status by its name, a truth, or None where it is not known."""


class Touch(enum.Enum):
    """What a call does to a last error that is left from before."""

    NONE = enum.auto()
    CLEARS = enum.auto()
    """Or it may."""
    CHECKS = enum.auto()


class _State(NamedTuple):
    has_failed: bool = False
    holders: frozenset[str] = frozenset()
    """The variables that hold the failure."""
    has_launched: bool = False
    has_allocated: bool = False
    """In place of the allocation that failed."""
    is_retrying: bool = False
    """The failure has kept a loop going."""


class _Cleared(Exception):
    """On some path the error may be cleared, or we cannot follow that path."""


class Fate(NamedTuple):
    blamed: CallSite | None = None
    """A check of a later launch that gets the failure."""
    outlives_function: bool = False
    rereads: tuple[Cursor, ...] = ()
    """The calls that ask for the last error next."""


def touch_of(summary: Summary, call: CallSite) -> Touch:
    if call.api:
        if clears_last_error(summary, call) or call.api.name in ("cudaDeviceReset", "cudaThreadExit"):
            return Touch.CLEARS
        return Touch.CHECKS if checks_last_error(summary, call) else Touch.NONE
    if call.callee is None:
        return Touch.NONE if call.is_standard else Touch.CLEARS
    functions = [call.callee]
    for function in functions:
        functions += [callee for callee in function.callees if callee not in functions]
        if function.is_damaged or any(clears_last_error(function, inner) for inner in function.calls):
            return Touch.CLEARS
    return Touch.CHECKS if checks_last_error(summary, call) else Touch.NONE


def fate_of(body: FunctionTree, reactions: Reactions, failing: CallSite, error: str) -> Fate:
    """A failure with `ANY_ERROR` counts as tolerated only once the function has allocated again."""
    paths = _Paths(body, reactions, failing, error)
    try:
        for state in paths.statement(next(body_of(body.summary.function)), {_State()}):
            paths.leave(state)
    except _Cleared:
        return Fate(rereads=tuple(paths.rereads))
    return Fate(paths.blamed, paths.outlives, tuple(paths.rereads))


class _Paths:
    def __init__(self, body: FunctionTree, reactions: Reactions, failing: CallSite, error: str) -> None:
        self.body, self.reactions, self.failing, self.error = body, reactions, failing, error
        self.blamed: CallSite | None = None
        self.outlives = False
        self.rereads: list[Cursor] = []
        self.breaks: set[_State] = set()
        self.continues: set[_State] = set()
        self.reacting = 0
        """How many branches around this code the failure has decided."""
        self.state: _State | None = None
        """Of the expression that is being evaluated. None once it has ended the program."""

    def _is_tolerated(self, state: _State) -> bool:
        return state.has_failed and (self.error != ANY_ERROR or state.has_allocated)

    def leave(self, state: _State) -> None:
        self.outlives |= self._is_tolerated(state)

    def statement(self, cursor: Cursor, states: set[_State]) -> set[_State]:
        """Gives the states in which its end is reached."""
        match node := cursor.node:
            case tree.Block() | tree.Maybe():
                for inner in cursor.children():
                    states = self.statement(inner, states)
                return states
            case tree.If():
                return self._if(cursor, node, self._part(cursor, node.setup, states))
            case tree.Loop():
                return self._loop(cursor, node, self._part(cursor, node.setup, states))
            case tree.Jump():
                for state in states:
                    self._jump(cursor, node, state)
                return set()
            case tree.Try():
                return self._part(cursor, node.body, states)
            case tree.Switch() | tree.Damaged():
                if any(state.has_failed for state in states) or cursor.site.contains(self.failing.site):
                    raise _Cleared
                return states
        return {after for state in states if (after := self._evaluate(cursor, state)[0])}

    def _part(self, cursor: Cursor, node: tree.Node | None, states: set[_State]) -> set[_State]:
        return self.statement(cursor.child(node), states) if node else states

    def _if(self, cursor: Cursor, node: tree.If, states: set[_State]) -> set[_State]:
        ends: set[_State] = set()
        ways: dict[tuple[bool, bool], set[_State]] = {}
        for state in states:
            after, value = self._evaluate(cursor.child(node.condition), state)
            truth = _truth(value)
            for way in (True, False) if truth is None else (truth,):
                ways.setdefault((way, truth is not None), set()).update([after] if after else [])
        for (way, is_decided), entering in ways.items():
            self.reacting += is_decided
            ends |= self._part(cursor, node.then if way else node.otherwise, entering)
            self.reacting -= is_decided
        return ends

    def _loop(self, cursor: Cursor, node: tree.Loop, states: set[_State]) -> set[_State]:
        outer, ends, seen = (self.breaks, self.continues), set[_State](), set[_State]()
        self.breaks = ends
        for count in range(_ROUNDS + 1):
            if node.tests_first or count:
                tested = [self._test(cursor, node, state) for state in states]
                ends |= {after for after, truth in tested if after and truth is not True}
                states = {after for after, truth in tested if after and truth is not False}
            # Only a failure is worth another round.
            states = {state for state in states - seen if not count or state.has_failed}
            if not states:
                break
            seen |= states
            self.continues = set()
            states = self._part(cursor, node.body, states)
            states = self._part(cursor, node.step, states | self.continues)
        self.breaks, self.continues = outer
        return ends

    def _test(self, cursor: Cursor, node: tree.Loop, state: _State) -> tuple[_State | None, bool | None]:
        if node.condition is None:
            return state, None if node.over else True
        after, value = self._evaluate(cursor.child(node.condition), state)
        if after and after.has_failed and _truth(value) and not isinstance(node.condition, tree.Literal):
            after = after._replace(is_retrying=True)
        return after, _truth(value)

    def _jump(self, cursor: Cursor, node: tree.Jump, state: _State) -> None:
        after, value = self._evaluate(cursor.child(node.value), state) if node.value else (state, None)
        if after is None or node.kind is tree.JumpKind.THROW:
            return
        if node.kind is tree.JumpKind.GOTO and after.has_failed:
            raise _Cleared
        if node.kind in (tree.JumpKind.BREAK, tree.JumpKind.CONTINUE):
            (self.breaks if node.kind is tree.JumpKind.BREAK else self.continues).add(after)
        elif isinstance(value, str):
            self.outlives |= value == RUNTIME.success and self._is_tolerated(after)
        elif node.value is None or not self.reacting or (after.has_allocated and value is None):
            self.leave(after)  # Any other value may tell the caller of the failure.

    def _evaluate(self, cursor: Cursor, state: _State) -> tuple[_State | None, _Value]:
        self.state = state
        value = self._value(cursor)
        return self.state, value

    def _value(self, cursor: Cursor) -> _Value:
        node = cursor.node
        if self.state is None or isinstance(node, tree.Lambda):
            return None
        match node:
            case tree.Literal(value=int(number)):
                return number != 0
            case tree.Name(name=name) if family_of_constant(name) is RUNTIME:
                return name
            case tree.Name() | tree.Member() if storage_name(node) in self.state.holders:
                return self.error
            case tree.Cast(operand=operand):
                return self._value(cursor.child(operand))
            case tree.Unary(operator="!", operand=operand):
                truth = _truth(self._value(cursor.child(operand)))
                return None if truth is None else not truth
            case tree.Binary(operator="&&" | "||", left=left, right=right):
                decisive, first = node.operator == "||", _truth(self._value(cursor.child(left)))
                second = first if first is decisive else _truth(self._value(cursor.child(right)))
                return second if second is decisive or first is not None else None
            case tree.Binary(operator="==" | "!=", left=left, right=right):
                is_equal = _are_equal(self._value(cursor.child(left)), self._value(cursor.child(right)))
                return None if is_equal is None else is_equal == (node.operator == "==")
            case tree.Assign(operator="", target=target, value=value):
                return self._store(storage_name(target), self._value(cursor.child(value)))
            case tree.VariableDecl(name=name, initial=initial):
                return self._store(name, self._value(cursor.child(initial)) if initial else None)
            case tree.Braces(elements=[only]):
                return self._value(cursor.child(only))
        values = [self._value(child) for child in cursor.children()]
        return self._call(cursor, node, values) if isinstance(node, tree.Call) else None

    def _store(self, name: str | None, value: _Value) -> _Value:
        if self.state and name:
            holders = self.state.holders - {name}
            is_failure = self.state.has_failed and value == self.error
            self.state = self.state._replace(holders=holders | {name} if is_failure else holders)
        return value

    def _call(self, cursor: Cursor, node: tree.Call, values: list[_Value]) -> _Value:
        state, call = self.state, self.body.call_of(cursor)
        if state is None:
            return None
        if call is self.failing and not state.has_failed:
            self.state = _State(has_failed=True)
            return self.error
        if isinstance(node.callee, tree.Name) and node.callee.name == "__builtin_expect":
            return values[1]
        if _ends_program(node, call, values[1:]):
            self.state = None
        elif state.has_failed:
            self._after_failure(cursor, call, state, values[1:], node.launch is not None)
        return None

    def _after_failure(
        self, cursor: Cursor, call: CallSite | None, state: _State, values: list[_Value], launches: bool
    ) -> None:
        launches |= bool(call and call.callee and call.callee.launches)
        if call is None:
            self.state = state._replace(has_launched=state.has_launched or launches)
            return
        if call.callee and self.error in values:
            reaction = self.reactions.to_parameter(call.callee, values.index(self.error))
            if reaction > Reaction.RETURNS:
                self.state = None
                return
        allocates = any(
            step.effect is Effect.ALLOCATES for step in (call.callee.transfers if call.callee else [])
        ) or bool(call.api and call.api.effect is Effect.ALLOCATES)
        falls_back = allocates and (self.reacting > 0 or (call is self.failing and state.is_retrying))
        self.state = state = state._replace(
            has_launched=state.has_launched or launches, has_allocated=state.has_allocated or falls_back
        )
        touch = touch_of(self.body.summary, call)
        if touch is Touch.CHECKS and state.has_launched:
            self.blamed = self.blamed or (call if self._is_tolerated(state) else None)
            self.state = None
        elif touch is not Touch.NONE:
            self.rereads += [cursor] if call.name == self.failing.name and self.reacting else []
            raise _Cleared


def _ends_program(node: tree.Call, call: CallSite | None, arguments: list[_Value]) -> bool:
    if isinstance(node.callee, tree.Name) and node.callee.name == "assert":
        return arguments[:1] == [False]
    if call and call.callee:
        return not call.callee.returns
    return bool(call and call.api and call.api.effect is Effect.EXITS)


def _truth(value: _Value) -> bool | None:
    return value != RUNTIME.success if isinstance(value, str) else value


def _are_equal(first: _Value, second: _Value) -> bool | None:
    first, second = (RUNTIME.success if value is False else value for value in (first, second))
    if not isinstance(first, str) or not isinstance(second, str):
        return None
    return (
        None if ANY_ERROR in (first, second) and RUNTIME.success not in (first, second) else first == second
    )
