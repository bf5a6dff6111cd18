"""Every use of one thing, across files.

Each file is compiled on its own, so a thing is known by the places that declare it: two uses are of the same
thing if their declarations share a place, or if the linker would join them. A branch that no target compiles
is read as the configuration that it is meant for would read it.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.branches import analysis_at, variants
from cuda_ls.ide.index.declarations import Declaration, full_name, of_function, overridden, place_of
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.mentions import Mention
from cuda_ls.ide.index.subject import Subject, subject_at
from cuda_ls.ide.index.words import directive_at, macro_at, spellings
from cuda_ls.ide.navigation.definitions import (
    declarations_through_includer,
    linked_definitions,
    macro_span,
    may_link,
)
from cuda_ls.sema.entities import Overloads
from cuda_ls.sema.scopes import AMBIGUOUS
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.source import Span
from cuda_ls.workspace.index import nearness

_INCLUDERS_TRIED = 3


class Use(NamedTuple):
    span: Span
    meanings: tuple[frozenset[Span], ...]
    """The declarations of each thing that it may be. Empty if lookup found nothing."""
    declares: bool = False
    writes: bool = False
    is_guess: bool = False
    is_pasted: bool = False
    foreign_owner: str | None = None
    """It is a member of this type, which the project does not define."""
    is_call: bool = False
    expanded_at: Span | None = None
    """If it is written in a macro's body: the use of that macro."""

    @property
    def shown(self) -> Span:
        return self.expanded_at or self.span


