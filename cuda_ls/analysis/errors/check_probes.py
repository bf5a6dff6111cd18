"""Recognises an error check by what it does: a made-up use of it is walked."""

import re
from dataclasses import dataclass

from cuda_ls.analysis.errors.statuses import checks_last_error
from cuda_ls.cuda.statuses import RUNTIME, Family
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Guards, number
from cuda_ls.flow.unit import Unit
from cuda_ls.syntax.items import Site

MESSAGE = "{message}"
_STATUS = "probed_status"
_MESSAGE_NAME = re.compile(r"(?i)msg|message|str|what|text|desc|info|name|step|label|tag|func|^s$|^m$")
_ONE_STATEMENT = re.compile(r"(?s)(?:do\b.*while\s*\(\s*(?:0|false)\s*\)|(?!if\b)[^;{}]*)\s*;")

Parameters = list[tuple[str, str]]
"""Those after the status: each one's name and, for a function, its declaration."""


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
    unit: Unit, name: str, parameters: Parameters | None, is_macro: bool, family: Family | None, site: Site
) -> Checker | None:
    """If it checks a status of this family or, with None, the last error.

    A macro without parentheses has None for its parameters.
    """
    extra = _extra_arguments(parameters or [])
    if extra is None:
        return None
    arguments = ", ".join([*([_STATUS] if family else []), *extra]).replace(MESSAGE, '"probed"')
    use = name if parameters is None else f"{name}({arguments})"
    probe = unit.probe(f"auto probe({(family or RUNTIME).types[0]} {_STATUS}) {{ {use}; }}", site)
    if probe is None or probe.rejects_status or probe.launches or probe.transfers or not probe.returns:
        return None
    body = probe.function.item.parsed.expansion.text[probe.function.node.body_start + 1 : -1].strip()
    if family:
        is_check = _checks(probe, family)
    else:
        seen = [call for call in probe.calls if call.api or call.callee]
        is_check = any(checks_last_error(probe, call) for call in seen) and not waits(probe)
    if not is_check or re.search(r"\bassert\b", body):
        return None
    is_one_statement = not is_macro or _ONE_STATEMENT.fullmatch(body) is not None
    declared = frozenset(local.name for local in probe.locals)
    return Checker(name, extra, is_macro, is_one_statement, declared, probe, parameters is not None)


def _extra_arguments(parameters: Parameters) -> tuple[str, ...] | None:
    """None if one is not evident."""
    extra = []
    for name, declaration in parameters:
        if "file" in name.lower():
            extra.append("__FILE__")
        elif "line" in name.lower() or (name in ("where", "at") and "int" in declaration):
            extra.append("__LINE__")
        elif re.search(r"char\b.*\*|string", declaration) or (not declaration and _MESSAGE_NAME.search(name)):
            extra.append(MESSAGE)
        else:
            return None
    return tuple(extra)


def _checks(probe: Summary, family: Family) -> bool:
    """It raises an alarm on a failure and not on success, or hands this very type on to an unseen check."""
    status = next(iter(probe.inputs))
    if status not in probe.read or probe.families - {family}:
        return False

    def can_hold(guards: Guards, value: int) -> bool:
        tested = [guard.mapped(lambda atom: number(value) if atom is status else None) for guard in guards]
        return all(guard.constant != 0 for guard in tested)

    if any(can_hold(guards, 2) and not can_hold(guards, 0) for guards in probe.alarms):
        return True
    return any(
        call.may_check
        and call.arguments
        and status in call.arguments[0].value.statuses
        and family in probe.families
        for call in probe.calls
    )


def waits(probe: Summary) -> bool:
    """A fix must not slow the program down."""
    return any(
        "Synchronize" in call.name or (call.callee is not None and waits(call.callee)) for call in probe.calls
    )
