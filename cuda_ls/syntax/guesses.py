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
_BRACED = r"(?:[^;{}]|\{[^;{}]*\})*+\}"
_MORE_PARAMETERS = rf"(?:[^;(){{}}]|{ARGUMENTS}|\{{{_BRACED})*+"
_STRING_MACROS = r"(?:\w++\s*+(?:\([^()]*+\))?\s*+)++"
_RARE_GAPS = [
    # A default argument in braces.
    re.compile(rf"[\w>&]\s*(=\s*\{{(?:\s*\}}(?=\s*,)|{_BRACED}(?=\s*(?:,{_MORE_PARAMETERS})?\))))"),
    # The class in a cast to a pointer to a member function.
    re.compile(r"\(\s*((?:::\s*)?(?:\w+(?:<[^;(){}]*>)?\s*::\s*)+)\*\s*\)"),
    re.compile(r"(?:^|;)\s*((?:extern\s+)?template\s+(?:class|struct)\b[^;{]*);"),
    re.compile(r"[*>]\s*(=\s*(?:nullptr|0|true))\s*[>,]"),
    # Macros among the pieces of a string: between two, after the last, and before the first.
    re.compile(rf'"[^"]*+"(?:\s*+({_STRING_MACROS}(?=")|(?<!"){_STRING_MACROS}(?=[,)])))?'),
    re.compile(rf'[(,]\s*+((?:{MACRO_NAME}\s++(?!"))++)(?={MACRO_NAME}\s*+")'),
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
_SPACED_OPERATOR = re.compile(r"\boperator\s*+[(\[]([ \t]++)([)\]])")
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
_DIRECT_INITIALISER = re.compile(
    rf"([;{{}}]\s*+(?:[\w:]++\s++){{0,3}}(?:const|{_SPECIFIERS})\s*+[&*]++\s*+\w++\s*+)({ARGUMENTS})(?=\s*;)"
)
_TRY = re.compile(r"\btry\s*+(?=\{)")
_UNSEEN_HANDLER = re.compile(rf"\s*+{MACRO_NAME}\b")
_ASM_OPERAND = re.compile(rf'"[=+]?\w"\s*{ARGUMENTS}(?=\s+"[=+]?\w"\s*\()')
_MSVC_ASM = re.compile(r"\b__?asm\s++(?:\{[^{}]*+\}|(?!_*volatile)[a-zA-Z][^\n;(){}]*+)")
_MACRO_CALL_IN_LIST = re.compile(rf"[(,]\s*+{MACRO_NAME}\s*(?=\()")
_MACRO_CALL_FOLLOWS = re.compile(rf"\s+{MACRO_NAME}\s*(?=\()")
_STATEMENT_FOLLOWS = re.compile(r"\s+[\w}]")
_BLOCK_FOLLOWS = re.compile(r"\s+\{[^{};]*+;")
_LINE_FOLLOWS = re.compile(r"[ \t]*\n\s*[\w}]")
# A body that holds only an empty block is read as an initialiser, unless the block becomes a `;`.
_HOLLOW_BODY = re.compile(
    r"(\)(?:[\w\s&]|->[\w\s:<>,*&]{1,200}+){0,200}+(?:\{\s*+(?=\{))++)\{(\s*+)\}(?=\s*+\}(?!\s*[;,)]))"
)


def mask_guesses(masked: Masked) -> Masked:
    text, marks = _rewrite_bodies(masked.text), list(masked.marks)
    text = _MACRO_RETURN_TYPE.sub(lambda head: head[1] + UNKNOWN_TEXT * len(head[2]), text)
    text = _DECLTYPE_CAST.sub(lambda type: UNKNOWN_TEXT * len(type[0]), text)
    text = _SPACED_OPERATOR.sub(lambda name: text[name.start() : name.start(1)] + name[2] + name[1], text)
    text = _SIZED_CAST.sub(lambda name: _PRIMITIVE_OF_LENGTH[len(name[0])], text)
    for pattern in _UNSEEN_ATTRIBUTES:
        found = list(pattern.finditer(text))
        marks += [Mark(each.start(1), UNSEEN_ATTRIBUTE, each[1]) for each in found]
        text = blanked(text, [each.span(1) for each in found])
    for pattern in _RARE_GAPS:
        text = blanked(text, [each.span(1) for each in pattern.finditer(text)])
    return Masked(_HOLLOW_BODY.sub(r"\1;\2 ", text), sorted(marks))


def _rewrite_bodies(text: str) -> str:
    pieces, done = [], 0
    while body := BODY.search(text, done):
        start = body.end() - 1
        end = closing_brace(text, start)
        code = _separate_macro_calls(_without_unseen_handlers(text[start:end]))
        code = _DIRECT_INITIALISER.sub(lambda found: f"{found[1]}{{{found[2][1:-1]}}}", code)
        code = _MSVC_ASM.sub(lambda found: re.sub(r"[^\n]", " ", found[0]).replace(" ", ";", 1), code)
        pieces += [text[done:start], _end_macro_statements(_separate_asm_operands(code))]
        done = end
    return "".join(pieces) + text[done:]


def _with_commas(text: str, offsets: list[int]) -> str:
    characters = list(text)
    for offset in offsets:
        characters[offset] = ","
    return "".join(characters)


def _separate_asm_operands(text: str) -> str:
    """nvcc takes them without a comma."""
    return _with_commas(text, [operand.end() for operand in _ASM_OPERAND.finditer(text)])


def _separate_macro_calls(text: str) -> str:
    """Several in one argument, such as the cases of `AT_DISPATCH_SWITCH`, become an argument each."""
    gaps = []
    for first in _MACRO_CALL_IN_LIST.finditer(text):
        end = closing_parenthesis(text, first.end())
        while end and (following := _MACRO_CALL_FOLLOWS.match(text, end)):
            gaps.append(end)
            end = closing_parenthesis(text, following.end())
    return _with_commas(text, gaps)


def _without_unseen_handlers(text: str) -> str:
    """Where a macro stands for the `catch`, the `try` goes too."""
    keywords = [
        keyword.span()
        for keyword in _TRY.finditer(text)
        if _UNSEEN_HANDLER.match(text, closing_brace(text, keyword.end()))
    ]
    return blanked(text, keywords)


def _end_macro_statements(text: str) -> str:
    """Gives a `;` to each macro that is a statement without one, such as `CHECK(x)`."""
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
