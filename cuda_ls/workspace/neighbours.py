"""What the check of one file asks about the project's other files."""

from collections.abc import Callable
from typing import NamedTuple

from cuda_ls.model.passes.launch_checks import CallTable, call_table
from cuda_ls.model.program import Program
from cuda_ls.project.settings import Settings
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.units import Compiler

_MAX_PROGRAMS = 6
"""Whole programs are large. Their call tables are small, and all are kept."""


class _Basis(NamedTuple):
    """What an answer was worked out from."""

    settings: Settings
    sources: dict[str, Source]


class Neighbours:
    def __init__(
        self, compiler: Compiler, settings: Callable[[str], Settings], index: Callable[[str], Index]
    ) -> None:
        self._compiler = compiler
        self._settings = settings
        self._index = index
        self._programs: dict[str, tuple[_Basis, Program]] = {}
        self._call_tables: dict[str, tuple[_Basis, CallTable]] = {}

    def mentioning(self, name: str, path: str) -> list[str]:
        return self._index(path).mentioning(name, path)

    def text(self, path: str) -> str:
        source = self._index(path).read(path)
        return source.text if source else ""

    def program(self, path: str) -> Program | None:
        known = self._programs.pop(path, None)
        if not (known and self._holds(known[0], path)):
            settings, index = self._settings(path), self._index(path)
            source = index.read(path)
            try:
                compilation = source and self._compiler.compile(source, settings, index, None, host_only=True)
            except InputError:  # Its own check says why.
                return None
            if not compilation:
                return None
            program = Program(compilation.host, compilation.host, (), settings.target, self)
            known = _Basis(settings, compilation.sources), program
        self._programs[path] = known
        if len(self._programs) > _MAX_PROGRAMS:
            del self._programs[next(iter(self._programs))]
        return known[1]

    def call_table(self, path: str) -> CallTable:
        known = self._call_tables.get(path)
        if not (known and self._holds(known[0], path)):
            program = self.program(path)
            if program is None:
                return {}
            known = self._call_tables[path] = self._programs[path][0], call_table(program)
        return known[1]

    def _holds(self, basis: _Basis, path: str) -> bool:
        index = self._index(path)
        is_same_text = all(index.read(each) is source for each, source in basis.sources.items())
        return is_same_text and basis.settings == self._settings(path)
