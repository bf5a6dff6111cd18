"""Python's names, functions and classes."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import field

from cuda_ls.embedded.mapped import Place, Text
from cuda_ls.embedded.values import Imported, Term, Value
from cuda_ls.text.source import Source
from cuda_ls.text.structs import struct


@struct
class Cell:
    """Python that is parsed as one: a file, or a cell of a notebook."""

    source: Source
    start: int
    """In the host."""
    assigned: dict[int, list[str]]
    _offsets: dict[int, Sequence[int]] = field(default_factory=dict)
    """For a line, the offset of each of its bytes, in which the parser counts columns."""

    def place(self, node: ast.expr | ast.stmt) -> Place:
        return self._offset(node.lineno, node.col_offset), self._offset(
            node.end_lineno or 1, node.end_col_offset or 0
        )

    def _offset(self, line: int, column: int) -> int:
        if line not in self._offsets:
            start = self.source.offset(line - 1, 0)
            text = f"{self.source.text[start : self.source.line_end(start)]} "
            places = range(self.start + start, self.start + start + len(text))
            self._offsets[line] = (
                places
                if text.isascii()
                else [at for at, each in zip(places, text, strict=True) for _ in each.encode()]
            )
        return self._offsets[line][min(column, len(self._offsets[line]) - 1)]


@struct
class Scope:
    outer: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    rebound: set[str] = field(default_factory=set)
    """A function that is called at an unknown time cannot tell which of their values these have."""

    def bind(self, name: str, value: Value) -> None:
        if name in self.names:
            self.rebound.add(name)
        self.names[name] = value

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.bind(name, Term(name=name))

    def settle(self) -> None:
        """A source that is added to bit by bit is taken to be complete by the time it is used."""
        self.forget([name for name in self.rebound if not isinstance(self.names.get(name), Text | Imported)])


@struct
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    cell: Cell
    scope: Scope
    owner: "Instance | None" = None
    has_run: bool = False


@struct
class Instance:
    """A class, and any object of it. It has only the attributes that the file sets in a single place."""

    attributes: dict[str, Value] = field(default_factory=dict)


def stored_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Those that the code may bind, or whose list or dictionary it may change."""
    names = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                names.add(name)
            case ast.Call(ast.Attribute(ast.Name(name), method)) if method in CHANGING:
                names.add(name)
    return names


CHANGING = ("append", "extend", "insert", "pop", "remove", "clear", "update", "reverse", "sort", "resize")
