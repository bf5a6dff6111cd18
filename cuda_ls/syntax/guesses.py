"""Further rewrites for text that did not parse: unseen macros, and rare gaps in the grammar."""

import re

from cuda_ls.syntax.bodies import BODY
from cuda_ls.syntax.chunks import closing_brace
from cuda_ls.syntax.expansion import closing_parenthesis
from cuda_ls.syntax.masking import (
    ARGUMENTS,
    MACRO_NAME,
    UNKNOWN_TEXT,
    UNSEEN_ATTRIBUTE,
    Mark,
    Masked,
    blanked,
)

_SPECIFIERS = (
    "void|bool|char|short|int|long|float|double|unsigned|signed|auto|static|inline|constexpr"
    "|explicit|virtual|friend|extern|struct|class|template|namespace|typedef|using"
)
_NO_TYPE = r"(?:static|inline|constexpr|const|extern|virtual|friend|return|else|do|struct|class|enum)\b"
_STATEMENT_KEYWORD = r"(?:if|for|while|switch|return)\b"
_UNSEEN_ATTRIBUTES = [
    re.compile(
        rf"(?<![\w.:])({MACRO_NAME}(?:\s*{ARGUMENTS})?)\s+(?=(?:{_SPECIFIERS})\b|~\w"
        rf"|(?!const\b|volatile\b)[\w:]+(?:<[^;(){{}}]*>(?:::\w+)?)?[\s*&]+(?!const\b|noexcept\b|override\b)[A-Za-z_]"
        rf"|const\s+[\w:]+[\s*&<]+[A-Za-z_])"
    ),
    re.compile(rf"\[[^\[\];]{{0,80}}\]\s*({MACRO_NAME})\s*\("),
    re.compile(rf"\*\s*({MACRO_NAME})\s+[A-Za-z_]"),
    re.compile(
        rf"(?:\b(?!{_NO_TYPE})\w++\s|[>&])\s*+({MACRO_NAME}(?:\s*{ARGUMENTS})?)\s+(?!{_STATEMENT_KEYWORD})[\w:]+\s*\("
    ),
    re.compile(r"\b(__[a-z]\w*__)\s+(?=\w+[\s*&]+[\w)>])"),
    re.compile(rf"\b(?:struct|class)\s+({MACRO_NAME}(?:\s*{ARGUMENTS})?)\s+\w+\s*[{{:]"),
]
_RARE_GAPS = [
    re.compile(r"[\w>&]\s*(=\s*\{\s*\})\s*[,)]"),
    re.compile(r"(?:^|;)\s*((?:extern\s+)?template\s+(?:class|struct)\b[^;{]*);"),
    re.compile(r"[*>]\s*(=\s*(?:nullptr|0|true))\s*[>,]"),
    re.compile(r'"[^"]*+"(?:\s*+((?:\w++\s*+(?:\([^()]*+\))?\s*+)++)(?="))?'),
    re.compile(r"\bextern\s+(\w+\s*\([^;]*\))\s*;"),
    re.compile(r"\b(switch\s*\(0\)\s*case\s+0\s*:(?:\s*default\s*:)?)"),
    re.compile(rf"(?<![\w.:])({MACRO_NAME})\s+(?:if|for|while)\s*\("),
    re.compile(
        rf"\b(?!{_STATEMENT_KEYWORD}|{MACRO_NAME}\b)\w++\s*{ARGUMENTS}(?:\s*const\b)?"
        rf"((?:\s*+{MACRO_NAME}\b(?:{ARGUMENTS})?)++)\s*[{{;:]"
    ),
    re.compile(r"\b((?:(?:inline|constexpr)\s+)+)friend\b"),
    re.compile(r"(\*)\s*\.\.\.\s*\w"),
    re.compile(r"\busing\s+[\w:]+(\s*,[\w:,\s]+);"),
    re.compile(r"\b((?:long\s+)?(?:float|double))\s+_Complex\b"),
    re.compile(r"[)\]]\s*(constexpr|consteval)\s*(?:\{|->)"),
    re.compile(rf"\bnamespace\s+\w+\s+({MACRO_NAME}\s*{ARGUMENTS})\s*\{{"),
]
_DECLTYPE_CAST = re.compile(rf"\bdecltype\s*{ARGUMENTS}(?=\((?![*&]))")
_SIZED_CAST = re.compile(r"(?<![\w.])(?:unsigned|signed|short|long)(?=\s*\()")
_PRIMITIVE_OF_LENGTH = {4: "char", 5: "float", 6: "double", 8: "uint32_t"}
"""The grammar knows `float(x)`, and not `long(x)`. Lowering reads the type's name from the original text."""
_MACRO_RETURN_TYPE = re.compile(
    rf"\A(\s*(?:(?:static|inline|extern)\s+)*)({MACRO_NAME}\s*{ARGUMENTS})(?=[ \t*]+[\w:]+\s*\()"
)
_MACRO_STATEMENT = re.compile(
    r"(?:[;{}):]|\belse|\bdo)\s*+(\w*?[A-Z]{2}[A-Z\d]*_[A-Z\d_]++|_*[A-Z][A-Z\d_]++)\b"
)
_STATEMENT_FOLLOWS = re.compile(r"\s+[\w}]")
_BLOCK_FOLLOWS = re.compile(r"\s+\{[^{};]*+;")
_LINE_FOLLOWS = re.compile(r"[ \t]*\n\s*[\w}]")
# A body that holds only an empty block is read as an initialiser, unless the block becomes a `;`.
_HOLLOW_BODY = re.compile(
    r"(\)(?:[\w\s&]|->[\w\s:<>,*&]{1,200}+){0,200}+(?:\{\s*+(?=\{))++)\{(\s*+)\}(?=\s*+\}(?!\s*[;,)]))"
)


