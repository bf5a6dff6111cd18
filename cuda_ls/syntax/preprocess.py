"""Follows a translation unit's directives: builds its macro table, and finds what is compiled."""

import os
import re
from collections.abc import Sequence
from dataclasses import field
from typing import Protocol

from cuda_ls.cuda.headers import includes_driver_header, is_system_header, library_macros, macros_of_header
from cuda_ls.cuda.predefined import is_of_other_backend
from cuda_ls.syntax.assumptions import Assumptions, assumed_outcome
from cuda_ls.syntax.conditions import evaluate
from cuda_ls.syntax.emulation import SPECIFIERS, Emulation, find_emulation, replaces_keyword
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.limits import MAX_DOUBTFUL_READINGS, MAX_INCLUDE_DEPTH, MAX_READINGS
from cuda_ls.syntax.macros import Macro, MacroTable, is_qualifiers, parse_definition
from cuda_ls.syntax.origins import Range
from cuda_ls.syntax.scan import Directive, Scan
from cuda_ls.text.source import Source, Span
from cuda_ls.text.structs import struct

_NEAR = 64
"""Enclosing `#if`s that are searched for the `#ifndef` of a definition."""
_NOT_DEFINED = re.compile(r"!\s*defined\s*\(?\s*(\w+)\s*\)?")


class Headers(Protocol):
    def scan(self, source: Source) -> Scan: ...

    def find(self, name: str, includer: str, quoted: bool) -> Source | None: ...


@struct
class Inclusion:
    """One reading of one file."""

    source: Source
    scan: Scan
    uncertain: bool
    """It is included from a branch that may not be compiled."""
    offsets: list[int]
    clocks: list[int]
    """The macro table's clock from each of the offsets on."""
    depth: int
    guard: str | None
    """The macro of its include guard."""
    skipped: list[Range] = field(default_factory=list)
    maybe: list[Range] = field(default_factory=list)
    """Branches that may or may not be compiled."""
    includes: list[tuple[Directive, "Inclusion | None"]] = field(default_factory=list)
    lacks_header: bool = False
    """It includes, directly or not, a header that is not found, other than the toolkit's or the system's."""
    limit: tuple[Directive, str] | None = None
    """The first `#include` that leads past a limit, and which."""
    layout: object = None
    """The reader's. It keeps this file's parses for as long as anyone has its items."""


@struct
class _Group:
    """An open `#if`."""

    settled: bool
    """No later branch can be taken."""
    start: int = 0
    outcome: bool | None = False
    in_doubt: bool = False
    """An earlier branch may have been taken."""
    within_doubt: bool = False
    """A branch around it may not be compiled."""
    fallback_for: str | None = None
    doubtful: list[Range] = field(default_factory=list)

    @property
    def is_doubtful(self) -> bool:
        return self.within_doubt or self.outcome is None


