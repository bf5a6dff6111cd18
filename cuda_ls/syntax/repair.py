"""Takes half-typed lines out of a declaration, so that the statements around them still parse."""

import re
from collections.abc import Iterator
from itertools import islice

from cuda_ls.syntax.origins import Range

_MAX_TRIED = 6
_LINE_END = re.compile(r"\S(?=[ \t]*+\n)")
_INDENTED_LINE = re.compile(r"^([ \t]*+)(\S.*)", re.M)
_LABEL = re.compile(r"case\b|\w+\s*:(?!:)")
_STATEMENT = re.compile(r"(?:\bfor\s*\([^;{}]*;[^;{}]*;|[^;{}])*+")


def repairs(text: str, errors: list[int]) -> Iterator[tuple[str, list[Range]]]:
    """Texts to try, with the lines to blame replaced by empty statements, and open braces closed.

    Also gives those lines. `errors` are the offsets at which the parser gave up.
    """
    body = text.find("{") + 1
    errors = [offset for offset in errors if offset >= body > 0]
    unbalanced = _unbalanced_lines(text, body)
    if unbalanced or not errors or text.count("{") > text.count("}"):
        yield _without(text, unbalanced)
    for offset in errors[:1]:
        for lines in islice(_suspects(text, offset, body), _MAX_TRIED):
            yield _without(text, [lines])
    if len(errors) > 1:
        yield _without(text, sorted({next(_suspects(text, offset, body)) for offset in errors}))
        yield _without(text, sorted({_line(text, offset, body) for offset in errors}))


def _suspects(text: str, error: int, body: int) -> Iterator[Range]:
    """A half-typed line runs on into the next, so the blame starts with the first line of the statement."""
    start = max(body, *(text.rfind(mark, 0, error) + 1 for mark in ";{}"))
    # From the line's start, so that an attribute that was blanked there goes too.
    start = _line(text, min(len(text) - len(text[start:].lstrip()), error), start)[0]
    own = _line(text, error, body)
    for line_end in _LINE_END.finditer(text, start, own[0]):
        yield start, line_end.end()
    above = len(text[: own[0]].rstrip()) - 1
    if above >= body and text[above] not in ";{}":
        yield _line(text, above, body)
    yield own
    yield _line(text, start, body)[0], own[1]


def _without(text: str, lines: list[Range]) -> tuple[str, list[Range]]:
    for start, end in lines:
        kept = re.sub(r"[^{}\n]", " ", text[start:end])
        text = text[:start] + kept.replace(" ", ";", 1) + text[end:]
    text = _with_braces_closed(text)
    if (missing := text.count("{") - text.count("}")) > 0:  # The end is lost, and may have done anything.
        return f"{text};{'}' * missing}", [*lines, (len(text), len(text) + 1)]
    return text, lines


def _with_braces_closed(text: str) -> str:
    """A block that lacks its `}` ends before the first line that is not indented as a part of it."""
    missing = text.count("{") - text.count("}")
    if missing <= 0:
        return text
    characters = list(text)
    indents: list[int] = []
    for line in _INDENTED_LINE.finditer(text):
        indent, code = len(line[1]), line[2]
        is_outside = len(indents) > 1 and indent + code.startswith("}") <= indents[-1]
        if missing and is_outside and not _LABEL.match(code):
            characters[line.start() - 1] = "}"
            indents.pop()
            missing -= 1
        for brace in re.findall("[{}]", code):
            indents = [*indents, indent] if brace == "{" else indents[:-1]
    return "".join(characters)


def _line(text: str, offset: int, floor: int) -> Range:
    end = text.find("\n", offset)
    return max(text.rfind("\n", 0, offset) + 1, floor), len(text) if end < 0 else end


def _unbalanced_lines(text: str, body: int) -> list[Range]:
    """In each statement that is cut short, the lines up to the one that leaves it open."""
    lines = []
    if _is_balanced(text) and not re.search(r"(?:\.|->)\s*\n", text):
        return []
    for statement in _STATEMENT.finditer(text, body):
        source = statement[0]
        if (
            text[statement.end() : statement.end() + 1] == "{"
            and source.rstrip().endswith((")", "]"))
            and "[" in source
        ):
            continue  # A lambda's body opens inside the call.
        first = statement.start() + len(source) - len(source.lstrip())
        start, end = _line(text, first, first)
        is_open = not _is_balanced(source) and not source.lstrip().startswith((")", ","))
        if source.strip() and (
            is_open or (end < statement.end() and re.search(r"(?:\.|->)\s*$", text[start:end]))
        ):
            rest = text[end : statement.end()]
            lines.append((start, min(end, statement.end()) if _is_balanced(rest) else statement.end()))
    return lines


def _is_balanced(text: str) -> bool:
    launches_close = text.count("<<<") <= text.count(">>")
    return text.count("(") == text.count(")") and text.count("[") == text.count("]") and launches_close
