"""`// cuda-ls: ignore[rule] reason` covers its line or, standing alone, the next statement or function."""

import re
from typing import NamedTuple

from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.edits import insert
from cuda_ls.text.source import Source

_COMMENT = re.compile(r"cuda[-_]ls\s*:\s*ignore\b(?:\s*\[([^\]]*)\])?", re.IGNORECASE)
_DELIMITER = re.compile(r"[;(){}]")
_CONTINUATION = re.compile(r"\s*(?:else\b|catch\b|;)")


class Suppression(NamedTuple):
    start: int
    end: int
    rules: frozenset[str]
    """Empty for every rule."""

    def covers(self, finding: Finding) -> bool:
        return self.start <= finding.span.start <= self.end and (not self.rules or finding.rule in self.rules)


def suppressions(source: Source, scan: Scan) -> list[Suppression]:
    found = []
    for start, end in scan.comments:
        for comment in _COMMENT.finditer(source.text, start, end):
            rules = frozenset(re.findall(r"[\w-]+", (comment[1] or "").lower().replace("_", "-")))
            first, last = source.line_start(start), source.line_end(comment.start())
            is_in_directive = any(each.start <= start < each.end for each in scan.directives)
            stands_alone = not is_in_directive and not scan.code[first : source.line_end(end)].strip()
            found.append(Suppression(first, _statement_end(scan.code, end) if stands_alone else last, rules))
    return found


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
    if existing and existing[1]:
        edit = insert(source.path, existing.end(1), f", {finding.rule}")
    elif source.text[start:end].rstrip().endswith("\\") or 'R"' in source.text[start:end]:
        edit = insert(source.path, finding.span.start, f"/* cuda-ls: ignore[{finding.rule}] */ ")
    else:
        edit = insert(source.path, end, f"  // cuda-ls: ignore[{finding.rule}]")
    return Fix(f"Suppress {finding.rule} on this line", [edit], safe=False)
