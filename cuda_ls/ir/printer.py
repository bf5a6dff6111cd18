"""The IR as text, for tests and for debugging."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import INT32

_INDENT = "  "


def show(function: ir.Function) -> str:
    """Its own code, without its callees'."""
    body, printer = function.body(), _Printer()
    parameters = ", ".join(f"{each.type} {printer.name(each)}" for each in body.parameters)
    result = f" -> {body.result.type} {printer.name(body.result)}" if body.result else ""
    head = f"{'kernel' if function.is_kernel else 'function'} {function.name}({parameters}){result}"
    return "\n".join([head, *printer.nested(body.code)])


class _Printer:
    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._counts: Counter[str] = Counter()

    def name(self, named: ir.Variable | ir.Label) -> str:
        """Temporaries, labels and a second variable of one name are numbered."""
        if named not in self._names:
            stem = "L" if isinstance(named, ir.Label) else named.name or "%"
            self._counts[stem] += 1
            is_plain = isinstance(named, ir.Variable) and named.name
            count = self._counts[stem]
            self._names[named] = (
                f"{stem}{count}" if not is_plain else stem if count == 1 else f"{stem}'{count}"
            )
        return self._names[named]

    def nested(self, node: ir.Node) -> list[str]:
        return [_INDENT + line for line in self.lines(node)]

    def lines(self, node: ir.Node) -> list[str]:
        handler = _STATEMENTS.get(type(node))
        return handler(self, node) if handler else [self.text(node)]

    def text(self, node: ir.Node) -> str:
        handler = _EXPRESSIONS.get(type(node))
        return handler(self, node) if handler else "; ".join(line.strip() for line in self.lines(node))

    def listed(self, nodes: list[ir.Expression]) -> str:
        return ", ".join(map(self.text, nodes))

    def _block(self, node: ir.Block) -> list[str]:
        if node.label is None:
            return [line for statement in node.statements for line in self.lines(statement)]
        head = f"block {self.name(node.label)}"
        return [head, *(line for statement in node.statements for line in self.nested(statement))]

    def _if(self, node: ir.If) -> list[str]:
        lines = [f"if {self.text(node.condition)}", *self.nested(node.then)]
        return [*lines, "else", *self.nested(node.otherwise)] if node.otherwise else lines

    def _loop(self, node: ir.Loop) -> list[str]:
        test = (
            f" {'while' if node.tests_first else 'then while'} {self.text(node.condition)}"
            if node.condition
            else ""
        )
        step = f" step {self.text(node.step)}" if node.step else ""
        return [f"loop{test}{step}", *self.nested(node.body)]

    def _switch(self, node: ir.Switch) -> list[str]:
        return [
            f"switch {self.text(node.value)}",
            *(line for case in node.cases for line in self.nested(case)),
        ]

    def _case(self, node: ir.Case) -> list[str]:
        labels = [*map(str, node.values), *["default"] * node.is_default]
        return [f"case {', '.join(labels)}", *self.nested(node.body)]

    def _declare(self, node: ir.Declare) -> str:
        variable = node.variable
        head = f"{variable.type or f'bytes[{variable.size}]'} {self.name(variable)}"
        return f"{head} = {self.text(node.value)}" if node.value else head

    def _address(self, node: ir.Address) -> str:
        target = node.target
        return f"&{self.name(target)}" if isinstance(target, ir.Variable) else f"@{target.name}"

    def _offset(self, node: ir.Offset) -> str:
        extent = f" of {node.extent}" if node.extent is not None else ""
        if node.stride == 1 and isinstance(node.index, ir.Constant) and not extent:
            return f"{self.text(node.base)}.{node.index.value}"
        return f"{self.text(node.base)}[{self.text(node.index)}{extent} x {node.stride}]"

    def _access(self, node: ir.Load | ir.Store | ir.Update) -> str:
        return f"{'volatile ' * node.is_volatile}{node.type}*{self.text(node.address)}"

    def _update(self, node: ir.Update) -> str:
        text = f"{self._access(node)} {node.operator}= {self.text(node.operand)}"
        return f"previous({text})" if node.gives_previous else text

    def _opaque(self, node: ir.Opaque) -> str:
        parts = [
            node.reason,
            *([f"reads {self.listed(node.inputs)}"] if node.inputs else []),
            *([f"writes {self.listed(node.outputs)}"] if node.outputs else []),
            *(str(effect.name).lower() for effect in node.effects),
        ]
        return f"opaque({'; '.join(parts)})"

    def _launch(self, node: ir.Launch) -> str:
        shape = f"({self.listed(node.grid)}), ({self.listed(node.block)}), {self.text(node.shared_bytes)}"
        shape += f", {self.text(node.stream)}" if node.stream else ""
        return f"{self.text(node.kernel)}<<<{shape}>>>({self.listed(node.arguments)})"


def _constant(_: _Printer, node: ir.Constant) -> str:
    return repr(node.value) if node.type in (INT32, None) else f"{node.value}:{node.type}"


_STATEMENTS: dict[type, Callable[[_Printer, Any], list[str]]] = {
    ir.Block: _Printer._block,
    ir.If: _Printer._if,
    ir.Loop: _Printer._loop,
    ir.Switch: _Printer._switch,
    ir.Case: _Printer._case,
}
_EXPRESSIONS: dict[type, Callable[[_Printer, Any], str]] = {
    ir.Constant: _constant,
    ir.Read: lambda own, node: own.name(node.variable),
    ir.Write: lambda own, node: f"{own.name(node.variable)} = {own.text(node.value)}",
    ir.Address: _Printer._address,
    ir.Binary: lambda own, node: f"({own.text(node.left)} {node.operator} {own.text(node.right)})",
    ir.Not: lambda own, node: f"!{own.text(node.operand)}",
    ir.Logical: lambda own, node: (
        f"({own.text(node.left)} {'&&' if node.is_and else '||'} {own.text(node.right)})"
    ),
    ir.Select: lambda own, node: (
        f"({own.text(node.condition)} ? {own.text(node.chosen)} : {own.text(node.other)})"
    ),
    ir.Convert: lambda own, node: f"{node.type}({own.text(node.operand)})",
    ir.Sequence: lambda own, node: f"{{{'; '.join(map(own.text, [*node.statements, node.value]))}}}",
    ir.Offset: _Printer._offset,
    ir.Load: _Printer._access,
    ir.Store: lambda own, node: f"{own._access(node)} = {own.text(node.value)}",
    ir.Update: _Printer._update,
    ir.Copy: lambda own, node: f"copy({own.listed([node.target, node.source])}, {node.size} bytes)",
    ir.Call: lambda own, node: f"{own.text(node.callee)}({own.listed(node.arguments)})",
    ir.Intrinsic: lambda own, node: f"{node.primitive.name}({own.listed(node.arguments)})",
    ir.Launch: _Printer._launch,
    ir.Opaque: _Printer._opaque,
    ir.Declare: _Printer._declare,
    ir.Assume: lambda own, node: f"assume {own.text(node.condition)}",
    ir.Once: lambda own, node: f"once {{{own.text(node.body)}}}",
    ir.Discard: lambda _, node: "discard function" if node.is_function else "discard",
    ir.Leave: lambda own, node: f"leave {own.name(node.label)}",
}
