"""The source files under a folder, and which of them hold CUDA."""

import os
import stat
from collections.abc import Callable, Iterator

from cuda_ls.embedded.detection import is_python, mentions_cuda
from cuda_ls.project.layout import CACHE, CMAKE_LISTS, HEADER_SUFFIXES, is_build_file
from cuda_ls.project.view import list_folder
from cuda_ls.syntax.scan import CUDA
from cuda_ls.text.paths import ancestors, is_link, is_within, real
from cuda_ls.text.source import MAX_FILE_BYTES, codec_of
from cuda_ls.workspace.git_ignores import GitIgnores

CUDA_SUFFIXES = (".cu", ".cuh")
_INCLUDED_SUFFIXES = (*HEADER_SUFFIXES, ".h++", ".icc", ".ipp", ".tcc", ".tpp", ".txx")
SOURCE_SUFFIXES = (".cu", *_INCLUDED_SUFFIXES, ".c", ".cc", ".cpp", ".cxx", ".c++")

_GENERATED_MARKERS = {"pyvenv.cfg", "conda-meta", "meson-private", "CACHEDIR.TAG"}
"""What Python, conda, Meson and caching tools put at the top of a folder that they fill."""


def is_source(path: str) -> bool:
    return path.lower().endswith(SOURCE_SUFFIXES)


def is_header(path: str) -> bool:
    return path.lower().endswith(_INCLUDED_SUFFIXES)


def has_cuda_suffix(path: str) -> bool:
    return path.lower().endswith(CUDA_SUFFIXES)


def may_hold_cuda(path: str) -> bool:
    """A quick look, so that a folder's other C++ files are never checked, let alone refused.

    A file that cannot be opened may hold anything.
    """
    if has_cuda_suffix(path):
        return True
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a named pipe would never end.
            return False
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    if is_python(path):
        return mentions_cuda(data) and not is_build_file(path)
    return CUDA.search(data.decode(codec_of(data), "replace")) is not None


def sources_under(
    folder: str,
    max_folders: int | None = None,
    unreadable: Callable[[OSError], None] | None = None,
    is_wanted: Callable[[str], bool] = is_source,
) -> Iterator[str]:
    """Sorted. Hidden folders, build trees and what git ignores are left out. Linked folders are followed."""
    ignores = GitIgnores(folder)
    tops = [real(folder)]
    for count, (current, folders, names) in enumerate(os.walk(folder, onerror=unreadable, followlinks=True)):
        if count == max_folders:
            return
        if current != folder and _is_generated({*names, *folders}):
            folders.clear()
            continue
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".")
            and not _is_cmake_folder(name, CACHE in names)
            and not ignores.match(path := os.path.join(current, name), is_folder=True)
            and (not is_link(path) or _leads_elsewhere(path, tops))
        ]
        paths = (os.path.join(current, name) for name in sorted(names))
        yield from (path for path in paths if is_wanted(path) and not ignores.match(path))


def is_ignored(path: str, root: str) -> bool:
    """Whether git ignores a file under `root`, or a tool has generated a folder between the two."""
    ignores = GitIgnores(root)
    inner, is_folder = path, False
    for folder in ancestors(os.path.dirname(path)):
        listing = list_folder(folder)
        if ignores.match(inner, is_folder) or _is_cmake_folder(
            os.path.basename(inner), CACHE in listing.files
        ):
            return True
        if folder == root:
            break
        if _is_generated({*listing.files, *listing.folders}):
            return True
        inner, is_folder = folder, True
    return False


def _is_generated(names: set[str]) -> bool:
    """A build in the source folder leaves a cache beside the user's code."""
    return (CACHE in names and CMAKE_LISTS not in names) or not names.isdisjoint(_GENERATED_MARKERS)


def _is_cmake_folder(name: str, is_beside_cache: bool) -> bool:
    return name == "CMakeFiles" or (is_beside_cache and name == "_deps")


def _leads_elsewhere(link: str, tops: list[str]) -> bool:
    """Adds the link's target to `tops`, unless it lies in or around one of those, which are listed anyway."""
    target = real(link)
    if any(is_within(target, top) or is_within(top, target) for top in tops):
        return False
    tops.append(target)
    return True
