"""Recognises an error check by what it does. A probe is a made-up function that uses it, and is walked."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.errors.statuses import checks_last_error
from cuda_ls.analysis.function_trees import names_in
from cuda_ls.cuda.statuses import RUNTIME, Family
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Guards, number
from cuda_ls.flow.unit import Unit
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

MESSAGE = "{message}"
_STATUS = "probed_status"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MESSAGE_NAME = re.compile(r"(?i)msg|message|str|what|text|desc|info|name|step|label|tag|func|^s$|^m$")


class Parameter(NamedTuple):
    """A parameter of a check, other than the status."""

    name: str
    type: tree.Node | None = None
    """None for a macro's."""


@dataclass(frozen=True, slots=True)
class Checker:
    name: str
    extra: tuple[str, ...]
    """Its arguments after the status. `MESSAGE` stands for a string."""
    is_macro: bool = True
    is_one_statement: bool = False
    """With its `;`, it can be the body of an `if` that has an `else`."""
    locals: frozenset[str] = frozenset()
    """Variables that it declares, which would capture those of its argument."""
    probe: Summary | None = None
    has_arguments: bool = True
    """False for a macro that is used without parentheses."""


def as_checker(
    unit: Unit,
    name: str,
    parameters: list[Parameter] | None,
    is_macro: bool,
    family: Family | None,
    site: Site,
) -> Checker | None:
    """A macro or function as a check of this family's statuses or, with None, of the last error.

    Gives None if it is no such check. A macro without parentheses has None for its parameters.
    """
    extra = _extra_arguments(parameters or [])
    if extra is None:
        return None
    arguments = ", ".join([*([_STATUS] if family else []), *extra]).replace(MESSAGE, '"probed"')
    use = name if parameters is None else f"{name}({arguments})"
    probe = unit.probe(f"auto probe({(family or RUNTIME).types[0]} {_STATUS}) {{ {use}; }}", site)
    if probe is None or probe.statuses.is_rejected or probe.launches or probe.transfers or not probe.returns:
        return None
    if family:
        is_check = _checks(probe, family)
    else:
        seen = [call for call in probe.calls if call.api or call.callee]
        is_check = any(checks_last_error(probe, call) for call in seen) and not waits(probe)
    if not is_check or "assert" in names_in(probe.function):
        return None
    is_one_statement = not is_macro or _is_one_statement(probe)
    declared = frozenset(local.name for local in probe.locals)
    return Checker(name, extra, is_macro, is_one_statement, declared, probe, parameters is not None)


def words_of(name: str) -> list[str]:
    """`myCublas_CALL` gives `my`, `cublas` and `call`."""
    return [word.lower() for word in _WORD.findall(name)]


def _is_one_statement(probe: Summary) -> bool:
    """The macro expands to an expression or a `do ... while`, which the `;` after its use completes."""
    function = probe.function
    assert function.node.body
    block = Cursor(function.item, function.node.body().block)
    match [statement.node for statement in block.children()]:
        case [tree.Expression() | tree.Loop(tests_first=False) as only]:
            # The tree has no node for an empty statement, which a macro that ends in `;` leaves behind.
            return ";" not in Site(function.item, only.end, block.node.end).expanded
    return False


def _extra_arguments(parameters: list[Parameter]) -> tuple[str, ...] | None:
    """What to pass for the parameters after the status. None if that is not evident for one of them."""
    extra = tuple(filter(None, map(_extra_argument, parameters)))
    return extra if len(extra) == len(parameters) else None


def _extra_argument(parameter: Parameter) -> str | None:
    """Only its name says whether a parameter is for the file, the line or a message."""
    name, type = parameter
    words = words_of(name)
    is_text = type is not None and _is_text(type)
    if any(word.startswith("file") or word.endswith("file") for word in words) and (is_text or not type):
        return "__FILE__"
    if not is_text and (any(word.startswith("line") for word in words) or (type and name in ("where", "at"))):
        return "__LINE__"
    return MESSAGE if is_text or (type is None and _MESSAGE_NAME.search(name)) else None


def _is_text(type: tree.Node) -> bool:
    """A string literal converts to it."""
    match type:
        case tree.Derived(kind=tree.Derivation.POINTER, inner=tree.Builtin(name="char")):
            return True
        case tree.Derived(kind=tree.Derivation.REFERENCE, inner=inner):
            return _is_text(inner)
    return isinstance(type, tree.Name) and type.name in ("string", "string_view")


def _checks(probe: Summary, family: Family) -> bool:
    """It raises an alarm on a failure and not on success, or hands this very type on to an unseen check."""
    status = next(iter(probe.inputs))
    if status not in probe.statuses.read or probe.statuses.families - {family}:
        return False

    def can_hold(guards: Guards, value: int) -> bool:
        tested = [guard.mapped(lambda atom: number(value) if atom is status else None) for guard in guards]
        return all(guard.constant != 0 for guard in tested)

    if any(can_hold(guards, 2) and not can_hold(guards, 0) for guards in probe.statuses.alarms):
        return True
    return any(
        call.may_check
        and call.arguments
        and status in call.arguments[0].value.statuses
        and family in probe.statuses.families
        for call in probe.calls
    )


def waits(probe: Summary) -> bool:
    """It waits for the device. A fix must not add such a check, which would slow the program down."""
    return any(waits(call.callee) if call.callee else "Synchronize" in call.name for call in probe.calls)
