"""Where a piece of text stands after the edits since."""

import re

from cuda_ls.text.differences import Difference, difference
from cuda_ls.text.source import Source, Span


class Moves:
    def __init__(self, before: dict[str, Source], after: dict[str, Source]) -> None:
        self._before, self._after = before, after
        self._differences: dict[str, Difference] = {}

    def shifted(self, span: Span) -> Span | None:
        """Quicker than `of`, since it does not search the edited range."""
        return self.of(span, searches=False)

    def of(self, span: Span, searches: bool = True) -> Span | None:
        """None if its own text was edited, or its file is no longer read."""
        path, start, end = span
        if path not in self._before or path not in self._after:
            return None
        old, new = self._before[path].text, self._after[path].text
        if path not in self._differences:
            self._differences[path] = difference(old, new)
        moved = _new_start(old, new, self._differences[path], start, end, searches)
        return None if moved is None else Span(path, moved, moved + end - start)


def _new_start(old: str, new: str, change: Difference, start: int, end: int, searches: bool) -> int | None:
    if end <= change.start:
        return start
    # A line that is inserted above may begin as this one does, and then `change` seems to start within it.
    shifted = start + change.growth
    if shifted >= 0 and old[start : change.old_end] == new[shifted : change.new_end]:
        return shifted
    if not searches:
        return None
    # A rename or a formatter edits all around it.
    first, beyond = min(start, change.start), max(end - change.old_end, 0)
    same = re.compile(f"(?={re.escape(old[start:end])})")
    before, after = (
        [found.start() for found in same.finditer(text, first, last + beyond)]
        for text, last in ((old, change.old_end), (new, change.new_end))
    )
    return after[before.index(start)] if len(before) == len(after) else None
