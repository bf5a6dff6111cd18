"""Further rewrites for text that did not parse: unseen macros, and rare gaps in the grammar."""

import re

from cuda_ls.syntax.masking import ARGUMENTS, MACRO_NAME, UNSEEN_ATTRIBUTE, Mark, Masked, blanked

_SPECIFIERS = (
    "void|bool|char|short|int|long|float|double|unsigned|signed|auto|static|inline|constexpr"
    "|explicit|virtual|friend|extern|struct|class|template|namespace|typedef|using"
)
_UNSEEN_ATTRIBUTES = [
    re.compile(
        rf"(?<![\w.:])({MACRO_NAME}(?:\s*{ARGUMENTS})?)\s+(?=(?:{_SPECIFIERS})\b|~\w"
        rf"|(?!const\b|volatile\b)[\w:]+(?:<[^;(){{}}]*>(?:::\w+)?)?[\s*&]+(?!const\b|noexcept\b|override\b)[A-Za-z_]"
        rf"|const\s+[\w:]+[\s*&<]+[A-Za-z_])"
    ),
    re.compile(rf"\[[^\[\];]{{0,80}}\]\s*({MACRO_NAME})\s*\("),
    re.compile(rf"\*\s*({MACRO_NAME})\s+[A-Za-z_]"),
    re.compile(rf"\b(?:void|bool|int|float|double)\s+({MACRO_NAME}(?:\s*{ARGUMENTS})?)\s+\w+\s*\("),
    re.compile(rf"\b(?:struct|class)\s+({MACRO_NAME}(?:\s*{ARGUMENTS})?)\s+\w+\s*[{{:]"),
]
_RARE_GAPS = [
    re.compile(r"[\w>&]\s*(=\s*\{\s*\})\s*[,)]"),
    re.compile(r"(?:^|;)\s*((?:extern\s+)?template\s+(?:class|struct)\b[^;{]*);"),
    re.compile(r"[*>]\s*(=\s*(?:nullptr|0|true))\s*[>,]"),
    re.compile(r'"[^"]*+"(?:\s*+((?:\w++\s*+(?:\([^()]*+\))?\s*+)++)(?="))?'),
    re.compile(r"\bextern\s+(\w+\s*\([^;]*\))\s*;"),
]
# A body that holds only an empty block is read as an initialiser, unless the block becomes a `;`.
_HOLLOW_BODY = re.compile(
    r"(\)(?:[\w\s&]|->[\w\s:<>,*&]{1,200}+){0,200}+(?:\{\s*+(?=\{))++)\{(\s*+)\}(?=\s*+\}(?!\s*[;,)]))"
)


def mask_guesses(masked: Masked) -> Masked:
    text, marks = masked.text, list(masked.marks)
    for pattern in _UNSEEN_ATTRIBUTES:
        found = list(pattern.finditer(text))
        marks += [Mark(each.start(1), UNSEEN_ATTRIBUTE, each[1]) for each in found]
        text = blanked(text, [each.span(1) for each in found])
    for pattern in _RARE_GAPS:
        text = blanked(text, [each.span(1) for each in pattern.finditer(text)])
    return Masked(_HOLLOW_BODY.sub(r"\1;\2 ", text), sorted(marks))