def mask_guesses(masked: Masked) -> Masked:
    text, marks = _end_macro_statements(masked.text), list(masked.marks)
    text = _MACRO_RETURN_TYPE.sub(lambda head: head[1] + UNKNOWN_TEXT * len(head[2]), text)
    text = _DECLTYPE_CAST.sub(lambda type: UNKNOWN_TEXT * len(type[0]), text)
    text = _SIZED_CAST.sub(lambda name: _PRIMITIVE_OF_LENGTH[len(name[0])], text)
    for pattern in _UNSEEN_ATTRIBUTES:
        found = list(pattern.finditer(text))
        marks += [Mark(each.start(1), UNSEEN_ATTRIBUTE, each[1]) for each in found]
        text = blanked(text, [each.span(1) for each in found])
    for pattern in _RARE_GAPS:
        text = blanked(text, [each.span(1) for each in pattern.finditer(text)])
    return Masked(_HOLLOW_BODY.sub(r"\1;\2 ", text), sorted(marks))


def _end_macro_statements(text: str) -> str:
    """In a function, gives a `;` to each macro that is a statement without one, such as `CHECK(x)`."""
    pieces, done = [], 0
    while body := BODY.search(text, done):
        start = body.end() - 1
        end = closing_brace(text, start)
        pieces += [text[done:start], _ended_within(text[start:end])]
        done = end
    return "".join(pieces) + text[done:]


def _ended_within(text: str) -> str:
    characters = list(text)
    end = 0
    while name := _MACRO_STATEMENT.search(text, end):
        closing = closing_parenthesis(text, name.end())
        end = closing or name.end()
        if (_STATEMENT_FOLLOWS if closing else _LINE_FOLLOWS).match(text, end):
            characters[end] = ";"
        elif not closing and _BLOCK_FOLLOWS.match(text, end):  # Such as `TRY { ... }`.
            characters[name.start(1) : end] = " " * len(name[1])
        end -= bool(closing)  # The next one follows this `)`.
    return "".join(characters)
