"""Every file's outline. A background process fills it, and a search fills in what it needs sooner."""

import marshal
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files, Stamp
from cuda_ls.workspace.symbols import Outline, Symbol, outline_alone


class Entry(NamedTuple):
    """Packed, since a large project has a hundred thousand symbols and a search wants a few."""

    stamp: Stamp
    names: str
    """One a line."""
    launched: tuple[str, ...]
    packed: bytes

    @property
    def symbols(self) -> list[Symbol]:
        return [Symbol(*each) for each in marshal.loads(self.packed)]


def read_entry(files: Files, path: str) -> Entry:
    """A file that cannot be read declares nothing."""
    stamp = files.stamp(path)
    try:
        source = files.read(path)
    except InputError:
        source = None
    symbols, launched = outline_alone(source) if source and "\0" not in source.text else Outline([], [])
    names = "\n".join(dict.fromkeys(each.name for each in symbols))
    return Entry(stamp, names, tuple(launched), marshal.dumps([tuple(each) for each in symbols]))


class SymbolIndex:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.entries: dict[str, Entry] = {}

    def entry(self, path: str) -> Entry:
        """As the file is now."""
        known = self.entries.get(path)
        if known is None or known.stamp != self.files.stamp(path):
            known = self.entries[path] = read_entry(self.files, path)
        return known

    def named(self, name: str, paths: Iterable[str]) -> Iterator[tuple[str, Symbol]]:
        for path in paths:
            if name in (entry := self.entry(path)).names:
                yield from ((path, each) for each in entry.symbols if each.name == name)

    def launching(self, name: str) -> list[str]:
        """Of the files that are indexed so far."""
        return [path for path, entry in self.entries.items() if name in entry.launched]
