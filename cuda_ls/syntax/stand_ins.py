"""Puts an unknown in the place of a type or a macro's argument that does not parse, to save its statement."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from cuda_ls.syntax.expansion import closing_parenthesis
from cuda_ls.syntax.masking import MACRO_NAME, UNKNOWN_TEXT
from cuda_ls.syntax.origins import Range

_MACRO_CALL = re.compile(rf"(?<![\w.>])(?:{MACRO_NAME}|decltype)\s*+\(")
_TEMPLATE = re.compile(r"\w\s?<(?![<=])")
_ALIAS = re.compile(r"\busing\s+\w+\s*=([^;]*+);")
_TOKEN = re.compile(r"->|>=|<=|<<|[][(){}<>,;]")
_BLOCK_FOLLOWS = re.compile(r"\s*+\{")
_MAX_TRIED = 200
_LONGEST_LIST = 2000


def with_stand_ins(
    text: str, errors: list[Range], parses: Callable[[str], bool], is_last_resort: bool
) -> str:
    """Only within the statements that hold an error. `parses` tells whether a text has none."""
    done = 0
    for error_start, error_end in errors[:_MAX_TRIED]:
        start = max(done, _statement_start(text, error_start))
        end = text.find(";", max(error_start, error_end - 1)) + 1 or len(text)
        done = max(done, end)
        for first, last in islice(_rejected(text, start, end, parses, is_last_resort), _MAX_TRIED):
            text = text[:first] + UNKNOWN_TEXT * (last - first) + text[last:]
    return text


def _statement_start(text: str, offset: int) -> int:
    """A `;` within parentheses, as in a macro's argument, ends no statement."""
    floor = max(offset - _LONGEST_LIST, 0)
    start = text.rfind(";", floor, offset) + 1
    while start and text.count("(", 0, start) > text.count(")", 0, start):
        start = text.rfind(";", floor, start - 1) + 1
    return max(start, floor)


def _rejected(
    text: str, start: int, end: int, parses: Callable[[str], bool], is_last_resort: bool
) -> Iterator[Range]:
    for alias in _ALIAS.finditer(text, start, end):
        if "\n\n" not in alias[1] and not parses(alias[0]):
            yield alias.span(1)
    for call in islice(_MACRO_CALL.finditer(text, start, end), _MAX_TRIED):
        closing = closing_parenthesis(text, call.end() - 1)
        if closing is None or not text[call.end() : closing - 1].strip():
            continue
        # `TEST_CASE("name") { ... }` is a function's head, or a loop's.
        if _BLOCK_FOLLOWS.match(text, closing) or call[0].startswith("decltype"):
            if not parses(f"void f() {{ {text[call.start() : closing]} {{}} }}"):
                yield call.end(), closing - 1
        elif not parses(f"int x = {text[call.start() : closing]};"):
            for first, last in _arguments(text, call.end(), ")"):
                if first == last or not parses(f"int x = f(0, {text[first:last]});"):
                    yield (first, last) if first < last else (first - 1, last)
    for opening in islice(_TEMPLATE.finditer(text, start, end), _MAX_TRIED):
        arguments = [part for part in _arguments(text, opening.end(), ">") if text[slice(*part)].strip()]
        rejected = [part for part in arguments if not parses(f"using x = a<{text[slice(*part)]}, 0>;")]
        # The grammar may also take the whole of `Type<...>{}` for comparisons.
        is_object = arguments and _BLOCK_FOLLOWS.match(text, arguments[-1][1] + 1)
        yield from arguments if is_object and is_last_resort else rejected


def _arguments(text: str, start: int, closer: str) -> list[Range]:
    """Empty if the list does not end within its statement."""
    arguments: list[Range] = []
    depth = angles = 0
    for token in _TOKEN.finditer(text, start, start + _LONGEST_LIST):
        mark, is_outermost = token[0], depth == angles == 0
        if is_outermost and mark in (",", closer):
            arguments.append((start, token.start()))
            start = token.end()
            if mark == closer:
                return arguments
        depth += (mark in "([{") - (mark in ")]}")
        if closer == ">" and depth == 0:
            angles += (mark == "<") - (mark == ">")
        if depth < 0 or (mark == ";" and closer == ">"):
            break
    return []
