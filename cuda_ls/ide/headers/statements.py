"""Cuts a header into statements, and passes over the bodies of functions before their macros are expanded.

A library has a hundred times the text of the file that includes it, and only the heads of its declarations
are wanted. So it is skimmed, and never parsed.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.syntax.chunks import closing_brace
from cuda_ls.syntax.expansion import expand, words_of
from cuda_ls.syntax.limits import FEW_TOKENS, TooLarge
from cuda_ls.syntax.macros import Macro, MacroTable
from cuda_ls.syntax.masking import blanked
from cuda_ls.syntax.origins import Expansion
from cuda_ls.syntax.preprocess import Inclusion

SPACES = frozenset(("__host__", "__device__", "__global__", "__shared__", "__constant__", "__managed__"))
"""The toolkit defines them as attributes, which would be dropped."""
_DELIMITER = re.compile(r"\{\s*\}(?=\s*[,>&|+*=.])|([{};])")
"""Empty braces within an expression, as in `enable_if_t<ok<T>{}>`, end nothing."""
_MAX_TOKENS = 20 * FEW_TOKENS


class Statement(NamedTuple):
    text: str
    """With its macros expanded."""
    delimiter: str
    expansion: Expansion
    start: int
    """In the expansion."""
    base: int
    """Where the text that was expanded starts in the file."""

    def in_file(self, offset: int) -> int:
        return self.base + self.expansion.locate(self.start + offset, self.start + offset + 1)[0]


class Statements(Iterator[Statement]):
    def __init__(self, file: Inclusion, macros: MacroTable) -> None:
        self._file, self._macros = file, macros
        self._code = blanked(file.scan.code, file.skipped)
        self._position = 0
        self._pending: list[Statement] = []
        """The rest of the last expansion, in reverse order."""

    def __next__(self) -> Statement:
        while not self._pending:
            base, end = self._position, _end_of_statement(self._code, self._position)
            if base == len(self._code):
                raise StopIteration
            end = self._position = end or len(self._code)  # The last macro may close a namespace.
            expansion, start = self._expanded(base, end), 0
            text = expansion.text
            while (end := _end_of_statement(text, start)) is not None:
                self._pending.append(Statement(text[start : end - 1], text[end - 1], expansion, start, base))
                start = end
            self._pending.reverse()
        return self._pending.pop()

    def skip_block(self) -> None:
        """After a statement that ends in `{`."""
        depth = 1
        while depth and self._pending:
            delimiter = self._pending.pop().delimiter
            depth += (delimiter == "{") - (delimiter == "}")
        if depth and self._code[self._position - 1] == "{":
            self._position = closing_brace(self._code, self._position - 1)

    def _expanded(self, start: int, end: int) -> Expansion:
        file, macros, text = self._file, self._macros, self._code[start:end]

        def lookup(name: str, offset: int) -> Macro | None:
            if name in SPACES or name not in macros.history:
                return None
            return macros.at(name, file.clocks[bisect_right(file.offsets, start + offset) - 1])

        try:
            return expand(text, lookup, macros.history.keys() & words_of(text), _MAX_TOKENS)
        except TooLarge:
            return expand(text[-1], lookup, set())


def _end_of_statement(text: str, start: int) -> int | None:
    depth = 0
    for delimiter in _DELIMITER.finditer(text, start):
        depth += text.count("(", start, delimiter.start()) - text.count(")", start, delimiter.start())
        start = delimiter.end()
        if delimiter[1] and depth <= 0:
            return start
    return None
