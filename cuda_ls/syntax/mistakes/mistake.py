"""What the checks of this package are given, and what they find."""

from typing import NamedTuple

from cuda_ls.syntax.macros import MacroTable
from cuda_ls.syntax.origins import Range
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span


class Remedy(NamedTuple):
    title: str
    edits: list[Edit]
    is_sure: bool = False
    """Nothing else can have been meant."""


class Mistake(NamedTuple):
    span: Span
    message: str
    remedy: Remedy | None = None
    related: tuple[Span, str] | None = None


class Reading(NamedTuple):
    """A file as one compilation sees it."""

    file: Inclusion
    macros: MacroTable
    code: str
    """Without comments, directives and the branches that are not compiled."""
    parsed: list[Range]
    """The declarations that the parser accepts, in order."""

    def span(self, start: int, end: int) -> Span:
        return Span(self.file.source.path, start, end)

    def edit(self, start: int, end: int, text: str) -> Edit:
        return Edit(self.span(start, end), text)

    def is_compiled(self, offset: int) -> bool:
        """For certain."""
        return not any(low <= offset < high for low, high in (*self.file.skipped, *self.file.maybe))

    def end_of_code(self, offset: int) -> int:
        """Just past the last token before an offset."""
        while offset and self.code[offset - 1].isspace():
            offset -= 1
        return offset
