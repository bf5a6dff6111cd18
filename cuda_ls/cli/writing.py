"""Writes fixed files, so that a failure at any moment loses nothing."""

import difflib
import os
import shutil
import tempfile

from cuda_ls.cli.records import shown
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source


def write_all(sources: list[Source]) -> None:
    """All are staged before any is replaced. A symbolic link stays one, and a file keeps its mode."""
    staged: dict[str, str] = {}
    target = ""
    try:
        for source in sources:
            target = os.path.realpath(source.path)
            exists = os.path.exists(target)
            if exists and not os.stat(target).st_mode & 0o222:
                raise InputError(f"{shown(source.path)} is read-only, so nothing was fixed")
            descriptor, staged[target] = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".cuda-ls-")
            with open(descriptor, "wb") as file:
                file.write(source.encode())
                file.flush()
                os.fsync(descriptor)
            shutil.copymode(target, staged[target]) if exists else os.chmod(staged[target], 0o644)
        for target in list(staged):
            os.replace(staged[target], target)
            del staged[target]
    except OSError as error:
        raise InputError(f"cannot write {shown(target)}: {error.strerror}") from error
    finally:
        for temporary in staged.values():
            os.unlink(temporary)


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
