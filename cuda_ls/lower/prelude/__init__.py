"""The libraries, declared in CUDA C++ in the files of this folder.

A file is cut into sections. Each is parsed when one of its names is first looked up:

    //: std::swap std::exchange      starts a section, and lists what it declares
    $                                stands for the name, in a section that is read once for each of its names
    __ir::SHUFFLE<T>(...)            is a primitive of the machine, with the type of its result

A function without a body is opaque. One without a loop or an early `return` is expanded where it is called.
"""

import os
from functools import cache
from typing import Any, NamedTuple

from cuda_ls.sema.declarations import declare
from cuda_ls.sema.scopes import Entity, LibraryScope, Scope
from cuda_ls.syntax.items import Item
from cuda_ls.syntax.preprocess import Preprocessor
from cuda_ls.syntax.reader import Reader
from cuda_ls.syntax.scan import Scan, scan
from cuda_ls.text.source import Source

PRIMITIVES = "__ir"
_PATH = "<prelude>"
_HEADING = "\n//: "
_SAME_NAMESPACES = {"torch": "at", "c10": "at", "cuda::std": "std"}
_WITH_C_LIBRARY = "std::"


class Section(NamedTuple):
    names: tuple[str, ...]
    text: str


class _NoHeaders:
    def scan(self, source: Source) -> Scan:
        return scan(source.text)

    def find(self, name: str, includer: str, quoted: bool) -> Source | None:
        return None


def is_prelude(item: Item) -> bool:
    return item.file.source.path == _PATH


@cache
def sections() -> dict[str, Section]:
    """By qualified name."""
    found: dict[str, Section] = {}
    folder = os.path.dirname(__file__)
    for file in sorted(name for name in os.listdir(folder) if name.endswith(".cuh")):
        with open(os.path.join(folder, file), encoding="ascii") as stream:
            pieces = stream.read().split(_HEADING)[1:]
        names: list[str] = []
        for piece in pieces:
            heading, _, text = piece.partition("\n")
            names += heading.split()
            if text:  # Otherwise the heading goes on in the next line.
                found |= dict.fromkeys(names, Section(tuple(names), text))
                names = []
    return found


@cache
def _namespaces() -> frozenset[str]:
    paths = [name.split("::")[:-1] for name in sections() if "::" in name]
    return frozenset("::".join(path[: count + 1]) for path in paths for count in range(len(path)))


@cache
def _reader() -> Reader:
    return Reader()


@cache
def items_of(text: str) -> list[Item]:
    preprocessor = Preprocessor(_NoHeaders(), [])
    return _reader().items(preprocessor.read(Source(_PATH, text)), preprocessor.macros)


class _Names(dict[str, Entity]):
    """Of one namespace. It declares a name when it is first asked for."""

    def __init__(self, scope: Scope, prefix: str) -> None:
        self._scope = scope
        self._prefix = prefix
        self._asked: set[str] = set()

    def get(self, name: str, default: Any = None, /) -> Any:
        if name not in self._asked:
            self._asked.add(name)
            self._load(name)
        return super().get(name, default)

    def _load(self, name: str) -> None:
        path, root = self._prefix + name, self._scope.outermost
        if section := sections().get(path):
            if "$" not in section.text:
                self._asked.update(own.rpartition("::")[2] for own in section.names)
            for item in items_of(section.text.replace("$", name)):
                for node in item.parsed.declarations:
                    declare(node, item, self._scope)
        elif path in _SAME_NAMESPACES:
            self[name] = root.names.get(_SAME_NAMESPACES[path], root)
        elif path in _namespaces():
            inner = self[name] = Scope(self._scope)
            inner.names = _Names(inner, f"{path}::")
        elif self._prefix == _WITH_C_LIBRARY and name in sections():
            self[name] = root.names.get(name, root)


class Library(LibraryScope):
    """The prelude's global scope. Each program has its own, since instances are kept in it."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__()
        self.names = _Names(self, "")
