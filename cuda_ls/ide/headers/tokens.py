"""The tokens of a declaration's head, in which all that stands in one pair of brackets is one token."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_TOKEN = re.compile(r'operator\s*(?:\(\s*\)|\[\s*\]|[^\w\s(:]+)|\w+|::|->|\.\.\.|<<|[<>=!]=|"[^"]*"|\S')
_BRACKET = re.compile(r"->|<<|[<>]=|[(\[{<>}\])]")
_INNERMOST = re.compile(r"\([^()]*\)|<[\w\s:,*&]*>")
_ATTRIBUTES = frozenset(
    (
        "__attribute__",
        "__attribute",
        "__declspec",
        "_Pragma",
        "alignas",
        "__asm__",
        "asm",
        "noexcept",
        "throw",
    )
)
_MAX_UNCLOSED = 8
"""Each costs a search to the end of the text."""
_LOOSE_SPACE = re.compile(
    r" (?=[,)>]|\.\.\.)|(?<=[(<])(?<!<<) |(?<=::) |(?<=[\w>])(?<!const)(?<!typename) (?=::)"
)


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokens_of(text: str) -> list[Token]:
    """Without attributes."""
    found: list[Token] = []
    end, unclosed, follows_attribute = 0, 0, False
    while match := _TOKEN.search(text, end):
        word, (start, end) = match[0], match.span()
        if word in "([{<" and unclosed < _MAX_UNCLOSED:
            closing = _closing(text, start)
            end, unclosed = closing or end, unclosed + (closing is None)
            word = text[start:end]
        if not (word in _ATTRIBUTES or word.startswith("[[") or (follows_attribute and word[0] == "(")):
            found.append(Token(word, start, end))
        follows_attribute = word in _ATTRIBUTES
    return found


def _closing(text: str, start: int) -> int | None:
    """Within other brackets, `<` and `>` may be operators, so they are not counted."""
    if simple := _INNERMOST.match(text, start):
        return simple.end()
    angles = others = 0
    for bracket in _BRACKET.finditer(text, start):
        kind = bracket[0]
        if kind in "<>":
            angles += 0 if others else 1 if kind == "<" else -1
        elif len(kind) == 1:
            others += 1 if kind in "([{" else -1
        if not angles and not others:
            return bracket.end()
    return None


def split(tokens: list[Token]) -> list[list[Token]]:
    """At the commas."""
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def before(tokens: list[Token], *ends: str) -> list[Token]:
    return next((tokens[:index] for index, token in enumerate(tokens) if token.text in ends), tokens)


def spelled(tokens: Iterable[Token]) -> str:
    """On one line, with the header's own spacing."""
    text, end = "", 0
    for token in tokens:
        text += token.text if token.start == end else f" {token.text}"
        end = token.end
    return _LOOSE_SPACE.sub("", " ".join(text.split()))
