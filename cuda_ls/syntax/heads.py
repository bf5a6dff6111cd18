"""Frees a declaration from what stands before it: half-typed code, or a macro of any spelling."""

import re
from collections.abc import Iterator
from itertools import islice

from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE, Mark, Masked, blanked
from cuda_ls.syntax.scan import EMPTY_LINE

_LINE_START = re.compile(r"\n[ \t]*+(?=[\w~])")
_WORD = re.compile(r"\b[^\W\d]\w*+(?=\s+[\w*&])")
_MAX_TRIED = 12


def shortened_heads(masked: Masked) -> Iterator[tuple[Masked, int]]:
    """Each reading to try, with where the half-typed text ends; 0 if it is taken for a macro."""
    text = masked.text
    cuts = [line.end() for line in islice(_LINE_START.finditer(text), _MAX_TRIED * 4)]
    cuts = [cut for cut in cuts if text.count("{", 0, cut) == text.count("}", 0, cut) and text[:cut].strip()]
    ends = {cut: len(text[:cut].rstrip()) for cut in cuts[:_MAX_TRIED]}
    apart = [cut for cut, end in ends.items() if EMPTY_LINE.search(text, end, cut)]
    for cut in apart:
        yield _without(masked, _last_empty_line(text, cut), []), ends[cut]
    for cut, end in ends.items():
        if cut not in apart and text[end - 1] not in ",:":
            # It may as well be valid, and say which side the function is on.
            yield _without(masked, end, [Mark(cut - 1, UNSEEN_ATTRIBUTE, "")]), end
    for word in islice(_WORD.finditer(text, 0, max(text.find("("), 0)), _MAX_TRIED):
        marks = sorted([*masked.marks, Mark(word.start(), UNSEEN_ATTRIBUTE, word[0])])
        yield Masked(blanked(text, [word.span()]), marks), 0


def _last_empty_line(text: str, end: int) -> int:
    return [line.start() for line in EMPTY_LINE.finditer(text, 0, end)][-1]


def _without(masked: Masked, end: int, added: list[Mark]) -> Masked:
    marks = sorted([*(mark for mark in masked.marks if mark.start >= end), *added])
    return Masked(blanked(masked.text, [(0, end)]), marks)
