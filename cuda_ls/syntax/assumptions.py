"""Outcomes of `#if`s that are taken for granted, so that a branch which no target compiles can be read."""

import re

from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.scan import Directive, Scan

Assumptions = dict[str | tuple[str, int], bool]
"""By a directive's file and offset, and by its condition, so that every like test comes out alike."""

_IS_DEFINED = re.compile(r"(!?)\s*defined\s*\(?\s*(\w+)\s*\)?")
_ALTERNATIVES = ("elif", "elifdef", "elifndef", "else")


def assumed_outcome(assumptions: Assumptions, path: str, directive: Directive) -> bool | None:
    if (path, directive.start) in assumptions:
        return assumptions[path, directive.start]
    condition, is_negated = _condition(directive)
    return assumptions[condition] != is_negated if condition in assumptions else None


def assumptions_for(path: str, scan: Scan, skipped_from: int, offset: int) -> Assumptions:
    """Those that compile an offset. `skipped_from` is the start of the skipped branch that holds it."""
    groups: list[list[Directive]] = []
    for directive in scan.directives:
        if directive.end > offset:
            break
        if directive.kind.startswith("if"):
            groups.append([directive])
        elif directive.kind in _ALTERNATIVES and groups:
            groups[-1].append(directive)
        elif directive.kind == "endif" and groups:
            groups.pop()
    found: Assumptions = {}
    for group in groups:
        for directive in group if group[-1].end >= skipped_from else ():
            outcome = found[path, directive.start] = directive is group[-1]
            condition, is_negated = _condition(directive)
            if IDENTIFIER.search(condition):  # One `#if 0` has nothing to do with another.
                found[condition] = outcome != is_negated
    return found


def _condition(directive: Directive) -> tuple[str, bool]:
    """In one spelling, and whether the directive tests its opposite."""
    if directive.kind.endswith("def"):
        return f"defined({directive.argument})", directive.kind.endswith("ndef")
    if test := _IS_DEFINED.fullmatch(directive.argument):
        return f"defined({test[2]})", bool(test[1])
    return "".join(directive.argument.split()), False
