"""Where a text has function bodies, told from its tokens alone, so that it holds where the parser fails."""

import re

BODY = re.compile(
    r"(?:\)(?:\s|&|\b(?:const|volatile|noexcept|override|final|mutable|try|[A-Z_][A-Z\d_]+)\b){0,200}+"
    r"(?:->[^;{}=]{1,200}+)?|[=(,]\s*+\[[^\[\];{}]{0,200}+\]\s*+)\{(?!\s*+\})"
)
"""Up to the `{` of a function or a lambda that is not empty."""
_NOT_A_FUNCTION = re.compile(
    r"(?:\b(?:struct|class|union|enum|namespace)\s[^;{}()]*(?:\b(?:__\w+|alignas|decltype|[A-Z_][A-Z\d_]+)\s*"
    r"\([^;{}]*\)[\w\s]*)|[=,({]\s*\([\w\s:*\[\]]+\)\s*)\{\Z"
)
_HEAD_LENGTH = 200


def body_starts(text: str, start: int, end: int) -> list[int]:
    """The offset of each `{`. Not that of an aligned class, or of a compound literal."""
    return [
        found.end() - 1
        for found in BODY.finditer(text, start, end)
        if not _NOT_A_FUNCTION.search(text, max(found.start() - _HEAD_LENGTH, 0), found.end())
    ]
