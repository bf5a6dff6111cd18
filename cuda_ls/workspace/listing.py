"""The source files under a folder, and which of them hold CUDA."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from cuda_ls.project.layout import HEADER_SUFFIXES
from cuda_ls.project.view import ancestors
from cuda_ls.syntax.scan import CUDA
from cuda_ls.text.source import MAX_FILE_BYTES

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

CUDA_SUFFIXES = (".cu", ".cuh")
SOURCE_SUFFIXES = (".cu", *HEADER_SUFFIXES, ".c", ".cc", ".cpp", ".cxx")


def is_source(path: str) -> bool:
    return path.lower().endswith(SOURCE_SUFFIXES)


def is_header(path: str) -> bool:
    return path.lower().endswith(HEADER_SUFFIXES)


def has_cuda_suffix(path: str) -> bool:
    return path.lower().endswith(CUDA_SUFFIXES)


def may_hold_cuda(path: str) -> bool:
    """A quick look at the bytes, so that a folder's other C++ files are never decoded, let alone refused."""
    try:
        if has_cuda_suffix(path):
            return True
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES)
    except OSError:
        return False
    # CUDA in a UTF-16 file deserves the error that says so.
    is_wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    return re.search(CUDA.pattern.encode(), data.replace(b"\0", b"") if is_wide else data) is not None


def sources_under(
    folder: str, max_folders: int | None = None, unreadable: Callable[[OSError], None] | None = None
) -> Iterator[str]:
    """Sorted. Hidden folders, and what a `.gitignore` in the repository excludes, are left out."""
    above = list(ancestors(folder))[1:]
    top = next(
        (n for n, each in enumerate([folder, *above]) if os.path.exists(os.path.join(each, ".git"))), 0
    )
    inherited = {folder: [spec for each in reversed(above[:top]) for spec in _ignore_file(each)]}
    if _is_ignored(inherited[folder], f"{folder}/"):  # It was asked for by name.
        inherited[folder] = []
    for count, (current, folders, names) in enumerate(os.walk(folder, onerror=unreadable)):
        if count == max_folders:
            return
        specs = inherited.pop(current) + (_ignore_file(current) if ".gitignore" in names else [])
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and not _is_ignored(specs, f"{os.path.join(current, name)}/")
        )
        inherited |= {os.path.join(current, name): specs for name in folders}
        for name in sorted(filter(is_source, names)):
            if not _is_ignored(specs, path := os.path.join(current, name)):
                yield path


def _ignore_file(folder: str) -> list[tuple[str, "GitIgnoreSpec"]]:
    path = os.path.join(folder, ".gitignore")
    if not os.path.isfile(path):  # Opening a named pipe would never end.
        return []
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = file.read().splitlines()
    except OSError:
        return []
    from pathspec import GitIgnoreSpec

    patterns: list[GitIgnoreSpecPattern] = []
    for line in lines:
        # Git skips a malformed pattern; the library refuses the file.
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return [(folder, GitIgnoreSpec(patterns))]


def _is_ignored(specs: list[tuple[str, "GitIgnoreSpec"]], path: str) -> bool:
    """The innermost file with an opinion decides."""
    verdicts = (
        spec.check_file(path[len(folder) :].lstrip(os.sep)).include for folder, spec in reversed(specs)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)
