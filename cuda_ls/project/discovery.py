"""Which build compiles a source file, and how."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.target import Origin, Target
from cuda_ls.project.builds.build import Build, BuildKey
from cuda_ls.project.builds.compilation import ANY_SOURCE, Compilation, Recipe
from cuda_ls.project.builds.database import Database
from cuda_ls.project.builds.summary import Summary, summarize
from cuda_ls.project.layout import CACHE, CMAKE_LISTS, MAKEFILES, Layout
from cuda_ls.project.slow import SlowWork
from cuda_ls.project.view import View, ancestors, is_within
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source, Span

_LARGE_DATABASE_BYTES = 2**20
_MAX_NEIGHBOURS = 64
_HEADERS = (".cuh", ".h", ".hpp", ".hxx", ".hh", ".inl", ".inc")
_SAME_MOMENT_NS = 2 * 10**9


class Written(NamedTuple):
    """A source as a hand-written build compiles it."""

    build: Build
    compilations: list[Compilation]
    is_named: bool

    @property
    def sets_no_arch(self) -> bool:
        return all(one.adds_default and not one.requests for one in self.compilations)

    def summary(self) -> Summary:
        toolkit = next(self.build.readings()).toolkit
        return summarize(self.compilations, self.build.view, self.build.key.host.using(toolkit))


class Found(NamedTuple):
    summary: Summary
    root: str
    source: str | None = None
    """The file that a build names: the one asked about, or one that stands in for it."""
    written: Written | None = None


class Survey:
    """The builds around one folder. It lasts for as long as none of them changes."""

    def __init__(
        self, layout: Layout, host: Host, view: View, databases: list[Database | str], builds: list[Build]
    ) -> None:
        self.layout, self.host, self.view, self.builds = layout, host, view, builds
        self.databases = databases
        """A path stands for one that is still being read."""
        self._neighbours: dict[bool, Found | None] = {}

    @property
    def notices(self) -> tuple[str, ...]:
        loaded = (one for one in self.databases if isinstance(one, Database))
        broken = [f"{one.path}:{one.problem[0]}: {one.problem[1]}" for one in loaded if one.problem]
        views = (self.view, *(build.view for build in self.builds))
        return tuple(dict.fromkeys([*broken, *(notice for view in views for notice in view.notices)]))

    def find(self, path: str, view: View) -> Found | None:
        """For a file that a build names. `view` notes the options files that are read."""
        if waiting := next((one for one in self.databases if isinstance(one, str)), None):
            return self.unknown(f"{view.where(Span(waiting, 0, 0))} is still being read")
        written = self._written(path)
        by_hand = Found(written.summary(), written.build.key.root, path, written) if written else None
        for database in self.databases:
            if isinstance(database, Database) and path in database.entries:
                return self._from_database(database, path, view, by_hand)
        return by_hand

    def _from_database(self, database: Database, path: str, view: View, by_hand: Found | None) -> Found:
        host, root = self.host, view.root
        if not is_within(database.path, root):
            root = view.root = database.project
        cache = view.read(os.path.join(os.path.dirname(os.path.realpath(database.path)), CACHE))
        if cache:
            from cuda_ls.project.builds.cmake.configured import cached_toolkit

            host = host.using(cached_toolkit(view, cache))
        summary = summarize(
            [database.compilation(entry, view, host) for entry in database.entries[path]], view, host
        )
        ran = summary.target._replace(flags=())
        if by_hand and by_hand.written and (planned := by_hand.summary.target).arch_origin:
            place = planned.arch_origin.span
            if ran.arch_origin and planned.images == ran.images:
                origin = (
                    planned.arch_origin if planned.arch_is_default else Origin(ran.arch_origin.label, place)
                )
                ran = ran._replace(
                    flags=planned.flags, arch_origin=origin, arch_is_default=planned.arch_is_default
                )
            # A build file that was changed since is what the next build will follow.
            elif any(
                view.is_newer(flag.span.path, database.path, 0 if cache else _SAME_MOMENT_NS)
                for flag in planned.flags
            ):
                ran = planned._replace(toolkit=ran.toolkit)
        return Found(summary._replace(target=ran), root, path, by_hand.written if by_hand else None)

    def _written(self, path: str) -> Written | None:
        """Of two builds for one source, the configured one counts, or else the one that sets an arch."""
        builds = () if path.endswith(_HEADERS) else self.builds
        found = filter(None, (as_written(build, path) for build in builds))
        first = next(found, None)
        if first and first.sets_no_arch and not first.build.key.cache:
            return next((other for other in found if other.is_named and not other.sets_no_arch), first)
        return first

    def like_neighbours(self, path: str) -> Found | None:
        """For a file that no build names: what the nearest compiled sources agree on."""
        is_source = path.endswith(".cu")
        if is_source not in self._neighbours:
            self._neighbours[is_source] = self._agreement(self._nearest(path, is_source), self.view)
        return self._neighbours[is_source]

    def _nearest(self, path: str, is_source: bool) -> list[str]:
        """A header may serve sources in any folder. A `.cu` is included from its own, or from above."""
        loaded = (one for one in self.databases if isinstance(one, Database))
        named = {source for database in loaded for source in database.entries}
        named.update(
            source for build in self.builds for one in build.readings() for source in one.recipes | one.spare
        )
        tops = [os.path.dirname(build.key.path) for build in self.builds] + [
            top for _, top in self.layout.databases
        ]
        for folder in ancestors(os.path.dirname(path)):
            if not any(is_within(folder, top) for top in tops):
                break
            near = [source for source in named if source.startswith(folder + os.sep)]
            beside = [source for source in near if os.sep not in source[len(folder) + 1 :]]
            if near := beside or ([] if is_source else near):
                return sorted(near)[:: len(near) // _MAX_NEIGHBOURS + 1]
        return []

    def _agreement(self, sources: list[str], view: View) -> Found | None:
        found = list(filter(None, (self.find(source, view) for source in sources)))
        if not found:
            return None
        summaries = [one.summary for one in found]
        target, defines, _ = summaries[0]
        if any(other.target.images != target.images for other in summaries):
            reason = "no build names this file, and the sources near it are built for different architectures"
            target, found = (
                Target(toolkit=target.toolkit, unknown_reason=reason),
                [found[0]._replace(source=None)],
            )
        relaxed = {one.target.relaxed_constexpr for one in summaries}
        summary = Summary(
            target._replace(
                fast_math=all(one.target.fast_math for one in summaries),
                relaxed_constexpr=relaxed.pop() if len(relaxed) == 1 else None,
            ),
            tuple(define for define in defines if all(define in one.defines for one in summaries)),
            tuple(dict.fromkeys(folder for one in summaries for folder in one.include_dirs)),
        )
        return found[0]._replace(summary=summary)

    def unreadable(self, path: str) -> Found | None:
        """If a build file that would have a say cannot be read."""
        for build in self.builds:
            for folder, reason in (pair for one in build.readings() for pair in one.unreadable.items()):
                if is_within(path, folder):
                    return self.unknown(reason)
        return None

    def unexplained(self) -> Found | None:
        """If something builds CUDA here, the toolkit's default would be a guess."""
        paths = [build.key.path for build in self.builds if build.is_about_cuda]
        paths += [
            one.path for one in self.databases if isinstance(one, Database) and (one.entries or one.problem)
        ]
        if paths:
            return self.unknown(
                f"cuda-ls finds nothing in {self.view.where_is(paths[0])} that compiles this file"
            )
        if self.layout.unread:
            return self.unknown(f"cuda-ls does not read {self.view.where_is(self.layout.unread[0])}")
        return None

    def unknown(self, reason: str) -> Found:
        return Found(Summary(Target(toolkit=self.host.toolkit, unknown_reason=reason)), self.layout.root)


