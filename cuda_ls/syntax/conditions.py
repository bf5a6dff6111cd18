"""The outcome of an `#if`: true, false, or None when it depends on something unknown."""

import re
from collections.abc import Callable

from cuda_ls.syntax.expansion import IDENTIFIER, expand
from cuda_ls.syntax.limits import FEW_TOKENS, TooLarge
from cuda_ls.syntax.literals import parse_number
from cuda_ls.syntax.macros import MacroTable
from cuda_ls.syntax.operators import PRECEDENCE, fold

_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_TOKEN = re.compile(r"\w[\w']*|&&|\|\||<<|>>|[<>=!]=|\S")
_UNARY: dict[str, Callable[[int], int]] = {
    "!": lambda v: int(not v),
    "-": int.__neg__,
    "+": int,
    "~": int.__invert__,
}
_IN_WORDS = dict(
    zip(
        ["and", "or", "not", "not_eq", "bitand", "bitor", "xor", "compl"],
        ["&&", "||", "!", "!=", "&", "|", "^", "~"],
        strict=True,
    )
)
_UNKNOWN = "@"


def evaluate(text: str, macros: MacroTable) -> bool | None:
    def defined(match: re.Match[str]) -> str:
        outcome = macros.is_defined(match[1] or match[2])
        return _UNKNOWN if outcome is None else f" {outcome:d} "

    text = _DEFINED.sub(defined, text)
    try:
        if candidates := macros.history.keys() & IDENTIFIER.findall(text):
            doubtful = {name for name in candidates if macros.is_defined(name) is None}
            text = IDENTIFIER.sub(lambda name: _UNKNOWN if name[0] in doubtful else name[0], text)
            text = expand(text, lambda name, _: macros.current(name), candidates, FEW_TOKENS).text
        tokens: list[str] = _TOKEN.findall(text)
        if len(tokens) > FEW_TOKENS:
            return None
        reader = _Reader([_IN_WORDS.get(each, each) for each in reversed(tokens)], macros)
        value = reader.conditional()
    except (TooLarge, IndexError, RecursionError):
        return None
    # Python's integers are C's only while nothing wraps around.
    may_wrap = (
        reader.lowest < (0 if reader.has_unsigned else -(2**63))
        or reader.highest >= 2**63 << reader.has_unsigned
    )
    return None if value is None or reader.tokens or may_wrap else value != 0


class _Reader:
    """Precedence climbing over tokens in reverse order. Running out of them raises `IndexError`."""

    def __init__(self, tokens: list[str], macros: MacroTable) -> None:
        self.tokens = tokens
        self.macros = macros
        self.has_unsigned = False
        self.lowest = self.highest = 0

    def conditional(self) -> int | None:
        condition = self._binary(0)
        if self.tokens[-1:] != ["?"]:
            return condition
        self.tokens.pop()
        chosen = self.conditional()
        self.tokens.pop()
        other = self.conditional()
        return None if condition is None else chosen if condition else other

    def _binary(self, level: int) -> int | None:
        left = self._operand()
        while self.tokens and PRECEDENCE.get(self.tokens[-1], -1) >= level:
            name = self.tokens.pop()
            right = self._binary(PRECEDENCE[name] + 1)
            if name == "&&" and 0 in (left, right):
                left = 0
            elif name == "||" and (left or right):
                left = 1
            else:
                left = None if left is None or right is None else self._noted(fold(name, left, right))
        return left

    def _noted(self, value: int | None) -> int | None:
        self.lowest, self.highest = min(self.lowest, value or 0), max(self.highest, value or 0)
        return value

    def _operand(self) -> int | None:
        token = self.tokens.pop()
        if token == "(":
            value = self.conditional()
            self.tokens.pop()
            return value
        if token in _UNARY:
            value = self._operand()
            return None if value is None else self._noted(_UNARY[token](value))
        if number := parse_number(token):
            self.has_unsigned |= "u" in token.lower() or number[0] >= 2**63
            return self._noted(number[0]) if isinstance(number[0], int) else None
        if self.tokens[-1:] == ["("]:  # `__has_include(...)`, or a macro that we cannot see
            depth = 0
            while depth := depth + {"(": 1, ")": -1}.get(self.tokens.pop(), 0):
                pass
            return None
        if token == "true":
            return 1
        return (
            0
            if token == "false" or (token.isidentifier() and self.macros.is_defined(token) is False)
            else None
        )
