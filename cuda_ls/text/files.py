"""Sources as they are now: an editor's buffer if there is one, else the disk."""

import os
import stat

from cuda_ls.text.errors import InputError
from cuda_ls.text.source import MAX_FILE_BYTES, Source

Stamp = tuple[int, int] | Source | None
"""Equal stamps mean equal text."""


class Files:
    """Returns the same `Source` object for as long as a file is unchanged, so caches can compare by `is`."""

    def __init__(self) -> None:
        self.buffers: dict[str, Source] = {}
        self._disk: dict[str, tuple[Stamp, Source]] = {}

    def stamp(self, path: str) -> Stamp:
        """None for what is not a regular file."""
        if buffer := self.buffers.get(path):
            return buffer
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        return (status.st_mtime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None

    def read(self, path: str) -> Source | None:
        """None if there is no such file. Raises `InputError` for one that cannot be read as text."""
        stamp = self.stamp(path)
        if stamp is None or isinstance(stamp, Source):
            return stamp
        if (cached := self._disk.get(path)) and cached[0] == stamp:
            return cached[1]
        try:
            with open(path, "rb") as file:
                source = Source.decode(path, file.read(min(stamp[1], MAX_FILE_BYTES) + 1))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        self._disk[path] = stamp, source
        return source
