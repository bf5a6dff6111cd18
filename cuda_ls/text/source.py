"""A file's text and its lines. Offsets count characters throughout cuda-ls."""

import re
from bisect import bisect_right
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from functools import cached_property
from itertools import accumulate, count
from operator import add
from typing import Literal, NamedTuple

from cuda_ls.text.errors import InputError

MAX_FILE_BYTES = 16 * 2**20
BOM = "\ufeff"

Encoding = Literal["utf-8", "utf-16", "utf-32"]

_ERROR_HANDLERS = {"utf-8": "surrogateescape", "utf-16-le": "surrogatepass", "utf-16-be": "surrogatepass"}
_LINE_END = re.compile(r"\r\n?|\n")
_SAMPLE_LENGTH = 4096
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_INDENT = re.compile(r"[ \t]*")
_INDENT_AFTER_BRACE = re.compile(r"\{[ \t]*+\r?\n([ \t]++)\S")


class Span(NamedTuple):
    """A range in the file at an absolute path."""

    path: str
    start: int
    end: int

    def contains(self, other: "Span") -> bool:
        return self.path == other.path and self.start <= other.start and other.end <= self.end


class Source:
    """Immutable text. A byte order mark is kept apart, so that it never counts as a column."""

    def __init__(self, path: str, text: str, codec: str = "utf-8") -> None:
        self.path = path
        self.codec = codec
        """How the file is saved: `utf-8`, `utf-16-le` or `utf-16-be`."""
        self.bom = BOM if text.startswith(BOM) else ""
        self.text = text.removeprefix(BOM)

    @classmethod
    def decode(cls, path: str, data: bytes) -> "Source":
        """Bytes that are not UTF-8 (Latin-1 or GBK comments) survive the round trip through `encode`."""
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        codec = codec_of(data)
        try:
            text = data.decode(codec, _ERROR_HANDLERS[codec])
        except UnicodeDecodeError as error:
            raise InputError(f"{path} starts as UTF-16, but ends within a character") from error
        if "\0" in text:
            raise InputError(
                f"{path} has NUL bytes, so it is binary, UTF-32, or UTF-16 without a byte order mark"
            )
        if len(_CONTROL.findall(text, 0, _SAMPLE_LENGTH)) > _SAMPLE_LENGTH // 32:
            raise InputError(f"{path} is full of control characters, so it is binary; only text is read")
        return cls(path, text, codec)

    def encode(self) -> bytes:
        return (self.bom + self.text).encode(self.codec, _ERROR_HANDLERS[self.codec])

    def with_text(self, text: str) -> "Source":
        return Source(self.path, self.bom + text, self.codec)

    @cached_property
    def line_starts(self) -> list[int]:
        text = self.text.replace("\r\n", " \n").replace("\r", "\n") if "\r" in self.text else self.text
        return [0, *map(add, accumulate(map(len, text.split("\n")[:-1])), count(1))]

    @cached_property
    def newline(self) -> str:
        first = _LINE_END.search(self.text)
        return first[0] if first else "\n"

    @cached_property
    def indent_unit(self) -> str:
        first = _INDENT_AFTER_BRACE.search(self.text)
        return first[1] if first else "    "

    def line_of(self, offset: int) -> int:
        """The zero-based line that holds an offset."""
        return bisect_right(self.line_starts, offset) - 1

    def line_text(self, line: int) -> str:
        starts = self.line_starts
        end = starts[line + 1] if line + 1 < len(starts) else len(self.text)
        return self.text[starts[line] : end].rstrip("\r\n")

    def line_start(self, offset: int) -> int:
        return self.line_starts[self.line_of(offset)]

    def line_end(self, offset: int) -> int:
        return self.line_start(offset) + len(self.line_text(self.line_of(offset)))

    def indent_at(self, offset: int) -> str:
        indent = _INDENT.match(self.text, self.line_start(offset))
        return indent[0] if indent else ""

    def position(self, offset: int, encoding: Encoding = "utf-32") -> tuple[int, int]:
        """The zero-based line and column of an offset, the column in the encoding's units."""
        line = self.line_of(offset)
        return line, _units(self.text[self.line_starts[line] : offset], encoding)

    def offset(self, line: int, column: int, encoding: Encoding = "utf-32") -> int:
        """The inverse of `position`. As in LSP, a place past the end means the end."""
        if line >= len(self.line_starts):
            return len(self.text)
        text = self.line_text(line)
        if encoding == "utf-32" or text.isascii():
            return self.line_starts[line] + min(column, len(text))
        fitting = bisect_right(range(len(text) + 1), column, key=lambda n: _units(text[:n], encoding))
        return self.line_starts[line] + fitting - 1


def codec_of(data: bytes) -> str:
    """Visual Studio saves UTF-16 with a byte order mark."""
    return {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}.get(data[:2], "utf-8")


def readable(text: str) -> str:
    """For messages: bytes that were not UTF-8 become U+FFFD."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _units(text: str, encoding: Encoding) -> int:
    if encoding == "utf-32" or text.isascii():
        return len(text)
    if encoding == "utf-8":
        return len(text.encode("utf-8", "replace"))
    return len(text.encode("utf-16-le", "replace")) // 2
