"""The values of Python's expressions. What is not understood is unknown, but is still searched."""

import ast
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from cuda_ls.embedded import arrays, compilers, standard, templates
from cuda_ls.embedded.calls import Call
from cuda_ls.embedded.dtypes import dtype_of
from cuda_ls.embedded.literals import python_string
from cuda_ls.embedded.mapped import MAX_TEXT, Text, generated, hole, joined
from cuda_ls.embedded.modules import Modules
from cuda_ls.embedded.numbers import computed, term_of
from cuda_ls.embedded.scopes import Cell, Function, Instance, Scope, stored_names
from cuda_ls.embedded.values import (
    Array,
    Dtype,
    Given,
    Imported,
    Kernel,
    Module,
    Term,
    Value,
    constant,
    either,
    elements,
    is_known,
    is_small,
    string_of,
)
from cuda_ls.text.source import Source

_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
}
_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class _Method(NamedTuple):
    receiver: Value
    name: str


class Expressions:
    def __init__(self, host: Source, file_name: str) -> None:
        self.host, self.newline = host.text, host.newline
        self.modules = Modules()
        self.scope = Scope(names={"__file__": standard.Path(file_name)})
        self.cell = Cell(host, 0, {})
        self.region = object()
        self.shared_names: set[str] = set()
        """Those that some function declares `global` or `nonlocal`."""
        self.attribute_stores: Counter[str] = Counter()
        self.steps = 0

    def call(self, function: Function, call: Call) -> Value:
        raise NotImplementedError

    def compiled(self, module: Module) -> Module:
        return self.modules.add(module)

    def alias_of(self, library: str) -> str | None:
        scope: Scope | None = self.scope
        while scope:
            for name, value in scope.names.items():
                if isinstance(value, Imported) and value.name == library:
                    return name
            scope = scope.outer
        return None

    def value(self, node: ast.expr) -> Value:
        self.steps += 1
        value = _HANDLERS.get(type(node), Expressions._other)(self, node)
        if isinstance(value, Text):
            if len(value.text) > MAX_TEXT:
                return Term()
            self.modules.saw(value)
        elif isinstance(value, Array) and isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            value.uses += 1
        return value

    def given(self, node: ast.expr) -> Given:
        return Given(self.value(node), self.cell.place(node))

    def truth(self, node: ast.expr) -> bool | None:
        value = self.value(node)
        if isinstance(value, Term):
            return None if value.value is None else bool(value.value)
        return False if value is None else None

    def doubt(self, test: ast.expr) -> None:
        """A test that we cannot decide may rule out just the values that we know."""
        for node in ast.walk(test):
            if isinstance(node, ast.Name) and isinstance(value := self.lookup(node.id), Array | Term | tuple):
                if isinstance(value, Array | Term) or elements(value):
                    self.scope.names[node.id] = Term(is_tested=True, name=node.id)
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                owner = self.lookup(node.value.id)
                if isinstance(owner, Instance) and isinstance(owner.attributes.get(node.attr), Array | Term):
                    owner.attributes[node.attr] = Term(is_tested=True, name=node.attr)

    def lookup(self, name: str) -> Value:
        scope = self.scope
        while name not in scope.names and scope.outer:
            scope = scope.outer
        if name in self.shared_names and (scope is not self.scope or scope.outer is None):
            return Term(name=name)
        return scope.names.get(name, Imported(name))

    def _other(self, node: ast.AST) -> Value:
        outer = self.scope
        if not isinstance(node, ast.Lambda):
            self.scope = Scope(outer)  # A comprehension has its own.
            self.scope.forget(stored_names([node]))
            for child in ast.iter_child_nodes(node):
                self.value(child) if isinstance(child, ast.expr) else self._other(child)
            self.scope = outer
        if isinstance(node, ast.NamedExpr):
            outer.forget([node.target.id])
        return Term()

    def _constant(self, node: ast.Constant) -> Value:
        if isinstance(node.value, str | bytes):
            return self._string(node)
        if isinstance(node.value, int | float):
            return constant(node.value)
        return None if node.value is None else Term()

    def _string(self, node: ast.Constant | ast.JoinedStr) -> Value:
        fields = [part for part in getattr(node, "values", ()) if isinstance(part, ast.FormattedValue)]
        parts = list(python_string(self.host, *self.cell.place(node), self.newline))
        if not parts or sum(not isinstance(part, Text) for part in parts) != len(fields):
            # Before Python 3.12, a string within an f-string's field has no reliable place.
            return (
                generated(node.value)
                if isinstance(node, ast.Constant) and isinstance(node.value, str)
                else Term()
            )
        remaining = iter(fields)
        return joined(
            part if isinstance(part, Text) else self._field(next(remaining), part) for part in parts
        )

    def _field(self, field: ast.FormattedValue, place: tuple[int, int]) -> Text:
        spec = ast.unparse(field.format_spec)[2:-1] if field.format_spec else ""
        value = self.value(field.value) if field.conversion in (-1, ord("s")) else None
        return templates.filled(value, self.host[place[0] : place[1]], place, templates.with_spec(spec))

    def _sequence(self, node: ast.Tuple | ast.List) -> Value:
        listed, is_complete = self._unpacked(node.elts)
        return listed if is_complete and is_small(listed) else Term()

    def _unpacked(self, nodes: list[ast.expr]) -> tuple[tuple[Given, ...], bool]:
        """As far as they are known, and whether that is all."""
        listed: list[Given] = []
        is_complete = True
        for node in nodes:
            more = elements(self.value(node.value)) if isinstance(node, ast.Starred) else (self.given(node),)
            is_complete &= more is not None
            listed += (more or ()) if is_complete else ()
        return tuple(listed), is_complete

    def _dictionary(self, node: ast.Dict) -> Value:
        keys = [key and string_of(self.value(key)) for key in node.keys]
        values = list(map(self.value, node.values))
        return Term() if None in keys else dict(zip(keys, values, strict=True))

    def _subscript(self, node: ast.Subscript) -> Value:
        whole, index = self.value(node.value), self.value(node.slice)
        if isinstance(whole, dict):
            return whole.get(string_of(index), Term())
        position, listed = term_of(index).value, elements(whole)
        if listed is not None and isinstance(position, int) and -len(listed) <= position < len(listed):
            return listed[position].value
        if isinstance(whole, Array) and isinstance(node.slice, ast.Slice):
            return replace(whole, shape=None, allocated=None, blank_in=None, name="")
        is_extent = (
            isinstance(node.value, ast.Attribute) and node.value.attr == "shape" and position is not None
        )
        return term_of(whole).part(position, int) if is_extent else Term()

    def _attribute(self, node: ast.Attribute) -> Value:
        member = self._member(node)
        return Term() if isinstance(member, _Method) else member

    def _member(self, node: ast.Attribute) -> Value:
        owner, name = self.value(node.value), node.attr
        known: Value = None
        if isinstance(owner, Imported):
            known = Imported(f"{owner.name}.{name}")
        elif isinstance(owner, Instance) and self.attribute_stores[name] <= 1:
            known = owner.attributes.get(name)
        elif isinstance(owner, Array):
            owner.uses -= name in (*arrays.DESCRIPTIONS, "data", "gpudata")
            known = arrays.attribute(owner, name)
        elif isinstance(owner, Term) and name in ("size", "shape"):
            known = owner.part(name)
        elif isinstance(owner, Dtype) and name == "itemsize":
            known = constant(owner.size)
        elif isinstance(owner, standard.Path) and name == "parent":
            known = standard.parent(owner)
        return _Method(owner, name) if known is None else known

    def _binary(self, node: ast.BinOp) -> Value:
        return self.operated(node.op, self.given(node.left), self.given(node.right))

    def operated(self, operator: ast.operator, left: Given, right: Given) -> Value:
        symbol, first, second = _SYMBOLS.get(type(operator), ""), left.value, right.value
        if symbol == "+" and (isinstance(first, Text) or isinstance(second, Text)):
            return joined(self._as_text(side) for side in (left, right))
        if symbol == "%" and isinstance(first, Text) and not first.is_included:
            listed = elements(second)
            values = [second] if listed is None else [each.value for each in listed]
            return templates.percent(first, values, standard.names_of(second))
        if symbol == "/" and isinstance(first, standard.Path):
            return standard.path_of(first, second) or Term()
        if isinstance(first, Array) or isinstance(second, Array):
            return (symbol in ("+", "-", "*", "/") and arrays.combined(first, second)) or Term()
        if symbol == "+" and (head := elements(first)) is not None and (tail := elements(second)) is not None:
            return head + tail if is_small(head + tail) else Term()
        result = computed(symbol, term_of(first), term_of(second))
        if not (isinstance(first, Term) and isinstance(second, Term)):
            result.type = None  # It is one of NumPy's scalars, or no number at all.
        return result

    def _as_text(self, side: Given) -> Text:
        start, end = side.place
        return side.value if isinstance(side.value, Text) else hole(self.host[start:end], side.place)

    def _unary(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            truth = self.truth(node.operand)
            return Term(bool) if truth is None else constant(not truth)
        operand = self.value(node.operand)
        if not isinstance(operand, Term) or not isinstance(node.op, ast.USub):
            return Term()
        return Term(operand.type, None if operand.value is None else -operand.value)

    def _comparison(self, node: ast.Compare) -> Value:
        left, right, *more = map(self.value, [node.left, *node.comparators])
        kind = type(node.ops[0])
        if more:
            return Term()
        if kind in (ast.Is, ast.IsNot) and right is None and is_known(left):
            return constant((left is None) == (kind is ast.Is))
        for read in (lambda value: term_of(value).value, dtype_of, string_of):
            first, second = read(left), read(right)
            if first is not None and second is not None and kind in _COMPARISONS:
                return constant(_COMPARISONS[kind](first, second))
        return Term()

    def _choice(self, node: ast.IfExp) -> Value:
        truth = self.truth(node.test)
        if truth is not None:
            return self.value(node.body if truth else node.orelse)
        before = dict(self.scope.names)
        self.doubt(node.test)
        value = either(self.value(node.body), self.value(node.orelse))
        self.scope.names = before
        return value

    def _call(self, node: ast.Call) -> Value:
        function = node.func
        callee = self._member(function) if isinstance(function, ast.Attribute) else self.value(function)
        arguments, is_complete = self._unpacked(node.args)
        keywords: dict[str, Given] = {}
        for keyword in node.keywords:
            given = self.given(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = given
            else:
                is_complete &= isinstance(given.value, dict)
                keywords |= {
                    name: given._replace(value=value)
                    for name, value in standard.names_of(given.value).items()
                }
        call = Call(self, self.cell.place(node), self.cell.place(function), arguments, keywords, is_complete)
        result = self._result(callee, call)
        return Term() if result is None else result

    def _result(self, callee: Value, call: Call) -> Value:
        match callee:
            case Function():
                return self.call(callee, call)
            case Kernel():
                compilers.launched(callee, call)
            case Imported("locals" | "vars") if not call.arguments:
                return dict(self.scope.names)
            case Imported(name):
                known = standard.FUNCTIONS.get(name) or compilers.function(name)
                return known(call) if known else arrays.created(name, call)
            case _Method(receiver, name) if type(receiver) in _METHODS:
                return _METHODS[type(receiver)](receiver, name, call)
        return None


_HANDLERS: dict[type[ast.AST], Callable[[Expressions, Any], Value]] = {
    ast.Attribute: Expressions._attribute,
    ast.BinOp: Expressions._binary,
    ast.Call: Expressions._call,
    ast.Compare: Expressions._comparison,
    ast.Constant: Expressions._constant,
    ast.Dict: Expressions._dictionary,
    ast.IfExp: Expressions._choice,
    ast.JoinedStr: Expressions._string,
    ast.List: Expressions._sequence,
    ast.Name: lambda self, node: self.lookup(node.id),
    ast.Subscript: Expressions._subscript,
    ast.Tuple: Expressions._sequence,
    ast.UnaryOp: Expressions._unary,
}
_METHODS: dict[type, Callable[[Any, str, Call], Value]] = {
    Array: arrays.method,
    Kernel: compilers.kernel_method,
    Module: compilers.module_method,
    Text: standard.text_method,
    standard.Path: standard.path_method,
    standard.Template: standard.template_method,
}
