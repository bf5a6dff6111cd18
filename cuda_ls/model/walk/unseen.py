"""Recording a call, and what code that we cannot see may do with its arguments."""

import re

from cuda_ls.cuda.statuses import Family
from cuda_ls.model import types
from cuda_ls.model.effects import Call, Operand, OptIn
from cuda_ls.model.instances import Instance
from cuda_ls.model.scopes import Overloads
from cuda_ls.model.sizes import Operation, Symbol
from cuda_ls.model.types import UNKNOWN, Type
from cuda_ls.model.values import Value, unknown_value
from cuda_ls.model.walk.core import Closure, Walk
from cuda_ls.model.walk.functions import walk_deferred
from cuda_ls.model.walk.memory import forget_pointee
from cuda_ls.model.walk.names import (
    is_constant,
)
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_CHECK_LIKE = re.compile(r"(?i:check|chk|err|assert|safe|verify|status|last)|^[A-Z][A-Z0-9_]+$")
RELEASE_LIKE = re.compile(r"(?i)free|destroy|release|dealloc|clean|finali[sz]e|shutdown")


def new_call(walk: Walk, name: str, name_site: Site, arguments: list[Operand], site: Site) -> Call:
    return Call(
        name, name_site, site, arguments, walk.frame.context, walk.state.guards, assertion=walk.assertion
    )


def record(walk: Walk, call: Call) -> None:
    walk.summary.calls.append(call)
    walk.emit(call)


def status_of(call: Call, family: Family) -> Value:
    value = unknown_value(types.library_type(family.types[0]) or UNKNOWN)
    value.statuses = frozenset({call})
    return value


def escape(
    walk: Walk, arguments: list[Operand], by_reference: bool, parameters: list[tree.Variable] | None = None
) -> None:
    """Code that we cannot see gets these, and may change what they refer to."""
    for index, (value, _) in enumerate(arguments):
        walk.summary.read |= value.statuses
        parameter = parameters[index] if parameters and index < len(parameters) else None
        if isinstance(value.meaning, Closure):
            walk_deferred(walk, value.meaning)
        elif isinstance(value.meaning, Instance | Overloads) and by_reference:
            walk.summary.opt_ins.append(OptIn(value, None, arguments[index].site, ()))
        if value.pointer or value.type.is_sequence:
            walk.tie(value.type, None)
        if parameter and is_constant(parameter):
            continue
        if value.pointer:
            forget_pointee(walk, value.pointer)
        may_be_reference = (
            isinstance(parameter.type, tree.Derived) and parameter.type.kind == "&"
            if parameter
            else by_reference
        )
        if value.place and may_be_reference and value.type.kind == "real":
            walk.write_real(value.place, Value(value.type))
        elif value.place and may_be_reference and value.type.kind != "array":
            walk.state.forget(value.place)


def call_unseen(
    walk: Walk, call: Call, parameters: list[tree.Variable] | None = None, returns: Type = UNKNOWN
) -> Value:
    values = [argument.value for argument in call.arguments]
    takes_data = any(value.pointer or isinstance(value.meaning, Closure) for value in values)
    takes_status = any(value.type.family for value in values)
    is_check_like = bool(_CHECK_LIKE.search(call.name)) and not call.name_site.expanded.startswith("std")
    call.may_check = (takes_status or (is_check_like and not takes_data)) and not _reports_a_failure(walk)
    walk.raise_alarm()
    escape(walk, call.arguments, True, parameters)
    record(walk, call)
    forget_globals(walk)
    if (
        (family := returns.family)
        and not takes_status
        and not call.may_check
        and not RELEASE_LIKE.search(call.name)
    ):
        call.family = family
        return status_of(call, family)
    return unknown_value(returns.value_type)


def _reports_a_failure(walk: Walk) -> bool:
    """This code runs only once a status is known to be bad."""
    for guard in walk.state.guards[-3:]:
        test = guard.atom
        sides = (
            [test.left.atom, test.right.atom] if isinstance(test, Operation) and test.name == "!=" else [test]
        )
        if any(isinstance(side, Symbol) and side.type and side.type.family for side in sides):
            return True
    return False


def forget_globals(walk: Walk) -> None:
    walk.summary.calls_unseen, walk.sees_initial_values = True, False
    if not walk.on_device:
        for root, value in walk.state.store.items():
            if root.is_input and root.parent is None and value.constant is not None:
                walk.state.store[root] = unknown_value(value.type)


def call_one_of(walk: Walk, candidates: list[Instance], call: Call) -> Value:
    walk.summary.referenced += candidates
    value = call_unseen(walk, call)
    call.may_check = call.may_check or not walk.on_device
    return value
