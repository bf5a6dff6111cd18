"""Which launches are followed by a look at the last error: in their function, or in all of its callers."""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.call_table import Callee, CallTable
from cuda_ls.analysis.errors.statuses import (
    checks_last_error,
    clears_last_error,
    is_read,
    steps_leading_to,
    steps_of,
)
from cuda_ls.analysis.link_index import scope_of
from cuda_ls.analysis.memo import for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import FlowNode, Launch
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.sema.entities import Function
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.text.paths import shared_folder

_MAX_FILES_ASKED = 8
"""How many files are searched for the callers of one function."""
_STRING_OR_NAME = re.compile(rf'"(?:[^"\\\n]|\\.)*"|({IDENTIFIER.pattern})')
_OPERATOR = re.compile(r"operator\b")


def unchecked_launches(program: Program) -> Iterator[Launch]:
    for summary, launches in _unchecked_within(program):
        function = _callee(summary.function)
        # A functor is called from where its name does not show.
        is_indirect = _OPERATOR.match(function.name) and function not in program.result(call_table)
        if not is_indirect and not _callers_check(program, function, program.path, set()):
            yield from launches


@for_each(functions)
def _unchecked_within(program: Program, summary: Summary) -> list[tuple[Summary, list[Launch]]]:
    launches = [launch for launch in summary.launches if not launch.via and not launch.has_status]
    checked = _steps_before_a_check(summary) if launches else set()
    launches = [launch for launch in launches if launch not in checked]
    return [(summary, launches)] if launches else []


def call_table(program: Program) -> CallTable:
    table: CallTable = {}
    for summary in program.code:
        calls = [call for call in summary.calls if not call.api]
        checked = _steps_before_a_check(summary) if calls else set()
        for call in calls:
            callers = table.setdefault(
                _callee(call.callee.function) if call.callee else Callee(call.name, None), set()
            )
            if call not in checked:
                callers.add(_callee(summary.function))
        if summary.function.name.startswith(("PYBIND11_", "TORCH_LIBRARY")):
            continue
        # Whoever calls it through a pointer may check, unless that is Python.
        for instance in summary.referenced:
            table.setdefault(_callee(instance.function), set())
        for name in summary.free_names:
            table.setdefault(Callee(name, None), set())
    for name in _names_outside_functions(program):
        table.setdefault(Callee(name, None), set())
    return table


def _names_outside_functions(program: Program) -> Iterator[str]:
    """The names in tables of function pointers, some of which the grammar reads as expressions."""
    for item in program.host.items:
        for node in item.parsed.declarations:
            value = node.initial if isinstance(node, tree.VariableDecl) else node
            if value and (value is not node or isinstance(node, (tree.Damaged, tree.Expression))):
                # Tokens are enough here, and spare us from lowering long tables of numbers.
                tokens = _STRING_OR_NAME.findall(item.parsed.expansion.text, value.start, value.end)
                yield from filter(None, tokens)


def _callee(function: Function) -> Callee:
    path = function.item.file.source.path
    if function.node.body is None:
        return Callee(function.name, None)
    is_private = (
        "static" in function.attributes and not function.owner and path.endswith((".cu", ".c", ".cpp"))
    )
    return Callee(
        function.name, path, is_private or function.name == "main" or function.is_kernel, scope_of(function)
    )


def _callers_check(program: Program, function: Callee, path: str, seen: set[Callee]) -> bool:
    """Every caller checks after the call, or its own callers do. We met the function in `path`."""
    if function in seen:
        return True
    seen.add(function)
    own = (
        program.result(call_table) if path == program.path else program.sources.calls_to(function.name, path)
    )
    found = [(path, callers)] if (callers := _callers_in(own, function)) is not None else []
    if not found and not function.is_private:
        nearness = None
        for other in program.sources.mentioning(function.name, path)[:_MAX_FILES_ASKED]:
            # A repository of many programs has the same name in each: only the nearest callers are its own.
            if found and nearness != shared_folder(path, other):
                break
            if not program.sources.can_refer(other, function.name, function.scope, function.path or path):
                continue
            if (callers := _callers_in(program.sources.calls_to(function.name, other), function)) is not None:
                found.append((other, callers))
                nearness = shared_folder(path, other)
    return bool(found) and all(
        _callers_check(program, caller, where, seen) for where, callers in found for caller in sorted(callers)
    )


def _callers_in(table: CallTable, function: Callee) -> set[Callee] | None:
    entries = [table[key] for key in (function, Callee(function.name, None)) if key in table]
    return set().union(*entries) if entries else None


def _steps_before_a_check(summary: Summary) -> set[FlowNode]:
    """The steps from which some path reads the last error before anything clears it."""
    checks = [
        step
        for step in steps_of(summary)
        if isinstance(step, CallSite)
        and (checks_last_error(summary, step) or _is_checked_cub_call(summary, step))
    ]
    return steps_leading_to(summary, checks, partial(clears_last_error, summary))


def _is_checked_cub_call(summary: Summary, call: CallSite) -> bool:
    """CUB's device-wide algorithms return the last error as their own."""
    return bool(call.api and call.api.name.startswith("cub::Device")) and is_read(summary, call)
