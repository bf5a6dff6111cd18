"""Launches whose `<<<...>>>` is malformed."""

import re
from collections.abc import Callable, Iterator

from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.mistakes.mistake import Mistake, Reading, Remedy

_MAX_LENGTH = 2000
"""Of a launch's configuration. A longer one is not judged."""

_VALUE = r"\s*+[^;<>{},]++"
_WELL_FORMED = rf"<{_VALUE}(?:,{_VALUE}){{1,3}}>>>\s*\("
_TWO_BRACKETS = r"(?:[^;<>{},]|(?<=-)>){1,200}+,(?:[^;<>{}]|(?<=-)>){1,200}+(?P<closing>>\s*>(?:\s*>)?)\s*\("
_SUSPECT = re.compile(rf"<<(?<!<<<)(?!{_WELL_FORMED})(?:\s*<(?!<)|(?={_TWO_BRACKETS}))")
_KERNEL = re.compile(r"(?:^|[;{}):]|\belse|\bdo)\s*(?:\w*::)*([^\W\d]\w*)\s*(?:<[^;{}]*>\s*)?\Z")
_OPERATOR = re.compile(r"\boperator\s*\Z")
_STRUCTURE = re.compile(r"[][(){};]")
_CLOSING = re.compile(r">\s*>(?:\s*>)+")
_SHORT_CLOSING = re.compile(r"(>(?:\s*>)?)\s*\(\s*\)\s*\Z")
_VALUES = "the grid and the block, then perhaps the shared memory's size and the stream"


def malformed_launches(reading: Reading, is_kernel: Callable[[str], bool]) -> Iterator[Mistake]:
    for opening in _SUSPECT.finditer(reading.code):
        start = opening.start()
        before = reading.code[max(start - 200, 0) : start]
        if _OPERATOR.search(before):
            continue
        name = found[1] if (found := _KERNEL.search(before)) else ""
        if opening["closing"]:
            # `a << b, c >> (d)` is C++, unless `a` is a kernel.
            is_launch = name and (opening["closing"].count(">") == 3 or is_kernel(name))
            mistake = (
                _too_few_brackets(reading, opening.span(), opening.span("closing")) if is_launch else None
            )
        else:
            mistake = _judge(reading, opening, name)
        if mistake and reading.is_compiled(start):
            yield mistake


def _too_few_brackets(reading: Reading, opening: tuple[int, int], closing: tuple[int, int]) -> Mistake:
    edits = [
        reading.edit(start, end, bracket * 3)
        for (start, end), bracket in ((opening, "<"), (closing, ">"))
        if reading.code.count(bracket, start, end) < 3
    ]
    return Mistake(
        reading.span(edits[0].span.start, edits[-1].span.end),
        "A launch has three angle brackets on each side: `kernel<<<grid, block>>>(...)`.",
        Remedy("Write `<<<` and `>>>`", edits, is_sure=True),
    )


def _judge(reading: Reading, opening: re.Match[str], name: str) -> Mistake | None:
    start = opening.end()
    outline = _outline(reading.code[start : start + _MAX_LENGTH])
    if outline is None:
        return None
    ends_statement = reading.code.startswith(";", start + len(outline))
    outline = outline.replace("->", "  ")
    closings = list(_CLOSING.finditer(outline))
    if not closings:
        if "<" not in outline and (short := _SHORT_CLOSING.search(outline)):
            return _too_few_brackets(reading, opening.span(), (start + short.start(1), start + short.end(1)))
        if ends_statement and not _may_hold_macro(reading, outline):
            return Mistake(reading.span(*opening.span()), "This `<<<` is never closed by `>>>`.")
        return None
    closing = closings[0]
    whole = reading.span(opening.start(), start + closing.end())
    if ends_statement and not outline[closing.end() :].strip():
        lists = re.findall(rf"\bvoid\s+{name}\s*\(([^()]*)", reading.code) if name else []
        takes_none = {parameters.strip() or "void" for parameters in lists} == {"void"}
        remedy = Remedy("Add `()`", [reading.edit(whole.end, whole.end, "()")], is_sure=True)
        message = "This launch has no argument list. Even a kernel without parameters needs `()`."
        return Mistake(whole, message, remedy if takes_none else None)
    configuration = outline[: closing.start()]
    if "<" in configuration or "..." in configuration:  # The commas may be a template's.
        return None
    values = configuration.split(",")
    if not all(value.strip() for value in values):
        problem = "has an empty value" if len(values) > 1 else "is empty"
    elif len(values) > 4:  # nvcc accepts a grid alone.
        problem = f"has {len(values)} values"
    else:
        return None
    return Mistake(whole, f"This `<<<...>>>` {problem}. It takes {_VALUES}.")


def _outline(text: str) -> str | None:
    """Up to the end of the statement or of the group that it is in, with what is in brackets blanked."""
    pieces, done, depth = [], 0, 0
    for token in _STRUCTURE.finditer(text):
        at = token.start()
        if token[0] in "([{":
            depth += 1
            if depth == 1:
                pieces.append(text[done : at + 1])
                done = at + 1
        elif depth == 0:
            return "".join(pieces) + text[done:at]
        elif token[0] != ";":
            depth -= 1
            if depth == 0:
                pieces.append(" " * (at - done))
                done = at
    return None


def _may_hold_macro(reading: Reading, text: str) -> bool:
    """A name in capitals may be defined by the build, or by a library's header."""
    return any(
        name.isupper() or name in reading.macros.history or reading.file.lacks_header
        for name in IDENTIFIER.findall(text)
    )
