"""Parses Python with its own parser, leaving out the lines that it refuses.

Those are IPython's commands, Python 2's statements, and what is half typed.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.embedded.mapped import Place
from cuda_ls.text.source import readable

_STRING = "|".join(
    [
        *(rf"{q * 3}(?:[^\\{q}]++|\\.|{q}(?!{q * 2}))*+{q * 3}" for q in "\"'"),
        *(rf"{q}(?:[^\\{q}\r\n]++|\\\r?.)*+{q}" for q in "\"'"),
    ]
)
_TOKEN = re.compile(rf"#[^\r\n]*|{_STRING}|\\\r?\n|\r\n?|[\n()\[\]{{}}]", re.DOTALL)
_LINE_START = re.compile(r"(?:\s|#[^\r\n]*)*+")
_REST_OF_LINE = re.compile(r"(?:\\\r?\n|[^\r\n])*+")
_COMMAND = re.compile(
    r"[!%?]|[\w.]+\?|[\w, ]+=[ \t]*[!%]|(?:pip|ls|cd|pwd|cat)(?:[ \t]+[\w./~-]|[ \t]*$)", re.M
)
_TIMED = re.compile(r"%time(?:it)?(?:[ \t]+-[nrp][ \t]*\d+|[ \t]+-[oq])*[ \t]+")
_CLAUSE = re.compile(r"@|(?:if|elif|else|for|while|try|except|finally|with|def|class|async|match|case)\b")
_PYTHON_2 = re.compile(r"print\b|exec\b|raise\b")
_ASSIGNED = re.compile(r"[\w\s,.()\[\]]*+[-+*/|&]?=(?!=)")
_MAX_UNCLOSED = 20


class Parsed(NamedTuple):
    text: str
    """As the parser got it, since its columns count that text's bytes."""
    statements: list[ast.stmt]
    broken: list[int]
    """Where Python that is wrong was left out."""
    assigned: dict[int, list[str]]
    """By the start of a line that was left out, the names that it may set."""


def parse(text: str) -> Parsed:
    """Each statement that stays has its line and column."""
    text = readable(text)
    if isinstance(tree := _tree(text), ast.Module):
        return Parsed(text, tree.body, [], {})
    broken, assigned, pieces, done = [], {}, list[str](), 0
    for start, end in _refused(text):
        line = text[start:end]
        if (timed := _TIMED.match(line)) and _is_python(line[timed.end() :]):
            end, line = start + timed.end(), timed[0]
        elif not _COMMAND.match(line) and not _PYTHON_2.match(line):
            broken.append(start)
        assigned[start] = re.findall(r"\w+", targets[0]) if (targets := _ASSIGNED.match(line)) else []
        pieces += text[done:start], _placeholder(line)
        done = end
    tree = _tree(rest := "".join(pieces) + text[done:])
    if isinstance(tree, ast.Module):
        return Parsed(rest, tree.body, broken, assigned)
    return Parsed(text, [], [_start_of_line(text, tree)], {0: re.findall(r"\w+", text)})


def _placeholder(line: str) -> str:
    """A statement that does nothing, in the same room."""
    blank = re.sub(r"[^\r\n]", " ", line)
    return f"0;{blank[2:]}" if blank.startswith("  ") else f"0{blank[1:]}"


def _tree(text: str) -> ast.Module | int:
    """Or else the number of the line at which it fails."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return getattr(error, "lineno", None) or 1


def _is_python(text: str) -> bool:
    return isinstance(_tree(text), ast.Module)


def _start_of_line(text: str, number: int) -> int:
    return [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))][:number][-1]


def _refused(text: str) -> Iterator[Place]:
    """The simple statements that do not parse. One with an open bracket ends with its line."""
    end, unclosed = 0, 0
    while (start := _end_of(_LINE_START, text, end)) < len(text) and unclosed < _MAX_UNCLOSED:
        closed = None if _COMMAND.match(text, start) else _statement_end(text, start)
        unclosed += closed is None and not _COMMAND.match(text, start)
        end = closed or _end_of(_REST_OF_LINE, text, start)
        line = text[start:end]
        if not _is_python(line) and not (closed and _CLAUSE.match(line) and _heads_block(line)):
            yield start, end


def _heads_block(line: str) -> bool:
    return line[0] == "@" or ":" in line


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _statement_end(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        first = token[0][0]
        depth += (first in "([{") - (first in ")]}")
        if first in "\r\n" and depth <= 0:
            return token.start()
    return None if depth > 0 else len(text)


def as_statements(text: str) -> tuple[str, list[Place]]:
    """The text as C would have it, and its comments. A `;` closes each statement, and a string is `( )`."""
    comments: list[Place] = []
    depth = done = 0
    is_open = False

    def masked(token: re.Match[str]) -> str:
        nonlocal depth, done, is_open
        word = token[0]
        is_open |= bool(text[done : token.start()].strip()) or word[0] not in "#\r\n"
        depth, done = max(depth + (word in "([{") - (word in ")]}"), 0), token.end()
        if word[0] == "#":
            comments.append(token.span())
            return " " * len(word)
        if word[0] in "\r\n" and is_open and not depth:
            is_open = False
            return ";".ljust(len(word))
        return f"({' ' * (len(word) - 2)})" if word[0] in "\"'" else {"{": "(", "}": ")"}.get(word, word)

    return _TOKEN.sub(masked, text), comments
