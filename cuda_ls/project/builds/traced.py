"""Strings that remember where each of their characters is written, through slicing and joining."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import SupportsIndex

from cuda_ls.text.differences import difference
from cuda_ls.text.source import Source, Span

MAX_LENGTH = 2**20
_MAX_PIECES = 50_000
"""Of one value. Each takes a hundred times the room of a character."""


class TooComplex(Exception):
    """A build file loops, or grows a value, beyond what is worth following."""


class Traced(str):
    """Other `str` methods give plain strings: the right value, written nowhere."""

    marks: list[tuple[int, str, int, int]]
    """In order: an index in the string, and the path, start and end of what stands there."""

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        text = str.__getitem__(self, key)
        if not isinstance(key, slice) or key.step is not None or not text:
            return text
        if len(text) == len(self):
            return self
        low, high, _ = key.indices(len(self))
        if len(self.marks) == 1:
            at, path, start, end = self.marks[0]
            if at == 0 and end - start >= high:  # As nearly always: it is all written in one piece.
                return _traced(text, [(0, path, start + low, start + high)])
        marks = []
        for index in range(max(bisect_right(self.marks, (low,)) - 1, 0), len(self.marks)):
            at, path, start, end = self.marks[index]
            if at >= high:
                break
            first, last = start + max(low - at, 0), min(end, start + high - at)
            if first < last:
                marks.append((max(at - low, 0), path, first, last))
        return _traced(text, marks)

    def __add__(self, other: str) -> str:
        return concat((self, other))

    def __radd__(self, other: str) -> str:
        return concat((other, self))


def _traced(text: str, marks: list[tuple[int, str, int, int]]) -> str:
    if not marks:
        return text
    traced = Traced(text)
    traced.marks = marks
    return traced


def written(source: Source, start: int = 0, end: int | None = None) -> str:
    text = source.text[start:end]
    return _traced(text, [(0, source.path, start, start + len(text))] if text else [])


def concat(parts: Iterable[str]) -> str:
    parts = [part for part in parts if part]
    if len(parts) == 1:
        return parts[0]
    marks, length = [], 0
    for part in parts:
        if isinstance(part, Traced):
            marks += [(at + length, path, start, end) for at, path, start, end in part.marks]
        length += len(part)
        if length > MAX_LENGTH or len(marks) > _MAX_PIECES:
            raise TooComplex
    return _traced("".join(parts), marks)


def join(separator: str, items: Iterable[str]) -> str:
    return concat([part for item in items for part in (separator, item)][1:])


def strip(text: str, characters: str | None = None) -> str:
    return text[len(text) - len(text.lstrip(characters)) : len(text.rstrip(characters))]


def split(text: str, separator: str | re.Pattern[str]) -> list[str]:
    """Split at a regular expression, keeping empty parts."""
    edges = [0, *(edge for match in re.finditer(separator, text) for edge in match.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def group(match: re.Match[str], index: int | str = 0) -> str:
    return match.string[match.start(index) : match.end(index)] if match.start(index) >= 0 else ""


def substitute(text: str, pattern: str | re.Pattern[str], new: Callable[[re.Match[str]], str]) -> str:
    parts, done = [], 0
    for match in re.finditer(pattern, text):
        parts += [text[done : match.start()], new(match)]
        done = match.end()
    return concat([*parts, text[done:]]) if parts else text


def replace(text: str, old: str, new: str) -> str:
    return join(new, split(text, re.escape(old))) if old else text


def shared_length(first: str, second: str) -> int:
    """Of the start that two texts have in common."""
    return difference(str.__str__(first), str.__str__(second)).start


def span_of(text: str) -> Span | None:
    """Where all of the text is written, if that is in one piece."""
    if not isinstance(text, Traced):
        return None
    _, path, first, _ = text.marks[0]
    whole = sum(end - start for *_, start, end in text.marks) == len(text)
    in_place = all(mark[:3] == (mark[0], path, first + mark[0]) for mark in text.marks)
    return Span(path, first, first + len(text)) if whole and in_place else None


def start_of(text: str) -> Span | None:
    """Where the first part that is written anywhere is written."""
    return Span(*text.marks[0][1:]) if isinstance(text, Traced) else None
