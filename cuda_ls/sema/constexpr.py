"""Runs `constexpr` functions: their locals, branches and loops."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from cuda_ls.sema.arithmetic import converted
from cuda_ls.sema.constants import Evaluator
from cuda_ls.sema.context import MAX_DEPTH, Context
from cuda_ls.sema.declarations import declare
from cuda_ls.sema.entities import Instance, Variable
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import parameter_types, written_return_type
from cuda_ls.sema.types import BOOL, UNKNOWN, Constant, Type
from cuda_ls.syntax import tree
from cuda_ls.text.structs import struct

MAX_STEPS = 5_000
"""Statements that one constant may take."""


class _Exit(Enum):
    """How a statement ends."""

    NEXT = auto()
    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()
    """Also where we give up: the result is then None."""


@struct
class _Budget:
    steps: int = MAX_STEPS


class Interpreter(Evaluator):
    """Of one call, or of one expression outside any."""

    def __init__(self, context: Context, budget: _Budget | None = None, returns: Type = UNKNOWN) -> None:
        super().__init__(context)
        self._budget = budget or _Budget()
        self._returns = returns
        self._locals: set[Variable] = set()
        self.result: Constant | None = None

    def elsewhere(self, context: Context) -> Interpreter:
        return Interpreter(context, self._budget)

    def call(self, instance: Instance, arguments: list[Constant]) -> Constant | None:
        function, context = instance.function, self.context
        can_run = "constexpr" in function.attributes and not function.is_ambiguous and not function.node.pack
        if not can_run or not function.node.body or context.depth >= MAX_DEPTH:
            return None
        inside = context.elsewhere(function.item, Scope(instance.scope))
        callee = Interpreter(inside, self._budget, written_return_type(context, instance))
        for index, type in enumerate(parameter_types(context, instance)):
            # A change through a reference would have to reach the caller.
            if type.inner and not type.inner.is_const:
                return None
            value = converted(arguments[index], type) if index < len(arguments) else None
            if index >= len(arguments) and (default := function.default(index)):
                value = self.elsewhere(context.elsewhere(default[1], instance.scope)).initial_value(
                    default[0], type
                )
            callee._add(function.node.parameters[index], type, value)
        callee.run(function.node.body().block)
        return callee.result

    def assign(self, target: tree.Node, value: Constant | None) -> Constant | None:
        variable = self.context.lookup(target) if isinstance(target, tree.Name) else None
        if not isinstance(variable, Variable) or variable not in self._locals:
            return None
        variable.value = converted(value, variable.type)
        return variable.value

    def _add(self, node: tree.VariableDecl, type: Type, value: Constant | None) -> None:
        variable = Variable(type.value_type, self.context.site(node), node, value=value, is_evaluated=True)
        self.context.scope.names[node.name] = variable
        self._locals.add(variable)

    def run(self, node: tree.Node | None) -> _Exit:
        if node is None:
            return _Exit.NEXT
        self._budget.steps -= 1
        handler = _HANDLERS.get(type(node))
        if handler is None or self._budget.steps < 0:
            return _Exit.RETURN
        outer = self.context.scope
        if isinstance(node, (tree.If, tree.Loop)) or (isinstance(node, tree.Block) and node.is_scope):
            self.context.scope = Scope(outer)
        ending = handler(self, node)
        self.context.scope = outer
        return ending

    def _block(self, node: tree.Block) -> _Exit:
        endings = map(self.run, node.statements)
        return next((ending for ending in endings if ending is not _Exit.NEXT), _Exit.NEXT)

    def _declaration(self, node: tree.Node) -> _Exit:
        declare(node, self.context.item, self.context.scope)
        return _Exit.NEXT

    def _variable(self, node: tree.VariableDecl) -> _Exit:
        type = self.context.declared_type(node)
        value = self.initial_value(node.initial, type) if node.initial else None
        self._add(node, type, value)
        is_followed = (value or not node.initial) and type.value_type is type
        return _Exit.NEXT if is_followed else _Exit.RETURN

    def _expression(self, node: tree.Expression) -> _Exit:
        return _Exit.NEXT if self.evaluate(node.value) else _Exit.RETURN

    def _holds(self, condition: tree.Node | None) -> bool | None:
        value = converted(self.evaluate(condition), BOOL) if condition else Constant(BOOL, 1)
        return bool(value.value) if value else None

    def _if(self, node: tree.If) -> _Exit:
        holds = self._holds(node.condition) if self.run(node.setup) is _Exit.NEXT else None
        return _Exit.RETURN if holds is None else self.run(node.then if holds else node.otherwise)

    def _loop(self, node: tree.Loop) -> _Exit:
        setup = node.setup
        if setup and not isinstance(setup, tree.Block):
            setup = tree.Expression(setup.start, setup.end, setup)
        if node.over or self.run(setup) is not _Exit.NEXT:
            return _Exit.RETURN
        holds = self._holds(node.condition) if node.tests_first else True
        while holds:
            ending = self.run(node.body)
            if ending is _Exit.BREAK:
                return _Exit.NEXT
            if ending is _Exit.RETURN or (node.step and not self.evaluate(node.step)):
                return _Exit.RETURN
            holds = self._holds(node.condition)
        return _Exit.RETURN if holds is None else _Exit.NEXT

    def _jump(self, node: tree.Jump) -> _Exit:
        if node.kind is tree.JumpKind.RETURN and node.value:
            self.result = self.initial_value(node.value, self._returns)
        return _JUMPS.get(node.kind, _Exit.RETURN)


_JUMPS = {tree.JumpKind.BREAK: _Exit.BREAK, tree.JumpKind.CONTINUE: _Exit.CONTINUE}
_HANDLERS: dict[type, Callable[[Interpreter, Any], _Exit]] = {
    tree.Block: Interpreter._block,
    tree.VariableDecl: Interpreter._variable,
    tree.Expression: Interpreter._expression,
    tree.If: Interpreter._if,
    tree.Loop: Interpreter._loop,
    tree.Jump: Interpreter._jump,
    **dict.fromkeys((tree.Alias, tree.Using, tree.Enum, tree.Record), Interpreter._declaration),
}
