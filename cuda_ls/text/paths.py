"""The one spelling of a file's path.

Every path that comes from outside (an argument, a URI, an `#include`, a build file) goes through `canonical`
or `absolute`. Two paths can then be compared with `==`, and be keys, whatever the file system.

A link keeps its own name, because a file's place decides its headers and its settings. `real` is the name
that all links to a file share.
"""

import os
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


def canonical(path: str) -> str:
    """Absolute and normalised, with each name that exists spelled as its folder lists it."""
    return absolute("", os.path.abspath(path))


def working_folder() -> str:
    return _canonical_once(os.getcwd())


_canonical_once = lru_cache(maxsize=1)(canonical)


def absolute(folder: str, path: str) -> str:
    """As `canonical`, for a path that is written in a folder which is canonical already."""
    drive, rest = os.path.splitdrive(os.path.normpath(os.path.join(folder, path)))
    whole = _canonical_drive(drive) + rest
    known = shared_folder(folder, whole)
    if not known:
        known = whole[: len(whole) - len(rest.lstrip(os.sep))]
    for name in filter(None, whole[len(known) :].split(os.sep)):
        known = os.path.join(known, _as_listed(known, name))
    return known


def real(path: str) -> str:
    """With every link followed."""
    return canonical(os.path.realpath(path))


def is_link(path: str) -> bool:
    """Also a junction, which Windows lets anyone make and `os.path.islink` takes for a folder."""
    try:
        os.readlink(path)
    except (OSError, ValueError):
        return False
    return True


def through(root: str, path: str) -> str:
    """A file that lies under `root` by its name there, though a linked folder or a mapped drive led to it."""
    folder, name = os.path.split(path)
    target, top = real(folder), real(root)
    return os.path.join(absolute(root, relative(target, top)), name) if is_within(target, top) else path


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def ancestors(folder: str) -> Iterator[str]:
    """The folder itself, then each one above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield parent
        folder = parent


def shared_folder(first: str, second: str) -> str:
    """The innermost folder that holds both, or is one of them. Empty for paths on two drives."""
    return next((folder for folder in ancestors(first) if folder and is_within(second, folder)), "")


def relative(path: str, folder: str) -> str:
    """With forward slashes, so that it reads the same everywhere. On another drive it stays absolute."""
    if is_within(path, folder):
        path = path[len(folder) :].lstrip(os.sep) or os.curdir
    elif shared_folder(folder, path):
        path = os.path.relpath(path, folder)
    return path.replace(os.sep, "/")


def shortened(path: str, folder: str) -> str:
    """Relative, if it lies below the folder."""
    return relative(path, folder) if path != folder and is_within(path, folder) else path


def ignores_case(folder: str) -> bool:
    """That is up to the file system: a Windows drive under Linux does, and a Mac's disk may not."""
    for path in ancestors(folder):
        parent, name = os.path.split(path)
        if name != name.swapcase() and os.path.lexists(path):
            return _as_listed(parent, name.swapcase()) == name
    return os.path.normcase("A") == "a"


def _canonical_drive(drive: str) -> str:
    """No folder lists a drive or a share, so their case is ours to choose."""
    if drive.upper().startswith(_EXTENDED_SHARE):
        drive = "\\\\" + drive[len(_EXTENDED_SHARE) :]
    drive = drive.removeprefix(_EXTENDED)
    return drive.upper() if drive.endswith(":") else drive.lower()


def _as_listed(folder: str, name: str) -> str:
    # Where case matters this fails, and the folder need not be listed.
    if not os.path.lexists(os.path.join(folder, name.swapcase())):
        return name
    path = os.path.join(folder, name)
    try:
        os.lstat(path)
        listed = _listed(folder, os.stat(folder).st_mtime_ns)
    except OSError:
        return name
    # What exists and is not listed is a short name, such as `PROGRA~1`.
    names = listed.get(_folded(name)) or listed.get(_folded(os.path.basename(os.path.realpath(path))), [name])
    return name if name in names else names[0]


@lru_cache(maxsize=2**10)
def _listed(folder: str, _modified: int) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder)):
        table.setdefault(_folded(name), []).append(name)
    return table


def _folded(name: str) -> str:
    """macOS also takes a letter with an accent for the letter and the accent apart."""
    return unicodedata.normalize("NFD", name).casefold()
