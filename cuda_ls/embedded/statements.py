"""Follows Python's statements in order, into the functions that they call and then into all the others."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from cuda_ls.embedded.calls import Call
from cuda_ls.embedded.expressions import Expressions
from cuda_ls.embedded.numbers import term_of
from cuda_ls.embedded.parsing import Parsed
from cuda_ls.embedded.scopes import CHANGING, Cell, Function, Instance, Scope, stored_names
from cuda_ls.embedded.values import Array, Imported, Module, Term, Value, either, elements, is_small
from cuda_ls.text.source import Source

_MAX_DEPTH = 5
_MAX_STEPS = 200_000
"""Beyond these, each function is looked at only once."""
_EXPECTING_FAILURE = ("raises", "assertRaises", "assertRaisesRegex")

_Names = dict[str, Value]


class Statements(Expressions):
    def __init__(self, host: Source, file_name: str) -> None:
        super().__init__(host, file_name)
        self._functions: dict[ast.AST, Function] = {}
        self._called: set[str] = set()
        self._running: list[tuple[Function, list[Value]]] = []
        """Each with what it may return."""

    def survey(self, parsed: Parsed) -> None:
        """Notes what code may do from afar. All cells come here before any is run."""
        for node in (inner for statement in parsed.statements for inner in ast.walk(statement)):
            match node:
                case ast.Global(names) | ast.Nonlocal(names):
                    self.shared_names.update(names)
                case ast.Attribute(_, name, ast.Store()):
                    self.attribute_stores[name] += 1
                case ast.Assign([ast.Attribute(_, name)], ast.Constant(None)):
                    self.attribute_stores[name] -= 1
                case ast.Call(ast.Attribute(ast.Attribute(_, name), method)) if method in CHANGING:
                    self.attribute_stores[name] += 2
                case ast.Subscript(ast.Attribute(_, name), _, ast.Store()):
                    self.attribute_stores[name] += 2
                case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
                    self._called.add(name)

    def run_cell(self, cell: Cell, parsed: Parsed, is_own_file: bool) -> None:
        outer, self.cell = self.scope, cell
        if is_own_file:
            self.scope = Scope()
        if not parsed.statements:
            self.scope.forget(cell.assigned.get(0, ()) & self.scope.names.keys())
        for statement in parsed.statements:
            self._run([statement])
        self.scope = outer

    def finish(self) -> list[Module]:
        """Functions that nothing has called get unknown arguments. Those that call the others go first."""
        while waiting := [function for function in self._functions.values() if not function.has_run]:
            waiting.sort(key=lambda each: (each.node.name != "__init__", each.node.name in self._called))
            for function in waiting:
                if not function.has_run:
                    scope: Scope | None = function.scope
                    while scope:
                        scope.settle()
                        scope = scope.outer
                    self.region = object()
                    self._enter(function, None)
        return self.modules.all()

    def call(self, function: Function, call: Call) -> Value:
        is_running = any(function is other for other, _ in self._running)
        if is_running or len(self._running) >= _MAX_DEPTH or self.steps > _MAX_STEPS:
            return None
        parameters = function.node.args
        positional = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
        positional = positional[_takes_owner(function) :]
        names = dict(zip(positional, call.values, strict=False)) | call.names
        if call.is_complete:
            names = _defaults(parameters, self._default) | names
            if parameters.vararg:
                names[parameters.vararg.arg] = call.arguments[len(positional) :]
            if parameters.kwarg:
                own = {*positional, *(each.arg for each in parameters.kwonlyargs)}
                names[parameters.kwarg.arg] = {
                    key: value for key, value in call.names.items() if key not in own
                }
        return self._enter(function, names)

    def _default(self, node: ast.expr) -> Value:
        """Only a number or None, since the others belong to another place and time."""
        is_plain = isinstance(node, ast.Constant) and not isinstance(node.value, str | bytes)
        return self.value(node) if is_plain else Term()

    def _enter(self, function: Function, given: _Names | None) -> Value:
        """Without a caller, its parameters are free."""
        outer, returned = (self.scope, self.cell), list[Value]()
        self.scope, self.cell, function.has_run = Scope(function.scope), function.cell, True
        for index, parameter in enumerate(
            each for each in ast.walk(function.node.args) if isinstance(each, ast.arg)
        ):
            is_owner = index == 0 and _takes_owner(function)
            value = (
                function.owner
                if is_owner
                else (given or {}).get(parameter.arg, Term(parts={} if given is None else None))
            )
            self._bind(parameter.arg, value)
        self._running.append((function, returned))
        self._run(function.node.body)
        self._running.pop()
        self.scope, self.cell = outer
        result = returned[0] if returned else None
        for other in returned[1:]:
            result = either(result, other)
        return result

    def _run(self, statements: list[ast.stmt]) -> bool:
        """Whether control never gets past them."""
        return any(_HANDLERS.get(type(node), Statements._unknown)(self, node) for node in statements)

    def _unknown(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.Assert):
            if self.truth(node.test) is not True:
                self.doubt(node.test)
        else:
            self.scope.forget(stored_names([node]))
        return isinstance(node, ast.Raise | ast.Break | ast.Continue)

    def _expression(self, node: ast.Expr) -> None:
        match node.value:
            case ast.Constant():  # A docstring, or the stand-in of a line that does not parse.
                self.scope.forget(self.cell.assigned.get(self.cell.place(node)[0] - self.cell.start, ()))
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" as method), [argument]):
                old, given = elements(self.lookup(name)), self.given(argument)
                more = (given,) if method == "append" else elements(given.value)
                self.scope.bind(
                    name, Term() if old is None or more is None or not is_small(old + more) else old + more
                )
            case _:
                self.value(node.value)
                self.scope.forget(stored_names([node]))

    def _assignment(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value:
            value = self.value(node.value)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._assign(target, value)

    def _augmented(self, node: ast.AugAssign) -> None:
        old = self.given(node.target)
        new = self.operated(node.op, old, self.given(node.value))
        self._assign(node.target, old.value if isinstance(old.value, Array) else new)  # That is in place.

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self._bind(name, value)
            case ast.Tuple(targets) | ast.List(targets):
                listed = elements(value) or ()
                is_even = len(listed) == len(targets) and not any(
                    isinstance(each, ast.Starred) for each in targets
                )
                for index, each in enumerate(targets):
                    self._assign(each, listed[index].value if is_even else term_of(value).part(index))
            case ast.Starred(inner):
                self._assign(inner, Term())
            case ast.Attribute(inner) | ast.Subscript(inner):
                self._store(target, inner, value)

    def _store(self, target: ast.expr, inner: ast.expr, value: Value) -> None:
        owner = self.value(inner)
        if isinstance(owner, Instance) and isinstance(target, ast.Attribute):
            if value is not None:
                owner.attributes[target.attr] = _named(value, target.attr)
        elif isinstance(owner, Array) and isinstance(target, ast.Attribute):
            owner.dtype = owner.shape = None
        elif isinstance(inner, ast.Name) and (isinstance(owner, dict) or elements(owner) is not None):
            self.scope.forget([inner.id])

    def _bind(self, name: str, value: Value) -> None:
        self.scope.bind(name, _named(value, name))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name = f"{'.' * node.level}{node.module or ''}.{alias.name}"
                self.scope.names[alias.asname or alias.name] = Imported(name)
            else:
                top = alias.name.partition(".")[0]
                self.scope.names[alias.asname or top] = Imported(alias.name if alias.asname else top)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        known = self._functions.get(node)
        function = self._functions[node] = Function(
            node, self.cell, self.scope, has_run=bool(known and known.has_run)
        )
        self.scope.bind(node.name, function)

    def _class(self, node: ast.ClassDef) -> None:
        outer = self.scope
        self.scope = Scope(outer)
        self._run(node.body)
        instance, self.scope = Instance(self.scope.names), outer
        for name, member in instance.attributes.items():
            if isinstance(member, Function):
                member.owner, member.scope = instance, outer
            elif member is not None:
                self.attribute_stores[name] += self.attribute_stores[name] == 1
        outer.bind(node.name, instance)

    def _return(self, node: ast.Return) -> bool:
        value = self.value(node.value) if node.value else None
        if self._running:
            self._running[-1][1].append(value)
        return True

    def _if(self, node: ast.If) -> bool:
        truth = self.truth(node.test)
        if truth is not None:
            self._skim(node.orelse if truth else node.body)
            return self._run(node.body if truth else node.orelse)
        before = dict(self.scope.names)
        self.doubt(node.test)
        doubted = {name: value for name, value in self.scope.names.items() if value is not before.get(name)}
        ends = self._fork([node.body, node.orelse])
        if ends == 2:  # Whatever the outcome, the code goes on.
            for name in [name for name, value in doubted.items() if self.scope.names[name] is value]:
                self.scope.names.pop(name)
                self.scope.names |= {name: before[name]} if name in before else {}
        return not ends

    def _skim(self, statements: list[ast.stmt]) -> None:
        """A switch that is off hides its launches, but its kernels are still the user's."""
        for node in (inner for statement in statements for inner in ast.walk(statement)):
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
                self.value(node.value)

    def _fork(self, branches: Iterable[list[ast.stmt]]) -> int:
        """Runs each from the same state, and joins those that go on. Returns how many do."""
        before, ends = self.scope.names, []
        for branch in branches:
            self.scope.names = dict(before)
            if not self._run(branch):
                ends.append(self.scope.names)
        self.scope.names = ends[0] if ends else before
        for other in ends[1:]:
            names = self.scope.names
            names |= {
                name: either(names.get(name, new), new)
                for name, new in other.items()
                if names.get(name, other) is not new
            }
        return len(ends)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        """Its body runs once, knowing nothing of what any round may have changed."""
        changed, outer = stored_names([node]), self.region
        if not isinstance(node, ast.While):
            self.value(node.iter)
        self.scope.forget(changed)
        if isinstance(node, ast.While):
            self.doubt(node.test)
        self.region = object()
        self._run(node.body)
        self.region = outer
        self.scope.forget(changed)
        self._run(node.orelse)

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        for item in node.items:
            match item.context_expr:
                case ast.Call(ast.Attribute(_, name)) if name in _EXPECTING_FAILURE:
                    self.scope.forget(stored_names([node]))
                    return False
            value = self.value(item.context_expr)
            if item.optional_vars:
                self._assign(item.optional_vars, value)
        return self._run(node.body)

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        ends = self._fork([node.body + node.orelse, *(handler.body for handler in node.handlers)])
        return self._run(node.finalbody) or not ends

    def _match(self, node: ast.Match) -> None:
        self.doubt(node.subject)
        captures = (getattr(part, "name", None) for case in node.cases for part in ast.walk(case.pattern))
        self.scope.forget(filter(None, captures))
        self._fork([*(case.body for case in node.cases), []])


