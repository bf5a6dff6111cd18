"""Blanks what the grammar cannot parse. Offsets stay, and CUDA's attributes are kept in a side table."""

import re
from typing import NamedTuple

from cuda_ls.syntax.expansion import closing_parenthesis
from cuda_ls.syntax.limits import LONGEST_TABLE
from cuda_ls.syntax.scan import blank

UNSEEN_ATTRIBUTE = "?"
INCLUDED = "__included"
"""Stands for an `#include` in the middle of a declaration, or for the elements of a very long table."""

UNKNOWN_TEXT = "$"
"""Repeated, it is a name to the parser, and stands for text of which we know nothing."""

_PLAIN = (
    "global|device|host|shared|constant|managed|forceinline|noinline|restrict|grid_constant|inline|extension"
)
_OF_MSVC = "restrict|forceinline|inline|cdecl|(?:std|fast|this|vector)call|unaligned|w64|ptr64"
_OF_SAL = r"(?:In|Out|Inout|Outptr)_\w*"
_WITH_ARGUMENTS = "launch_bounds|align|builtin_align|attribute|cluster_dims|maxnreg"
# Each alternative starts with a fixed character, which lets the search skip to it.
_ATTRIBUTE = re.compile(
    rf"_(?<!\w_)(?:_(?:{_PLAIN})__|_(?:{_OF_MSVC})"
    rf"|(_(?:{_WITH_ARGUMENTS})__|_declspec|Pragma|_pragma|{_OF_SAL}))\b"
    r"|C(?<!\wC)UDA(?:RT)?_CB\b|a(?<!\wa)(lignas)\b|\[\[[^\]]{0,1000}+\]\]"
)
_TABLE = re.compile(r"""=\s*+\{((?:[-+\s,{}.]++|\d[\w.']*+|"[^"]*+"|'[^']*+')*+)""")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")

# Each pattern's group is blanked.
_GRAMMAR_GAPS = [
    ("typename", re.compile(r"\b(typename)\s+(?:::\s*)?\w+\s*(?:::|<)")),
    ("new", re.compile(r"\bnew\s[\w:<> ]{1,80}?(\*[*\s]*)\[")),
    ("new", re.compile(r"\bnew\s+(const)\b")),
    ("typeid", re.compile(r"\btypeid\s*\(([^()]*)\)")),
    ("->*", re.compile(r"->(\*)")),
]
_BRACED_LAUNCH = re.compile(r"<< ?<[^;>{]{0,200}\{[^;>]{0,200}>>")
_TO_PARENTHESES = str.maketrans("{}", "()")

MACRO_NAME = r"_*+[A-Z][A-Z0-9_]++"
ARGUMENTS = r"\((?:[^();{}]|\((?:[^();{}]|\([^();{}]*\))*\))*+\)"
# A name alone on its line would be read as the type of the next statement.
_LONE_NAME = re.compile(
    rf"[;{{}}](?>\s*\n)[ \t]*+(?!(?:else|do|return|const|static|void|try|throw|new|delete|goto|case)\b)"
    rf"(?:{MACRO_NAME}(?:{ARGUMENTS})?[ \t]*(\n)(?=\s*[A-Za-z_}}])"
    r"|\w++[ \t]*+(\n)(?=\s*+\w++\s*+(?:\(|<<<)))"
)
_BODY = re.compile(r"\)[\s\w]*+\{")
_RECORD = re.compile(r"\b(?:struct|class)\s[^()]*\{")


class Mark(NamedTuple):
    """A blanked attribute."""

    start: int
    name: str
    arguments: str


class Masked(NamedTuple):
    text: str
    marks: list[Mark]


def without_long_tables(text: str) -> str:
    """The parser needs sixty times a table's size, and all that a table could tell is its length."""
    for table in _TABLE.finditer(text) if len(text) > LONGEST_TABLE else ():
        start, end = table.start(1), text.rfind("}", *table.span(1))
        if end - start > LONGEST_TABLE and text.count("{", start, end) == text.count("}", start, end):
            text = text[:start] + INCLUDED.ljust(end - start) + text[end:]
    return text


def mask(text: str) -> Masked:
    """The rewrites that are right for any text. The result is ASCII, so the parser's bytes are characters."""
    if not text.isascii():
        text = _NOT_ASCII.sub(_ascii_stand_in, text)
    marks, ranges = [], []
    for found in _ATTRIBUTE.finditer(text):
        end = (closing_parenthesis(text, found.end()) if found.lastindex else None) or found.end()
        marks.append(Mark(found.start(), found[0], text[found.end() : end]))
        ranges.append((found.start(), end))
    for trigger, pattern in _GRAMMAR_GAPS:
        if trigger in text:
            ranges += [found.span(1) for found in pattern.finditer(text)]
    text = blanked(text, ranges)
    if "<<" in text:
        text = _BRACED_LAUNCH.sub(lambda launch: launch[0].translate(_TO_PARENTHESES), text)
    return Masked(_end_lone_names(text), marks)


def _ascii_stand_in(found: re.Match[str]) -> str:
    """What cannot be in a name must not pass for a part of one. GCC takes emoji for letters."""
    return "x" if found[0].isalnum() or f"x{found[0]}".isidentifier() or found[0] > "\uffff" else "@"


def _end_lone_names(text: str) -> str:
    """Inside function bodies only: elsewhere such a name is a return type or an attribute."""
    body = _BODY.search(text)
    if not body or _RECORD.search(text, 0, body.end()):
        return text
    pieces, done, position = [], 0, body.end() - 1
    while found := _LONE_NAME.search(text, position):
        newline = found.start(found.lastindex or 0)
        pieces += [text[done:newline], ";"]
        done = position = newline + 1
    return "".join(pieces) + text[done:]


def blanked(text: str, ranges: list[tuple[int, int]]) -> str:
    if not ranges:
        return text
    pieces, done = [], 0
    for start, end in sorted(ranges):
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], blank(text[start:end])]
            done = end
    return "".join(pieces) + text[done:]
