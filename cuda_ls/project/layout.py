"""The configuration, build files and build folders that lie around a source folder."""

import os
import re
from typing import NamedTuple

from cuda_ls.project.config import CONFIG_NAME, CONFIG_NAMES
from cuda_ls.project.view import Listing, list_folder, modified
from cuda_ls.text.files import Files
from cuda_ls.text.paths import ancestors, canonical, real

DATABASE, CACHE, CMAKE_LISTS = "compile_commands.json", "CMakeCache.txt", "CMakeLists.txt"
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

HEADER_SUFFIXES = (".cuh", ".h", ".hpp", ".hh", ".hxx", ".inl", ".inc", ".cuinl")
_OTHER_NAMES = ("setup.py", "CMakePresets.json", "CMakeUserPresets.json", "make.config", "make.inc")
_EXTENSIONS = ("cmake", "mk", "mak", "make", "vcxproj", "vcproj", "props", "targets", "rsp")
BUILD_FILE_GLOBS = tuple(
    f"**/{name}"
    for name in (
        *CONFIG_NAMES,
        *(DATABASE, CACHE, CMAKE_LISTS, *MAKEFILES, *_OTHER_NAMES, "Makefile.*"),
        *(f"*.{extension}" for extension in _EXTENSIONS),
    )
)
_BUILD_FILE = re.compile("|".join(re.escape(glob[3:]).replace(r"\*", ".*") for glob in BUILD_FILE_GLOBS))
_BUILD_FOLDER = re.compile(
    r"(?i)[._]?(?:cmake[-_])?build.*|.*[-_.]builds?|out|bld|bin|obj|debug|release|relwithdebinfo"
    r"|(?:ms)?v[cs]\d*|msvs.*|visual.?studio.*|proj(?:ects?)?|win(?:32|64|dows)"
)
_UNREAD_BUILDS = {
    *("meson.build", "BUILD", "BUILD.bazel", "SConstruct", "xmake.lua", "premake5.lua", "build.rs"),
    *("Makefile.am", "Makefile.in", "BUILD.gn", "wscript"),
}
_MAX_BUILD_FOLDERS = 40


def is_build_file(path: str) -> bool:
    """Configuration files count too."""
    return bool(_BUILD_FILE.fullmatch(os.path.basename(path)))


def is_vs_project(path: str) -> bool:
    return path.lower().endswith((".vcxproj", ".vcproj"))


def _builds_among(folder: str, names: frozenset[str]) -> list[str]:
    makefile = [name for name in MAKEFILES if name in names][:1]
    projects = sorted(name for name in names if is_vs_project(name))
    return [
        os.path.join(folder, name)
        for name in (CMAKE_LISTS, *makefile, "setup.py", *projects)
        if name in names
    ]


def _is_shared(folder: str) -> bool:
    """A stray Makefile in the home or the temporary folder has no say over every project below it."""
    shared = os.path.expanduser("~"), "/tmp", os.environ.get("TEMP")
    return any(folder == canonical(path) for path in shared if path)


class Layout(NamedTuple):
    """Each list has the nearest first."""

    root: str
    configs: list[str]
    databases: list[tuple[str, str]]
    """With the folder of the project that each belongs to."""
    caches: list[tuple[str, str]]
    builds: list[str]
    unread: list[str]
    """Files of build systems that cuda-ls does not read."""
    folders: dict[str, int | None]
    """When each folder that was listed had last changed."""


class Layouts:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._listings: dict[str, Listing] = {}
        self._layouts: dict[str, Layout] = {}
        self._context: tuple[list[str], list[str]] = ([], [])
        self._buffers: set[str] = set()
        self._unsaved: list[str] = []

    def clear(self) -> None:
        self._listings.clear()
        self._layouts.clear()

    def around(self, folder: str, open_folders: list[str]) -> Layout:
        if self._files.buffers.keys() != self._buffers:
            self._buffers = set(self._files.buffers)
            self._unsaved = sorted(filter(is_build_file, self._buffers))
        if self._context != (open_folders, self._unsaved):
            self._context = list(open_folders), self._unsaved
            self._layouts.clear()
        layout = self._layouts.get(folder)
        if layout is None or any(modified(path) != time for path, time in layout.folders.items()):
            fresh = self._survey(folder, open_folders)
            # Most changes to a folder are of no account, and what was worked out from the layout then stays.
            if layout and layout[:-1] == fresh[:-1]:
                layout.folders.clear()
                layout.folders.update(fresh.folders)
            else:
                layout = self._layouts[folder] = fresh
        return layout

    def _survey(self, start: str, open_folders: list[str]) -> Layout:
        layout = Layout(start, [], [], [], [], [], {})
        in_repository = True
        for folder in ancestors(start):
            listing = self._list(folder, layout)
            names = listing.files | {
                os.path.basename(p) for p in self._unsaved if os.path.dirname(p) == folder
            }
            layout.configs.extend(os.path.join(folder, name) for name in CONFIG_NAMES if name in names)
            in_repository &= folder == start or folder in open_folders or not _is_shared(folder)
            if not in_repository:
                continue
            layout.builds.extend(_builds_among(folder, names))
            layout.unread.extend(os.path.join(folder, name) for name in sorted(names & _UNREAD_BUILDS))
            # The top of the disk has a `bin` and an `out` of its own.
            if folder != os.path.dirname(folder):
                self._find_generated(folder, names, layout)
            in_repository = ".git" not in names and ".git" not in listing.folders
            if not in_repository or folder in open_folders or CONFIG_NAME in names:
                layout = layout._replace(root=folder)
        return layout

    def _find_generated(self, top: str, names: frozenset[str], layout: Layout) -> None:
        """In the folder, then in its build folders (`build`, `out/build/x64-Debug`), newest first."""
        found = [(top, names)]
        waiting = [
            (os.path.join(top, name), 2)
            for name in sorted(self._list(top, layout).folders)
            if _BUILD_FOLDER.fullmatch(name)
            or (CMAKE_LISTS in names and CACHE in self._listing(os.path.join(top, name)).files)
        ]
        for folder, depth in waiting:
            listing = self._list(folder, layout)
            if listing.files & {DATABASE, CACHE}:
                found.append((folder, listing.files))
                continue
            if depth and len(waiting) + len(listing.folders) <= _MAX_BUILD_FOLDERS:
                waiting += [(os.path.join(folder, name), depth - 1) for name in sorted(listing.folders)]
            # Hand-written projects are kept in such folders too, and name their sources by `..`.
            beside = _builds_among(folder, listing.files - {CMAKE_LISTS, "setup.py"})
            layout.builds.extend(path for path in beside if path not in layout.builds)

        def newest_first(name: str) -> list[str]:
            paths = [os.path.join(folder, name) for folder, files in found if name in files]
            return sorted(paths, key=lambda path: (os.path.dirname(path) != top, -(modified(path) or 0)))

        # The one in the project's folder is often a link to the one in the build folder.
        for path in newest_first(DATABASE):
            if all(real(path) != real(known) for known, _ in layout.databases):
                layout.databases.append((path, top))
        layout.caches.extend((path, top) for path in newest_first(CACHE))

    def _listing(self, folder: str) -> Listing:
        listing = self._listings.get(folder)
        if listing is None or listing.modified != modified(folder):
            listing = self._listings[folder] = list_folder(folder)
        return listing

    def _list(self, folder: str, layout: Layout) -> Listing:
        """The layout is surveyed again when this folder changes."""
        listing = self._listing(folder)
        layout.folders[folder] = listing.modified
        return listing
