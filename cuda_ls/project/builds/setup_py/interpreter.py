"""Statements and expressions. Whatever is not understood has an unknown value, and the rest goes on."""

import ast
import operator
import os
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial, reduce

from cuda_ls.project.builds.doubts import Doubts, Fork, both, is_known
from cuda_ls.project.builds.flow import Flow, Signal
from cuda_ls.project.builds.setup_py.library import PASSING_DOUBT, Library, formatted
from cuda_ls.project.builds.setup_py.values import (
    Builtin,
    External,
    Frame,
    Function,
    Memory,
    Number,
    Scope,
    Value,
    as_text,
    flattened,
    is_unknown,
)
from cuda_ls.project.builds.traced import TooComplex, concat, written
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute
from cuda_ls.text.source import Source, Span

_MAX_DEPTH = 20
_FAILURES = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
_COMPARISONS: dict[type[ast.cmpop], Callable[[Value, Value], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_ARITHMETIC: dict[type[ast.operator], Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


class Interpreter:
    def __init__(self, view: View, folder: str, doubts: Doubts, memory: Memory, library: Library) -> None:
        self.view, self.folder, self.doubts, self.memory, self.library = view, folder, doubts, memory, library
        self.flow = Flow(memory, view)
        self.hooks: dict[str, Value] = {}
        """What some imported names stand for, by their whole name or its last part."""
        self.place = Span("", 0, 0)
        """Of the call being made."""
        self.trees: dict[str, ast.Module] = {}
        self.unfollowed: list[tuple[ast.stmt | ast.expr, Source]] = []
        """Classes, and functions patched into a library, which only the library calls."""
        self.problem: str | None = None
        self._modules: dict[str, Scope] = {}
        self._depth = 0

    def module(self, path: str, name: str = "module") -> Scope | None:
        if path in self._modules or not (source := self.view.read(path)):
            return self._modules.get(path)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.trees[path] = ast.parse(source.text.encode("utf-8", "replace").decode())
        except SyntaxError as error:
            at = source.offset((error.lineno or 1) - 1, 0)
            self.problem = self.view.notice(Span(path, at, at), f"broken Python: {error.msg}")
            return None
        scope = self._modules[path] = self.memory.keep(Scope(__name__=name, __file__=path))
        had_failed = self.flow.has_failed
        self._run(self.trees[path].body, Frame(source, (scope,)))
        self.flow.has_failed = had_failed
        return self._modules[path]

    def _run(self, statements: list[ast.stmt], frame: Frame) -> Signal:
        for statement in statements:
            if signal := self._statement(statement, frame):
                return signal
        return None

    def _statement(self, node: ast.stmt, frame: Frame) -> Signal:
        scope = frame.scopes[0]
        match node:
            case ast.Expr(value):
                self._value(value, frame)
            case ast.Assign(targets, value):
                result = self._value(value, frame)
                for target in targets:
                    self._assign(target, result, frame)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self._value(value, frame), frame)
            case ast.AugAssign(target, op, value):
                old, more = self._value(target, frame), self._value(value, frame)
                if isinstance(old, list) and isinstance(op, ast.Add):
                    old.extend(self._items(more))
                    self.memory.keep(old)
                else:
                    self._assign(
                        target, self._guarded(node, frame, lambda: self._binary(op, old, more)), frame
                    )
            case ast.If(test, body, orelse):
                answer = self._decide(self._value(test, frame), node, frame)
                return self.flow.branch(answer, lambda side: self._run(body if side else orelse, frame))
            case ast.For(target, items, body):
                rounds = map(
                    partial(self._assign, target, frame=frame), self._items(self._value(items, frame))
                )
                return self.flow.loop(rounds, lambda: self._run(body, frame))
            case ast.While() | ast.Match():
                for used in (one for one in ast.walk(node) if isinstance(one, ast.Name)):
                    if isinstance(used.ctx, ast.Store) or isinstance(scope.get(used.id), list):
                        scope[used.id] = self._unknown(node, frame)
            case ast.With(items, body):
                for target in filter(None, (item.optional_vars for item in items)):
                    self._assign(target, self._unknown(node, frame), frame)
                return self._run(body, frame)
            case ast.Try(body, _, orelse, finalbody):
                return self._run([*body, *orelse, *finalbody], frame)
            case ast.FunctionDef(name):
                scope[name] = Function(node, frame)
            case ast.ClassDef():
                self.unfollowed.append((node, frame.source))
            case ast.Global(names):
                scope[" global"] = (*scope.get(" global", ()), *names)
            case ast.Import(names):
                for alias in names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    scope[alias.asname or name] = self._imported(name, frame)
            case ast.ImportFrom(module, names):
                owner = self._imported(module or "", frame)
                scope.update(owner if isinstance(owner, Scope) and names[0].name == "*" else {})
                for alias in names:
                    scope[alias.asname or alias.name] = self._guarded(
                        node, frame, partial(self._attribute, owner, alias.name)
                    )
            case ast.Raise():
                self.flow.has_failed = True
            case ast.Return(value):
                scope[" result"] = self._value(value, frame) if value else None
                return "return"
            case ast.Break() | ast.Continue():
                return type(node).__name__.lower()
        return None

    def _imported(self, name: str, frame: Frame) -> Value:
        """A module of the project is read too, if it is about the build."""
        for folder in (self.folder, os.path.dirname(frame.source.path)):
            source = self.view.read(absolute(folder, name.replace(".", os.sep) + ".py"))
            if source and re.search(r"nvcc|gencode|-arch|CUDA_ARCH|CUDAExtension", source.text):
                return self.module(source.path) or External(name)
        return External(name)

    def _assign(self, target: ast.expr, value: Value, frame: Frame) -> None:
        match target:
            case ast.Name(name):
                frame.scopes[-1 if name in frame.scopes[0].get(" global", ()) else 0][name] = value
            case ast.Tuple(parts) | ast.List(parts):
                items = self._items(value)
                if len(items) != len(parts):
                    items = [self._unknown(target, frame, value)] * len(parts)
                for part, item in zip(parts, items, strict=True):
                    self._assign(part, item, frame)
            case ast.Subscript(owner, key):
                container, index = self._value(owner, frame), self._value(key, frame)
                self._guarded(target, frame, lambda: operator.setitem(container, index, value))
            case ast.Attribute(owner, name):
                if isinstance(namespace := self._value(owner, frame), Scope):
                    namespace[name] = value
                elif isinstance(value, Function):
                    self.unfollowed.append((value.node, value.frame.source))

    def _items(self, value: Value) -> list[Value]:
        """An unknown list is one unknown item."""
        if type(value) in (list, tuple, dict):
            return list(value)
        return [
            value
            if is_unknown(value)
            else self.doubts.anything(f"a list at {self.view.where(self.place)} is unknown")
        ]

    def _truth(self, value: Value) -> bool | None:
        if isinstance(value, External):
            return None
        if isinstance(value, list) and value and all(map(is_unknown, value)):
            value = concat(value)
        return self.doubts.decide(bool, value) if is_unknown(value) else bool(value)

    def _decide(self, value: Value, node: ast.stmt | ast.expr, frame: Frame) -> bool | Fork:
        answer = self._truth(value)
        if answer is not None:
            return answer
        return self.doubts.fork_at(
            self.view.where(_span(node, frame.source)), self.doubts.why(flattened(value))
        )

    def _unknown(self, node: ast.stmt | ast.expr, frame: Frame, *causes: Value) -> str:
        span = _span(node, frame.source)
        shown = re.sub(r"(?s)(\().*|\s*[\r\n].*", r"\1…", frame.source.text[span.start : span.end]).replace(
            "(…", "(…)"
        )
        own = f"`{shown[:60]}` is known only when the script runs ({self.view.where(span)})"
        return self.doubts.anything(self.doubts.why(flattened(causes)) or own)

    def _guarded(self, node: ast.stmt | ast.expr, frame: Frame, work: Callable[[], Value]) -> Value:
        self.flow.step()
        try:
            return self.memory.keep(work())
        except _FAILURES:
            return self._unknown(node, frame)

    def _value(self, node: ast.expr, frame: Frame) -> Value:
        return self._guarded(node, frame, lambda: self._evaluate(node, frame))

    def _evaluate(self, node: ast.expr, frame: Frame) -> Value:
        value = partial(self._value, frame=frame)
        match node:
            case ast.Constant(constant):
                return _constant(constant, _span(node, frame.source), frame.source)
            case ast.JoinedStr(parts):
                return concat([as_text(value(part)) for part in parts])
            case ast.FormattedValue(inner):
                return value(inner)
            case ast.Name(name):
                return next((scope[name] for scope in frame.scopes if name in scope), External(name))
            case ast.List(parts) | ast.Set(parts):
                return self._spread(parts, frame)
            case ast.Tuple(parts):
                return tuple(self._spread(parts, frame))
            case ast.Dict(keys, values):
                table: dict[Value, Value] = {}
                for key, item in zip(keys, values, strict=True):
                    table.update({value(key): value(item)} if key else value(item))
                return table
            case (
                ast.ListComp(element, loops) | ast.GeneratorExp(element, loops) | ast.SetComp(element, loops)
            ):
                return list(self._comprehend(element, loops, frame._replace(scopes=(Scope(), *frame.scopes))))
            case ast.BinOp(left, op, right):
                return self._binary(op, value(left), value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.UnaryOp(ast.Not(), operand):
                truth = self._truth(inner_value := value(operand))
                return self._unknown(node, frame, inner_value) if truth is None else not truth
            case ast.BoolOp(op, parts):
                return self._connect(isinstance(op, ast.Or), parts, frame)
            case ast.Compare(left, ops, rights):
                operands = [value(part) for part in (left, *rights)]
                answer = reduce(both, map(self._compare, ops, operands, operands[1:]))
                return self._unknown(node, frame, *operands) if answer is None else answer
            case ast.IfExp(test, body, orelse):
                side = self._decide(value(test), node, frame)
                if isinstance(side, Fork):
                    return self.memory.either(side, value(body), value(orelse))
                return value(body if side else orelse)
            case ast.Slice(lower, upper, step):
                return slice(*(value(part) if part else None for part in (lower, upper, step)))
            case ast.Subscript(owner, key):
                container, index = value(owner), value(key)
                is_sure = isinstance(container, dict) or (
                    _is_plain(container) and is_known(flattened(container))
                )
                return container[index] if is_sure else self._unknown(node, frame, container)
            case ast.Attribute(owner, name):
                return self._attribute(value(owner), name)
            case ast.Lambda():
                return Function(node, frame)
            case ast.NamedExpr(target, inner):
                self._assign(target, result := value(inner), frame)
                return result
            case ast.Call(callee, parts, keywords):
                function, arguments = value(callee), self._spread(parts, frame)
                named: dict[str, Value] = {}
                for keyword in keywords:
                    given = value(keyword.value)
                    is_table = not keyword.arg and type(given) is dict
                    named.update(given if is_table else {keyword.arg or "**": given})
                self.place = _span(node, frame.source)
                result = self.call(function, arguments, named)
                return (
                    self._unknown(node, frame, function, *arguments) if result is NotImplemented else result
                )
        raise ValueError(node)

    def _spread(self, parts: list[ast.expr], frame: Frame) -> list[Value]:
        groups = (
            self._items(self._value(part.value, frame))
            if isinstance(part, ast.Starred)
            else [self._value(part, frame)]
            for part in parts
        )
        return [item for items in groups for item in items]

    def _comprehend(self, element: ast.expr, loops: list[ast.comprehension], frame: Frame) -> Iterator[Value]:
        if not loops:
            yield self._value(element, frame)
            return
        for item in self._items(self._value(loops[0].iter, frame)):
            self._assign(loops[0].target, item, frame)
            side = (
                self._decide(self._connect(False, loops[0].ifs, frame), element, frame)
                if loops[0].ifs
                else True
            )
            found = list(self._comprehend(element, loops[1:], frame)) if side else []
            yield from self.memory.either(side, found, []) if isinstance(side, Fork) else found

    def _connect(self, stops_at: bool, parts: list[ast.expr], frame: Frame) -> Value:
        first = self._value(parts[0], frame)
        if len(parts) == 1 or (truth := self._truth(first)) is stops_at:
            return first
        rest = self._connect(stops_at, parts[1:], frame)
        if truth is None and rest is not stops_at:
            return self._unknown(parts[0], frame, first)
        return rest

    def _compare(self, op: ast.cmpop, left: Value, right: Value) -> bool | None:
        test = _COMPARISONS[type(op)]
        if isinstance(left, str) and isinstance(right, str):
            return self.doubts.decide(test, left, right)
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, dict):
            maybe = is_unknown(left) or (is_unknown(right.get(left)) and self._truth(right[left]) is None)
            return None if maybe else test(left, right)
        if not (_is_plain(left) and _is_plain(right) and is_known(flattened((left, right)))):
            return None
        return test(left, right)

    def _binary(self, op: ast.operator, left: Value, right: Value) -> Value:
        if isinstance(op, ast.Add) and list in (type(left), type(right)):
            return self._items(left) + self._items(right)
        if isinstance(left, str) and isinstance(op, ast.Mod) and is_known(left):
            values = right if type(right) is tuple else (right,)
            return formatted(
                left, values, right if type(right) is dict else {}, r"%(?:\((?P<key>\w+)\))?[sdi]"
            )
        if isinstance(left, str) and isinstance(right, str) and isinstance(op, ast.Add | ast.Div):
            return concat([left, right]) if isinstance(op, ast.Add) else os.path.join(left, right)
        if reason := self.doubts.why(flattened((left, right))):
            return self.doubts.anything(reason)
        if not all(isinstance(side, int | float) and abs(side) < 2**32 for side in (left, right)):
            raise TypeError(op)
        return _ARITHMETIC[type(op)](left, right)

    def _attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, External):
            whole = f"{owner.name}.{name}"
            return self.hooks.get(whole, self.library.constants.get(whole, External(whole)))
        if isinstance(owner, Scope):
            return owner[name]
        if (found := self.library.property(owner, name)) is not None:
            return found
        method = self.library.method(owner, name)
        if method and (name in PASSING_DOUBT or isinstance(owner, dict) or is_known(flattened(owner))):
            return Builtin(partial(self._checked, name, method))
        if isinstance(owner, list) and name not in ("remove", "sort"):
            owner.append(self.doubts.anything(f"cuda-ls does not follow `.{name}` on a list"))
        if reason := self.doubts.why(flattened(owner)):
            return self.doubts.anything(reason)
        raise AttributeError(name)

    def call(self, function: Value, arguments: list[Value], named: dict[str, Value]) -> Value:
        """`NotImplemented` if the result is unknown."""
        if isinstance(function, External):
            if hook := self.hooks.get(function.name.rpartition(".")[2]):
                function = hook
            elif run := self.library.functions.get(function.name):
                function = Builtin(partial(self._checked, function.name, run))
        if isinstance(function, Builtin):
            return function.run(*arguments, **named)
        if not isinstance(function, Function):
            return NotImplemented
        if self._depth >= _MAX_DEPTH:
            raise TooComplex
        node, outer = function
        names = [one.arg for one in (*node.args.posonlyargs, *node.args.args)]
        defaults = [*zip(names[::-1], node.args.defaults[::-1], strict=False)]
        defaults += [
            (one.arg, part)
            for one, part in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            if part
        ]
        scope = Scope({name: self._value(part, outer) for name, part in defaults})
        scope.update(dict(zip(names, arguments, strict=False)) | named | {" result": None})
        if node.args.vararg:
            scope[node.args.vararg.arg] = tuple(arguments[len(names) :])
        if node.args.kwarg:
            scope[node.args.kwarg.arg] = {key: item for key, item in named.items() if key not in names}
        frame = outer._replace(scopes=(self.memory.keep(scope), *outer.scopes))
        self._depth += 1
        with self.flow.ending("return"):
            body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
            self._run(list(body), frame)
        self._depth -= 1
        return scope[" result"]

    def _checked(self, name: str, run: Callable[..., Value], /, *arguments: Value, **named: Value) -> Value:
        has_doubt = not is_known(flattened(arguments)) or any(isinstance(one, External) for one in arguments)
        if has_doubt and name not in PASSING_DOUBT:
            return NotImplemented
        if key := named.get("key"):
            named["key"] = lambda item: self.call(key, [item], {})
        result = run(*arguments, **named)
        return list(result) if name in ("items", "keys", "values") else result


def _is_plain(value: Value) -> bool:
    return not isinstance(value, External | Function | Builtin | Scope)


def _span(node: ast.stmt | ast.expr, source: Source) -> Span:
    start = source.offset(node.lineno - 1, node.col_offset, "utf-8")
    return Span(
        source.path, start, source.offset((node.end_lineno or 1) - 1, node.end_col_offset or 0, "utf-8")
    )


def _constant(value: Value, span: Span, source: Source) -> Value:
    if type(value) is int:
        number = Number(value)
        is_decimal = source.text[span.start : span.end] == str(value)
        number.text = written(source, span.start, span.end) if is_decimal else str(value)
        return number
    if isinstance(value, str) and (at := source.text.find(value, span.start, span.end)) >= 0:
        return written(source, at, at + len(value))
    return value
