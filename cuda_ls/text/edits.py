"""Replacements in text, applied all or none."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from cuda_ls.text.source import Source, Span


class Edit(NamedTuple):
    """New text for a span. An edit to a file that does not exist creates it."""

    span: Span
    text: str


def insert(path: str, offset: int, text: str) -> Edit:
    return Edit(Span(path, offset, offset), text)


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """Edits in file order, equal ones once. Insertions at one place keep their order."""
    return sorted(dict.fromkeys(edits), key=lambda edit: edit.span)


def overlap(edits: Iterable[Edit]) -> bool:
    return any(
        first.span.path == second.span.path and first.span.end > second.span.start
        for first, second in pairwise(merged(edits))
    )


def apply_edits(source: Source, edits: Iterable[Edit]) -> Source:
    """Apply those of the edits that belong to this source. They must not overlap."""
    pieces, done = [], 0
    for span, text in merged(edits):
        if span.path == source.path:
            pieces += [source.text[done : span.start], text]
            done = span.end
    return source.with_text("".join(pieces) + source.text[done:])
