"""The value and the type of a number or a character as C++ spells it."""

import re
from functools import lru_cache

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|\d+)([ulz]*)")
_REAL = re.compile(r"(0x[0-9a-f.]+p[+-]?\d+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)([fl]?)")
_REAL_TYPES = {"": "double", "f": "float", "l": "long double"}
_CHARACTER = re.compile(r"(\w*)'(?:\\x([0-9a-fA-F]{1,8})|\\([0-7]{1,3})|\\(.)|(.))'")
_CHARACTER_TYPES = {"": "char", "u8": "char", "u": "unsigned short", "U": "unsigned int", "L": "int"}
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_STRINGS = re.compile(rf"(?:{_STRING.pattern}\s*+)++")
_STRING_PIECE = re.compile(r"\\x[0-9a-fA-F]++|\\[0-7]{1,3}|\\?.")
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def parse_character(text: str) -> tuple[int | None, str]:
    """No value where the compiler chooses it, as for `'ab'` or `'é'`."""
    parts = _CHARACTER.fullmatch(text)
    if parts is None or parts[1] not in _CHARACTER_TYPES:
        return None, "int"
    prefix, hexadecimal, octal, escaped, plain = parts.groups()
    type = _CHARACTER_TYPES[prefix]
    if hexadecimal or octal:
        value = int(hexadecimal, 16) if hexadecimal else int(octal, 8)
        return value - 256 if type == "char" and value > 127 else value, type
    character = plain or _ESCAPES.get(escaped, escaped)
    return ord(character) if character.isascii() or type != "char" else None, type


@lru_cache(maxsize=2**8)
def parse_string(text: str) -> bytes | None:
    """Of adjacent literals, with the closing zero. None for wide and raw ones, or with an unseen macro."""
    if not _STRINGS.fullmatch(text):
        return None
    pieces = [piece for body in _STRING.findall(text) for piece in _STRING_PIECE.findall(body)]
    values = [parse_character(f"'{piece}'")[0] for piece in pieces]
    return None if None in values else bytes([*((value or 0) % 256 for value in values), 0])


@lru_cache(maxsize=2**12)
def parse_number(text: str) -> tuple[int | float, str] | None:
    """None for a malformed or user-defined literal."""
    text = text.lower().replace("'", "")
    try:
        if integer := _INTEGER.fullmatch(text):
            digits, suffix = integer.groups()
            value = int(digits, 8) if digits.isdigit() and digits[0] == "0" else int(digits, 0)
            return value, _integer_type(value, suffix, is_decimal=digits[0] != "0")
        if real := _REAL.fullmatch(text):
            return (float.fromhex(real[1]) if "x" in text else float(real[1])), _REAL_TYPES[real[2]]
    except (ValueError, OverflowError):
        pass
    return None


def _integer_type(value: int, suffix: str, is_decimal: bool) -> str:
    unsigned = "u" in suffix
    if "l" not in suffix and "z" not in suffix:
        if value < 2**31 and not unsigned:
            return "int"
        if value < 2**32 and (unsigned or not is_decimal):
            return "unsigned int"
    name = "long long" if "ll" in suffix else "long"
    return f"unsigned {name}" if unsigned or value >= 2**63 else name
