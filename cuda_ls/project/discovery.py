"""The builds around each folder, kept for as long as their files are unchanged."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.project.builds.build import Build, BuildKey
from cuda_ls.project.builds.compilation import ANY_SOURCE
from cuda_ls.project.builds.database import Database
from cuda_ls.project.layout import CMAKE_LISTS, MAKEFILES, Layout
from cuda_ls.project.slow import SlowWork
from cuda_ls.project.survey import Survey
from cuda_ls.project.view import View
from cuda_ls.text.files import Files
from cuda_ls.text.paths import is_within, real
from cuda_ls.text.source import Source

_LARGE_DATABASE_BYTES = 2**20


class Discovery:
    def __init__(self, files: Files, slow: SlowWork) -> None:
        self._files, self._slow = files, slow
        self._builds: dict[BuildKey, Build] = {}
        self._surveys: dict[str, Survey] = {}
        self._put_off_once: set[BuildKey] = set()
        """Only a first reading is put off: after that, the target must not flicker as the build is edited."""

    def refresh(self) -> None:
        self._surveys.clear()
        self._builds = {
            key: build
            for key, build in self._builds.items()
            if build.is_put_off or (build.view.same_files() and build.view.same_listings())
        }

    def _read_in_full(self, key: BuildKey, wait: bool = False) -> Build | None:
        def read() -> Build:
            build = Build(self._files, key)
            list(build.readings())
            return build

        self._put_off_once.add(key)
        return self._slow.get(key, None, read, wait)

    def survey(self, folder: str, layout: Layout, host: Host, wait: bool) -> Survey:
        databases = [self._database(path, top, wait) for path, top in layout.databases]
        old = self._surveys.get(folder)
        if (
            old
            and (old.layout, old.host, old.databases) == (layout, host, databases)
            and old.view.same_files()
        ):
            view, keys = old.view, [build.key for build in old.builds]
        else:
            view = View(self._files, layout.root)
            old, keys = None, list(_build_keys(layout, host, view))
        for key in keys:
            if key in self._builds and self._builds[key].is_put_off:
                self._builds[key] = self._read_in_full(key, wait) or self._builds[key]
            build = self._builds.get(key)
            if build is None or not (build.is_put_off or build.view.same_files_near(folder)):
                may_wait = wait or key in self._put_off_once
                self._builds[key] = Build(self._files, key, None if may_wait else self._read_in_full)
        builds = [self._builds[key] for key in keys]
        if old is None or old.builds != builds:
            old = self._surveys[folder] = Survey(layout, host, view, databases, builds)
        return old

    def _database(self, path: str, top: str, wait: bool) -> Database | str:
        stamp = self._files.stamp(path)
        text = stamp.text if isinstance(stamp, Source) else None
        size = stamp[1] if isinstance(stamp, tuple) else len(text or "")
        load = partial(Database, path, top, text)
        return self._slow.get((path, top), stamp, load, wait or size < _LARGE_DATABASE_BYTES) or path

    def sources_of(self, build_file: str, survey: Survey) -> Sequence[str]:
        folder = os.path.dirname(build_file)
        sources: set[str] = set()
        for database in survey.databases:
            if isinstance(database, Database) and database.path == build_file:
                sources.update(database.entries)
        for build in survey.builds:
            list(build.readings())
        for build in [build for build in self._builds.values() if build_file in build.view.sources]:
            named = {source for reading in build.readings() for source in reading.recipes | reading.spare}
            if os.path.basename(build_file) == CMAKE_LISTS and build.key.path != build_file:
                named = {source for source in named if is_within(source, folder)} or named
            for source in named:
                parent, name = os.path.split(source)
                sources.update(
                    survey.view.glob(os.path.join(parent, "**", "*.cu")) if name == ANY_SOURCE else [source]
                )
        return sorted(source for source in sources if self._files.stamp(source))


def _build_keys(layout: Layout, host: Host, view: View) -> Iterator[BuildKey]:
    """Nearest first, except that CMake starts from the file that was configured, or else from the top."""

    def key(path: str, cache: str | None = None, callers: Sequence[str] = ()) -> BuildKey:
        root = layout.root if is_within(path, layout.root) else os.path.dirname(path)
        return BuildKey(path, root, host, cache, tuple(callers))

    homes = {}
    for cache, top in reversed(layout.caches):
        source = view.read(cache)
        home = re.search(r"(?m)^CMAKE_HOME_DIRECTORY:\w+=([^\r\n]*)", source.text) if source else None
        homes[real(home[1] if home and os.path.isdir(home[1]) else top)] = cache, top
    lists = [path for path in reversed(layout.builds) if os.path.basename(path) == CMAKE_LISTS]
    makefiles = [path for path in reversed(layout.builds) if os.path.basename(path) in MAKEFILES]
    for path in layout.builds:
        if path in makefiles:
            above = (
                other for other in makefiles if other != path and is_within(path, os.path.dirname(other))
            )
            yield key(path, callers=list(above))
        elif path not in lists:
            yield key(path)
        elif path == lists[-1]:
            tops = [lists[0], *(inner for inner in lists[1:] if _is_project(view.read(inner)))]
            caches = {top: homes.get(real(os.path.dirname(top)), (None,))[0] for top in tops}
            yield from (key(top, caches[top]) for top in sorted(tops, key=lambda top: caches[top] is None))
    for home_folder, (cache, top) in homes.items() if not lists else ():
        # A build folder may lie beside a project that it has nothing to do with.
        if is_within(real(layout.root), home_folder) or is_within(home_folder, real(layout.root)):
            yield key(os.path.join(top, CMAKE_LISTS), cache)


def _is_project(source: Source | None) -> bool:
    return bool(source and re.search(r"(?im)^\s*project\s*\(", source.text))