class Preprocessor:
    def __init__(self, headers: Headers, predefined: list[Macro]) -> None:
        self.headers = headers
        self.macros = MacroTable()
        self.outcomes: list[bool | None] = []
        """Of every condition, in order. Two runs with equal outcomes compile the same text."""
        self.tests_arch = False
        self.starts_in_header = False
        self.assumed: Assumptions = {}
        self._is_cuda = any(macro.name == "__CUDACC__" for macro in predefined)
        self._counts: dict[str, int] = {}
        self._open_files: list[str] = []
        self._once: set[str] = set()
        self._guards: dict[str, str] = {}
        for macro in predefined:
            self.macros.define(macro)

    def read(
        self, source: Source, uncertain: bool = False, depth: int = 0, pre_includes: Sequence[str] = ()
    ) -> Inclusion:
        scan = self.headers.scan(source)
        guard = _include_guard(scan)
        file = Inclusion(source, scan, uncertain, [0], [self.macros.clock], depth, guard)
        self._counts[source.path] = self._counts.get(source.path, 0) + 1
        self._open_files.append(source.path)
        if guard:
            self._guards[source.path] = guard
        for name in pre_includes:
            forced = Directive(kind="include", argument=f'"{name}"', start=0, end=0, argument_start=0)
            if header := self._include(file, forced, uncertain):
                file.includes.append((forced, header))
        file.clocks[0] = self.macros.clock
        emulation = find_emulation(scan) if self._is_cuda else Emulation(set(), set())
        groups: list[_Group] = []
        skipping = 0
        for directive in scan.directives:
            kind = directive.kind
            if kind in ("if", "ifdef", "ifndef"):
                if skipping:
                    skipping += 1
                    continue
                groups.append(_Group(settled=False, within_doubt=bool(groups) and groups[-1].is_doubtful))
                is_guard = guard and directive is scan.directives[0] and not self.macros.current(guard)
                self._open(groups[-1], directive, True if is_guard else self._test(directive, emulation))
            elif kind in ("elif", "elifdef", "elifndef", "else", "endif") and groups:
                if skipping > 1:
                    skipping -= kind == "endif"
                    continue
                group = groups[-1]
                self._close(file, group, directive.start)
                if kind == "endif":
                    _keep_doubtful(file, groups.pop())
                    skipping = 0
                    continue
                self._open(group, directive, False if group.settled else self._test(directive, emulation))
            else:
                if not skipping:
                    self._obey(file, directive, groups, emulation)
                continue
            skipping = int(groups[-1].outcome is False)
        for group in groups:  # A half-typed `#if` hides nothing.
            _keep_doubtful(file, group)
        self._open_files.pop()
        return file

    def _test(self, directive: Directive, emulation: Emulation) -> bool | None:
        outcome = assumed_outcome(self.assumed, self._open_files[-1], directive) if self.assumed else None
        if outcome is not None:
            return outcome
        outcome = self._condition(directive)
        if directive.start not in emulation.branches:
            return outcome
        if outcome:  # The CUDA build has a switch that we did not see.
            self.macros.complete = False
        return False

    def _condition(self, directive: Directive) -> bool | None:
        text = directive.argument
        if directive.kind == "else":
            return True
        self.tests_arch = self.tests_arch or "__CUDA_ARCH" in text
        if directive.kind.endswith("def"):
            name = IDENTIFIER.match(text)
            outcome: bool | None = self.macros.is_defined(name[0]) if name else None
            outcome = outcome if outcome is None else outcome != directive.kind.endswith("ndef")
        else:
            outcome = evaluate(text, self.macros)
        self.outcomes.append(outcome)
        return outcome

    def _open(self, group: _Group, directive: Directive, outcome: bool | None) -> None:
        group.start = directive.end
        group.settled = group.settled or outcome is True
        group.outcome = None if outcome and group.in_doubt else outcome
        group.in_doubt = group.in_doubt or outcome is None
        group.fallback_for = _tested_as_undefined(directive)

    def _close(self, file: Inclusion, group: _Group, end: int) -> None:
        if group.outcome is not True:
            (group.doubtful if group.outcome is None else file.skipped).append((group.start, end))

    def _obey(
        self, file: Inclusion, directive: Directive, groups: list[_Group], emulation: Emulation
    ) -> None:
        kind, text = directive.kind, directive.argument
        in_doubt = bool(groups) and groups[-1].is_doubtful
        if kind == "define" and (parsed := parse_definition(text)):
            macro, body_start = parsed
            self.tests_arch = self.tests_arch or "__CUDA_ARCH" in text
            start = directive.argument_start
            span = Span(file.source.path, start + body_start, start + len(text))
            if in_doubt or (file.uncertain and self._guards.get(file.source.path) != macro.name):
                is_fallback = any(
                    group.outcome is None and group.fallback_for == macro.name for group in groups[-_NEAR:]
                )
                is_stand_in = macro.name in SPECIFIERS or (self._is_cuda and replaces_keyword(macro))
                if not (is_stand_in or is_of_other_backend(macro.body or "")):
                    self.macros.define_maybe(macro, span, is_fallback)
            elif directive.start in emulation.aliases or self._is_left_to_includer(file, macro, groups):
                # The CUDA build may have a definition that we did not see.
                self.macros.define(macro._replace(body=None), span)
            else:
                self.macros.define(macro, span)
        elif kind == "undef":
            self.macros.undefine(text, certain=not (in_doubt or file.uncertain))
        elif kind == "include":
            file.includes.append((directive, self._include(file, directive, in_doubt or file.uncertain)))
        elif kind == "pragma" and text == "once":
            self._once.add(file.source.path)
        elif kind == "pragma" and text.startswith("pack"):
            self.macros.define(Macro(PACKED, None, "" if re.search(r"\d", text) else None))
        if self.macros.clock != file.clocks[-1]:
            file.offsets.append(directive.end)
            file.clocks.append(self.macros.clock)

    def _is_left_to_includer(self, file: Inclusion, macro: Macro, groups: list[_Group]) -> bool:
        """A fallback such as `#define DEVICE inline`, in a header that is checked by itself."""
        return (
            self.starts_in_header
            and macro.name != file.guard
            and any(group.fallback_for == macro.name for group in groups[-1:])
            and is_qualifiers(macro)
            and "__" not in (macro.body or "")
        )

    def _include(self, file: Inclusion, directive: Directive, uncertain: bool) -> Inclusion | None:
        text = directive.argument
        if macro := self.macros.current(text):
            text = macro.body or text
        name, quoted = text[1:-1].replace("\\", "/"), not text.startswith("<")
        source = self.headers.find(name, file.source.path, quoted) if text[:1] in '"<' else None
        if source is None:
            file.lacks_header = file.lacks_header or not is_system_header(name)
            self._assume_macros(name, uncertain)
            # In quotes, a library's name may be that of a header of the project's own.
            self.macros.complete = self.macros.complete and (is_system_header(name) or not quoted)
            return None
        path = source.path
        if path in self._once or self.macros.current(self._guards.get(path, "")):
            return None
        if limit := self._limit(source, uncertain):
            self.macros.complete, file.lacks_header = False, True
            # Under a condition that we cannot tell, the compiler may well stop sooner.
            file.limit = file.limit or (None if uncertain else (directive, limit))
            return None
        header = self.read(source, uncertain, file.depth + 1)
        file.lacks_header = file.lacks_header or header.lacks_header
        file.limit = file.limit or (header.limit and (directive, header.limit[1]))
        return header

    def _assume_macros(self, header: str, uncertain: bool) -> None:
        """Of a header that is not read."""
        macros, names = self.macros, library_macros(header)
        macros.complete = macros.complete and names is not None
        macros.allow(names or "")
        for name in macros_of_header(header):
            macros.define(Macro(name, None, None))
        if includes_driver_header(header) and not macros.is_defined("CUDA_VERSION"):
            runtime = macros.current("CUDART_VERSION")
            macros.define(
                Macro("CUDA_VERSION", None, runtime.body if runtime else None, certain=not uncertain)
            )

    def _limit(self, source: Source, uncertain: bool) -> str | None:
        name, most = os.path.basename(source.path), MAX_DOUBTFUL_READINGS if uncertain else MAX_READINGS
        if self._open_files.count(source.path) >= MAX_DOUBTFUL_READINGS:
            return (
                f"{name} includes itself more than {MAX_DOUBTFUL_READINGS} levels deep; it may lack a guard"
            )
        if len(self._open_files) > MAX_INCLUDE_DEPTH:
            return f"its includes nest more than {MAX_INCLUDE_DEPTH} deep"
        return (
            f"{name} is included more than {most} times" if self._counts.get(source.path, 0) >= most else None
        )


