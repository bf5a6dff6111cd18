"""Adapts a module's text to mypyc. Every line keeps its number, so tracebacks fit the source."""

import ast
import re
from collections.abc import Iterator

_IMPORTS = "from builtins import object; from dataclasses import dataclass; "
"""mypyc looks for a field's type `object` among the module's own names."""
_DATACLASS = "@dataclass(init=False, repr=False, eq=False, match_args=False)"


def for_mypyc(text: str) -> str:
    lines, module = [*text.splitlines(), ""], ast.parse(text)
    displays = sorted(_unpacking_displays(module), key=lambda each: (each.lineno, each.col_offset))
    for display in reversed(displays):
        assert display.end_lineno and display.end_col_offset
        _insert(lines, display.end_lineno, display.end_col_offset, ")")
        _insert(lines, display.lineno, display.col_offset, "iter(")
    fields: dict[str, list[ast.AnnAssign]] = {}
    for node in module.body:
        if isinstance(node, ast.ClassDef) and list(map(ast.unparse, node.decorator_list)) == ["struct"]:
            inherited = [each for base in node.bases for each in fields[ast.unparse(base)]]
            fields[node.name] = inherited + [each for each in node.body if isinstance(each, ast.AnnAssign)]
            assert node.end_lineno and not lines[node.end_lineno]
            lines[node.decorator_list[0].lineno - 1] = _DATACLASS
            lines[node.end_lineno] = _constructor(node, fields[node.name])
    return re.sub(r"(?m)^(?=from (?!__future__))", _IMPORTS, "\n".join(lines), count=1) + "\n"


def _insert(lines: list[str], number: int, column: int, text: str) -> None:
    line = lines[number - 1].encode()
    lines[number - 1] = line[:column].decode() + text + line[column:].decode()


def _unpacking_displays(module: ast.Module) -> Iterator[ast.expr]:
    """mypyc unrolls `in (a, b)`, and crashes on `in (a, *b)`."""
    for node in ast.walk(module):
        searched = []
        if isinstance(node, ast.For | ast.comprehension):
            searched = [node.iter]
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            searched = node.comparators
        for each in searched:
            if isinstance(each, ast.Tuple | ast.List) and any(isinstance(e, ast.Starred) for e in each.elts):
                yield each


def _constructor(owner: ast.ClassDef, fields: list[ast.AnnAssign]) -> str:
    """On one line. The one that `dataclass` makes would stay interpreted."""
    positional: list[str] = []
    named: list[str] = []
    body = []
    for each in fields:
        name, type, value = ast.unparse(each.target), ast.unparse(each.annotation), each.value
        is_field = isinstance(value, ast.Call) and ast.unparse(value.func) == "field"
        options = {o.arg: o.value for o in value.keywords} if isinstance(value, ast.Call) and is_field else {}
        if "init" in options:
            continue
        parameters = named if "kw_only" in options else positional
        if factory := options.get("default_factory"):
            made = factory.body if isinstance(factory, ast.Lambda) else ast.Call(factory, [], [])
            parameters.append(f"{name}: {f'{type} | None'!r} = None")
            body.append(f"self.{name} = {ast.unparse(made)} if {name} is None else {name}")
        else:
            parameters.append(f"{name}: {type}" + (f" = {ast.unparse(value)}" if value else ""))
            body.append(f"self.{name} = {name}")
    if any(isinstance(each, ast.FunctionDef) and each.name == "__post_init__" for each in owner.body):
        body.append("self.__post_init__()")
    signature = ", ".join(["self", *positional, *["*"] * bool(named), *named])
    return f"    def __init__({signature}) -> None: {'; '.join(body)}"
