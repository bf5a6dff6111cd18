"""A CMake file as nested commands."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakKeyDictionary

import tree_sitter
import tree_sitter_cmake

from cuda_ls.project.builds.traced import written
from cuda_ls.text.source import Source, Span

_BLOCKS = ("if_condition", "foreach_loop", "while_loop", "function_def", "macro_def", "block_def")


class Argument(NamedTuple):
    text: str
    quoted: bool = False
    literal: bool = False
    """In brackets, where nothing is expanded."""


class Call(NamedTuple):
    name: str
    arguments: list[Argument]
    span: Span
    body: list["Call"]
    """Of a loop, a definition or a branch."""
    otherwise: list["Call"]
    """The `elseif` or `else` that follows a branch."""


class Script(NamedTuple):
    calls: list[Call]
    error: Span | None


_parsed: WeakKeyDictionary[Source, Script] = WeakKeyDictionary()


def parse(source: Source) -> Script:
    if source not in _parsed:
        data = source.text.encode("utf-8", "replace")
        root = _parser().parse(data).root_node
        offset = _character_offsets(source.text)
        if (error := _first_error(root)) is not None:
            _parsed[source] = Script([], Span(source.path, offset(error), offset(error)))
        else:
            _parsed[source] = Script(list(_calls(root, source, offset)), None)
    return _parsed[source]


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cmake.language()))


def _character_offsets(text: str) -> Callable[[int], int]:
    if text.isascii():
        return int
    starts = accumulate((len(character.encode("utf-8", "replace")) for character in text), initial=0)
    return {byte: index for index, byte in enumerate(starts)}.__getitem__


def _first_error(node: tree_sitter.Node) -> int | None:
    """The grammar is stricter about what is inside an argument than CMake is."""
    if not node.has_error or node.type == "argument":
        return None
    if node.is_error:
        whole = ("normal_command", "line_comment", "bracket_comment", *_BLOCKS)
        return next((child for child in node.children if child.type not in whole), node).start_byte
    if any(child.is_missing for child in node.children):
        return node.start_byte
    return next((error for error in map(_first_error, node.children) if error is not None), None)


def _calls(parent: tree_sitter.Node, source: Source, offset: Callable[[int], int]) -> Iterator[Call]:
    for node in parent.children:
        if node.type == "normal_command":
            yield _call(node, source, offset)
        elif node.type in _BLOCKS:
            branches: list[Call] = []
            for part in node.children:
                if part.type == "body":
                    branches[-1].body.extend(_calls(part, source, offset))
                elif part.type.endswith("_command") and not part.type.startswith("end"):
                    branch = _call(part, source, offset)
                    if branches:
                        branches[-1].otherwise.append(branch)
                    branches.append(branch)
            yield branches[0]


def _call(node: tree_sitter.Node, source: Source, offset: Callable[[int], int]) -> Call:
    name, *rest = node.children
    extents: list[list[int]] = []
    joins = False
    for part in (part for child in rest if child.type == "argument_list" for part in child.children):
        if not part.type.endswith("comment"):
            start, end = offset(part.start_byte), offset(part.end_byte)
            # The grammar splits `-DNAME="a b"`, which CMake keeps as one argument.
            if joins and part.type == "argument" and extents[-1][1] == start:
                extents[-1][1] = end
            else:
                extents.append([start, end])
                joins = part.type == "argument" and source.text[start] != '"'
    span = Span(source.path, offset(node.start_byte), offset(node.end_byte))
    arguments = [_argument(source, start, end) for start, end in extents]
    return Call(source.text[span.start : offset(name.end_byte)].lower(), arguments, span, [], [])


def _argument(source: Source, start: int, end: int) -> Argument:
    if source.text[start] == '"':
        return Argument(written(source, start + 1, end - 1), quoted=True)
    if source.text[start] == "[" and (bracket := re.match(r"\[=*\[", source.text[start:end])):
        return Argument(written(source, start + bracket.end(), end - bracket.end()), True, True)
    return Argument(written(source, start, end))