PACKED = "#pragma pack"
"""A pseudo-macro with a body while `#pragma pack` changes the layout of structs."""


def _tested_as_undefined(directive: Directive) -> str | None:
    if directive.kind == "ifndef":
        return directive.argument
    test = _NOT_DEFINED.fullmatch(directive.argument)
    return test[1] if test else None


def _include_guard(scan: Scan) -> str | None:
    directives = scan.directives
    if len(directives) < 3 or directives[1].kind != "define" or scan.code[: directives[0].start].strip():
        return None
    name = _tested_as_undefined(directives[0])
    if directives[1].argument.split()[:1] != [name] or scan.code[directives[-1].end :].strip():
        return None
    depth = 0
    for directive in directives[:-1]:
        depth += directive.kind.startswith("if") - (directive.kind == "endif")
        if depth == 0:
            return None
    return name


def _keep_doubtful(file: Inclusion, group: _Group) -> None:
    """Branches of whole statements all stay. Of branches that split a construct, only the first can."""
    if not group.doubtful:
        return
    code = file.scan.code
    texts = [code[start:end].strip() for start, end in group.doubtful]
    are_whole = all(
        text.count("{") == text.count("}") and text.count("(") == text.count(")") and text[-1:] in ";}"
        for text in texts
    )
    # After `if (x)`, a second statement would not be the body.
    are_whole = are_whole and not code[
        max(group.doubtful[0][0] - 400, 0) : group.doubtful[0][0]
    ].rstrip().endswith(")")
    file.maybe += group.doubtful if are_whole else group.doubtful[:1]
    file.skipped += [] if are_whole else group.doubtful[1:]
