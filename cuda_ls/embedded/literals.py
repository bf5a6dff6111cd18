"""Reads string literals with the place of each character, which Python's parser does not give."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from cuda_ls.embedded.mapped import Escapes, Piece, Place, Quoting, Text, joined, verbatim

BRACES: Escapes = (("{", "{{"), ("}", "}}"))
_OPENING = re.compile(r"""(?P<prefix>[A-Za-z]{0,2})(?P<quote>\"\"\"|'''|"|')""")
_GAP = re.compile(r"(?:[\s\\]|#[^\r\n]*)*+")
_ESCAPE = r"\\(?:\r\n|[0-7]{1,3}|x\w{2}|u\w{4}|U\w{8}|N\{[^}]*\}|[^{}])"
_IN_FIELD = re.compile(r"""[{}]|\"\"\".*?\"\"\"|'''.*?'''|"[^"\n]*"|'[^'\n]*'""", re.DOTALL)


def python_string(host: str, start: int, end: int, newline: str) -> Iterator[Text | Place]:
    """Of the adjacent literals in a range: their text, and the place of each field of an f-string."""
    while start < end and (opening := _OPENING.match(host, start)):
        prefix, quote = opening["prefix"].lower(), opening["quote"]
        parts, start = _body(host, opening.end(), quote, "r" in prefix, "f" in prefix, newline)
        yield from parts
        start = gap.end() if (gap := _GAP.match(host, start)) else end


def c_string(host: str, start: int) -> Text:
    """`start` is at the quote. C's escapes are among Python's."""
    parts, _ = _body(host, start + 1, '"', is_raw=False, has_fields=False, newline="\n")
    return joined(part for part in parts if isinstance(part, Text))


def _escapes(quote: str, is_raw: bool, has_fields: bool, newline: str) -> Escapes:
    escapes: Escapes = BRACES if has_fields else ()
    if not is_raw:
        escapes += (("\\", "\\\\"), (quote, f"\\{quote}"))
    return (*escapes, ("\n", newline if len(quote) > 1 or is_raw else "\\n"))


def _body(
    host: str, start: int, quote: str, is_raw: bool, has_fields: bool, newline: str
) -> tuple[list[Text | Place], int]:
    """With the offset after the closing quote."""
    quoting = Quoting(start, _escapes(quote, is_raw, has_fields, newline))
    escape = r"""\\[\\"']""" if is_raw else _ESCAPE
    special = re.compile(rf"{quote}|{escape}|\r\n?" + r"|\{\{|\}\}|\{" * has_fields)
    parts: list[Text | Place] = []
    while found := special.search(host, start):
        parts.append(verbatim(host, start, found.start(), quoting))
        token, start = found[0], found.end()
        if token == quote:
            break
        if token == "{":
            start = _field_end(host, start)
            parts.append((found.start(), start))
        elif meant := _meaning(token, is_raw):
            parts.append(Text(meant, (Piece(len(meant), *found.span(), quoting),)))
    return parts, start


def _meaning(token: str, is_raw: bool) -> str:
    if token[0] != "\\":
        return token[0].replace("\r", "\n")
    if not is_raw:
        with warnings.catch_warnings(action="ignore"), suppress(UnicodeError):
            return "" if token[1] in "\r\n" else token.encode("ascii").decode("unicode_escape")
    return token


def _field_end(host: str, start: int) -> int:
    depth = 1
    for token in _IN_FIELD.finditer(host, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.end()
    return len(host)
