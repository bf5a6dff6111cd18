"""A Makefile as lines and conditionals.

Make has no grammar beyond this: what a line is shows only once it is expanded, and `$(eval)` makes more.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.project.builds.traced import group, strip, substitute

RECIPE_PREFIX = ".RECIPEPREFIX"

_SETS_PREFIX = re.compile(rf"{re.escape(RECIPE_PREFIX)}\s*[:+]*=\s*")
_LOGICAL_LINE = re.compile(r"(?:[^\\\r\n]+|\\\r\n|\\[\s\S]?)+")
_CONDITION = re.compile(r"(ifeq|ifneq|ifdef|ifndef)(?![\w-])(?!\s*[:+?!]?=)\s*")
_DEFINE = re.compile(r"(?:(?:override|export|private)\s+)*define\s+(?![:+?!]?=)")
_STRUCTURE = re.compile(r"\$[({$]|[(){}]|:{1,3}=|[+?!]=|[=:;,]")
_CLOSERS = {"(": ")", "{": "}"}


class BrokenMakefile(Exception):
    def __init__(self, problem: str, text: str) -> None:
        super().__init__(problem)
        self.text = text


class Line(NamedTuple):
    kind: str
    """`recipe`, `define`, `other`, or the keyword of a condition."""
    text: str
    value: str = ""
    """The body of a `define`."""
    then: list["Line"] | None = None
    otherwise: list["Line"] | None = None


def top_level(text: str) -> Iterator[re.Match[str]]:
    """The assignment operators, colons and semicolons that stand outside all references."""
    done = 0
    while token := _STRUCTURE.search(text, done):
        done = closing(text, token.end() - 1) + 1 if token[0] in ("$(", "${") else token.end()
        is_drive = re.fullmatch(r"\s?[A-Za-z]:[\\/]", text[max(token.start() - 2, 0) : token.end() + 1])
        if token[0][-1] in "=:;" and not is_drive:
            yield token


def closing(text: str, start: int) -> int:
    """The index of the bracket that closes the one at `start`. Make counts only brackets of that kind."""
    opener, depth = text[start], 0
    for bracket in re.compile(rf"[{opener}{_CLOSERS[opener]}]").finditer(text, start):
        depth += 1 if bracket[0] == opener else -1
        if not depth:
            return bracket.start()
    raise BrokenMakefile(f"`{opener}` is not closed", text[start:])


def split_arguments(text: str, most: int = 0) -> list[str]:
    arguments: list[str] = []
    depth = done = 0
    for token in re.finditer(r"[(){},]", text):
        depth += (token[0] in "({") - (token[0] in ")}")
        if token[0] == "," and depth <= 0 and len(arguments) + 1 != most:
            arguments.append(text[done : token.start()])
            done = token.end()
    return [*arguments, text[done:]]


def parse(text: str, prefix: str = "") -> list[Line]:
    """A recipe's lines start with the first character of `prefix`, or else with a tab."""
    top: list[Line] = []
    lines, in_rule = top, False
    # Each open conditional, with the list that `endif` returns to.
    open_conditions: list[tuple[Line, list[Line]]] = []
    remaining = _LOGICAL_LINE.finditer(text)
    for match in remaining:
        if in_rule and match[0][0] == (prefix[:1] or "\t"):
            lines.append(Line("recipe", _joined(group(match)[1:])))
            continue
        line = _without_comment(_joined(group(match)))
        keyword = "".join(line.split()[:1])
        if keyword in ("else", "endif") and not open_conditions:
            raise BrokenMakefile(f"`{keyword}` has no condition before it", line)
        if keyword == "endif":
            lines = open_conditions.pop()[1]
        elif keyword == "else" or _CONDITION.match(line):
            outer = lines
            if keyword == "else":
                earlier, outer = open_conditions[-1]
                lines, line = earlier.otherwise if earlier.otherwise is not None else [], strip(line[4:])
            if condition := _CONDITION.match(line):
                then: list[Line] = []
                lines.append(Line(str(condition[1]), line[condition.end() :], "", then, []))
                open_conditions[len(open_conditions) - (keyword == "else") :] = [(lines[-1], outer)]
                lines = then
        elif _DEFINE.match(line):
            lines.append(Line("define", line, _definition(line, remaining)))
            in_rule = False
        elif line:
            lines.append(Line("other", line))
            if chosen := _SETS_PREFIX.match(line):
                prefix = line[chosen.end() :]
            in_rule = next((token[0] for token in top_level(line)), "") == ":"
    if open_conditions:
        raise BrokenMakefile("this condition has no `endif`", open_conditions[-1][0].text)
    return top


def _definition(header: str, remaining: Iterator[re.Match[str]]) -> str:
    depth, start = 1, None
    for match in remaining:
        start = match.start() if start is None else start
        depth += bool(_DEFINE.match(match[0].lstrip(" "))) - bool(re.match(r"\s*endef\b", match[0]))
        if not depth:
            body = substitute(match.string[start : match.start()], r"\r?\n\Z|\r(?=\n)", lambda _: "")
            return _joined(body)
    raise BrokenMakefile("this `define` has no `endef`", header)


def _joined(line: str) -> str:
    return substitute(line, r"(?<![ \t])(?:[ \t]*\\\r?\n)+[ \t]*", lambda _: " ") if "\n" in line else line


def _without_comment(line: str) -> str:
    """Blanks at the end stay, because they are part of a variable's value."""
    done = 0
    while found := re.compile(r"\\#|#|\$[({]").search(line, done):
        done = found.end()
        if found[0] == "#":
            line = line[: found.start()]
        elif found[0][0] == "$" and "#" in line:
            done = closing(line, done - 1)
    line = line[len(line) - len(line.lstrip()) :]
    return substitute(line, r"\\#", lambda _: "#")