class Search:
    """With `thorough`, overloads count as one thing, and files that may use it undeclared are read too."""

    def __init__(
        self, library: Library, analysis: Analysis, subject: Subject, thorough: bool = False
    ) -> None:
        self.library, self.analysis, self.subject, self.thorough = library, analysis, subject, thorough
        self.name = subject.name
        self.declarations = subject.declarations
        if not self.declarations and not subject.macro:
            self.declarations = declarations_through_includer(library, subject)
        self.declared: set[Span] = set()
        self.seen: list[Use] = []
        """Every use of the name, whatever it stands for."""
        self.reach: set[str] = set()
        """The files that declare it, and those that include them."""
        self.read: set[str] = set()
        self._links: list[frozenset[Span]] = []
        """Declarations that are alternatives to each other."""

    @property
    def uses(self) -> list[Use]:
        mine = [use for use in self.seen if self.is_mine(use)]
        return sorted(
            {use.span: use for use in sorted(mine, key=lambda use: use.declares)}.values(),
            key=lambda use: use.span,
        )

    def is_mine(self, use: Use) -> bool:
        return any(not meaning.isdisjoint(self.declared) for meaning in use.meanings)

    @property
    def is_local(self) -> bool:
        return bool(self.declarations) and self.declarations[0].is_local

    def in_this_file(self) -> "Search":
        analysis, subject, path = self.analysis, self.subject, self.analysis.source.path
        if subject.macro:
            own = macro_span(self.library, subject.macro)
            self.declared = {*self._macro_definitions(analysis), *filter(None, [own])}
        else:
            self.declared = {span for declaration in self.declarations for span in declaration.spans}
        observation = analysis.observation_at(subject.span.start) if self.is_local else None
        mentions = (
            [mention for mention in observation.mentions if mention.name == self.name] if observation else []
        )
        if mentions and not any(mention.site.macro for mention in mentions):
            self.seen += map(self._use, mentions)
            self._read_branches(analysis, {path}, 0)
        else:
            self._read(analysis, {path})
        self.read.add(path)
        self._join()
        return self

    def everywhere(self) -> "Search":
        self.in_this_file()
        if self.is_local or not self.declared:
            return self
        library, path = self.library, self.analysis.source.path
        for declaration in self.declarations:
            if not declaration.is_defined:
                self.declared.update(linked_definitions(library, declaration))
        index = library.index(path)
        mentioning = [path, *index.mentioning(self.name, path)]
        mentioning += sorted({span.path for span in self.declared} - {*mentioning})
        self.read.clear()
        while True:
            before = len(self.declared)
            self.reach = index.with_includers({span.path for span in self.declared} | {path})
            for other in [*mentioning, *self._may_paste()]:
                if other not in self.read:
                    self._consider(other)
            self._join()
            if len(self.declared) == before:
                return self

    def where(self, span: Span) -> str:
        scanned = self.library.scanned(span.path)
        return f"{os.path.basename(span.path)}:{scanned[0].line_of(span.start) + 1 if scanned else 1}"

    def near_local(self, name: str) -> list[Span]:
        """Where a name is written in a local's top-level declaration, or in a macro that is named there."""
        item = self.declarations[0].sites[0].item
        file = item.file
        used = {*IDENTIFIER.findall(file.scan.code, item.start, item.end), *item.parsed.expansion.names}
        found = [
            spelling
            for spelling in spellings(file.source, file.scan, name)
            if item.start <= spelling.start < item.end
        ]
        for source, scan in filter(None, map(self.library.scanned, self.analysis.compilation.sources)):
            for spelling in spellings(source, scan, name):
                if _macro_around(scan, spelling.start) in used:
                    found.append(spelling)
        return found

    def _may_paste(self) -> list[str]:
        """With `##`, a file may use a name that it does not spell."""
        if not self.thorough:
            return []
        sources = [
            *map(self.library.index(self.analysis.source.path).read, self.reach),
            *self.analysis.compilation.sources.values(),
        ]
        return sorted(self.reach) if any(source and "##" in source.text for source in sources) else []

    def _consider(self, path: str) -> None:
        library = self.library
        library.checkpoint()
        includers = library.index(path).with_includers([path]) - {path}
        through = sorted(
            includers & self.reach,
            key=lambda includer: (
                bool(library.index(path).includers(includer)),
                -nearness(includer, path),
                includer,
            ),
        )
        alone = path in self.reach or (not through and self._may_link_from(path))
        for compiled in [path] * alone + through[:_INCLUDERS_TRIED]:
            self.read.add(path)
            if analysis := library.analysis(compiled):
                self._read(analysis, {path, compiled})
            if not self._has_unknown_uses(path):
                return

    def _may_link_from(self, path: str) -> bool:
        if not any(declaration.is_external for declaration in self.declarations):
            return False
        symbols = [
            symbol
            for _, symbol in self.library.symbols.named(self.name, [path])
            if symbol.kind not in ("field", "method")
        ]
        prototypes = sum(not symbol.is_defined for symbol in symbols)
        if self.thorough:
            return prototypes > 0 or not symbols
        # A file that has a definition of its own is part of another program.
        return 2 * prototypes > len(symbols)

    def _has_unknown_uses(self, path: str) -> bool:
        scanned = self.library.scanned(path)
        known = {use.span for use in self.seen if use.meanings or use.foreign_owner}
        return scanned is not None and not known.issuperset(spellings(*scanned, self.name))

    def _read(self, analysis: Analysis, paths: set[str]) -> None:
        first = len(self.seen)
        self._read_compiled(analysis, paths)
        self._read_branches(analysis, paths, first)

    def _read_branches(self, analysis: Analysis, paths: set[str], first: int) -> None:
        """`first` is where the uses that this analysis compiles start in `seen`."""
        written = self.near_local(self.name) if self.is_local else self._spellings(self.name, paths)
        understood = {use.span for use in self.seen[first:]}
        # A macro that is defined in such a branch may be used outside it, in any file, or the reverse.
        unseen = [span for span in written if span not in understood]
        outside = self._macro_uses(unseen, analysis.compilation.sources)
        if others := {span.path for span in outside} - paths:
            self._read_compiled(analysis, others, outside)
        hidden = [*written, *self._macro_uses(written, paths), *outside]
        for variant, share in variants(self.library, analysis, hidden):
            self._read_compiled(variant, paths | others, [*share, *outside])
        # What one place means in two configurations has one name in both.
        meanings: dict[Span, set[frozenset[Span]]] = defaultdict(set)
        for use in self.seen[first:]:
            if len(use.meanings) == 1 and not use.expanded_at and not use.is_guess:
                meanings[use.span].update(use.meanings)
        self._links += (frozenset[Span]().union(*each) for each in meanings.values() if len(each) > 1)

    def _macro_uses(self, spans: list[Span], paths: Iterable[str]) -> list[Span]:
        """Where the macros that hold some spans are named, and so on for those that hold these places."""
        macros: set[str] = set()
        pending = [] if self.subject.macro else list(spans)
        for span in pending:
            scanned = self.library.scanned(span.path)
            macro = scanned and _macro_around(scanned[1], span.start)
            if macro and macro not in macros:
                macros.add(macro)
                pending += self._spellings(macro, paths)
        return pending[len(spans) :]

    def _spellings(self, name: str, paths: Iterable[str]) -> list[Span]:
        scans = filter(None, map(self.library.scanned, sorted(paths)))
        return [span for scanned in scans for span in spellings(*scanned, name)]

    def _read_compiled(self, analysis: Analysis, paths: set[str], near: list[Span] | None = None) -> None:
        if self.subject.macro:
            self._read_macro(analysis, paths)
            return
        mentions = analysis.mentions(self.name, paths, near)
        self.seen += map(self._use, mentions)
        self._link_alternatives(analysis, mentions)
        undefined = {
            declaration.sites[0].span: declaration
            for mention in mentions
            for declaration in mention.declarations
            if not declaration.is_defined
        }
        for prototype in undefined.values() if self.reach else ():
            if self.declared.isdisjoint(prototype.spans) and any(
                may_link(prototype, mine) for mine in self.declarations
            ):
                linked = frozenset([*prototype.spans, *linked_definitions(self.library, prototype)])
                self.seen.append(Use(prototype.spans[0], (linked,), declares=True))

    def _link_alternatives(self, analysis: Analysis, mentions: list[Mention]) -> None:
        """Where this configuration leaves the declarations out, one of the same full name stands for them."""
        mine = [each for each in self.declarations if not each.is_local]
        spans = [span for each in mine for span in each.spans]
        if not any(map(analysis.compiles, spans)) and any(map(partial(self._may_read, analysis), spans)):
            names = {full_name(each) for each in mine} - {None}
            others = (each for mention in mentions for each in mention.declarations if not each.is_local)
            self._links += (frozenset([*spans, *each.spans]) for each in others if full_name(each) in names)

    def _may_read(self, analysis: Analysis, span: Span) -> bool:
        path = analysis.source.path
        return span.path in self.library.index(path).with_included(path)

    def _use(self, mention: Mention) -> Use:
        declarations: Iterable[Declaration] = mention.declarations
        is_one = mention.declares or mention.entity is AMBIGUOUS
        if self.thorough and isinstance(mention.entity, Overloads):
            declarations, is_one = [*declarations, *map(of_function, mention.entity.functions)], True
        meanings = [frozenset(declaration.spans) for declaration in declarations]
        if mention.declares:
            meanings += (frozenset(each.spans) for own in mention.declarations for each in overridden(own))
        if is_one and meanings:
            meanings = [frozenset[Span]().union(*meanings)]
        owner = mention.owner
        is_foreign = (
            owner is not None
            and not mention.is_dependent
            and owner.kind is not TypeKind.UNKNOWN
            and not (owner.record and owner.record.scope)
        )
        return Use(
            place_of(mention.site),
            tuple(meanings),
            mention.declares,
            mention.writes,
            mention.is_guess,
            mention.site.written is None,
            owner.name if owner and is_foreign else None,
            mention.is_call,
            mention.site.span if mention.site.macro else None,
        )

    def _macro_definitions(self, analysis: Analysis) -> set[Span]:
        histories = [unit.macros.history.get(self.name, ()) for unit in analysis.compilation.readings]
        return {
            span
            for history in histories
            for definition in history
            if (span := macro_span(self.library, definition))
        }

    def _read_macro(self, analysis: Analysis, paths: set[str]) -> None:
        """A macro's uses are found in the text, so branches that are not compiled are searched too."""
        defined = frozenset(self._macro_definitions(analysis))
        for path in paths if defined else ():
            for file, unit in analysis.readings_of(path):
                for span in spellings(file.source, file.scan, self.name):
                    directive = directive_at(file.scan, span.start)
                    declares = bool(
                        directive and directive.kind == "define" and directive.argument_start == span.start
                    )
                    if macro_at(file, unit.macros, span):
                        self.seen.append(Use(span, (defined | {span} if declares else defined,), declares))

    def _join(self) -> None:
        sole = {use.meanings[0] for use in self.seen if len(use.meanings) == 1}.union(self._links)
        while joined := [meaning for meaning in sole if not meaning.isdisjoint(self.declared)]:
            self.declared.update(*joined)
            sole.difference_update(joined)


def _macro_around(scan: Scan, offset: int) -> str | None:
    directive = directive_at(scan, offset)
    name = directive and directive.kind == "define" and IDENTIFIER.match(directive.argument)
    return name[0] if name else None


def search_at(library: Library, path: str, offset: int, thorough: bool = False) -> Search | None:
    """Not started yet. None if there is no name."""
    analysis, compiling = library.analysis(path), analysis_at(library, path, offset)
    subject = subject_at(compiling, offset) if compiling else None
    return Search(library, analysis, subject, thorough) if analysis and subject else None
