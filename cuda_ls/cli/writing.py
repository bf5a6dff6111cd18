"""Writes files, so that a failure at any moment loses nothing."""

import difflib
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cuda_ls.cli.records import shown
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source


def write_all(changes: list[tuple[Source | None, Source]]) -> None:
    """Each is a file as it was read, and its new text. All are staged before any is replaced.

    A symbolic link stays one, and a file keeps its mode and, where that is allowed, its owner.
    """
    staged: dict[str, str] = {}
    target = ""
    try:
        for old, new in changes:
            target = os.path.realpath(new.path)
            if old and not (os.stat(target).st_mode & 0o222 and os.access(target, os.W_OK)):
                raise InputError(f"{shown(new.path)} is read-only, so nothing was written")
            staged[target] = os.path.join(os.path.dirname(target), f".cuda-ls-{os.urandom(8).hex()}")
            _stage(staged[target], new, target if old else None)
        for old, new in changes:
            now = Files().read(new.path)
            if (now and now.encode()) != (old and old.encode()):
                raise InputError(f"{shown(new.path)} changed while it was checked, so nothing was written")
        with _uninterrupted():
            for target in list(staged):
                os.replace(staged[target], target)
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
                with suppress(PermissionError):
                    os.chown(path, os.stat(like).st_uid, os.stat(like).st_gid)
            shutil.copymode(like, path)
        file.write(source.encode())
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A fix may span files, and half of it would not compile. The signal takes effect afterwards."""
    pending: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: pending.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if pending:
            signal.raise_signal(pending[0])


def diff(old: Source | None, new: Source) -> bytes:
    name = os.fsencode(shown(new.path))
    before = old.encode().splitlines(keepends=True) if old else []
    lines = difflib.diff_bytes(
        difflib.unified_diff,
        before,
        new.encode().splitlines(keepends=True),
        name if old else b"/dev/null",
        name,
    )
    return b"".join(
        line if line.endswith((b"\n", b"\r")) else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )
