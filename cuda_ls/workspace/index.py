"""A project's files by name and by content, for includes and callers that no build file points to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from cuda_ls.syntax.expansion import words_of
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import sources_under

MAX_FOLDERS = 5000
"""A lone file in a home folder must not cost a search of the whole disk."""
_SEARCHES_WORTH_A_TABLE = 50
"""A search reads every file, so one for each function would grow with the square of the project."""
_BUCKETS = 2**16
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*["<]([^">\n]*[/\\])?([^">\n]+)')


def nearness(first: str, second: str) -> int:
    return len(os.path.commonpath([first, second]))


class Index:
    def __init__(self, files: Files, root: str) -> None:
        self.files = files
        self.root = root
        self._mentions: dict[str, list[str]] = {}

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
    def _saved_texts(self) -> dict[str, str]:
        return {path: source.text for path in self.paths if (source := self.read(path))}

    def read(self, path: str) -> Source | None:
        """A file that is not text is, for its includers, a file that is not there."""
        try:
            return self.files.read(path)
        except InputError:
            return None

    def header(self, name: str, includer: str) -> Source | None:
        """The nearest file whose path ends in the name, in any letter case.

        None if two that differ are as near.
        """
        tail = os.sep + re.sub(r"^(?:\.\.?/)+", "", name).replace("/", os.sep).lower()
        paths = [
            path
            for path in self._by_name.get(os.path.basename(tail), ())
            if path.lower().endswith(tail) and path != includer
        ]
        best = max((nearness(path, includer) for path in paths), default=0)
        found = [source for path in paths if nearness(path, includer) == best and (source := self.read(path))]
        return found[0] if len({source.text for source in found}) == 1 else None

    @cached_property
    def _includes(self) -> dict[str, list[tuple[str, str]]]:
        """By a header's name: each file that includes it, and the folder that is written before the name."""
        table = defaultdict(list)
        for path, text in self._saved_texts.items():
            for folder, name in _INCLUDE.findall(text):
                table[name.lower()].append((path, folder.replace("\\", "/")))
        return table

    def includers(self, header: str) -> list[str]:
        """The files that may include it directly. Not those that find another of its name beside them."""
        name = os.path.basename(header)
        return [
            path
            for path, folder in self._includes.get(name.lower(), ())
            if (beside := os.path.normpath(os.path.join(os.path.dirname(path), folder, name))) == header
            or beside not in self._saved_texts
        ]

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
        for path, text in self._saved_texts.items():
            for bucket in {hash(word) % _BUCKETS for word in words_of(text)}:
                table[bucket].append(path)
        return table

    def mentioning(self, name: str, path: str) -> list[str]:
        word = re.compile(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})")
        if name not in self._mentions:
            texts = self._saved_texts
            is_indexed = len(self._mentions) >= _SEARCHES_WORTH_A_TABLE and name.isidentifier()
            candidates = self._by_word.get(hash(name) % _BUCKETS, []) if is_indexed else texts
            self._mentions[name] = [
                each for each in candidates if name in texts[each] and word.search(texts[each])
            ]
        buffers = self.files.buffers
        paths = {each for each in self._mentions[name] if each not in buffers}
        paths |= {
            each for each, source in buffers.items() if each in self._saved_texts and word.search(source.text)
        }
        return sorted(paths - {path}, key=lambda each: (-nearness(each, path), each))