def as_written(build: Build, path: str) -> Written | None:
    """From the surest way in which the build may compile the source to the least sure."""

    def guesses() -> Iterator[list[Recipe] | None]:
        readings = list(build.readings())
        yield from (reading.spare.get(path) for reading in reversed(readings))
        for folder in ancestors(os.path.dirname(path)) if path.endswith(".cu") else ():
            yield from (reading.recipes.get(os.path.join(folder, ANY_SOURCE)) for reading in readings)

    named = next(filter(None, (reading.recipes.get(path) for reading in build.readings())), None)
    if recipes := named or next(filter(None, guesses()), None):
        return Written(build, [build.follow(recipe) for recipe in recipes], bool(named))
    return None


class Discovery:
    def __init__(self, files: Files, slow: SlowWork) -> None:
        self._files, self._slow = files, slow
        self._builds: dict[BuildKey, Build] = {}
        self._surveys: dict[str, Survey] = {}

    def refresh(self) -> None:
        self._surveys.clear()
        self._builds = {
            key: build
            for key, build in self._builds.items()
            if build.view.same_files() and build.view.same_listings()
        }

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
            if key not in self._builds or not self._builds[key].view.same_files_near(folder):
                self._builds[key] = Build(self._files, key)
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
        homes[os.path.realpath(home[1] if home and os.path.isdir(home[1]) else top)] = cache, top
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
            caches = {top: homes.get(os.path.realpath(os.path.dirname(top)), (None,))[0] for top in tops}
            yield from (key(top, caches[top]) for top in sorted(tops, key=lambda top: caches[top] is None))
    for cache, top in homes.values() if not lists else ():
        yield key(os.path.join(top, CMAKE_LISTS), cache)


def _is_project(source: Source | None) -> bool:
    return bool(source and re.search(r"(?im)^\s*project\s*\(", source.text))
