"""Comments that suppress findings: on their line, in the next statement or function, or in their file."""

import re
from bisect import bisect_left, bisect_right
from operator import attrgetter
from typing import NamedTuple

from cuda_ls.lint.finding import Finding, Fix, former_rule
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.edits import insert
from cuda_ls.text.source import Source, Span

UNUSED = "unused-suppression"

_COMMENT = re.compile(
    r"cuda[-_]ls\s*:\s*ignore(?P<file>[-_]file)?\b(?:\s*\[(?P<rules>[^\]]*)\])?", re.IGNORECASE
)
_NOLINT = re.compile(r"NOLINT(?P<next>NEXTLINE)?\((?P<rules>[^)]*\w[^)]*)\)")
"""clang-tidy's form. Without a rule's name it is meant for clang-tidy alone."""
_RULE = re.compile(r"[\w-]+")
_DELIMITER = re.compile(r"[;(){}]")
_CONTINUATION = re.compile(r"\s*(?:else\b|catch\b|;)")


class Suppression(NamedTuple):
    start: int
    end: int
    rules: dict[str, Span]
    """Each with where it is named. Empty for every rule."""
    span: Span
    """Its own words."""
    within: Span
    """The whole comment."""
    is_ours: bool

    def covers(self, finding: Finding) -> bool:
        names = finding.rule, former_rule(finding.rule)
        is_meant = not self.rules.keys().isdisjoint(names) if self.rules else finding.rule != UNUSED
        return is_meant and self.start <= finding.span.start <= self.end


def suppressions(source: Source, scan: Scan) -> list[Suppression]:
    found, path, text = [], source.path, source.text
    statements = _Statements(scan.code)
    may_have_any = "NOLINT" in text or ("ignore" in text.lower() and _COMMENT.search(text))
    for start, end in scan.comments if may_have_any else ():
        for words in (*_COMMENT.finditer(text, start, end), *_NOLINT.finditer(text, start, end)):
            names = _RULE.finditer(text, *words.span("rules")) if words["rules"] else ()
            rules = {name[0].lower().replace("_", "-"): Span(path, *name.span()) for name in names}
            first, last = _reach(source, scan, statements, words, start, end)
            own, comment = Span(path, *words.span()), Span(path, start, end)
            found.append(Suppression(first, last, rules, own, comment, words.re is _COMMENT))
    return found


def unsuppressed(findings: list[Finding], comments: list[Suppression]) -> list[Finding]:
    """The findings are one file's, sorted."""
    starts = [finding.span.start for finding in findings]
    covered = {
        finding
        for comment in comments
        for finding in findings[bisect_left(starts, comment.start) : bisect_right(starts, comment.end)]
        if comment.covers(finding)
    }
    return [finding for finding in findings if finding not in covered]


def _reach(
    source: Source, scan: Scan, statements: "_Statements", words: re.Match[str], start: int, end: int
) -> tuple[int, int]:
    if words.re is _NOLINT:
        at = source.offset(source.line_of(words.start()) + bool(words["next"]), 0)
        return at, source.line_end(at)
    if words["file"]:
        return 0, len(source.text)
    first = source.line_start(start)
    before = bisect_right(scan.directives, start, key=attrgetter("start"))
    is_in_directive = before > 0 and start < scan.directives[before - 1].end
    stands_alone = not is_in_directive and not scan.code[first : source.line_end(end)].strip()
    return first, statements.end_after(end) if stands_alone else source.line_end(words.start())


class _Statements:
    """Asked in the order of the text. The comments before one statement share one search."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._delimiter = self._end = -1

    def end_after(self, offset: int) -> int:
        if offset > self._delimiter:
            first = _DELIMITER.search(self._code, offset)
            self._delimiter = first.start() if first else len(self._code)
            self._end = _statement_end(self._code, self._delimiter)
        return self._end


def _statement_end(code: str, start: int) -> int:
    depth = 0
    for delimiter in _DELIMITER.finditer(code, start):
        depth += (delimiter[0] in "({") - (delimiter[0] in ")}")
        ends = depth == 0 and delimiter[0] in ";}" and not _CONTINUATION.match(code, delimiter.end())
        if ends or depth < 0:
            return delimiter.start()
    return len(code)


def suppress(source: Source, finding: Finding) -> Fix:
    start, end = source.line_start(finding.span.start), source.line_end(finding.span.start)
    existing = _COMMENT.search(source.text, start, end)
    if existing and existing["rules"] and not existing["file"]:
        edit = insert(source.path, existing.end("rules"), f", {finding.rule}")
    elif source.text[start:end].rstrip().endswith("\\") or 'R"' in source.text[start:end]:
        edit = insert(source.path, finding.span.start, f"/* cuda-ls: ignore[{finding.rule}] */ ")
    else:
        edit = insert(source.path, end, f"  // cuda-ls: ignore[{finding.rule}]")
    return Fix(f"Suppress {finding.rule} on this line", [edit], safe=False)
