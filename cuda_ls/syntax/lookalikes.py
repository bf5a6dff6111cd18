"""Invisible and typographic characters of pasted code, and the plain text that each stands for."""

import re
import unicodedata
from typing import NamedTuple

# A lone surrogate is a byte that is not UTF-8; these are Windows-1252's.
_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\udca0" + "".join(map(chr, range(0x2000, 0x200B)))
_CONTROLS = "".join(map(chr, (*range(1, 9), *range(0xE, 0x1A), *range(0x1B, 0x20), 0x7F)))
_INVISIBLE = "\xad\u180e\ufeff" + "".join(
    map(chr, (*range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x2065), *range(0x2066, 0x206A)))
)
_DOUBLE_QUOTES = "\u201c\u201d\u201e\u2033\uff02\udc93\udc94"
_SINGLE_QUOTES = "\u2018\u2019\u2032\uff07\udc91\udc92"
_DASHES = "\u2013\u2014\udc96\udc97"
"""Word processors make them of both `-` and `--`."""
_FULL_WIDTH = {chr(ord(plain) + 0xFEE0): plain for plain in "!%&()*+,-./:;<=>?[]^{|}~"}

PLAIN = {
    **dict.fromkeys(_SPACES, " "),
    **dict.fromkeys(_INVISIBLE + _CONTROLS, ""),
    **dict.fromkeys(_DOUBLE_QUOTES, '"'),
    **dict.fromkeys(_SINGLE_QUOTES, "'"),
    **dict.fromkeys("\u2010\u2011\u2212" + _DASHES, "-"),
    **_FULL_WIDTH,
    "\u037e": ";",
    "\xd7": "*",
    "\u2217": "*",
    "\u223c": "~",
    "\u02dc": "~",
    "\u02c6": "^",
    "\u2264": "<=",
    "\u2265": ">=",
    "\u2260": "!=",
    "\u2192": "->",
    "\u2026": "...",
}
LOOKALIKE = f"[{''.join(PLAIN)}]"
QUOTED = (
    rf'[{_DOUBLE_QUOTES}](?:[^"{_DOUBLE_QUOTES}\\\n]|\\.)*+["{_DOUBLE_QUOTES}]'
    rf"|[{_SINGLE_QUOTES}](?:[^'{_SINGLE_QUOTES}\\\n]|\\.){{1,4}}+['{_SINGLE_QUOTES}]"
)
"""A literal that starts with a typographic quote."""

# GCC lets these stand in a name, so nvcc fails only when it finds the name unknown.
_TAKEN_AS_LETTERS = re.compile(
    "[\xad\u02c6\u02dc\u037e\u200b-\u200d\u202a-\u202e\u2060-\u2069\ufeff\uff00-\uffef]"
)
_LONGEST_LINE = 1000
_OTHER_BYTE = re.compile("[\udc80-\udc90\udc95\udc98-\udc9f\udca1-\udcff]")
_WORD_WITH_GAPS = re.compile(r"(?<![\w\0])\w++(?:\0++\w++)++")


def is_lookalike(text: str, offset: int) -> bool:
    """Not the half of a GBK character, nor a joiner within a word of a script that needs it."""
    before, character, after = text[max(offset - 1, 0) : offset], text[offset], text[offset + 1 : offset + 2]
    if "\udc80" <= character <= "\udcff":
        return not _OTHER_BYTE.search(before + after)
    is_joiner = character in "\u200c\u200d"
    return not (is_joiner and any(letter.isalpha() and not letter.isascii() for letter in before + after))


class Meaning(NamedTuple):
    plain: str
    is_sure: bool


def meaning(text: str, offset: int) -> Meaning:
    character = text[offset]
    if character in _DOUBLE_QUOTES + _SINGLE_QUOTES:
        return Meaning(PLAIN[character], _has_partner(text, offset))
    if character not in _DASHES:
        return Meaning(PLAIN[character], True)
    before, after = text[max(offset - 1, 0) : offset], text[offset + 1 : offset + 2]
    is_between_operands = (before.isspace() and after.isspace()) or (before.isalnum() and after.isalnum())
    return Meaning("--" if after and after in ";),]" else "-", is_between_operands)


def _has_partner(text: str, offset: int) -> bool:
    floor = max(offset - _LONGEST_LINE, 0)
    start = max(text.rfind("\n", floor, offset), floor)
    for literal in re.compile(QUOTED).finditer(text, start, offset + _LONGEST_LINE):
        if literal.end() > offset:
            return offset in (literal.start(), literal.end() - 1)
    return False


def mended(text: str, offsets: list[int]) -> str:
    """At the same length. A character stays if its meaning is a guess, or has no room."""
    characters = list(text)
    for offset in offsets:
        plain, is_sure = meaning(text, offset)
        if is_sure and len(plain) < 2:
            characters[offset] = plain or "\0"
        elif is_sure and len(plain) == 2 and text.startswith(" ", offset + 1):
            characters[offset : offset + 2] = plain
    result = "".join(characters)
    if "\0" not in result:
        return result
    # A word is joined up, and the room that is left over follows it.
    result = _WORD_WITH_GAPS.sub(lambda word: word[0].replace("\0", "").ljust(len(word[0])), result)
    return result.replace("\0", " ")


def is_rejected_anywhere(character: str) -> bool:
    """Even in a macro that is never used, or in an argument that is only quoted."""
    return not (character in _CONTROLS or _TAKEN_AS_LETTERS.match(character) or character >= "\udc80")


def name_of(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        byte = bytes([ord(character) - 0xDC00])
        return f"the byte 0x{byte.hex().upper()} ({unicodedata.name(byte.decode('cp1252')).lower()})"
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'a control character').lower()})"
