"""A parsed chunk in its place in a file, and places within it."""

from bisect import bisect_right
from typing import NamedTuple

from cuda_ls.syntax import tree
from cuda_ls.syntax.macros import MacroTable
from cuda_ls.syntax.origins import Expansion
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.syntax.scan import FROM_STAND_INS
from cuda_ls.text.source import Source, Span
from cuda_ls.text.structs import struct


@struct
class Parsed:
    """A chunk's declarations. It does not know where it stands, so every file that has its text shares it."""

    expansion: Expansion
    declarations: list[tree.Node]
    has_error: bool
    limit: str | None = None
    """The limit that kept the chunk from being read."""
    unparsed: int = 0
    """Characters that the parser made nothing of."""
    unread: tuple[list[tree.FunctionDecl], list[tuple[int, int, str | None]]] | None = None
    """Kept by `analysis.unread`: given that these functions are walked, the ranges that are not."""


@struct
class Item:
    parsed: Parsed
    file: Inclusion
    start: int
    end: int
    namespace: tuple[str, ...]
    uncertain: bool
    """It may not be compiled at all."""
    macros: MacroTable
    order: int = 0
    """Its place among the items of the translation unit."""

    def clock_at(self, offset: int) -> int:
        return self.file.clocks[bisect_right(self.file.offsets, offset) - 1]


class Site(NamedTuple):
    """A range of an item's expanded text. It stays valid when the item moves."""

    item: Item
    start: int
    end: int

    @property
    def source(self) -> Source:
        return self.item.file.source

    @property
    def expanded(self) -> str:
        return self.item.parsed.expansion.text[self.start : self.end]

    @property
    def span(self) -> Span:
        """What to underline: the text itself, or the use of the macro that produced it."""
        start, end, _ = self.item.parsed.expansion.locate(self.start, self.end)
        return self._in_file(start, end)

    @property
    def spelled(self) -> Span | None:
        """Text that expands to exactly this, and so can be replaced or wrapped."""
        start, end, exact = self.item.parsed.expansion.locate(self.start, self.end)
        return self._in_file(start, end) if exact else None

    @property
    def written(self) -> Span | None:
        """Where these very characters stand, which may be in the body of a `#define`."""
        segment = self.item.parsed.expansion.segment_at(self.start)
        if self.end > segment.end or segment.origin < 0:
            return None
        start = segment.origin + self.start - segment.start
        if segment.macro is None:
            return self._in_file(start, start + self.end - self.start)
        definition = self.item.macros.definition(
            segment.macro, self.item.clock_at(self.item.start + segment.use[0])
        )
        if definition is None or (body := definition.body_span) is None:
            return None
        return Span(body.path, body.start + start, body.start + start + self.end - self.start)

    @property
    def macro(self) -> str | None:
        """The macro whose body holds the first character."""
        return self.item.parsed.expansion.segment_at(self.start).macro

    @property
    def text(self) -> str:
        """On one line, as the user spelled it where they did."""
        span = self.spelled
        text = self.item.file.scan.code[span.start : span.end] if span else self.expanded
        return " ".join(text.translate(FROM_STAND_INS).split())

    @property
    def enclosing_uses(self) -> list[Span]:
        """The macro uses that hold this text, outermost first."""
        start, end, _ = self.item.parsed.expansion.locate(self.start, self.end)
        return [self._in_file(*use) for use in self.item.parsed.expansion.enclosing_uses(start, end)]

    def contains(self, other: "Site") -> bool:
        return self.item is other.item and self.start <= other.start and other.end <= self.end

    def _in_file(self, start: int, end: int) -> Span:
        item = self.item
        return Span(item.file.source.path, min(item.start + start, item.end), min(item.start + end, item.end))
