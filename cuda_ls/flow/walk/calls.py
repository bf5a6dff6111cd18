"""Finds out what a call calls, and walks it as that."""

import re

from cuda_ls.cuda import api as api_table
from cuda_ls.cuda.api import SYMBOL_ROLES, Api, ApiRole, Effect
from cuda_ls.cuda.cooperation import COLLECTIVES
from cuda_ls.cuda.host_library import CEILING_DIVISIONS
from cuda_ls.cuda.statuses import CUBLAS, FAMILY_OF_DESCRIBER
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.summary import Assertion, CallSite
from cuda_ls.flow.symbolic import TRAIT, Symbol
from cuda_ls.flow.values import Closure, Operand, Value, unknown_value
from cuda_ls.flow.walk.accesses import hand_over
from cuda_ls.flow.walk.core import NOTHING, Walk, walks
from cuda_ls.flow.walk.extrema import of_call
from cuda_ls.flow.walk.functions import walk_lambda
from cuda_ls.flow.walk.invocation import call_instance, call_member, cast, construct
from cuda_ls.flow.walk.launches import launch_by_call, walk_launch
from cuda_ls.flow.walk.library import call_library, call_method, call_numeric_limit
from cuda_ls.flow.walk.memory import dereference, owner_of, value_of
from cuda_ls.flow.walk.names import choose, lookup, typed
from cuda_ls.flow.walk.streams import call_policy, note_host_call
from cuda_ls.flow.walk.tensors import call_tensor, call_torch
from cuda_ls.flow.walk.threads import call_collective, call_group, call_intrinsic
from cuda_ls.flow.walk.transfers import apply_api
from cuda_ls.flow.walk.trees import outermost_scope
from cuda_ls.flow.walk.unseen import call_one_of, call_unseen, escape, new_call, record, status_of
from cuda_ls.sema import types
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.entities import Field, Instance, Overloads
from cuda_ls.sema.library_types import library_instance
from cuda_ls.sema.overloads import with_associated
from cuda_ls.sema.scopes import AMBIGUOUS, Entity
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.types import UNKNOWN, Argument, Constant, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


@walks(tree.Call)
def _call(walk: Walk, node: tree.Call) -> Value:
    callee, site = node.callee, walk.site(node)
    if node.launch is not None:
        return walk_launch(walk, node, node.launch)
    if isinstance(callee, tree.Member):
        return _method(walk, node, callee)
    if isinstance(callee, (tree.Builtin, tree.Derived, tree.Decltype)):
        return _functional_cast(walk, walk.sema.type_of(callee), node)
    if not isinstance(callee, tree.Name):
        return _call_value(walk, walk.operand(callee), _arguments(walk, node), site)
    entity = lookup(walk, callee) or library_instance(walk.sema, callee)
    if isinstance(entity, Type) and entity is not UNKNOWN:
        return _functional_cast(walk, walk.sema.type_of(callee), node)
    if isinstance(entity, (StoredVariable, Field, Constant)) or entity is AMBIGUOUS:
        return _call_value(
            walk, Operand(value_of(walk, entity, callee), walk.site(callee)), _arguments(walk, node), site
        )
    if callee.name == "typeid":
        return unknown_value(UNKNOWN, Symbol(TRAIT))
    if callee.name == "assert" and entity is None and len(node.arguments) == 1:
        return _assert(walk, node)
    return _call_named(walk, entity, callee, node)


def _arguments(walk: Walk, node: tree.Call) -> list[Operand]:
    return [walk.forwarded(argument) for argument in node.arguments]


def _call_named(walk: Walk, entity: Entity | None, name: tree.Name, node: tree.Call) -> Value:
    # `NV_IF_TARGET` and its kin compile their arguments only for some targets.
    is_target_macro = entity is None and name.name.startswith("NV_")
    walk.doubts += is_target_macro
    arguments, given = _arguments(walk, node), arguments_of(walk.sema, name)
    walk.doubts -= is_target_macro
    call = new_call(walk, name.name, walk.site(name), arguments, walk.site(node))
    call.is_standard = name.scope is not None and outermost_scope(name) == "std"
    api = _api(walk, name, arguments)
    if not name.scope and any((value.type.inner or value.type).record for value, _ in arguments):
        entity = with_associated(entity, name.name, [typed(value) for value, _ in arguments])
    if isinstance(entity, Overloads) and (result := _call_overloads(walk, entity, given, call, api)):
        return result
    if name.scope is None or name.name == "this_cluster":
        walk.note_use(UseKind.CALL, name.name, call.name_site, tuple([value for value, _ in arguments]))
    for value, _ in arguments:
        walk.consume(value)
    walk.note_library_name(name)
    for observer in walk.observers:
        observer.on_library_call(walk, call)
    if known := call_intrinsic(walk, call, given) if walk.on_device else call_torch(walk, call, name):
        return known
    if not walk.on_device:
        note_host_call(walk, call, name)
    return _call_api(walk, api, call, node) if api else _call_other_library(walk, name, given, call)


