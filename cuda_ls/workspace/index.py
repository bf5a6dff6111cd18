"""A project's files by name and by content, for includes and callers that no build file points to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cuda_ls.syntax.expansion import words_of
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files, Identity, saved_stamp
from cuda_ls.text.paths import absolute, shared_folder, through
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import sources_under

MAX_FOLDERS = 5000
"""A lone file in a home folder must not cost a search of the whole disk."""
_SEARCHES_WORTH_A_TABLE = 200
"""A search reads every file, so one for each function would grow with the square of the project."""
_BUCKETS = 2**16
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*["<]([^">\n]*[/\\])?([^">\n]+)')


class _Include(NamedTuple):
    folder: str
    """What is written before the name."""
    name: str


def _beside(includer: str, include: _Include) -> str:
    return absolute(os.path.dirname(includer), "".join(include))


def nearness(first: str, second: str) -> int:
    """The length of the folder that two paths share."""
    return len(shared_folder(first, second))


class Index:
    """It lists and reads the saved files once, and follows the buffers as they change."""

    def __init__(self, files: Files, root: str) -> None:
        self.files = files
        self.root = root
        self._mentions: dict[str, list[str]] = {}
        self._includes: WeakKeyDictionary[Source, list[_Include]] = WeakKeyDictionary()
        self._included: WeakKeyDictionary[Source, set[str]] = WeakKeyDictionary()
        self._buffered: set[str] = set()
        self._open: list[str] = []
        self._absolute, self._through = cache(absolute), cache(through)

    @cached_property
    def paths(self) -> list[str]:
        return list(sources_under(self.root, MAX_FOLDERS))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        table = defaultdict(list)
        for path in self.paths:
            table[os.path.basename(path).lower()].append(path)
        return table

    @cached_property
    def _saved(self) -> dict[str, Source]:
        sources = {}
        for path in self.paths:
            with suppress(InputError):
                if source := self.files.read_saved(path):
                    sources[path] = source
        return sources

    def read(self, path: str) -> Source | None:
        """A file that is not text is, for its includers, a file that is not there."""
        try:
            return self.files.read(path)
        except InputError:
            return None

    def read_in(self, folder: str, name: str) -> Source | None:
        """The file that an `#include` finds in a folder, under the name that the project lists it by."""
        source = self.read(self._absolute(folder, name))
        if source and (path := self._through(self.root, source.path)) != source.path:
            return self.read(path)
        return source

    def header(self, name: str, includer: str) -> Source | None:
        """The nearest file whose path ends in the name, in any letter case.

        None if two that differ are as near.
        """
        paths = self._ending_in(name, includer)
        best = max((nearness(path, includer) for path in paths), default=0)
        found = [source for path in paths if nearness(path, includer) == best and (source := self.read(path))]
        return found[0] if len({source.text for source in found}) == 1 else None

    def _ending_in(self, name: str, includer: str) -> list[str]:
        tail = os.sep + re.sub(r"^(?:\.\.?/)+", "", name).replace("/", os.sep).lower()
        return [
            path
            for path in self._by_name.get(os.path.basename(tail), ())
            if path.lower().endswith(tail) and path != includer
        ]

    def _unsaved(self) -> dict[str, Source]:
        """The project's files whose text is a buffer's, also under another name."""
        buffers = self.files.buffers
        if buffers.keys() != self._buffered:
            self._buffered = set(buffers)
            stamps = filter(None, map(saved_stamp, buffers))
            self._open = [path for stamp in stamps for path in self._by_identity.get(stamp.identity, ())]
        paths = (*(path for path in buffers if path in self._listed), *self._open)
        return {path: stamp for path in paths if isinstance(stamp := self.files.stamp(path), Source)}

    @cached_property
    def _listed(self) -> set[str]:
        return set(self.paths)

    @cached_property
    def _by_identity(self) -> dict[Identity, list[str]]:
        table = defaultdict(list)
        for path in self.paths:
            if stamp := saved_stamp(path):
                table[stamp.identity].append(path)
        return table

    def _includes_of(self, source: Source) -> list[_Include]:
        if source not in self._includes:
            written = _INCLUDE.findall(source.text)
            self._includes[source] = [_Include(folder.replace("\\", "/"), name) for folder, name in written]
        return self._includes[source]

    @cached_property
    def _saved_includers(self) -> dict[str, list[tuple[str, str]]]:
        """By a header's name: each file that includes it, and the folder that is written before the name."""
        table = defaultdict(list)
        for path, source in self._saved.items():
            for folder, name in self._includes_of(source):
                table[name.lower()].append((path, folder))
        return table

    def includers(self, header: str) -> list[str]:
        """The files that may include it directly. Not those that find another of its name beside them."""
        name, unsaved = os.path.basename(header), self._unsaved()
        found = [entry for entry in self._saved_includers.get(name.lower(), ()) if entry[0] not in unsaved]
        found += [
            (path, include.folder)
            for path, source in unsaved.items()
            for include in self._includes_of(source)
            if include.name.lower() == name.lower()
        ]
        return [
            path
            for path, folder in found
            if (beside := _beside(path, _Include(folder, name))) == header or beside not in self._listed
        ]

    def with_included(self, path: str) -> set[str]:
        """The file, and the project's files that it may include through any others."""
        unsaved, found, pending = self._unsaved(), {path}, [path]
        for includer in pending:
            source = unsaved.get(includer) or self._saved.get(includer) or self.read(includer)
            if source and source not in self._included:
                self._included[source] = {
                    header
                    for include in self._includes_of(source)
                    for header in self._candidates(include, includer)
                }
            new = self._included[source] - found if source else set()
            found |= new
            pending += new
        return found

    def _candidates(self, include: _Include, includer: str) -> list[str]:
        beside = _beside(includer, include)
        return [beside] if beside in self._listed else self._ending_in("".join(include), includer)

    def with_includers(self, paths: Iterable[str]) -> set[str]:
        """These files, and all that may include one of them through any others."""
        found = level = set(paths)
        while level := {each for path in level for each in self.includers(path)} - found:
            found = found | level
        return found

    def includer(self, header: str) -> str | None:
        """The nearest `.cu` file that includes a header, through as few others as possible."""
        level, seen = [header], {header}
        while level:
            found = {each for path in level for each in self.includers(path)} - seen
            level = sorted(found, key=lambda each: (-nearness(each, header), each))
            if source := next((each for each in level if each.lower().endswith(".cu")), None):
                return source
            seen |= found
        return None

    @cached_property
    def _by_word(self) -> dict[int, list[str]]:
        """By a word's hash, the files that may have it. The words themselves would take far more memory."""
        table = defaultdict(list)
        for path, source in self._saved.items():
            for bucket in {hash(word) % _BUCKETS for word in words_of(source.text)}:
                table[bucket].append(path)
        return table

    def mentioning(self, name: str, path: str) -> list[str]:
        word = re.compile(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})")
        if name not in self._mentions:
            saved = self._saved
            is_indexed = len(self._mentions) >= _SEARCHES_WORTH_A_TABLE and name.isidentifier()
            candidates = self._by_word.get(hash(name) % _BUCKETS, []) if is_indexed else saved
            self._mentions[name] = [
                other for other in candidates if name in (text := saved[other].text) and word.search(text)
            ]
        unsaved = self._unsaved()
        paths = {other for other in self._mentions[name] if other not in unsaved}
        paths |= {other for other, source in unsaved.items() if word.search(source.text)}
        return sorted(paths - {path}, key=lambda other: (-nearness(other, path), other))
