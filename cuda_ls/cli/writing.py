"""Writes files, so that a failure at any moment loses nothing."""

import difflib
import os
import re
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO

from cuda_ls.cli.records import shown
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.paths import real
from cuda_ls.text.source import Source

_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_ODD_IN_NAME = re.compile(rb'[\x00-\x1f\x7f"\\]')


def write_all(changes: list[tuple[Source | None, Source]]) -> None:
    """Each is a file as it was read, and its new text. All are staged before any is replaced.

    A symbolic link stays one, and a file keeps its mode and, where that is allowed, its owner and group.
    """
    by_target: dict[str, tuple[Source | None, Source]] = {}
    for old, new in changes:
        _, first = by_target.setdefault(real(new.path), (old, new))
        if first.text != new.text:
            names = f"{shown(first.path)} and {shown(new.path)}"
            raise InputError(f"{names} are one file and would change differently, so nothing was written")
    with _uninterrupted():
        _replace(by_target)


def _replace(changes: dict[str, tuple[Source | None, Source]]) -> None:
    staged: dict[str, str] = {}
    target = ""
    try:
        for target, (old, new) in changes.items():
            if old and not (os.stat(target).st_mode & 0o222 and os.access(target, os.W_OK)):
                raise InputError(f"{shown(new.path)} is read-only, so nothing was written")
            staged[target] = os.path.join(os.path.dirname(target), f".cuda-ls-{os.urandom(8).hex()}")
            _stage(staged[target], new, target if old else None)
        for old, new in changes.values():
            now = Files().read(new.path)
            if (now and now.encode()) != (old and old.encode()):
                raise InputError(f"{shown(new.path)} changed while it was checked, so nothing was written")
        for target, temporary in staged.items():
            os.replace(temporary, target)
    except OSError as error:
        raise InputError(f"cannot write {shown(target)}: {error.strerror}") from error
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                os.unlink(temporary)


def _stage(path: str, source: Source, like: str | None) -> None:
    with open(path, "xb") as file:
        if like:
            if hasattr(os, "chown"):
                # One who may not give a file away may still keep its group.
                for owner, group in ((-1, os.stat(like).st_gid), (os.stat(like).st_uid, -1)):
                    with suppress(OSError):
                        os.chown(path, owner, group)
            shutil.copystat(like, path)  # With the access control list, on Linux.
        file.write(source.encode())
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Half of a fix would not compile, and a staged file would be litter. A signal takes effect after."""
    pending: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: pending.append(number)) for number in _STOPPING
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in pending:
            signal.raise_signal(number)


def diff(old: Source | None, new: Source) -> bytes:
    """As `git apply -p0` and `patch -p0` read it: only a line feed ends a line."""
    name = _quoted(os.fsencode(shown(new.path).replace(os.sep, "/")))
    lines = difflib.diff_bytes(
        difflib.unified_diff,
        BytesIO(old.encode()).readlines() if old else [],
        BytesIO(new.encode()).readlines(),
        name if old else b"/dev/null",
        name,
    )
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )


def _quoted(name: bytes) -> bytes:
    """In a patch's header, a name with odd characters is a C string, and one with spaces ends at a tab."""
    escaped = _ODD_IN_NAME.sub(lambda odd: b"\\%03o" % odd[0][0], name)
    if escaped != name:
        return b'"' + escaped + b'"'
    return name + b"\t" if b" " in name else name
