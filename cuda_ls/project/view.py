"""Reading files and folders while noting what was read, so that a result is redone only when it must be."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from cuda_ls.project.allowance import Allowance
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files, Stamp
from cuda_ls.text.paths import is_link, is_within, relative
from cuda_ls.text.source import Source, Span

_MAX_FOLDERS_PER_GLOB = 2000
_FEW_FILES = 32


class Listing(NamedTuple):
    modified: int | None
    files: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()


def modified(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return None


def list_folder(folder: str) -> Listing:
    time = modified(folder)
    try:
        entries = {entry.name: entry.is_dir() for entry in os.scandir(folder)}
    except (OSError, ValueError):
        return Listing(time)
    folders = frozenset(name for name, is_folder in entries.items() if is_folder)
    return Listing(time, frozenset(entries) - folders, folders)


class View:
    """The files as one result saw them."""

    def __init__(self, files: Files, root: str) -> None:
        self.files = files
        self.root = root
        self.stamps: dict[str, Stamp] = {}
        self.listings: dict[str, Listing] = {}
        self.sources: dict[str, Source] = {}
        self.notices: list[str] = []
        self.allowance = Allowance()
        """Of the reading that is under way."""
        self._near: dict[str, tuple[int, list[str]]] = {}

    def exists(self, path: str) -> bool:
        return self.stamps.setdefault(path, self.files.stamp(path)) is not None

    def read(self, path: str) -> Source | None:
        """None, with a notice, for a file that is there but is not text."""
        try:
            source = self.files.read(path) if self.exists(path) else None
        except InputError as error:
            self.notices.append(str(error))
            return None
        if source:
            self.sources[path] = source
        return source

    def is_newer(self, path: str, than: str, margin_ns: int = 0) -> bool:
        """Unsaved changes are newer than any file."""
        if (buffer := self.files.buffers.get(path)) is not None:
            try:
                saved = Files().read(path)
            except InputError:
                return True
            if saved is None or saved.text != buffer.text:
                return True
        return (modified(path) or 0) > (modified(than) or 0) + margin_ns

    def listing(self, folder: str) -> Listing:
        if folder not in self.listings:
            self.listings[folder] = list_folder(folder)
        return self.listings[folder]

    def is_present(self, path: str) -> bool:
        """Whether there is a file or folder. Unlike with `exists`, its content does not matter."""
        listing = self.listing(os.path.dirname(path))
        name = os.path.basename(path)
        return name in listing.files or name in listing.folders or path in self.files.buffers

    def glob(self, pattern: str) -> list[str]:
        """Match an absolute pattern, in which `**` stands for any number of folders."""
        folder, name = os.path.split(pattern)
        # A folder such as `project [old]` is no pattern.
        if not re.search(r"[*?[]", pattern) or is_within(self.root, pattern):
            return [pattern] if self.is_present(pattern) else []
        folders = self.glob(folder)
        if name == "**":
            return list(
                islice((found for top in folders for found in self._walk(top)), _MAX_FOLDERS_PER_GLOB)
            )
        return [
            os.path.join(parent, entry)
            for parent in folders
            for entry in sorted(self.listing(parent).files | self.listing(parent).folders)
            if fnmatchcase(entry, name) and (name.startswith(".") or not entry.startswith("."))
        ]

    def _walk(self, folder: str) -> Iterator[str]:
        yield folder
        for name in sorted(self.listing(folder).folders):
            if not name.startswith(".") and not is_link(inner := os.path.join(folder, name)):
                yield from self._walk(inner)

    def where_is(self, path: str) -> str:
        """A short name for a file."""
        is_near = is_within(path, os.path.dirname(os.path.dirname(self.root)))
        return relative(path, self.root) if is_near else path

    def where(self, span: Span) -> str:
        """Such as `src/CMakeLists.txt:7`."""
        name, source = self.where_is(span.path), self.sources.get(span.path)
        return f"{name}:{source.line_of(span.start) + 1}" if source else name

    def notice(self, span: Span, problem: str) -> str:
        """Tell the user that a file cannot be read. Returns the same as a reason for an unknown arch."""
        self.notices.append(f"{span.path}:{self.sources[span.path].line_of(span.start) + 1}: {problem}")
        return f"{self.where(span)} cannot be read: {problem}"

    def same_files(self, paths: Iterable[str] | None = None) -> bool:
        stamp, stamps = self.files.stamp, self.stamps
        return all(stamp(path) == stamps[path] for path in (stamps if paths is None else paths))

    def same_files_near(self, folder: str) -> bool:
        """As `same_files`, but in a large build, files far from the folder wait for a refresh."""
        if len(self.stamps) <= _FEW_FILES:
            return self.same_files()
        count, near = self._near.get(folder, (0, []))
        if count != len(self.stamps):
            near = [
                path
                for path, stamp in self.stamps.items()
                if isinstance(stamp, Source) or is_within(folder, os.path.dirname(path))
            ]
            self._near[folder] = len(self.stamps), near
        return self.same_files([*near, *self.files.buffers.keys() & self.stamps.keys()])

    def same_listings(self) -> bool:
        return all(list_folder(folder)[1:] == listing[1:] for folder, listing in self.listings.items())
