"""A folder of JSON values that outlast a run. Whatever goes wrong with it, a value is merely missing."""

import hmac
import json
import os
import re
import sys
import time
import zlib
from contextlib import suppress
from glob import glob
from hashlib import sha256
from importlib.util import find_spec
from typing import Any

import cuda_ls
from cuda_ls.text.files import Saved, saved_stamp

FOLDER_VARIABLE, OFF_VARIABLE, KEY_VARIABLE = "CUDA_LS_CACHE_DIR", "CUDA_LS_NO_CACHE", "CUDA_LS_CACHE_KEY"
MAX_BYTES = 256 * 2**20
MAX_UNUSED_SECONDS = 30 * 24 * 3600

_PRUNE_EVERY_SECONDS = 600
_BLOCK_BYTES = 4096
_SIGNATURE_BYTES = 32
_SUBFOLDER = "cuda-ls-results"
"""The user may name a folder that has other files, and those must be neither ignored nor deleted."""
_MARKERS = {
    ".gitignore": "*\n",
    "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n",
    "created": "",
}
_PRUNED = "pruned"
_ENTRY = re.compile(r"[0-9a-f]{64}(?:\.[0-9a-f]+)?")
_LIBRARIES = ("tree_sitter", "tree_sitter_cuda", "pathspec", "numpy")


def cache_folder(chosen: str | None) -> str:
    from platformdirs import user_cache_dir

    parent = chosen or os.environ.get(FOLDER_VARIABLE) or user_cache_dir("cuda-ls", appauthor=False)
    return os.path.join(os.path.abspath(parent), _SUBFOLDER)


def open_cache(chosen: str | None = None) -> "Cache | None":
    """None if it is turned off, or cannot be made. Call it before the analysis is imported."""
    if os.environ.get(OFF_VARIABLE, "").lower() not in ("", "0", "false"):
        return None
    folder = cache_folder(chosen)
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        if os.path.islink(folder) or (sys.platform != "win32" and os.stat(folder).st_uid != os.geteuid()):
            return None
        for name, text in _MARKERS.items():
            with suppress(FileExistsError), open(os.path.join(folder, name), "x", encoding="ascii") as file:
                file.write(text)
        # No clone, copy or archive gives a file the same inode and time of change, so none can sign for us.
        created = os.lstat(os.path.join(folder, "created"))
        return Cache(folder, os.environ.get(KEY_VARIABLE) or f"{created.st_ino} {created.st_ctime_ns}")
    except (OSError, ImportError):
        return None


def clear(folder: str) -> int:
    """Gives the number of values that were removed. Raises `OSError`."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return 0
    entries = list(filter(_ENTRY.fullmatch, os.listdir(folder)))
    for name in (*entries, _PRUNED, *_MARKERS):
        with suppress(FileNotFoundError):
            os.remove(os.path.join(folder, name))
    with suppress(OSError):  # Another run is writing to it.
        os.rmdir(folder)
    return len(entries)


class Cache:
    """Each value is signed together with its name, so one that is damaged, moved or foreign is not read."""

    def __init__(self, folder: str, key: str) -> None:
        self.folder = folder
        self._key = os.fsencode(key)
        self._code = _installed_code()
        self._version = _version(sorted(self._code))

    def get(self, name: tuple[str, ...]) -> Any:
        path = self._path(name)
        stamp = saved_stamp(path)
        if stamp is None or stamp.size > MAX_BYTES:
            return None
        try:
            with open(path, "rb") as file:
                signature, packed = file.read(_SIGNATURE_BYTES), file.read()
        except OSError:
            return None
        if signature != self._sign(path, packed):
            return None
        with suppress(OSError):
            os.utime(path)  # What is in use is pruned last.
        return json.loads(zlib.decompress(packed))

    def put(self, name: tuple[str, ...], value: object) -> None:
        # After an upgrade in the middle of a run, the value may be the work of either version.
        if any(saved_stamp(path) != stamp for path, stamp in self._code.items()):
            return
        path, packed = self._path(name), zlib.compress(json.dumps(value).encode(), 1)
        unfinished = f"{path}.{os.urandom(8).hex()}"
        with suppress(OSError):
            with open(unfinished, "xb") as file:
                file.write(self._sign(path, packed) + packed)
            os.replace(unfinished, path)

    def prune(self) -> None:
        """Removes what is long unused, and then the least recently used, down to the limit on size."""
        marker, now = os.path.join(self.folder, _PRUNED), time.time()
        with suppress(OSError):
            with suppress(FileNotFoundError):
                if abs(now - os.lstat(marker).st_mtime) < _PRUNE_EVERY_SECONDS:
                    return
                os.remove(marker)
            open(marker, "xb").close()
            paths = (
                os.path.join(self.folder, name) for name in filter(_ENTRY.fullmatch, os.listdir(self.folder))
            )
            entries = [(stamp, path) for path in paths if (stamp := saved_stamp(path))]
            total = 0
            for stamp, path in sorted(entries, reverse=True):
                total += max(stamp.size, _BLOCK_BYTES)
                if total > MAX_BYTES or now - stamp.modified / 1e9 > MAX_UNUSED_SECONDS:
                    with suppress(OSError):
                        os.remove(path)

    def _path(self, name: tuple[str, ...]) -> str:
        return os.path.join(self.folder, sha256(json.dumps([self._version, *name]).encode()).hexdigest())

    def _sign(self, path: str, packed: bytes) -> bytes:
        return hmac.digest(self._key, os.path.basename(path).encode() + packed, "sha256")


def _installed_code() -> dict[str, Saved]:
    stamps = {}
    for folder, inner, names in os.walk(cuda_ls.__path__[0]):
        inner[:] = [name for name in inner if name != "__pycache__"]
        for name in names:
            if stamp := saved_stamp(path := os.path.join(folder, name)):
                stamps[path] = stamp
    return stamps


def _release(library: str) -> list[str]:
    """Its `.dist-info` folder. Importing `importlib.metadata` would slow a small check by a tenth."""
    spec = find_spec(library)
    site = os.path.dirname(os.path.dirname(spec.origin)) if spec and spec.origin else None
    return sorted(glob(f"{library}-*.dist-info", root_dir=site)) if site else []


def _version(paths: list[str]) -> str:
    """Of the code itself, since an editable install changes while its version number stays."""
    digest = sha256(repr([sys.version, sys.platform, *map(_release, _LIBRARIES)]).encode())
    for path in paths:
        with open(path, "rb") as file:
            digest.update(os.fsencode(path.removeprefix(cuda_ls.__path__[0])) + sha256(file.read()).digest())
    return digest.hexdigest()
