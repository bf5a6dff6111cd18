"""The conditions of `if` and `while`. None stands for a condition that reading cannot decide."""

import operator
import os
import re
from collections.abc import Callable

from cuda_ls.project.builds.cmake.state import State, elements, is_false, version
from cuda_ls.project.builds.cmake.syntax import Argument
from cuda_ls.project.builds.doubts import HOLE, both, either, is_known
from cuda_ls.project.builds.traced import group
from cuda_ls.text.paths import is_within

_ORDERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_BINARY = {"MATCHES", "IN_LIST", "IS_NEWER_THAN", "PATH_EQUAL"} | {
    kind + order for kind in ("", "STR", "VERSION_") for order in _ORDERS
}
_UNARY = {
    "DEFINED",
    "EXISTS",
    "IS_DIRECTORY",
    "IS_ABSOLUTE",
    "IS_SYMLINK",
    "TARGET",
    "COMMAND",
    "POLICY",
    "TEST",
}
_NUMBER = re.compile(r"\s*[-+]?\d+(?:\.\d*)?")
_TRUE = re.compile(r"(?i)on|yes|true|y|[-+]?\d+(?:\.\d*)?")


def regex(pattern: str) -> re.Pattern[str]:
    """CMake has no `{n}`, `\\d` or `[[:class:]]`: those characters stand for themselves."""

    def python(token: re.Match[str]) -> str:
        if token[0][0] == "[" and len(token[0]) > 1:
            return "[" + re.sub(r"[\\[&~|]", r"\\\g<0>", token[0][1:])
        return re.escape(token[0][-1])

    # A repeated group that repeats inside can take exponential time.
    if re.search(r"\([^()]*[+*]\)[+*]", pattern):
        raise re.error("nested repetition")
    return re.compile(re.sub(r"\[\^?\]?[^]]*\]|\\.|[{}]", python, pattern), re.DOTALL)


def remember_match(state: State, match: re.Match[str] | None) -> None:
    for index in range(10):
        if match and index <= match.re.groups:
            state.set(f"CMAKE_MATCH_{index}", group(match, index))
        else:
            state.scopes[-1].pop(f"CMAKE_MATCH_{index}", None)


class Condition:
    def __init__(
        self, state: State, arguments: list[Argument], exists: Callable[[str, str], bool | None]
    ) -> None:
        self._state = state
        self._rest = arguments[::-1]
        self._exists = exists
        self.cause: str | None = None
        """Why a value in it is unknown."""

    def decide(self) -> bool | None:
        """`AND` and `OR` bind equally, from left to right."""
        result = self._negation()
        while joint := self._take("AND", "OR"):
            result = (both if joint == "AND" else either)(result, self._negation())
        return result

    def _take(self, *keywords: str) -> str | None:
        if self._rest and not self._rest[-1].quoted and self._rest[-1].text in keywords:
            return self._rest.pop().text
        return None

    def _negation(self) -> bool | None:
        if self._take("NOT"):
            inner = self._negation()
            return None if inner is None else not inner
        if self._take("("):
            inner = self.decide()
            self._take(")")
            return inner
        if len(self._rest) > 1 and (test := self._take(*_UNARY)):
            return self._unary(test, self._rest.pop().text)
        if not self._rest or self._take("MATCHES"):
            del self._rest[-1:]
            return False
        left = self._rest.pop()
        if len(self._rest) > 1 and (test := self._take(*_BINARY)):
            return self._binary(test, self._operand(left), self._rest.pop())

        def truth(text: str) -> bool | None:
            if is_false(text) or _TRUE.fullmatch(text) or left.quoted:
                return not is_false(text) and bool(_TRUE.fullmatch(text))
            return self._decide(lambda value: not is_false(value), self._state.tested(text))

        return self._decide(truth, left.text)

    def _decide(self, test: Callable[..., bool | None], *texts: str) -> bool | None:
        answer = self._state.doubts.decide(test, *texts)
        if answer is None:
            self.cause = self.cause or self._state.doubts.why("".join(texts))
        return answer

    def _operand(self, argument: Argument) -> str:
        value = None if argument.quoted else self._state.get(argument.text)
        return argument.text if value is None else value

    def _unary(self, test: str, text: str) -> bool | None:
        state = self._state
        if test == "DEFINED":
            value = state.cache.get(text[6:-1]) if text.startswith("CACHE{") else state.get(text)
            if value and HOLE.fullmatch(value):
                # A variable that is set on one side of a fork is empty on the other.
                return self._decide(bool, value) or None
            return value is not None if is_known(text) else None
        if test in ("TARGET", "COMMAND"):
            return self._exists(test, text)
        if test == "IS_ABSOLUTE":
            return self._decide(os.path.isabs, text)
        if test in ("EXISTS", "IS_DIRECTORY") and is_known(text):
            if not text or not is_within(path := state.path(text), state.view.root):
                return None if text else False
            return state.view.is_present(path) and (test == "EXISTS" or os.path.isdir(path))
        return True if test == "POLICY" else None

    def _binary(self, test: str, left: str, right: Argument) -> bool | None:
        if test == "IN_LIST":
            return self._decide(
                lambda item, items: item in elements(items), left, self._state.value(right.text)
            )
        if test == "MATCHES":
            return self._matches(left, right.text)
        order = _ORDERS.get(test.removeprefix("STR").removeprefix("VERSION_"))

        def compare(first: str, second: str) -> bool | None:
            if order is None:
                return None
            if test.startswith("STR"):
                return bool(order(first, second))
            if test.startswith("VERSION"):
                return bool(order(version(first), version(second)))
            one, other = _NUMBER.match(first), _NUMBER.match(second)
            return bool(one and other and order(float(one[0]), float(other[0])))

        return self._decide(compare, left, self._operand(right))

    def _matches(self, text: str, pattern: str) -> bool | None:
        try:
            answer = self._decide(lambda text, pattern: bool(regex(pattern).search(text)), text, pattern)
        except re.error:
            return None
        if is_known(text + pattern):
            remember_match(self._state, regex(pattern).search(text))
        elif "(" in pattern:
            for index in range(pattern.count("(") + 1):
                self._state.set(f"CMAKE_MATCH_{index}", self._state.doubts.derived(text, pattern))
        return answer