def _call_overloads(
    walk: Walk, overloads: Overloads, given: tuple[Argument, ...], call: CallSite, api: Api | None
) -> Value | None:
    """None if no overload fits, or if the project only declares a function of the API table."""
    this = walk.scope.find(THIS)
    object = Value(this.type.inner or UNKNOWN) if isinstance(this, StoredVariable) else None
    candidates = choose(walk, overloads, given, call.arguments, object)
    if len(candidates) == 1 and (candidates[0].function.node.body or not api):
        owner = Value(candidates[0].function.owner or UNKNOWN, place=walk.this) if walk.this else None
        return call_instance(walk, candidates[0], call, owner)
    if candidates and not api:
        return call_one_of(walk, candidates, call)
    if not api and any(value.statuses and value.type.family for value, _ in call.arguments):
        walk.summary.statuses.is_rejected = True
    return None


def _call_other_library(walk: Walk, name: tree.Name, given: tuple[Argument, ...], call: CallSite) -> Value:
    """A function that neither the project nor the API table has."""
    if family := FAMILY_OF_DESCRIBER.get(name.name):
        walk.summary.statuses.families.add(family)
        return unknown_value(types.pointer_to(types.BUILTIN["char"]))
    is_library = (
        name.scope is None or name.scope.name in ("", "std", "thrust") or name.name in CEILING_DIVISIONS
    )
    known = call_library(walk, call, given) if is_library else None
    if known and known.type.kind is TypeKind.REAL and known.meaning is None:
        known.meaning = of_call(name.name, call.arguments)
    return known or call_numeric_limit(walk, name, call.site) or call_unseen(walk, call)


def _api(walk: Walk, name: tree.Name, arguments: list[Operand]) -> Api | None:
    qualified = name.qualified
    if (
        name.scope
        and name.scope.name.startswith("Device")
        and not name.scope.scope
        and walk.scope.uses_unseen("cub")
    ):
        qualified = f"cub::{qualified}"
    api = api_table.lookup(qualified)
    if (
        api
        and api.family is CUBLAS
        and re.match(r"cublas[SDCZI][a-z]", api.name)
        and not api.name.startswith(("cublasSet", "cublasCreate", "cublasInit", "cublasDestroy"))
    ):
        # The old cuBLAS has the same names, with no handle and no status.
        first = arguments[0].value.type if arguments else UNKNOWN
        if first.is_integer or (first is UNKNOWN and walk.item.macros.current("CUBLAS_H_")):
            return None
    return api


def _call_api(walk: Walk, api: Api, call: CallSite, node: tree.Call) -> Value:
    call.api, call.family = api, api.family
    for index, role in enumerate(api.roles[: len(call.arguments)]):
        value, site = call.arguments[index]
        argument = node.arguments[index]
        if role is ApiRole.PARAMS:
            call.arguments[index] = Operand(dereference(walk, value), site)
        elif (
            role in SYMBOL_ROLES
            and isinstance(argument, tree.Name)
            and isinstance(variable := lookup(walk, argument), StoredVariable)
        ):
            if value.access:
                value.access.mode = AccessMode.ADDRESS
            symbol = value.copy()
            symbol.meaning = variable.buffer if not variable.is_local else None
            call.arguments[index] = Operand(symbol, site)
    if api.effect is Effect.LAUNCHES:
        launch_by_call(walk, call)
    if api.effect in (
        Effect.OTHER,
        Effect.ANSWERS,
        Effect.LAUNCHES,
        Effect.QUEUES,
        Effect.WAITS,
        Effect.RECORDS,
    ):
        escape(walk, call.arguments, by_reference=False, mode=AccessMode.PASSED)
    if api.family or api.effect is not Effect.READS_ONLY:
        record(walk, call)
    result = apply_api(walk, api, call, node)
    if api.effect in (Effect.EXITS, Effect.READS_ONLY):
        walk.raise_alarm()
    if api.effect is Effect.EXITS:
        walk.leave()
    return status_of(call, api.family) if api.family else result or NOTHING


