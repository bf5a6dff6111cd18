"""Sources as they are now: an editor's buffer if there is one, else the disk."""

import os
import stat
import time
from collections.abc import Callable
from typing import NamedTuple

from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import real
from cuda_ls.text.source import MAX_FILE_BYTES, Source

_CLOCK_TICK_NS = 50 * 10**6
"""Two writes this close together may leave the same times on a file."""

Identity = tuple[int, int]
"""A device and an inode: the same for all of a file's names."""


class Saved(NamedTuple):
    """A file on disk. Tools that replace one may keep its size and `modified`, but not `changed`."""

    modified: int
    size: int
    changed: int
    identity: Identity


Stamp = Saved | Source | None
"""Equal stamps mean equal text."""


class _Read(NamedTuple):
    stamp: Saved | None
    """None while the file is so new that a second write might not change its stamp."""
    source: Source


def saved_stamp(path: str) -> Saved | None:
    """None for what is not a regular file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Saved(status.st_mtime_ns, status.st_size, status.st_ctime_ns, (status.st_dev, status.st_ino))


class Files:
    """Returns the same `Source` object for as long as a file is unchanged, so caches can compare by `is`."""

    def __init__(self) -> None:
        self.buffers: dict[str, Source] = {}
        self.observer: Callable[[str, Source | InputError | None], None] | None = None
        """Hears of each file that is read, or looked for in vain."""
        self._disk: dict[str, _Read] = {}
        self._identified: set[str] = set()
        self._buffered: dict[Identity, str] = {}
        self._aliases: dict[str, tuple[Source, Source]] = {}
        """For another name of an open file: its buffer, and the same text under this name."""

    def refresh(self) -> None:
        """Files were created, deleted or saved, which may have given them new inodes."""
        self._identified, self._buffered = set(), {}

    def stamp(self, path: str) -> Stamp:
        """None for what is not a regular file."""
        return self.buffers.get(path) or (
            (saved := saved_stamp(path)) and (self._alias(path, saved) or saved)
        )

    def read(self, path: str) -> Source | None:
        """None if there is no such file. Raises `InputError` for one that cannot be read as text."""
        stamp = self.stamp(path)
        try:
            source = self._read_disk(path, stamp) if isinstance(stamp, Saved) else stamp
        except InputError as error:
            if self.observer:
                self.observer(path, error)
            raise
        if self.observer:
            self.observer(path, source)
        return source

    def read_saved(self, path: str) -> Source | None:
        """As `read`, but without what an editor has not saved."""
        stamp = saved_stamp(path)
        return self._read_disk(path, stamp) if stamp else None

    def names_of(self, path: str) -> set[str]:
        """An open file's own, and the others under which its buffer has been read."""
        return {path, *(name for name, (buffer, _) in self._aliases.items() if buffer.path == path)}

    def _read_disk(self, path: str, stamp: Saved) -> Source:
        known = self._disk.get(path)
        if known and known.stamp == stamp:
            return known.source
        is_settled = abs(time.time_ns() - stamp.changed) > _CLOCK_TICK_NS
        try:
            with open(path, "rb") as file:
                data = file.read(min(stamp.size, MAX_FILE_BYTES) + 1)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        source = known.source if known and known.source.encode() == data else Source.decode(path, data)
        self._disk[path] = _Read(stamp if is_settled else None, source)
        return source

    def _alias(self, path: str, saved: Saved) -> Source | None:
        """The buffer of a file that is open under another name, through a link."""
        if self.buffers.keys() != self._identified:
            self._identified = set(self.buffers)
            stamps = {name: saved_stamp(name) for name in self.buffers}
            self._buffered = {stamp.identity: name for name, stamp in stamps.items() if stamp}
        name = self._buffered.get(saved.identity)
        if name is None:
            return None
        buffer, known = self.buffers[name], self._aliases.get(path)
        # Saving may part two hard links, and an inode may have been reused.
        if real(name) != real(path):
            return None
        if known is None or known[0] is not buffer:
            known = self._aliases[path] = buffer, Source(path, buffer.bom + buffer.text, buffer.codec)
        return known[1]
