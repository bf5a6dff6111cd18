"""A file's shape: its outline, its folds, its includes and the branches that are not compiled."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.library import Library
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE
from cuda_ls.syntax.origins import Range
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.source import Source, Span
from cuda_ls.workspace.listing import is_header
from cuda_ls.workspace.symbols import Symbol, symbols_of
from cuda_ls.workspace.units import Headers

_BRACE = re.compile(r"[{}]")
_BRANCHES = ("elif", "elifdef", "elifndef", "else")


class Fold(NamedTuple):
    first_line: int
    last_line: int
    kind: Literal["comment", "imports", "region"] | None = None


def outline(library: Library, path: str) -> list[Symbol]:
    analysis = library.analysis(path)
    found = [
        symbol
        for unit, file in (analysis.compilation.readings.items() if analysis else ())
        for symbol in symbols_of(file, [item for item in unit.items if item.file is file])
    ]
    return sorted(
        {(symbol.start, symbol.name): symbol for symbol in found}.values(), key=lambda symbol: symbol.start
    )


def include_links(library: Library, path: str) -> list[tuple[Span, str]]:
    """Each included name whose file is found, with that file."""
    analysis, scanned = library.analysis(path), library.scanned(path)
    if analysis is None or scanned is None:
        return []
    headers = Headers(library.workspace.compiler.scan, library.index(path), analysis.settings.include_dirs)
    links = []
    for directive in scanned[1].directives:
        text = directive.argument
        if directive.kind == "include" and len(text) > 2 and text[0] in '"<':
            name = text[1:-1].replace("\\", "/")
            own = headers.find(name, path, text[0] == '"')
            if header := own.path if own else library.headers.path_of(name, analysis.settings):
                links.append(
                    (
                        Span(path, directive.argument_start + 1, directive.argument_start + len(text) - 1),
                        header,
                    )
                )
    return links


def folds(library: Library, path: str) -> list[Fold]:
    scanned = library.scanned(path)
    found = [*_braces(*scanned), *_directives(*scanned), *_comments(*scanned)] if scanned else []
    return sorted((fold for fold in found if fold.first_line < fold.last_line), key=lambda fold: fold[:2])


def _braces(source: Source, scan: Scan) -> Iterator[Fold]:
    opened = []
    for brace in _BRACE.finditer(scan.code):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            yield Fold(source.line_of(opened.pop()), source.line_of(brace.start()) - 1)


def _directives(source: Source, scan: Scan) -> Iterator[Fold]:
    opened: list[int] = []
    for directive in scan.directives:
        line = source.line_of(directive.start)
        is_region = directive.kind == "pragma" and directive.argument.partition(" ")[0]
        if opened and (directive.kind in (*_BRANCHES, "endif") or is_region == "endregion"):
            yield Fold(opened.pop(), line - 1, "region")
        if directive.kind.startswith("if") or directive.kind in _BRANCHES or is_region == "region":
            opened.append(line)
        elif directive.kind == "define":
            yield Fold(line, source.line_of(directive.end - 1))
    yield from _runs(
        [source.line_of(include.start) for include in scan.directives if include.kind == "include"], "imports"
    )


def _comments(source: Source, scan: Scan) -> Iterator[Fold]:
    alone = []
    for start, end in scan.comments:
        first, last = source.line_of(start), source.line_of(end - 1)
        if first < last:
            yield Fold(first, last, "comment")
        elif source.line_start(start) + len(source.indent_at(start)) == start:
            alone.append(first)
    yield from _runs(alone, "comment")


def _runs(lines: list[int], kind: Literal["comment", "imports"]) -> Iterator[Fold]:
    for _, group in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]):
        run = [line for _, line in group]
        yield Fold(run[0], run[-1], kind)


def dead_branches(library: Library, analysis: Analysis) -> list[Range]:
    """The `#if` branches that neither the host nor any arch runs, also when the file is included."""
    path = analysis.source.path
    ranges = _dead_for(analysis, path)
    if ranges and is_header(path):
        includer = library.index(path).includer(path)
        through = library.analysis(includer) if includer else None
        if through and through.readings_of(path):
            return _dead_for(through, path)
    return ranges


def _dead_for(analysis: Analysis, path: str) -> list[Range]:
    readings, devices = analysis.readings_of(path), dict(analysis.compilation.devices)
    everywhere = _dead_in([file for file, _ in readings])
    on_device = _dead_in([file for file, unit in readings if unit in devices])
    return sorted(
        everywhere
        + [
            branch
            for branch in on_device
            if branch not in everywhere and _is_device_only(analysis, Span(path, *branch))
        ]
    )


def _is_device_only(analysis: Analysis, branch: Span) -> bool:
    """The host's pass reads the body of such a function, but makes no code of it."""
    host = analysis.compilation.host
    for item in host.items:
        if item.start <= branch.start < item.end and item.file.source.path == branch.path:
            for summary in analysis.observation(host, item).summaries:
                function = summary.function
                whole = Site(function.item, function.node.start, function.node.end).span
                if whole.path == branch.path and whole.start <= branch.start and branch.end <= whole.end:
                    return not function.runs_on_host and UNSEEN_ATTRIBUTE not in function.attributes
    return False


def _dead_in(readings: list[Inclusion]) -> list[Range]:
    skipped_by_reading = [_certainly_skipped(file) for file in readings]
    everywhere = {
        (start, end)
        for ranges in skipped_by_reading
        for start, end in ranges
        if all(any(low <= start and end <= high for low, high in others) for others in skipped_by_reading)
    }
    return sorted(everywhere)


def _certainly_skipped(file: Inclusion) -> list[Range]:
    """Leaves out branches that may be compiled, and were skipped only because they split a construct."""
    opened_at = {
        directive.end: directive.start for directive in file.scan.directives if directive.kind in _BRANCHES
    }
    doubtful_ends = {end for _, end in file.maybe}
    certain = []
    for start, end in sorted(file.skipped):
        if opened_at.get(start) in doubtful_ends:
            doubtful_ends.add(end)
        else:
            certain.append((start, end))
    return certain
