"""Whether a name is there at a place in every build, and for every file that includes that place."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.macros import Macro, parse_definition
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.syntax.scan import Directive, scan
from cuda_ls.text.paths import absolute

Conditions = frozenset[str]
"""The `#if` branches around a place, each as the directives that lead to it."""

_FRAGMENTS = (".inl", ".inc", ".ipp", ".tpp", ".def")
_OTHER_VENDORS = ("hip/", "hipblas", "hipcub/", "rocblas", "musa")


class Define(NamedTuple):
    macro: Macro
    file: Inclusion
    offset: int


class Visibility:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._branches = cache(_find_branches)
        self._reach = cache(self._find_reach)
        self._uses = cache(_find_uses)
        self.is_included_in_scope = cache(self._is_included_in_scope)

    @cached_property
    def files(self) -> dict[str, Inclusion]:
        """The unit's files, with the headers that have nothing but directives."""
        unit = self._program.host
        pending = [next(item.file for item in reversed(unit.items) if unit.is_own(item))]
        for file in pending:
            pending += [header for _, header in file.includes if header]
        return {file.source.path: file for file in reversed(pending)}

    @cached_property
    def defines(self) -> dict[str, list[Define]]:
        """Every `#define` of the unit's files, also in the branches that this build leaves out."""
        found = defaultdict(list)
        for file in self.files.values():
            for directive in file.scan.directives:
                if directive.kind == "define" and (parsed := parse_definition(directive.argument)):
                    found[parsed[0].name].append(Define(parsed[0], file, directive.start))
        return dict(found)

    @cached_property
    def is_portable(self) -> bool:
        """Some build has another vendor's runtime, and so lacks CUDA's names unless the project maps them."""
        return any(
            directive.kind == "include" and directive.argument[1:].startswith(_OTHER_VENDORS)
            for file in self.files.values()
            for directive in file.scan.directives
        )

    def conditions(self, file: Inclusion, offset: int) -> Conditions:
        starts, found = self._branches(file)
        return found[bisect_right(starts, offset) - 1]

    def is_used_before(self, name: str, site: Site, start: int = 0) -> bool:
        """The name is used earlier in the site's file, by code that is compiled whenever the site is."""
        file, offset = site.item.file, site.span.start
        known = self.conditions(file, offset)
        uses = self._uses(file).get(name.rpartition("::")[2], [])
        first = bisect_right(uses, start - 1)
        return any(
            self.conditions(file, uses[index]) <= known for index in range(first, bisect_right(uses, offset))
        )

    def depends_on(self, macro: str, site: Site) -> bool:
        """Some `#if` of the site's file tests a macro, so what the site names may be declared under it."""
        _, branches = self._branches(site.item.file)
        return any(macro in IDENTIFIER.findall(test) for test in frozenset().union(*branches))

    def has_macro(self, name: str, site: Site) -> bool:
        """A definition comes before the site whichever way the `#if`s go."""
        ways = [
            conditions - {f"ifndef {name}", f"if !defined({name})"}
            for _, file, offset in self.defines.get(name, ())
            for conditions in self._ways_to(file.source.path, offset, site)
        ]
        changes = self._program.host.macros.history.get(name, ())
        return _always_holds(set(ways)) and all(definition.macro for definition in changes)

    def has_declaration(self, declared: Site, site: Site) -> bool:
        return _always_holds(set(self._ways_to(declared.source.path, declared.span.start, site)))

    def has_header(self, names: set[str], site: Site) -> bool:
        """One of these is included before the site."""
        return _always_holds(
            {
                conditions
                for path, file in self.files.items()
                for directive in file.scan.directives
                if directive.kind == "include" and directive.argument[1:-1] in names
                for conditions in self._ways_to(path, directive.start, site)
            }
        )

    def _ways_to(self, path: str, offset: int, site: Site) -> Iterator[Conditions]:
        """What must hold, beyond what holds at the site, for a place to have been read by then."""
        own, start = site.item.file, site.span.start
        known = self.conditions(own, start)
        if path == own.source.path:
            if offset < start:
                yield self.conditions(own, offset) - known
        elif path in self.files:
            inner = self.conditions(self.files[path], offset)
            for included_at, outer in self._reach(own).get(path, ()):
                if included_at < start:
                    yield (inner | outer) - known

    def _find_reach(self, own: Inclusion) -> dict[str, list[tuple[int, Conditions]]]:
        """The headers that a file itself brings in: by which of its directives, and on what conditions."""
        found: dict[str, list[tuple[int, Conditions]]] = defaultdict(list)
        pending: list[tuple[Inclusion, int | None, Conditions]] = [(own, None, frozenset())]
        for file, first, outer in pending:
            for directive, read in file.includes:
                header = read or self._read_earlier(directive, file)
                if header is None or header.source is own.source:
                    continue
                start = directive.start if first is None else first
                conditions = outer | self.conditions(file, directive.start)
                ways = found[header.source.path]
                if len(ways) < 4 and not any(at <= start and known <= conditions for at, known in ways):
                    ways.append((start, conditions))
                    pending.append((header, start, conditions))
        return found

    def _read_earlier(self, directive: Directive, includer: Inclusion) -> Inclusion | None:
        """The header that an `#include` names, if its guard kept it from being read again."""
        name = os.path.normpath(directive.argument[1:-1])
        beside = absolute(os.path.dirname(includer.source.path), name)
        matches = [file for path, file in self.files.items() if path.lower().endswith(os.sep + name.lower())]
        return self.files.get(beside) or (matches[0] if len(matches) == 1 else None)

    def includers(self, path: str) -> Iterator[tuple[str, bool]]:
        """The files that may include one, and whether they do so between braces."""
        name, sources = os.path.basename(path), self._program.sources
        named = re.compile(rf'["</\\]{re.escape(name)}[">]')
        for other in sources.mentioning(name, path):
            if named.search(text := sources.text(other)):
                scanned = scan(text)
                for directive in scanned.directives:
                    if directive.kind == "include" and named.search(directive.argument):
                        opened, closed = (scanned.code.count(brace, 0, directive.start) for brace in "{}")
                        yield other, opened > closed

    def _is_included_in_scope(self, path: str) -> bool:
        """The file may be included between braces. So may a fragment whose includer we cannot find."""
        pending = [path]
        for included in pending:
            includers = list(self.includers(included))
            if any(in_scope for _, in_scope in includers) or (
                not includers and included.endswith(_FRAGMENTS)
            ):
                return True
            pending += [other for other in dict(includers) if other not in pending]
        return False


