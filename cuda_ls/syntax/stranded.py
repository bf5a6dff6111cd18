"""A `__global__` or `__device__` alone on its line may be the start of a function that is being typed."""

import re

from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE, Mark, Masked
from cuda_ls.syntax.scan import DEVICE_CODE, EMPTY_LINE

_SIDES = ("__global__", "__device__", "__host__", "__constant__", "__managed__")
_HEAD = re.compile(r"[^(;=\[{]{0,400}+")
_TYPE_AND_NAME = re.compile(r"[\w>][\s*&]+\w")
_LINE_BREAK = re.compile(r"\n")
_MAIN = re.compile(r"\n\s*int\s+main\s*\Z")


def without_stranded(masked: Masked) -> Masked:
    """Where it is parted from the declaration below, that one's side is unknown, unless it shows its own."""
    text, marks = masked
    sides = [mark for mark in marks if mark.name in _SIDES]
    replaced: dict[Mark, Mark | None] = {}
    for index, mark in enumerate(sides):
        head = _HEAD.match(text, mark.start)
        assert head
        gap = EMPTY_LINE.search(text, *head.span()) or _MAIN.search(text, *head.span())
        if mark.name == "__global__" and index + 1 < len(sides) and sides[index + 1].start < head.end():
            gap = gap or _LINE_BREAK.search(
                text, mark.start, sides[index + 1].start
            )  # It takes no other side.
        if not gap or not _TYPE_AND_NAME.search(text, gap.start(), head.end()):
            continue
        following = next((later.start for later in sides[index:] if later.start > gap.start()), len(text))
        if following < head.end():
            replaced[mark] = None
        elif not DEVICE_CODE.search(text, head.end(), following):
            replaced[mark] = Mark(mark.start, UNSEEN_ATTRIBUTE, "")
    return Masked(text, [kept for mark in marks if (kept := replaced.get(mark, mark))])
