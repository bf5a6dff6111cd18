"""The instructions in the text of an `asm` statement."""

import re
from typing import NamedTuple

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


class Instruction(NamedTuple):
    opcode: str
    operands: list[list[str]]
    """The tokens of each, without the brackets of an address or a vector."""
    is_predicated: bool


def instructions(text: str) -> list[Instruction]:
    tokens = [match["token"] for match in _TOKEN.finditer(text) if match["token"]]
    found: list[Instruction] = []
    expects_opcode, in_predicate, is_predicated, depth = True, False, False, 0
    for token, following in zip(tokens, [*tokens[1:], ";"], strict=False):
        if token == ";":
            expects_opcode, is_predicated, depth = True, False, 0
        elif not expects_opcode:
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            if (token == "," and not depth) or not found[-1].operands:
                found[-1].operands.append([])
            if token not in ("[", "]", "{", "}", ","):
                found[-1].operands[-1].append(token)
        elif token in "{}:!" or following == ":":
            continue
        elif token == "@" or in_predicate:
            in_predicate, is_predicated = token == "@", True
        else:
            expects_opcode = False
            found.append(Instruction(token, [], is_predicated))
    return found


def opcodes(text: str) -> list[str]:
    """The first word of each statement, after its labels and its predicate."""
    return [instruction.opcode for instruction in instructions(text)]
