"""Invisible and typographic characters outside comments and literals."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter, itemgetter

from cuda_ls.syntax.expansion import IDENTIFIER, closing_parenthesis, expand, words_of
from cuda_ls.syntax.limits import FEW_TOKENS, TooLarge
from cuda_ls.syntax.lookalikes import PLAIN, is_rejected_anywhere, meaning, name_of
from cuda_ls.syntax.mistakes.mistake import Mistake, Reading, Remedy
from cuda_ls.syntax.origins import Range
from cuda_ls.syntax.scan import CUDA

_KEYWORDS = frozenset(
    """auto bool break case char class const constexpr continue do double else enum extern float for if inline
    int long namespace return short sizeof static struct switch template typedef typename unsigned using void
    while __global__ __device__ __host__ __shared__ __syncthreads threadIdx blockIdx blockDim""".split()  # noqa: SIM905
)
_FREE_TEXT = ("error", "warning", "pragma", "region", "endregion")
_INVISIBLE = "".join(character for character, plain in PLAIN.items() if not plain)
_WORD = re.compile(rf"[\w{_INVISIBLE}]++")
_CALL = re.compile(r"\b(\w++)\s*+(?=\()")
_ENDS_A_TYPE = re.compile(r"[\w*&>]\s*\Z")
_LONGEST_USE = 2000
_QUOTES = ("'", '"')


def stray_characters(reading: Reading) -> Iterator[Mistake]:
    """One for each kind of character: a pasted listing may have hundreds."""
    text, judge = reading.file.source.text, _Judge(reading)
    kinds: dict[object, list[int]] = defaultdict(list)
    for offset in filter(judge.is_rejected, reading.file.scan.lookalikes):
        meant = meaning(text, offset)
        kinds[meant.plain if meant.plain in _QUOTES else text[offset], meant].append(offset)
    for offsets in kinds.values():
        first = offsets[0]
        plain, is_sure = meaning(text, first)
        instead = "a plain space" if plain == " " else f"`{plain}`"
        message = f"nvcc rejects {name_of(text[first])} in code. " + (
            f"Write {instead}." if plain else "It is invisible: remove it."
        )
        if len(offsets) > 1:
            message += f" The file has {len(offsets) - 1} more."
        them = "them all" if len(offsets) > 1 else "it"
        title = f"Replace {them} by {instead}" if plain else f"Remove {them}"
        edits = [reading.edit(offset, offset + 1, plain) for offset in offsets]
        yield Mistake(reading.span(first, first + 1), message, Remedy(title, edits, is_sure))


class _Judge:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.text, self.scan = reading, reading.file.source.text, reading.file.scan

    def is_rejected(self, offset: int) -> bool:
        """For certain."""
        character = self.text[offset]
        if not self.reading.is_compiled(offset):
            return False
        if character.isspace() and self.reading.macros.current("__clang__"):  # It only warns.
            return False
        index = bisect_right(self.scan.directives, offset, key=attrgetter("start")) - 1
        if index >= 0 and offset < (directive := self.scan.directives[index]).end:
            return is_rejected_anywhere(character) and directive.kind not in _FREE_TEXT
        if is_rejected_anywhere(character):
            return True
        index = bisect_right(self._macro_uses, offset, key=itemgetter(0)) - 1
        if index >= 0 and offset < self._macro_uses[index][1] and not self._is_passed_on(offset, index):
            return False
        return character not in _INVISIBLE or character.isascii() or self._spoils_its_word(offset)

    @cached_property
    def _macro_uses(self) -> list[Range]:
        """The outermost ones. A macro may quote or drop its arguments."""
        uses: list[Range] = []
        for call in _CALL.finditer(self.reading.code):
            is_macro = call[1].isupper() or call[1] in self.reading.macros.history
            if is_macro and not (uses and call.start() < uses[-1][1]):
                end = closing_parenthesis(self.reading.code, call.end())
                uses.append((call.start(), end or len(self.text)))
        return uses

    def _is_passed_on(self, offset: int, index: int) -> bool:
        """We see the macro, and the character is in what it expands to."""
        (start, end), code, macros = self._macro_uses[index], self.reading.code, self.reading.macros
        if end - start > _LONGEST_USE:
            return False
        use = f"{code[start:offset]}@{code[offset + 1 : end]}"
        try:
            expansion = expand(use, lambda name, _: macros.current(name), words_of(use), FEW_TOKENS)
        except TooLarge:
            return False
        return "@" in expansion.text and any(first == 0 for first, _ in expansion.uses)

    @cached_property
    def _words(self) -> list[re.Match[str]]:
        return list(_WORD.finditer(self.text))

    @cached_property
    def _spellings(self) -> Counter[str]:
        return Counter(word[0] for word in self._words)

    def _spoils_its_word(self, offset: int) -> bool:
        """A name that always has the invisible character is a name like any other."""
        word = self._words[bisect_right(self._words, offset, key=re.Match.start) - 1]
        clean = "".join(character for character in word[0] if character not in _INVISIBLE)
        if not IDENTIFIER.fullmatch(clean) or clean in _KEYWORDS:
            return True
        may_be_declared = _ENDS_A_TYPE.search(self.reading.code, max(word.start() - 80, 0), word.start())
        is_known = clean in self._spellings or CUDA.match(f"{clean}(")
        return bool(is_known) and self._spellings[word[0]] == 1 and not may_be_declared
