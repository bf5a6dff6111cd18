"""Where each character of expanded text was spelled."""

from bisect import bisect_right
from typing import NamedTuple

Range = tuple[int, int]


class Segment(NamedTuple):
    """A run of expanded text that was copied from one place."""

    start: int
    end: int
    origin: int
    """An offset in the unexpanded text or, with `macro`, in that macro's body; -1 for a made-up token."""
    macro: str | None
    use: Range
    """The unexpanded text that it stands for: itself, or the use of the macro that produced it."""


class Expansion:
    __slots__ = ("_located", "_starts", "_use_starts", "names", "segments", "text", "tokens", "uses")

    def __init__(
        self, text: str, segments: list[Segment], uses: list[Range], names: frozenset[str], tokens: int
    ) -> None:
        self.text = text
        self.segments = segments
        self.uses = sorted(uses)
        """Every macro use that is spelled in the unexpanded text."""
        self.names = names
        """The names that were looked up, found or not."""
        self.tokens = tokens
        """How many the macros produced on the way."""
        self._starts = [segment.start for segment in segments]
        self._use_starts = [use[0] for use in self.uses]
        self._located: dict[Range, tuple[int, int, bool]] = {}

    def segment_at(self, offset: int) -> Segment:
        return self.segments[self._index(offset)]

    def locate(self, start: int, end: int) -> tuple[int, int, bool]:
        """The unexpanded range that covers an expanded one, and whether it expands to nothing more."""
        if len(self.segments) == 1 and not self.uses:
            origin = self.segments[0].origin
            return origin + start, origin + end, True
        found = self._located.get((start, end))
        if found is None:
            found = self._located[start, end] = self._locate(start, end)
        return found

    def _locate(self, start: int, end: int) -> tuple[int, int, bool]:
        first, last = self._index(start), self._index(max(start, end - 1))
        head, tail = self.segments[first], self.segments[last]
        if first == last and head.macro is None:
            return head.origin + start - head.start, head.origin + end - head.start, True
        low, high = self._extent(first, last, start, end)
        exact = not (head.macro and start > head.start) and not (tail.macro and end < tail.end)
        for neighbour in (first - 1, last + 1):
            if 0 <= neighbour < len(self.segments):
                use = self.segments[neighbour].use
                exact = exact and not (low <= use[0] and use[1] <= high)
        return low, high, exact

    def enclosing_uses(self, start: int, end: int) -> list[Range]:
        """The macro uses around an unexpanded range, outermost first."""
        return [use for use in self.uses[: bisect_right(self._use_starts, start)] if end <= use[1]]

    def _index(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def _extent(self, first: int, last: int, start: int, end: int) -> Range:
        ranges = [
            segment.use
            if segment.macro
            else (
                segment.origin + max(start - segment.start, 0),
                segment.origin + min(end, segment.end) - segment.start,
            )
            for segment in self.segments[first : last + 1]
        ]
        low, high = min(part[0] for part in ranges), max(part[1] for part in ranges)
        # A macro that only passes its argument on leaves no token of its own.
        for use in self.enclosing_uses(low, low + 1):
            if use[1] < high:
                low = min(low, use[0])
        for use in self.enclosing_uses(high - 1, high):
            if use[0] > low:
                high = max(high, use[1])
        return low, high
