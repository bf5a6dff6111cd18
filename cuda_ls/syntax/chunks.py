"""Cuts a file into top-level declarations, so that each is parsed, cached and damaged on its own."""

import re
from typing import NamedTuple

_DELIMITER = re.compile(r"[{};]")
_BRACE = re.compile(r"[{}]")
_VISIBLE = re.compile(r"\S")
_NAMESPACE_HEAD = re.compile(r'(?:\b(inline\s+)?namespace\b\s*([\w:\s]*)|\bextern\s*"C[+]*"\s*)\Z')
_FUNCTION_HEAD = re.compile(r"(?:\)(?:\s|const|noexcept|override|final|try|&)*(?:->[^;=]*)?|\}\s*)\Z")
_ALIGNED_RECORD = re.compile(r"\b(?:struct|union|class)\s+\w+\s*\([^{]*\Z")
_CONTINUES = re.compile(r"\s*(?:[,;{.()]|catch\b)")
_HEAD_LENGTH = 400


class Chunk(NamedTuple):
    start: int
    end: int
    namespace: tuple[str, ...]


def split(code: str) -> list[Chunk]:
    """Namespaces and `extern "C"` blocks are opened, not kept whole."""
    chunks: list[Chunk] = []
    scopes: list[tuple[str, ...]] = [()]
    is_balanced = code.count("{") == code.count("}")
    start = position = parentheses = 0

    def cut(end: int) -> None:
        nonlocal start, parentheses
        if first := _VISIBLE.search(code, start, end):
            chunks.append(Chunk(first.start(), end, scopes[-1]))
        start, parentheses = end, 0

    while delimiter := _DELIMITER.search(code, position):
        at = delimiter.start()
        parentheses += code.count("(", position, at) - code.count(")", position, at)
        position = at + 1
        if delimiter[0] == ";":
            cut(position)
        elif delimiter[0] == "}":
            cut(at)
            start = position
            scopes = scopes[:-1] or scopes
        else:
            head_start = max(start, at - _HEAD_LENGTH)
            if opened := _NAMESPACE_HEAD.search(code, head_start, at):
                cut(opened.start())
                start = position
                names = () if opened[1] else re.findall(r"\w+", opened[2] or "")
                scopes.append((*scopes[-1], *names))
                continue
            position = _closing_brace(code, at) if is_balanced else _closing_by_indent(code, start, at)
            is_function = _FUNCTION_HEAD.search(code, head_start, at) and not _ALIGNED_RECORD.search(
                code, head_start, at
            )
            # An open parenthesis means a braced argument, unless the line is half typed.
            is_argument = parentheses > 0 and re.compile(r"\s*[,)]").match(code, position)
            if is_function and not is_argument and not _CONTINUES.match(code, position):
                cut(position)
    cut(len(code))
    return chunks


def _closing_brace(code: str, opening: int, limit: int | None = None) -> int:
    limit = len(code) if limit is None else limit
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
    indent = min(head - code.rfind("\n", max(head - 80, 0), head) - 1, 80) if head else 0
    line_end = code.find("\n", opening)
    if line_end < 0 or _closing_brace(code, opening, line_end + 1) <= line_end:
        return _closing_brace(code, opening)
    outer = re.compile(
        rf"(?m)^[ \t]{{0,{indent}}}(?:\}}|(?=template\b|\w[\w:<>*& \t]*[ \t*&]\w[\w:]*\([^;]*?\)\s*\{{))"
    )
    end = outer.search(code, opening)
    return end.end() if end else len(code)
