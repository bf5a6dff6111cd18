"""The instructions in the text of an `asm` statement."""

import re
from collections.abc import Iterator

_STRING = re.compile(r'R"([^\s()]*)\((.*?)\)\1"|"((?:\\.|[^"\\])*)"', re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_WHITE_ESCAPES = {"n": "\n", "r": "\n", "t": " ", "\n": ""}
_TOKEN = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)|(?P<token>(?:[\w$%.]|::)+|\S)", re.DOTALL)


def asm_text(literals: str) -> str:
    """What adjacent C++ string literals stand for."""
    return "".join(
        string[2] or _ESCAPE.sub(lambda escape: _WHITE_ESCAPES.get(escape[1], escape[1]), string[3] or "")
        for string in _STRING.finditer(literals)
    )


def opcodes(text: str) -> Iterator[str]:
    """The first word of each statement, after its labels and its predicate."""
    tokens = [match["token"] for match in _TOKEN.finditer(text) if match["token"]]
    expects_opcode, in_predicate = True, False
    for token, following in zip(tokens, [*tokens[1:], ";"], strict=False):
        if token == ";":
            expects_opcode = True
        elif not expects_opcode or token in "{}:!" or following == ":":
            continue
        elif token == "@" or in_predicate:
            in_predicate = token == "@"
        else:
            expects_opcode = False
            yield token
