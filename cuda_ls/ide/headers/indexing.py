"""Reads installed headers, in the background process. The cache has one value for each include folder."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from cuda_ls.cuda.predefined import compiler_macros
from cuda_ls.ide.headers.declarations import symbols_of
from cuda_ls.ide.index.header_search import find_header, stamp_of
from cuda_ls.ide.index.header_tables import Table, packed
from cuda_ls.ide.index.installed import Indexed, Wanted
from cuda_ls.syntax.emulation import Emulation
from cuda_ls.syntax.macros import Macro
from cuda_ls.syntax.preprocess import Headers, Inclusion, Preprocessor
from cuda_ls.syntax.scan import Directive, Scan, scan_whole
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.paths import is_within
from cuda_ls.text.source import Source
from cuda_ls.workspace.background import Plan
from cuda_ls.workspace.cache import open_cache

_COMPILER = {
    **{name: body or "1" for name, body in compiler_macros(None, True).items() if not name.endswith("_H__")},
    "__cplusplus": "201703L",
    "__GNUC__": "12",
    "__GNUC_MINOR__": "2",
    "__GNUC_PATCHLEVEL__": "0",
    "__CUDACC_VER_MAJOR__": "13",
    "__CUDACC_VER_MINOR__": "0",
    "__SIZE_TYPE__": "unsigned long",
    "__PTRDIFF_TYPE__": "long",
    "__STDC_HOSTED__": "1",
    "__STDC__": "1",
    "_GNU_SOURCE": "1",
    **dict.fromkeys(("__cpp_exceptions", "__cpp_rtti", "__cpp_if_constexpr", "__GXX_RTTI"), "201606L"),
    **dict.fromkeys(("__cpp_deduction_guides", "__cpp_inline_variables", "__CUDACC_RDC__"), "201703L"),
}
"""One recent nvcc for all projects, so that they share the index."""
_TESTS = {"__has_include": "1", "__has_builtin": "0", "__has_attribute": "0", "__has_cpp_attribute": "0"}


class HeaderIndexing(Wanted):
    def plan(self) -> Plan:
        return self.headers, self.headers, _Indexer(self).index


class _Preprocessor(Preprocessor):
    """As a compiler does, it takes what it has not seen for undefined."""

    def __init__(self, headers: Headers, predefined: list[Macro]) -> None:
        super().__init__(headers, predefined)
        self._is_cuda = False  # What defines CUDA's keywords here is the toolkit, and no emulation of it.

    def _test(self, directive: Directive, emulation: Emulation) -> bool:
        self.macros.complete = True
        return bool(self._condition(directive))

    def _assume_macros(self, header: str, uncertain: bool) -> None:
        pass


class _Indexer:
    def __init__(self, job: HeaderIndexing) -> None:
        self._job, self._known = job, dict(job.known)
        self._cache, self._files = open_cache(), Files()
        self._stored: dict[str, dict[str, Table]] = {}
        self._checked: dict[str, Table | None] = {}
        self._found: dict[tuple[str, str], str | None] = {}
        self._scans: dict[str, Scan] = {}
        self._inline: set[str] = set()
        predefined = [Macro(name, None, body) for name, body in _COMPILER.items()]
        tests = [Macro(name, ("name",), body) for name, body in _TESTS.items()]
        self._preprocessor = _Preprocessor(self, [*predefined, *tests])
        self._unread = job.headers[::-1]

    def index(self, header: str) -> Indexed:
        paths = self._closure(header)
        if not all(map(self._table, paths)):
            self._read_up_to(header)
            paths = self._closure(header)
        tables = {path: table for path in paths if (table := self._table(path))}
        new = {path: table for path, table in tables.items() if self._known.get(path) != table.stamp}
        self._known |= {path: table.stamp for path, table in new.items()}
        return Indexed(list(tables), new)

    def _closure(self, header: str) -> list[str]:
        """Each header after those that it includes."""
        seen: set[str] = set()

        def visit(path: str) -> Iterator[str]:
            seen.add(path)
            table = self._table(path)
            for written in table.includes if table else ():
                if (found := self._resolved(written, path)) and found not in seen:
                    yield from visit(found)
            yield path

        return list(visit(header))

    def _resolved(self, written: str, includer: str) -> str | None:
        name = written[1:-1]
        # A header that includes its own name means the next of that name, as with `#include_next`.
        key = written, includer if includer.endswith(os.path.basename(name)) else os.path.dirname(includer)
        if key not in self._found:
            beside = [os.path.dirname(includer)] * written.startswith('"')
            self._found[key] = find_header(name, [*beside, *self._job.folders], includer)
        return self._found[key]

    def _shelf(self, path: str) -> tuple[str, dict[str, Table]]:
        """The tables that are stored together with a header's."""
        around = [folder for folder in self._job.folders if is_within(path, folder)]
        folder = max(around, key=len, default=os.path.dirname(path))
        if folder not in self._stored:
            rows = self._cache.get(("headers", folder)) if self._cache else None
            self._stored[folder] = {name: Table(*row) for name, row in (rows or {}).items()}
        return folder, self._stored[folder]

    def _table(self, path: str) -> Table | None:
        """If it is up to date."""
        if path not in self._checked:
            table = self._shelf(path)[1].get(path)
            self._checked[path] = table if table and table.stamp == stamp_of(path) else None
        return self._checked[path]

    def _read_up_to(self, header: str) -> None:
        """A header may rely on the macros of those before it."""
        readings: dict[str, list[Inclusion]] = defaultdict(list)
        while header in self._unread:
            if source := self._source(self._unread.pop()):
                for file in _innermost_first(self._preprocessor.read(source)):
                    readings[file.source.path].append(file)
        changed = set()
        for path, files in readings.items():
            if known := self._table(path):
                self._inline.update(known.inline)
            else:
                folder, tables = self._shelf(path)
                self._checked[path] = tables[path] = self._tabulated(files)
                changed.add(folder)
        for folder in changed:
            if self._cache:
                self._cache.put(("headers", folder), self._stored[folder])

    def _tabulated(self, readings: list[Inclusion]) -> Table:
        """A header without a guard may declare other things each time that it is read."""
        earlier, macros = set(self._inline), self._preprocessor.macros
        scopes = packed(symbol for file in readings for symbol in symbols_of(file, macros, self._inline))
        includes = dict.fromkeys(directive.argument for file in readings for directive, _ in file.includes)
        return Table(stamp_of(readings[0].source.path), list(includes), list(self._inline - earlier), scopes)

    def _source(self, path: str | None) -> Source | None:
        with suppress(InputError):
            return self._files.read(path) if path else None
        return None

    def scan(self, source: Source) -> Scan:
        if source.path not in self._scans:
            whole = scan_whole(source.text)
            self._scans[source.path] = whole._replace(directives=list(map(_as_include, whole.directives)))
        return self._scans[source.path]

    def find(self, name: str, includer: str, quoted: bool) -> Source | None:
        return self._source(self._resolved(f'"{name}"' if quoted else f"<{name}>", includer))


def _as_include(directive: Directive) -> Directive:
    return directive._replace(kind="include") if directive.kind == "include_next" else directive


def _innermost_first(file: Inclusion) -> Iterator[Inclusion]:
    for _, header in file.includes:
        if header:
            yield from _innermost_first(header)
    yield file
