"""A CMake file as nested commands, as cmake-language(7) defines them.

tree-sitter-cmake has no wheel for Linux or macOS, and installing cuda-ls must not need a C compiler.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cuda_ls.project.builds.traced import written
from cuda_ls.text.source import Source, Span

_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
_SPACE = re.compile(r"(?:\s+|#\[(=*)\[.*?\]\1\]|#(?!\[=*\[)[^\r\n]*)*", re.DOTALL)
_COMMAND = re.compile(r"([A-Za-z_]\w*)[ \t]*\(")
_QUOTED = r'"(?:[^"\\]+|\\.)*+"'
_UNQUOTED = r'\$\(\w*\)|[^\s()#"\\]|\\.'
# `-DNAME="a b"` and `$(NAME)` stay one argument.
_ARGUMENT = re.compile(
    rf"[()]|\[(=*)\[.*?\]\1\]|{_QUOTED}|(?!\[=*\[)(?:{_UNQUOTED})(?:{_UNQUOTED}|\"[^\"\n()#]*\")*+", re.DOTALL
)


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


class _Malformed(Exception):
    """Its argument is the offset."""


def parse(source: Source) -> Script:
    if source not in _parsed:
        try:
            _parsed[source] = Script(_nested(_commands(source)), None)
        except _Malformed as error:
            _parsed[source] = Script([], Span(source.path, error.args[0], error.args[0]))
    return _parsed[source]


def _commands(source: Source) -> Iterator[Call]:
    text = source.text

    def after_space(offset: int) -> int:
        space = _SPACE.match(text, offset)
        return space.end() if space else offset

    position = after_space(0)
    while position < len(text):
        command = _COMMAND.match(text, position)
        if command is None:
            raise _Malformed(position)
        arguments: list[Argument] = []
        depth, position = 1, command.end()
        while depth:
            argument = _ARGUMENT.match(text, after_space(position))
            if argument is None:
                raise _Malformed(command.start())
            depth += (argument[0] == "(") - (argument[0] == ")")
            position = argument.end()
            if depth:
                arguments.append(_argument(source, *argument.span()))
        yield Call(command[1].lower(), arguments, Span(source.path, command.start(), position), [], [])
        position = after_space(position)


def _nested(commands: Iterator[Call]) -> list[Call]:
    top: list[Call] = []
    open_blocks: list[tuple[Call, Call]] = []  # Each one's first command, and its current branch.
    for call in commands:
        is_branch = call.name in ("elseif", "else")
        if is_branch or (call.name.startswith("end") and call.name[3:] in _BLOCKS):
            if not open_blocks or open_blocks[-1][0].name != ("if" if is_branch else call.name[3:]):
                raise _Malformed(call.span.start)
            first, branch = open_blocks.pop()
            if is_branch:
                branch.otherwise.append(call)
                open_blocks.append((first, call))
            continue
        (open_blocks[-1][1].body if open_blocks else top).append(call)
        if call.name in _BLOCKS:
            open_blocks.append((call, call))
    if open_blocks:
        raise _Malformed(open_blocks[-1][0].span.start)
    return top


def _argument(source: Source, start: int, end: int) -> Argument:
    if source.text[start] == '"':
        return Argument(written(source, start + 1, end - 1), quoted=True)
    if source.text[start] == "[" and (bracket := re.match(r"\[=*\[", source.text[start:end])):
        return Argument(written(source, start + bracket.end(), end - bracket.end()), True, True)
    return Argument(written(source, start, end))
