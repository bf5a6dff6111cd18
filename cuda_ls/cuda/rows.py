"""The format in which we describe the names of CUDA and of the libraries.

    [some words]                                   a section, which holds for the rows below
    $T = int | float                               a variable, until it is set again
    $op, $word = Min, lesser | Max, greater        variables that change together
    $T atomic$op($T *address, $T val)              a declaration for each value of its variables
    void __st{cg|cs}(T *address, T value)          a declaration for each alternative
        Keeps the $word value.                     the summary of the declarations above it
        ! The pitfall.

A short summary may follow its declaration after two spaces. A line that starts with `#` is a comment.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

_BLOCK = re.compile(
    r"(?m)^(?:\[(.*)\]|(\$\w+(?:, \$\w+)*) = (.*(?:\n  .*)*)|(?!#)((?:\S.*\n)*?\S.*?)\n?  +(.*(?:\n  .*)*))"
)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_ALTERNATIVES = re.compile(r"\{([^{}|]*\|[^{}]*)\}")

_Binding = dict[str, str]


class Row(NamedTuple):
    section: list[str]
    label: str
    written: str
    binding: _Binding

    @property
    def text(self) -> str:
        """The summary, and after ` ! ` the pitfall."""
        return " ".join(_substitute(self.written, self.binding).split())


def rows(content: str) -> Iterator[Row]:
    section: list[str] = []
    variables: dict[str, list[_Binding]] = {}
    constants: _Binding = {}
    for header, names, values, declarations, text in _BLOCK.findall(content):
        if header:
            section = header.split()
        elif names:
            keys = _VARIABLE.findall(names)
            written = re.split(r"\|(?![^{}]*\})", values)
            choices = [map(str.strip, value.split(",", len(keys) - 1)) for value in written]
            bindings = [dict(zip(keys, choice, strict=True)) for choice in choices]
            variables |= dict.fromkeys(keys, bindings)
            constants = constants | bindings[0] if len(bindings) == 1 else constants
        for declaration in declarations.splitlines():
            for label, binding in _expand(declaration, variables):
                yield Row(section, label, text, constants | binding)


def _expand(declaration: str, variables: dict[str, list[_Binding]]) -> Iterator[tuple[str, _Binding]]:
    groups = {id(variables[name]): variables[name] for name in _VARIABLE.findall(declaration)}
    for choice in product(*groups.values()):
        binding = {name: value for values in choice for name, value in values.items()}
        parts = _ALTERNATIVES.split(_substitute(declaration, binding))
        for pieces in product(*(part.split("|") for part in parts)):
            yield "".join(pieces), binding


def _substitute(text: str, binding: _Binding) -> str:
    return _VARIABLE.sub(lambda found: binding[found[1]], text) if binding else text