def _named(value: Value, name: str) -> Value:
    """Messages about a launch call it by its first name."""
    if isinstance(value, Term | Array) and not value.name:
        value.name = name
    return value


def _takes_owner(function: Function) -> bool:
    decorators = [each.id for each in function.node.decorator_list if isinstance(each, ast.Name)]
    return function.owner is not None and "staticmethod" not in decorators and bool(function.node.args.args)


def _defaults(parameters: ast.arguments, value: Callable[[ast.expr], Value]) -> _Names:
    positional = [*parameters.posonlyargs, *parameters.args]
    pairs = [
        *zip(reversed(positional), reversed(parameters.defaults), strict=False),
        *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
    ]
    return {parameter.arg: value(default) for parameter, default in pairs if default}


_HANDLERS: dict[type[ast.AST], Callable[[Statements, Any], bool | None]] = {
    ast.AugAssign: Statements._augmented,
    ast.ClassDef: Statements._class,
    ast.Expr: Statements._expression,
    ast.If: Statements._if,
    ast.Match: Statements._match,
    ast.Return: Statements._return,
    **dict.fromkeys((ast.Assign, ast.AnnAssign), Statements._assignment),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), Statements._loop),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), Statements._function),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Statements._import),
    **dict.fromkeys((ast.Try, ast.TryStar), Statements._try),
    **dict.fromkeys((ast.With, ast.AsyncWith), Statements._with),
}
