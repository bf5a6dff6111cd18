"""Which of the builds around a folder compiles a file, and how."""

import os
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.platforms import Platform
from cuda_ls.cuda.target import Origin, Target
from cuda_ls.project.builds.build import Build
from cuda_ls.project.builds.compilation import ANY_SOURCE, Compilation, Recipe, followed
from cuda_ls.project.builds.database import Database
from cuda_ls.project.builds.preambles import unfollowed_preamble
from cuda_ls.project.builds.summary import Summary, shared_by, summarize
from cuda_ls.project.layout import CACHE, HEADER_SUFFIXES, MAKEFILES, Layout, is_vs_project
from cuda_ls.project.view import View
from cuda_ls.text.paths import ancestors, is_within, real

_MAX_NEIGHBOURS = 64
# Files that a checkout or a script writes together say nothing by their order.
_SAME_MOMENT_NS = 5 * 10**8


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
        summary = summarize(self.compilations, self.build.view, self.build.key.host.using(toolkit))
        target = summary.target._replace(arch_is_assumed=not self.is_named)
        return summary._replace(target=_on_platform_of(self.build, target))


class Found(NamedTuple):
    summary: Summary
    root: str
    source: str | None = None
    """The file that a build names: the one asked about, or one that stands in for it."""
    written: Written | None = None
    is_provisional: bool = False
    """The build is still being read, or cannot be as it stands."""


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
            return self._still_reading(waiting)
        written = self._written(path)
        # What the other builds say may not be what counts.
        unread = self._unread_build()
        written = None if unread else written
        by_hand = Found(written.summary(), written.build.key.root, path, written) if written else None
        naming = [one for one in self.databases if isinstance(one, Database) and path in one.entries]
        if not naming:
            return unread or by_hand
        database = min(naming, key=lambda one: self._is_foreign(one.entries[path][0].platform))
        return self._from_database(database, path, view, by_hand)._replace(is_provisional=bool(unread))

    def _is_foreign(self, platform: Platform | None) -> bool:
        return platform not in (None, self.host.platform)

    def _unread_build(self) -> Found | None:
        return next((self._still_reading(build.key.path) for build in self.builds if build.is_put_off), None)

    def _still_reading(self, path: str) -> Found:
        return self.unknown(f"{self.view.where_is(path)} is still being read")._replace(is_provisional=True)

    def _from_database(self, database: Database, path: str, view: View, by_hand: Found | None) -> Found:
        host, root = self.host, view.root
        if not is_within(database.path, root):
            root = view.root = database.project
        cache = view.read(os.path.join(os.path.dirname(real(database.path)), CACHE))
        if cache:
            from cuda_ls.project.builds.cmake.configured import cached_toolkit

            host = host.using(cached_toolkit(view, cache))
        recipes = (partial(database.compilation, entry, view, host) for entry in database.entries[path])
        summary = summarize([followed(recipe, database.path, view) for recipe in recipes], view, host)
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
        platform = database.entries[path][0].platform
        source = platform and view.where_is(database.path)
        ran = ran._replace(platform=platform or host.platform, platform_source=source)
        return Found(summary._replace(target=ran), root, path, by_hand.written if by_hand else None)

    def _written(self, path: str) -> Written | None:
        """Of two builds for one source, the one for our platform counts.

        After that it is the configured one, or else the one that sets an arch.
        """
        builds = [] if path.lower().endswith(HEADER_SUFFIXES) else self.builds
        if self.host.platform is Platform.WINDOWS and any(is_vs_project(one.key.path) for one in builds):
            # The makefiles of a project that has both are for Linux.
            builds = sorted(builds, key=lambda build: os.path.basename(build.key.path) in MAKEFILES)
        found = filter(None, (as_written(build, path) for build in builds))
        best = next(found, None)
        while best and any(self._flaws(best)) and (other := next(found, None)):
            if other.is_named and self._flaws(other) < self._flaws(best):
                best = other
        return best

    def _flaws(self, written: Written) -> tuple[bool, bool, bool]:
        """Reasons to look for another build of the source, the strongest first."""
        is_vague = written.sets_no_arch and not written.build.key.cache
        return is_vague and not written.is_named, self._is_foreign(written.build.platform), is_vague

    def like_neighbours(self, path: str) -> Found | None:
        """For a file that no build names: what the nearest compiled sources agree on."""
        is_source = path.endswith(".cu")
        if is_source not in self._neighbours:
            self._neighbours[is_source] = self._agreement(self._nearest(path, is_source), self.view)
        return self._unread_build() or self._neighbours[is_source]

    def _nearest(self, path: str, is_source: bool) -> list[str]:
        """A header may serve sources in any folder. A `.cu` is included from its own, or from above."""
        own, named = os.path.dirname(path), set[str]()
        for sources in self._compiled():
            named.update(sources)
            # Nothing can be nearer, so the other builds need not be read.
            if any(os.path.dirname(source) == own for source in sources):
                break
        named = {source for source in named if os.path.basename(source) != ANY_SOURCE} or named
        tops = [os.path.dirname(build.key.path) for build in self.builds] + [
            top for _, top in self.layout.databases
        ]
        for folder in ancestors(os.path.dirname(path)):
            if not any(is_within(folder, top) for top in tops):
                break
            near = [source for source in named if is_within(source, folder)]
            beside = [source for source in near if os.path.dirname(source) == folder]
            if near := beside or ([] if is_source else near):
                return sorted(near)[:: len(near) // _MAX_NEIGHBOURS + 1]
        return []

    def _compiled(self) -> Iterator[Collection[str]]:
        yield from (database.entries for database in self.databases if isinstance(database, Database))
        yield from (reading.recipes | reading.spare for build in self.builds for reading in build.readings())

    def _agreement(self, sources: list[str], view: View) -> Found | None:
        found = list(filter(None, (self.find(source, view) for source in sources)))
        if not found:
            return None
        summary = shared_by([one.summary for one in found])
        if all(one.summary.target.images == summary.target.images for one in found):
            target = summary.target._replace(arch_is_borrowed=True)
            return found[0]._replace(summary=summary._replace(target=target))
        reason = "no build names this file, and the sources near it are built for different architectures"
        target = Target(toolkit=summary.target.toolkit, unknown_reason=reason)._replace(
            platform=summary.target.platform, platform_source=summary.target.platform_source
        )
        return Found(summary._replace(target=target), found[0].root)

    def unreadable(self, path: str) -> Found | None:
        """If a build file that would have a say cannot be read."""
        for build in self.builds:
            for folder, reason in (pair for one in build.readings() for pair in one.unreadable.items()):
                if is_within(path, folder):
                    return self.unknown(reason)._replace(is_provisional=True)
        return self._unread_build()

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
        build_files = [source for build in self.builds for source in build.view.sources.values()]
        build_files += filter(None, map(self.view.read, self.layout.unread))
        target = Target(toolkit=self.host.toolkit, unknown_reason=reason)
        read = [build for build in self.builds if build.view.sources]
        if len({build.platform for build in read}) == 1:
            target = _on_platform_of(read[0], target)
        return Found(Summary(target, preamble=unfollowed_preamble(build_files)), self.layout.root)


def _on_platform_of(build: Build, target: Target) -> Target:
    if build.platform is None:
        return target
    source = build.view.where_is(build.key.cache or build.key.path)
    return target._replace(platform=build.platform, platform_source=source)


def as_written(build: Build, path: str) -> Written | None:
    """From the surest way in which the build may compile the source to the least sure."""

    def guesses() -> Iterator[list[Recipe] | None]:
        readings = list(build.readings())
        yield from (reading.spare.get(path) for reading in reversed(readings))
        for folder in ancestors(os.path.dirname(path)) if path.endswith(".cu") else ():
            yield from (reading.recipes.get(os.path.join(folder, ANY_SOURCE)) for reading in readings)

    named = next(filter(None, (reading.recipes.get(path) for reading in build.readings())), None)
    if recipes := named or next(filter(None, guesses()), None):
        return Written(
            build, [followed(recipe, build.key.path, build.view) for recipe in recipes], bool(named)
        )
    return None
