"""Recording a call, and what code that we cannot see may do with its arguments."""

import re

from cuda_ls.cuda.cooperation import may_synchronise
from cuda_ls.cuda.host_library import (
    COMPARISON_OF_SUFFIX,
    ENFORCES,
    MAKES_GRID,
    NEVER_ASKS_LAST_ERROR,
    SYSTEM_CALLS,
)
from cuda_ls.cuda.statuses import Family
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind, OptIn
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import Guards, Operation, Symbol, operate
from cuda_ls.flow.values import Closure, Operand, Value, unknown_value
from cuda_ls.flow.walk.accesses import hand_over
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.walk.functions import walk_deferred
from cuda_ls.flow.walk.memory import forget_pointee
from cuda_ls.sema.entities import Instance, Overloads, is_constant
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.types import DOUBLE, FLOAT, UNKNOWN, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_DISPATCHES_REALS = ("AT_DISPATCH_FLOATING", "AT_DISPATCH_ALL_TYPES")
# Names that hint at what a function does, for functions whose bodies we cannot see.
CHECK_LIKE = re.compile(r"(?i:check|chk|err|assert|safe|verify|status|last)|^[A-Z][A-Z0-9_]+$")
_RELEASE_LIKE = re.compile(r"(?i)free|destroy|release|dealloc|clean|finali[sz]e|shutdown")


def new_call(walk: Walk, name: str, name_site: Site, arguments: list[Operand], site: Site) -> CallSite:
    return CallSite(
        name,
        name_site,
        site,
        arguments,
        walk.frame.context,
        walk.state.guards,
        assertion=walk.assertion,
        region=walk.region,
    )


def record(walk: Walk, call: CallSite) -> None:
    walk.summary.calls.append(call)
    walk.emit(call)


def status_of(call: CallSite, family: Family) -> Value:
    value = unknown_value(library_type(family.types[0]) or UNKNOWN)
    value.statuses = frozenset({call})
    return value


def escape(
    walk: Walk,
    arguments: list[Operand],
    by_reference: bool,
    parameters: list[tree.VariableDecl] | None = None,
    mode: AccessMode = AccessMode.ESCAPED,
) -> None:
    """Code that we cannot see gets these arguments, and may change what they refer to."""
    for index, (value, site) in enumerate(arguments):
        walk.consume(value)
        hand_over(walk, value, mode, site)
        if (
            value.pointer
            and value.pointer.is_object
            and value.type.inner
            and value.type.inner.kind is TypeKind.POINTER
        ):
            walk.summary.stores.append((value.pointer.target, unknown_value(UNKNOWN)))
        parameter = parameters[index] if parameters and index < len(parameters) else None
        if isinstance(value.meaning, Closure):
            if not value.meaning.is_dispatched:
                walk_deferred(walk, value.meaning)
        elif isinstance(value.meaning, (Instance, Overloads)) and by_reference:
            walk.summary.opt_ins.append(OptIn(value, None, arguments[index].site, ()))
        if value.pointer or value.type.is_sequence:
            walk.tie(value.type, None)
        if parameter and is_constant(parameter):
            continue
        if value.pointer:
            forget_pointee(walk, value.pointer)
        may_be_reference = (
            isinstance(parameter.type, tree.Derived) and parameter.type.kind is tree.Derivation.REFERENCE
            if parameter
            else by_reference
        )
        if value.place and may_be_reference and value.type.kind is TypeKind.REAL:
            walk.write_real(value.place, Value(value.type))
        elif (
            value.place
            and may_be_reference
            and value.type.kind is not TypeKind.ARRAY
            and not value.type.is_handle
        ):
            walk.state.forget(value.place)


def call_unseen(
    walk: Walk, call: CallSite, parameters: list[tree.VariableDecl] | None = None, returns: Type = UNKNOWN
) -> Value:
    values = [argument.value for argument in call.arguments]
    takes_data = any(value.pointer or isinstance(value.meaning, Closure) for value in values)
    takes_status = any(value.type.family for value in values)
    is_check_like = bool(CHECK_LIKE.search(call.name)) and not call.is_standard
    call.may_check = (
        (takes_status or (is_check_like and not takes_data))
        and not follows_a_failure(walk.state.guards[-3:])
        and not NEVER_ASKS_LAST_ERROR.match(call.name)
    )
    walk.raise_alarm()
    for value in values:
        if isinstance(value.meaning, Closure) and "DISPATCH" in call.name:
            _dispatch(walk, call.name, value.meaning)
    for observer in walk.observers:
        observer.on_unseen_call(walk, call)
    is_builtin = walk.on_device and not may_synchronise(call.name)
    is_system = call.is_standard or (parameters is None and call.name in SYSTEM_CALLS)
    if not is_builtin and not is_system:
        walk.act(ActionKind.UNSEEN, call.name, call.name_site)
    if enforced := ENFORCES.fullmatch(call.name):
        _assume(walk, call, COMPARISON_OF_SUFFIX.get(enforced[1]))
    by_reference = (
        not enforced and not MAKES_GRID.search(call.name) and not (is_builtin and call.name.startswith("__"))
    )
    escape(walk, call.arguments, by_reference, parameters)
    record(walk, call)
    forget_globals(walk)
    if (
        (family := returns.family)
        and not takes_status
        and not call.may_check
        and not _RELEASE_LIKE.search(call.name)
    ):
        call.family = family
        return status_of(call, family)
    return unknown_value(returns.value_type)


def _dispatch(walk: Walk, macro: str, closure: Closure) -> None:
    """PyTorch's macros name the tensor's type `scalar_t`.

    An instance for `double` would draw remarks on its speed, so it is made only where a size depends on it.
    """
    closure.is_dispatched, outside = True, closure.scope
    if not macro.startswith(_DISPATCHES_REALS):
        walk_deferred(walk, closure, is_dispatched=True)
        return
    nodes = [closure.node.body]
    for node in nodes:
        nodes += tree.children(node)
    sizes = (node.operand for node in nodes if isinstance(node, tree.SizeOf))
    assumes_float = any(isinstance(size, tree.Builtin) and size.name == "float" for size in sizes)
    for type in (FLOAT, DOUBLE) if assumes_float else (FLOAT,):
        closure.scope = Scope(outside)
        closure.scope.names["scalar_t"] = type
        walk_deferred(walk, closure, is_dispatched=True)
    closure.scope = outside


def _assume(walk: Walk, call: CallSite, comparison: str | None) -> None:
    sizes = [argument.value.integer for argument in call.arguments]
    if comparison and len(sizes) > 1 and sizes[0] and sizes[1]:
        walk.state.assume(operate(comparison, sizes[0], sizes[1]))
    elif (
        sizes
        and sizes[0]
        and call.arguments[0].value.type.kind is TypeKind.BOOL
        and sizes[0].constant is None
    ):
        walk.state.assume(sizes[0])


def follows_a_failure(guards: Guards) -> bool:
    """This code runs only once a status is known to be bad."""
    for guard in guards:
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


def call_one_of(walk: Walk, candidates: list[Instance], call: CallSite) -> Value:
    walk.summary.referenced += candidates
    value = call_unseen(walk, call)
    call.may_check = call.may_check or not walk.on_device
    return value
