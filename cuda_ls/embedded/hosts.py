"""A file with CUDA inside, and each compilation of that CUDA as a source of its own."""

import os
from typing import NamedTuple

from cuda_ls.embedded.cpp_strings import cpp_modules
from cuda_ls.embedded.detection import is_python
from cuda_ls.embedded.launcher import launcher
from cuda_ls.embedded.magics import Magic, cell_modules, magics
from cuda_ls.embedded.mapped import Place, Quoting, Text, joined, verbatim
from cuda_ls.embedded.parsing import as_statements, parse
from cuda_ls.embedded.scopes import Cell
from cuda_ls.embedded.statements import Statements
from cuda_ls.embedded.templates import with_whole_statements
from cuda_ls.embedded.values import Launch, Module
from cuda_ls.text.errors import InputError
from cuda_ls.text.notebooks import Notebook
from cuda_ls.text.source import Source

MAX_EMBEDDINGS = 500


class Embedding(NamedTuple):
    path: str
    """`HOST/NUMBER/NAME`, which no file can have."""
    module: Module
    text: Text
    """The module's source, and then the function that launches its kernels."""
    launches: dict[int, Launch]

    @property
    def is_exact(self) -> bool:
        """All that the compiler is given is known."""
        return self.module.library is not None and not self.module.source.holes


class Host(NamedTuple):
    embeddings: list[Embedding]
    broken: list[int]
    """Where there is Python that does not parse."""


def read_host(source: Source) -> Host:
    try:
        modules, broken = _of_python(source) if is_python(source.path) else (cpp_modules(source.text), [])
    except RecursionError as error:
        raise InputError(f"{source.path}: not checked, because its Python nests too deeply") from error
    modules = sorted(
        (module for module in modules if module.source.text.strip()),
        key=lambda module: next(module.source.written(), (0, 0)),
    )
    if len(modules) > MAX_EMBEDDINGS:
        raise InputError(
            f"{source.path}: not checked, because it has more than {MAX_EMBEDDINGS} CUDA sources"
        )
    embeddings = []
    for number, module in enumerate(modules, 1):
        module.source = with_whole_statements(module.source)
        function, launches = launcher(module.launches)
        offsets = {len(module.source.text) + offset: launch for offset, launch in launches.items()}
        path = os.path.join(source.path, str(number), module.name)
        embeddings.append(Embedding(path, module, joined([module.source, function]), offsets))
    return Host(embeddings, broken)


def _of_python(source: Source) -> tuple[list[Module], list[int]]:
    cells = _cells(source)
    python = [(cell, parse(source.text[cell.start : cell.end])) for cell in cells if cell.is_python]
    # A cell of plain CUDA is there to be read, or is for a C++ kernel of Jupyter.
    plain = [cell for cell, parsed in python if parsed.broken and _is_cuda(source, cell)]
    python = [(cell, parsed) for cell, parsed in python if cell not in plain]
    statements = Statements(source, os.path.basename(source.path))
    for _, parsed in python:
        statements.survey(parsed)
    for cell, parsed in python:
        text = Source(source.path, parsed.text)
        statements.run_cell(Cell(text, cell.start, parsed.assigned), parsed, is_own_file=bool(cell.file))
    written = cell_modules(source, cells) if isinstance(source, Notebook) else []
    for cell in plain:
        code = verbatim(source.text, cell.start, cell.end, Quoting(cell.start))
        written.append(Module(code, None, has_unknown_options=True))
    return written + statements.finish(), [cell.start + at for cell, parsed in python for at in parsed.broken]


def _is_cuda(source: Source, cell: Magic) -> bool:
    text = source.text[cell.start : cell.end]
    has_python_string = '"""' in text or "'''" in text
    return isinstance(source, Notebook) and not has_python_string and "__global__" in as_statements(text)[0]


def _cells(source: Source) -> list[Magic]:
    return magics(source) if isinstance(source, Notebook) else [Magic("", [], 0, len(source.text))]


def python_code(source: Source) -> tuple[str, list[Place]]:
    """As `as_statements`, for a whole host. What is not Python is blank."""
    code, comments = "", []
    for cell in _cells(source):
        if cell.is_python:
            own, within = as_statements(source.text[cell.start : cell.end])
            code = code.ljust(cell.start) + own
            comments += [(cell.start + start, cell.start + end) for start, end in within]
        code = code.ljust(cell.end) + ";"
    return code[: len(source.text)].ljust(len(source.text)), comments
