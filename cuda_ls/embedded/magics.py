"""The cells of a notebook that hold CUDA, and the `nvcc` lines that compile them."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from cuda_ls.cuda.flags import compiler_of
from cuda_ls.embedded.mapped import Quoting, joined, verbatim
from cuda_ls.embedded.values import Library, Module
from cuda_ls.text.notebooks import Notebook

_MAGIC = re.compile(r"(?:\s|#[^\n]*)*+%%(?P<name>\w+)(?P<arguments>[^\n]*)\n?")
_WRITING = ("writefile", "file")
_COMPILING = ("cuda", "cu", "cuda_group_save")
_SHELLS = ("bash", "sh", "shell", "script", "sx", "system")
_WITH_PYTHON = ("time", "timeit", "capture", "prun")
_SOURCE_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".inc", ".inl", ".cpp", ".cc", ".c")
_COMMAND = re.compile(r"^[ \t]*(?:!|%(?:shell|system|sx)\b)(.*)", re.MULTILINE)


class Magic(NamedTuple):
    """A cell. One that has no magic has an empty name."""

    name: str
    words: list[str]
    start: int
    """Of its body."""
    end: int

    def option(self, *flags: str) -> str | None:
        words = [part for word in self.words for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        return next((value for flag, value in pairwise(words) if flag in flags), None)

    @property
    def file(self) -> str:
        """The name of the one that it writes."""
        if self.name in _WRITING:
            return os.path.basename(next((word for word in self.words if word[:1] != "-"), ""))
        return os.path.basename(self.option("-n", "--name") or "") if self.name in _COMPILING else ""

    @property
    def is_python(self) -> bool:
        return self.name in ("", *_WITH_PYTHON) or self.file.endswith(".py")


def _split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return line.split()


def magics(notebook: Notebook) -> list[Magic]:
    cells = []
    for _, start, end in notebook.spans:
        found = _MAGIC.match(notebook.text, start, end)
        words = _split(found["arguments"]) if found else []
        cells.append(Magic(found["name"], words, found.end(), end) if found else Magic("", [], start, end))
    return cells


def _nvcc_lines(text: str, cell: Magic) -> Iterator[list[str]]:
    body = re.sub(r"\\\r?\n", " ", text[cell.start : cell.end])
    for line in body.splitlines() if cell.name in _SHELLS else _COMMAND.findall(body) * cell.is_python:
        for _, group in groupby(_split(line), lambda word: not word.strip(";&|<>")):
            words = list(group)
            start = next((index for index, word in enumerate(words) if compiler_of(word) == "nvcc"), None)
            if start is not None:
                yield words[start + 1 :]


def cell_modules(notebook: Notebook, cells: list[Magic]) -> list[Module]:
    """A file has the options of the first line after its cell that names it, or else of the last before."""
    commands = [(cell.start, words) for cell in cells for words in _nvcc_lines(notebook.text, cell)]
    modules: list[Module] = []
    for cell in cells:
        if not (cell.file.endswith(_SOURCE_SUFFIXES) or cell.name in _COMPILING):
            continue
        source = verbatim(notebook.text, cell.start, cell.end, Quoting(cell.start))
        earlier = next((module for module in reversed(modules) if module.name == cell.file), None)
        if earlier and cell.name in _WRITING and {"-a", "--append"} & set(cell.words):
            earlier.source = joined([earlier.source, source])
            continue
        naming = [(at, words) for at, words in commands if cell.file in map(os.path.basename, words)]
        lines = [words for at, words in naming if at > cell.start] or [words for _, words in naming[::-1]]
        options = lines[0] if lines else _split(cell.option("-c", "--compiler-args") or "")
        known = tuple(word for word in options if not {"$", "{"} & set(word))
        is_unseen = len(known) < len(options) or (cell.name in _WRITING and not lines)
        library = Library.NVCC if lines or cell.name in _WRITING else Library.MAGIC
        modules.append(Module(source, library, known, is_unseen, name=cell.file or "embedded.cu"))
    return modules