def _find_branches(file: Inclusion) -> tuple[list[int], list[Conditions]]:
    """The offsets at which the conditions change, and the conditions from there on, without the guard."""
    starts: list[int] = [0]
    found: list[Conditions] = [frozenset()]
    open_groups: list[str] = []
    for directive in file.scan.directives[1:-1] if file.guard else file.scan.directives:
        test = " ".join([directive.kind, *directive.argument.split()])
        if directive.kind.startswith("if"):
            open_groups.append(test)
        elif directive.kind.startswith("el") and open_groups:
            open_groups[-1] += "\nelse" if directive.kind == "else" else f"\n{test}"
        elif directive.kind == "endif" and open_groups:
            open_groups.pop()
        else:
            continue
        starts.append(directive.end)
        found.append(frozenset(open_groups))
    return starts, found


def _always_holds(ways: set[Conditions]) -> bool:
    """Some way has no condition, once ways that cover every branch of an `#if` are merged into one."""
    pending = list(ways)
    for way in pending:
        for branch in way:
            tests, rest = branch.split("\n"), way - {branch}
            siblings = (rest | {"\n".join(tests[:count])} for count in range(1, len(tests)))
            if tests[-1] == "else" and rest not in ways and all(sibling in ways for sibling in siblings):
                return _always_holds(ways | {rest})
    return frozenset() in ways


def _find_uses(file: Inclusion) -> dict[str, list[int]]:
    found = defaultdict(list)
    for word in IDENTIFIER.finditer(file.scan.code):
        found[word[0]].append(word.start())
    return found
