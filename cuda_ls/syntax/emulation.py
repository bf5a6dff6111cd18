"""The directives with which a project builds its CUDA code without CUDA, or shows it to an editor."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.cuda.predefined import QUALIFIERS
from cuda_ls.syntax.macros import Macro, parse_definition
from cuda_ls.syntax.scan import Directive, Scan

_QUALIFIER = re.compile(rf"\b(?:{QUALIFIERS})\b")
_KEYWORD = re.compile(rf"\b(?:{QUALIFIERS}|threadIdx|blockIdx|blockDim|gridDim)\b")
SPECIFIERS = frozenset({"const", "constexpr", "explicit", "inline", "mutable", "noexcept", "volatile"})
"""A macro with such a name stands in for the keyword, for a compiler that lacks it."""


class Emulation(NamedTuple):
    """By the offsets of the directives."""

    branches: set[int]
    """They replace CUDA's keywords, so they are not meant for a CUDA compiler."""
    aliases: set[int]
    """Definitions without a qualifier, of macros that have one in another branch."""


class _Branch(NamedTuple):
    opening: Directive
    end: int
    macros: dict[int, Macro]
    """Without those of the branches within it."""


def replaces_keyword(macro: Macro) -> bool:
    return bool(_KEYWORD.fullmatch(macro.name)) and not _KEYWORD.search(macro.body or "")


def find_emulation(scan: Scan) -> Emulation:
    found = Emulation(set(), set())
    if not any(line.kind == "define" and _KEYWORD.search(line.argument) for line in scan.directives):
        return found
    switched: dict[int, Macro] = {}
    for group in _groups(scan):
        is_by_pass = any("__CUDA_ARCH__" in branch.opening.argument for branch in group)
        for opening, end, macros in group:
            has_kernels = "__global__" in scan.code[opening.end : end]
            if not has_kernels and any(map(replaces_keyword, macros.values())):
                found.branches.add(opening.start)
            if not is_by_pass:
                switched |= macros
    for_device = {macro.name for macro in switched.values() if _is_for_device(macro)}
    found.aliases.update(
        start for start, macro in switched.items() if macro.name in for_device and not _is_for_device(macro)
    )
    return found


def _is_for_device(macro: Macro) -> bool:
    return any(name != "__host__" for name in _QUALIFIER.findall(macro.body or ""))


def _groups(scan: Scan) -> Iterator[list[_Branch]]:
    """The branches of each `#if` that has its `#endif`."""
    groups: list[list[_Branch]] = []
    for directive in scan.directives:
        kind = directive.kind
        if kind in ("if", "ifdef", "ifndef"):
            groups.append([_Branch(directive, directive.end, {})])
        elif groups and kind in ("elif", "elifdef", "elifndef", "else", "endif"):
            groups[-1][-1] = groups[-1][-1]._replace(end=directive.start)
            if kind == "endif":
                yield groups.pop()
            else:
                groups[-1].append(_Branch(directive, directive.end, {}))
        elif groups and kind == "define" and (parsed := parse_definition(directive.argument)):
            groups[-1][-1].macros[directive.start] = parsed[0]
