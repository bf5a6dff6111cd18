"""What the server knows of the installed headers, and which of them it still wants indexed."""

import os
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cuda_ls.cuda.catalog import Catalog
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.header_search import find_header, stamp_of
from cuda_ls.ide.index.header_tables import HeaderCatalog, Table
from cuda_ls.project.settings import Settings
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.workspace.installed import include_folders
from cuda_ls.workspace.workspace import Workspace

_IMPLIED = "cuda_runtime.h"
"""nvcc includes it before the first line."""
_CATALOGS_KEPT = 3


class Wanted(NamedTuple):
    folders: tuple[str, ...]
    headers: list[str]
    """In the order in which they are included."""
    known: dict[str, list[int]]
    """The stamps of the tables that the server has."""


class Indexed(NamedTuple):
    paths: list[str]
    """Of a header, and of all that it includes."""
    tables: dict[str, Table]
    """Those of them that the server does not have."""


class _Header(NamedTuple):
    folders: tuple[str, ...]
    """Where its own includes are looked for."""
    path: str
    stamp: tuple[int, ...]


class InstalledHeaders:
    def __init__(self, workspace: Workspace) -> None:
        self._project = workspace.project
        self._folders: dict[tuple[str, tuple[str, ...]], tuple[str, ...]] = {}
        self._found: dict[tuple[tuple[str, ...], str], _Header | None] = {}
        self._included: WeakKeyDictionary[Analysis, tuple[_Header, ...]] = WeakKeyDictionary()
        self._tables: dict[str, Table] = {}
        self._closures: dict[_Header, list[str]] = {}
        """Empty from the start of a header's indexing to its end, and for good if that fails."""
        self._wanted: dict[tuple[_Header, ...], None] = {}
        self._indexing: dict[str, _Header] = {}
        self._catalogs: dict[tuple[_Header, ...], Catalog] = {}

    def refresh(self) -> None:
        """A library may have been installed or upgraded."""
        self._folders.clear()
        self._found.clear()
        self._included.clear()

    def folders(self, settings: Settings) -> tuple[str, ...]:
        """None of the machine's, if the user does not want it looked at."""
        key = settings.root, settings.include_dirs
        if key not in self._folders:
            self._folders[key] = include_folders(*key) if self._project.use_machine else ()
        return self._folders[key]

    def path_of(self, name: str, settings: Settings) -> str | None:
        header = self._find(name, self.folders(settings))
        return header.path if header else None

    def _find(self, name: str, folders: tuple[str, ...]) -> _Header | None:
        if (folders, name) not in self._found:
            path = find_header(name, folders)
            self._found[folders, name] = _Header(folders, path, tuple(stamp_of(path))) if path else None
        return self._found[folders, name]

    def catalog(self, analysis: Analysis) -> Catalog | None:
        """Of the headers that a file includes, as far as they are indexed. The rest are then wanted."""
        if analysis not in self._included:
            folders = self.folders(analysis.settings)
            found = (self._find(name, folders) for name in _unread_includes(analysis) if folders)
            self._included[analysis] = tuple(dict.fromkeys(filter(None, found)))
        headers = self._included[analysis]
        if not all(header in self._closures for header in headers):
            self._wanted[headers] = None
        ready = tuple(header for header in headers if self._closures.get(header))
        if ready and ready not in self._catalogs:
            tables = {path: self._tables[path] for header in ready for path in self._closures[header]}
            self._catalogs = dict([*self._catalogs.items()][1 - _CATALOGS_KEPT :])
            self._catalogs[ready] = HeaderCatalog(tables)
        return self._catalogs.get(ready)

    @property
    def wants_more(self) -> bool:
        return bool(self._wanted)

    def next_job(self) -> Wanted | None:
        while self._wanted:
            headers, _ = self._wanted.popitem()
            if missing := [header for header in headers if header not in self._closures]:
                self._closures |= {header: [] for header in missing}
                self._indexing = {header.path: header for header in headers}
                known = {path: table.stamp for path, table in self._tables.items()}
                return Wanted(headers[0].folders, list(self._indexing), known)
        return None

    def store(self, results: dict[str, Indexed]) -> None:
        for path, (paths, tables) in results.items():
            if not self._tables.keys().isdisjoint(tables):  # They were upgraded.
                self._catalogs.clear()
            self._tables |= tables
            self._closures[self._indexing[path]] = paths


def _unread_includes(analysis: Analysis) -> list[str]:
    """The names that the file and its own headers include, other than those headers."""

    def names(file: Inclusion) -> Iterator[str]:
        for directive, header in file.includes:
            yield from names(header) if header else [directive.argument[1:-1].replace("\\", "/")]

    written = [name for file in analysis.compilation.readings.values() for name in names(file)]
    own = analysis.compilation.sources
    return [
        name
        for name in dict.fromkeys([_IMPLIED, *written])
        if not any(path.replace(os.sep, "/").endswith(f"/{name}") for path in own)
    ]
