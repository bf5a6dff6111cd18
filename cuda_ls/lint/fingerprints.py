"""Names a finding by the code that it is in, so that the name outlives moved lines and reformatting.

Baselines store these names: a change to how they are made needs a new version of that format.
"""

import re
from bisect import bisect_left, bisect_right
from functools import cache
from typing import NamedTuple
from zlib import crc32

from cuda_ls.syntax.scan import Scan
from cuda_ls.text.source import Source, Span

_BOUNDARY = re.compile(r"[;{}]")


class Fingerprint(NamedTuple):
    code: str
    """A digest of the statement, without white space and comments."""
    neighbours: str
    """One of the statements before and after it. It only tells equal statements apart."""


class Fingerprints:
    """Those of one file. A build file has no scan."""

    def __init__(self, source: Source, scan: Scan | None) -> None:
        self._source = source
        self._code = scan.code if scan else ""
        self._directives = scan.directives if scan else []
        self._bounds = [
            -1,
            *(boundary.start() for boundary in _BOUNDARY.finditer(self._code)),
            len(self._code),
        ]
        self._of_statement = cache(self._statement)

    def of(self, span: Span) -> Fingerprint:
        index = bisect_right(self._directives, span.start, key=lambda directive: directive.start)
        if index and span.start < (directive := self._directives[index - 1]).end:
            return Fingerprint(_digest(directive.kind + directive.argument), _digest(""))
        if not self._code[span.start : span.end].strip():
            return Fingerprint(_digest(self._source.text[span.start : span.end]), _digest(""))
        return self._of_statement(bisect_left(self._bounds, span.start) - 1)

    def _statement(self, index: int) -> Fingerprint:
        before, start, end, after = (
            self._bounds[min(max(index + step, 0), len(self._bounds) - 1)] for step in (-1, 0, 1, 2)
        )
        code = self._code
        return Fingerprint(
            _digest(code[start + 1 : end]), _digest(code[before + 1 : start + 1] + code[end:after])
        )


def _digest(text: str) -> str:
    return f"{crc32(''.join(text.split()).encode('utf-8', 'replace')):08x}"
