"""Text that knows where its host spells each character, and how new text must be spelled there."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from cuda_ls.text.differences import difference

Place = tuple[int, int]
"""Offsets in the host."""
Escapes = tuple[tuple[str, str], ...]
"""Replacements, in the order in which they are made."""
NOWHERE = -1, -1
MAX_TEXT = 2**20


class Quoting(NamedTuple):
    literal: int
    """Where the string or the cell starts."""
    escapes: Escapes = ()
    margin: str = ""
    """What `dedent` takes from each of its lines."""

    def spell(self, text: str) -> str:
        for plain, escaped in self.escapes:
            text = text.replace(plain, escaped)
        return text


class Piece(NamedTuple):
    size: int
    start: int
    end: int
    quoting: Quoting | None = None
    """None for what cannot be edited: the value of a hole, or code of ours."""

    @property
    def is_verbatim(self) -> bool:
        return self.quoting is not None and self.size == self.end - self.start


@dataclass(frozen=True)
class Text:
    text: str = ""
    pieces: tuple[Piece, ...] = ()
    holes: frozenset[str] = frozenset()
    """The macros that stand for what is unknown."""
    is_included: bool = False
    """An `#include` stands for a file's contents, so it can only be joined to other text."""

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((piece.size for piece in self.pieces), initial=0))

    def cut(self, start: int, end: int | None = None) -> "Text":
        end = len(self.text) if end is None else min(end, len(self.text))
        if start >= end:
            return Text()
        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end)
        pieces = []
        for piece, at in zip(self.pieces[first:last], self._starts[first:last], strict=True):
            head, tail = max(start - at, 0), max(at + piece.size - end, 0)
            place = (piece.start + head, piece.end - tail) if piece.is_verbatim else piece[1:3]
            pieces.append(Piece(piece.size - head - tail, *place, piece.quoting))
        text = self.text[start:end]
        return Text(text, tuple(pieces), frozenset(hole for hole in self.holes if hole in text))

    def escaped_by(self, escapes: Escapes, margin: str = "") -> "Text":
        """For a template, in which these must be escaped before the string's own escapes apply."""
        pieces = tuple(
            piece._replace(
                quoting=Quoting(quoting.literal, escapes + quoting.escapes, quoting.margin + margin)
            )
            if (quoting := piece.quoting)
            else piece
            for piece in self.pieces
        )
        return Text(self.text, pieces, self.holes)

    def standing_for(self, text: str) -> "Text":
        """As `{{` stands for `{`."""
        return Text(text, (Piece(len(text), *self.place(0, len(self.text)), self.pieces[0].quoting),))

    def place(self, start: int, end: int) -> Place:
        """What to underline. A range that goes on in another string ends with the first."""
        if start == end:
            at = self._boundary(start)
            return (at[0], at[0]) if at else NOWHERE
        pieces = self.cut(start, end).pieces
        if not pieces or pieces[0].start < 0:
            return NOWHERE
        last = pieces[0]
        for piece in pieces[1:]:
            if piece.start < last.start:
                break
            last = piece
        return pieces[0].start, last.end

    def offset(self, at: int) -> int | None:
        """The inverse of `place`, for what the host spells out. Of two neighbours, the later wins."""
        found = [
            (
                at < piece.end,
                start + (at - piece.start if piece.is_verbatim else piece.size * (at == piece.end)),
            )
            for piece, start in zip(self.pieces, self._starts, strict=False)
            if piece.quoting and piece.start <= at <= piece.end
        ]
        return max(found, key=lambda each: each[0])[1] if found else None

    def quoting_at(self, offset: int) -> Quoting | None:
        boundary = self._boundary(offset)
        return boundary[1] if boundary else None

    def edits(self, start: int, end: int, new: str) -> list[tuple[Place, str]] | None:
        """What to change in the host to replace a range. None if that would change a hole."""
        pieces = self.cut(start, end).pieces
        if not all(piece.quoting for piece in pieces):
            same, old_end, new_end = difference(self.text[start:end], new)
            start, end, new = start + same, start + old_end, new[same:new_end]
            pieces = self.cut(start, end).pieces
        if not pieces:
            boundary = self._boundary(start)
            return (
                [((boundary[0], boundary[0]), self._spelled(start, end, new, boundary[1]))]
                if boundary
                else None
            )
        edits: list[tuple[Place, str]] = []
        for quoting, group in groupby(pieces, lambda piece: piece.quoting):
            if quoting is None:
                return None
            run = list(group)
            edits.append(
                ((run[0].start, run[-1].end), "" if edits else self._spelled(start, end, new, quoting))
            )
        return edits

    def _spelled(self, start: int, end: int, new: str, quoting: Quoting) -> str:
        """A line that has text gets the margin. The first has it already, unless it was empty."""
        lines = (new + self.text[end : end + 1].strip("\n")).split("\n")
        first = int(not self._is_empty_line(start))
        indented = "\n".join(lines[:first] + [line and quoting.margin + line for line in lines[first:]])
        return quoting.spell(indented.removesuffix(self.text[end : end + 1].strip("\n")))

    def _is_empty_line(self, offset: int) -> bool:
        return self.text[max(offset - 1, 0) : offset + 1] == "\n\n"

    def _boundary(self, offset: int) -> tuple[int, Quoting] | None:
        """Where to insert. Between two strings, a line stays with its own."""
        before = [(piece.end, piece.quoting) for piece in self.cut(max(offset - 1, 0), offset).pieces]
        after = [(piece.start, piece.quoting) for piece in self.cut(offset, offset + 1).pieces]
        starts_line = self.text[offset - 1 : offset] == "\n" and not self._is_empty_line(offset)
        sides = after + before if starts_line else before + after
        return next(((at, quoting) for at, quoting in sides if quoting), None)

    def written(self) -> Iterator[Place]:
        return ((piece.start, piece.end) for piece in self.pieces if piece.quoting)


def verbatim(host: str, start: int, end: int, quoting: Quoting) -> Text:
    return Text(host[start:end], (Piece(end - start, start, end, quoting),) if start < end else ())


def generated(text: str, place: Place = NOWHERE) -> Text:
    return Text(text, (Piece(len(text), *place),) if text else ())


def hole(expression: str, place: Place) -> Text:
    """It is named like a macro, which the parser accepts for a type, a value or a statement."""
    words = re.findall("[A-Za-z][A-Za-z0-9]*", expression)[:3] or ["value"]
    name = f"_{'_'.join(words).upper()}_"
    return Text(name, (Piece(len(name), *place),), frozenset({name}))


def joined(parts: Iterable[Text]) -> Text:
    texts = list(parts)
    return Text(
        "".join(part.text for part in texts),
        tuple(piece for part in texts for piece in part.pieces),
        frozenset().union(*(part.holes for part in texts)),
        any(part.is_included for part in texts),
    )


def separated(parts: Iterable[Text], separator: str) -> Text:
    return joined([piece for part in parts for piece in (generated(separator), part)][1:])
