"""Cuts a file into top-level declarations, so that each is parsed, cached and damaged on its own."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from cuda_ls.syntax.limits import MAX_DECLARATIONS, MAX_NESTED_NAMESPACES
from cuda_ls.text.differences import difference

_DELIMITER = re.compile(r"[{};]")
_BRACE = re.compile(r"[{}]")
_VISIBLE = re.compile(r"\S")
_NAMESPACE_HEAD = re.compile(r'(?:\b(inline\s+)?namespace\b\s*([\w:\s]*)|\bextern\s*"C[+]*"\s*)\Z')
_FUNCTION_HEAD = re.compile(
    r"(?:\)(?:\s|const|noexcept|override|final|try|&|\b[A-Z_][A-Z\d_]++)*(?:->[^;=]*)?|\}\s*)\Z"
)
_ALIGNED_RECORD = re.compile(r"\b(?:struct|union|class)\s+\w+\s*\([^{]*\Z")
_CONTINUES = re.compile(r"\s*(?:[,;{.()]|catch\b)")
_ARGUMENT_ENDS = re.compile(r"\s*[,)]")
_SHALLOW_BLOCK = re.compile(r"\{(?:[^{}]++|" * 6 + r"\{[^{}]*+\}" + r")*+\}" * 6)
_HEAD_LENGTH = 400
_LONGEST_INDENT = 80
_LONGEST_BODY = 20_000
"""That is searched for its closing brace, which may be missing."""

Scopes = tuple[tuple[str, ...], ...]
"""The full name of each namespace that is open, the outermost first."""


class Chunk(NamedTuple):
    start: int
    end: int
    scopes: Scopes


class Split(NamedTuple):
    code: str
    is_balanced: bool
    chunks: list[Chunk]
    """Cut short after one more than `MAX_DECLARATIONS`."""
    kept: tuple[int, int] = (0, 0)
    """How many of the first and of the last chunks have the text that they had in the earlier split."""


def split(code: str, is_balanced: bool, earlier: Split | None = None) -> Split:
    """With the split of an earlier version, only the chunks around the difference are cut again."""
    if earlier is None or earlier.is_balanced != is_balanced or len(earlier.chunks) > MAX_DECLARATIONS:
        return Split(code, is_balanced, list(_chunks(code, is_balanced, Chunk(0, 0, ((),)))))
    old, change, end_of = earlier.chunks, difference(earlier.code, code), attrgetter("end")
    # Where a chunk ends depends on what follows it: on the next chunk, and on all up to the next `;`.
    head = max(bisect_left(old, code.rfind(";", 0, change.start), key=end_of) - 1, 0)
    chunks, growth = old[:head], change.growth
    for chunk in _chunks(code, is_balanced, chunks[-1] if chunks else Chunk(0, 0, ((),))):
        chunks.append(chunk)
        if chunk.end > change.new_end + _LONGEST_INDENT:
            at = bisect_left(old, chunk.end - growth, key=end_of)
            if at < len(old) and (old[at].end, old[at].scopes) == (chunk.end - growth, chunk.scopes):
                rest = old[at + 1 :]
                chunks += (
                    [Chunk(start + growth, end + growth, scopes) for start, end, scopes in rest]
                    if growth
                    else rest
                )
                return Split(code, is_balanced, chunks, (head, len(rest)))
    return Split(code, is_balanced, chunks, (head, 0))


def namespace_at(cut: Split, offset: int) -> tuple[str, ...]:
    """Between two chunks, namespaces may close and open."""
    position = bisect_left(cut.chunks, offset + 1, key=attrgetter("end"))
    if position < len(cut.chunks) and cut.chunks[position].start <= offset:
        return cut.chunks[position].scopes[-1]
    _, end, scopes = cut.chunks[position - 1] if position else Chunk(0, 0, ((),))
    if _BRACE.search(cut.code, end, offset):
        *_, (_, _, scopes) = _pieces(cut.code[end:offset], cut.is_balanced, 0, scopes)
    return scopes[-1]


def _chunks(code: str, is_balanced: bool, after: Chunk) -> Iterator[Chunk]:
    pieces = _pieces(code, is_balanced, after.end, after.scopes)
    visible = (
        Chunk(first.start(), end, scopes)
        for start, end, scopes in pieces
        if (first := _VISIBLE.search(code, start, end))
    )
    return islice(visible, MAX_DECLARATIONS + 1)


def _pieces(code: str, is_balanced: bool, start: int, scopes: Scopes) -> Iterator[tuple[int, int, Scopes]]:
    """Namespaces and `extern "C"` blocks are opened, not kept whole."""
    position, parentheses = start, 0
    while delimiter := _DELIMITER.search(code, position):
        at = delimiter.start()
        parentheses += code.count("(", position, at) - code.count(")", position, at)
        position = at + 1
        head_start = max(start, at - _HEAD_LENGTH)
        if delimiter[0] == ";":
            yield start, position, scopes
        elif delimiter[0] == "}":
            yield start, at, scopes
            scopes = scopes[:-1] or scopes
        elif len(scopes) <= MAX_NESTED_NAMESPACES and (opened := _namespace_head(code, head_start, at)):
            yield start, opened.start(), scopes
            names = () if opened[1] else re.findall(r"\w+", opened[2] or "")
            scopes = (*scopes, (*scopes[-1], *names))
        else:
            position = closing_brace(code, at) if is_balanced else _closing_by_indent(code, start, at)
            # An open parenthesis means a braced argument, unless the line is half typed.
            is_argument = parentheses > 0 and _ARGUMENT_ENDS.match(code, position)
            if is_argument or _CONTINUES.match(code, position) or not _is_function_head(code, head_start, at):
                continue
            yield start, position, scopes
        start, parentheses = position, 0
    yield start, len(code), scopes


def _namespace_head(code: str, start: int, end: int) -> re.Match[str] | None:
    head = code[start:end]
    return _NAMESPACE_HEAD.search(code, start, end) if "namespace" in head or "extern" in head else None


def _is_function_head(code: str, start: int, end: int) -> bool:
    head = code[start:end]
    may_be_record = "struct" in head or "union" in head or "class" in head
    return bool(_FUNCTION_HEAD.search(head)) and not (
        may_be_record and _ALIGNED_RECORD.search(code, start, end)
    )


def closing_brace(code: str, opening: int, limit: int | None = None) -> int:
    limit = len(code) if limit is None else limit
    if block := _SHALLOW_BLOCK.match(code, opening, limit):
        return block.end()
    depth = 0
    for brace in _BRACE.finditer(code, opening, limit):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    return limit


def _closing_by_indent(code: str, start: int, opening: int) -> int:
    """While a brace is missing or extra somewhere, the layout says where each body ends."""
    first = _VISIBLE.search(code, start)
    head = first.start() if first else opening
    indent = (
        min(head - code.rfind("\n", max(head - _LONGEST_INDENT, 0), head) - 1, _LONGEST_INDENT) if head else 0
    )
    line_end = code.find("\n", opening)
    if line_end < 0 or closing_brace(code, opening, line_end + 1) <= line_end:
        return closing_brace(code, opening)
    outdented = rf"\n[ \t]{{0,{indent}}}"
    next_function = rf"{outdented}(?=template\b|\w[\w:<>*& \t]*[ \t*&]\w[\w:]*\([^;]*?\)\s*\{{)"
    ends = [next_function, rf"{outdented}\}}"]
    if not re.compile(rf"[^\n]*{outdented}\S").match(code, opening):  # Its own lines are indented.
        ends.append(rf"\n ?{outdented}(?=\w++(?!\s*:[^:]))")
    # A body whose braces pair up is not the one being typed, however it is laid out.
    closing = closing_brace(code, opening, min(opening + _LONGEST_BODY, len(code)))
    body = code[opening:closing]
    is_closed = body.count("{") == body.count("}") and re.search(rf"{outdented}\}}\Z", body)
    if is_closed and not re.search(next_function, body):
        return closing
    end = re.compile("|".join(ends)).search(code, opening)
    return end.end() if end else len(code)