def _method(walk: Walk, node: tree.Call, callee: tree.Member) -> Value:
    owner = Operand(owner_of(walk, callee), walk.site(callee.owner))
    arguments, given = _arguments(walk, node), arguments_of(walk.sema, callee.name)
    call = new_call(walk, callee.name.name, walk.site(callee.name), arguments, walk.site(node))
    if found := call_member(walk, owner.value, callee.name.name, given, call):
        return found
    known = (
        call_group(walk, owner.value.type, call) or call_collective(walk, owner, call)
        if walk.on_device
        else call_tensor(walk, owner, call, given) or call_policy(owner, call)
    )
    if known := known or call_method(walk, owner, callee.name.name, given, arguments, call.site):
        for argument in arguments:
            walk.consume(argument.value)
        return known
    hand_over(walk, owner.value, AccessMode.ESCAPED, owner.site)
    if owner.value.place and not owner.value.type.is_handle:
        walk.state.forget(owner.value.place)
    for argument in arguments:
        walk.consume(argument.value)
    if owner.value.type.contained:
        for argument in arguments:
            hand_over(walk, argument.value, AccessMode.STORED, argument.site)
        return unknown_value(UNKNOWN)
    return call_unseen(walk, call)


def _call_value(walk: Walk, callee: Operand, arguments: list[Operand], site: Site) -> Value:
    value = callee.value
    call = new_call(
        walk, callee.site.expanded if len(callee.site.expanded) < 64 else "", callee.site, arguments, site
    )
    if isinstance(value.meaning, Closure) and (result := walk_lambda(walk, value.meaning, arguments)):
        # A named lambda that passes on a status is a wrapper like any function.
        own = [
            source
            for source in result.statuses
            if isinstance(source, CallSite)
            and source.family
            and not site.contains(source.site)
            and not (source.api and source.api.may_go_unchecked)
        ]
        if own and (family := result.type.family) and call.name.isidentifier():
            walk.consume(result)
            call.family = family
            record(walk, call)
            return status_of(call, family)
        return result
    if isinstance(value.meaning, Instance):
        return call_instance(walk, value.meaning, call)
    if found := call_member(walk, value, "operator()", (), call):
        return found
    result = call_unseen(walk, call)
    call.may_check = call.may_check or isinstance(value.meaning, Closure)
    return result


def _functional_cast(walk: Walk, type: Type, node: tree.Call) -> Value:
    arguments = _arguments(walk, node)
    if len(arguments) == 1 and not type.record and not type.contained and type.name not in COLLECTIVES:
        return cast(walk, arguments[0], type, walk.site(node))
    return construct(walk, type, arguments, walk.site(node))


def _assert(walk: Walk, node: tree.Call) -> Value:
    if not walk.item.macros.current("NDEBUG"):
        walk.note_use(UseKind.CALL, "assert", walk.site(node.callee))
    outer, first = walk.assertion, len(walk.summary.calls)
    assertion = walk.assertion = Assertion(walk.site(node))
    if isinstance(walk.statement, tree.Expression) and walk.statement.value is node:
        assertion.statement = walk.site(walk.statement)
    condition = walk.evaluate(node.arguments[0])
    walk.assertion = outer
    test = node.arguments[0]
    calls = [call for call in walk.summary.calls[first:] if call.family]
    if len(calls) == 1:
        sides = [test.left, test.right] if isinstance(test, tree.Binary) and test.operator == "==" else []
        others = [side for side in sides if (side.start, side.end) != calls[0].site[1:]]
        is_negated = (
            isinstance(test, tree.Unary)
            and test.operator == "!"
            and (test.operand.start, test.operand.end) == calls[0].site[1:]
        )
        if is_negated or (len(others) == 1 and walk.unevaluated(others[0]).constant == 0):
            assertion.demands_success_of = calls[0]
    if condition.constant != 0:
        walk.state.assume(condition.integer)
    return NOTHING
