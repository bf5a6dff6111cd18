"""Calls, constructors, casts and launches."""

import re

from cuda_ls.cuda import api as api_table
from cuda_ls.cuda.api import Api
from cuda_ls.cuda.features import LAUNCH
from cuda_ls.cuda.statuses import CUBLAS, FAMILY_OF_DESCRIBER, Family
from cuda_ls.model import types
from cuda_ls.model.effects import Assertion, Call, Launch, Operand, OptIn, Summary
from cuda_ls.model.instances import Argument, Instance
from cuda_ls.model.scopes import Entity, Field, Function, Overloads, Variable
from cuda_ls.model.sizes import TRAIT, Operation, Symbol
from cuda_ls.model.types import UNKNOWN, Type
from cuda_ls.model.values import Place, Value, unknown_value
from cuda_ls.model.walk.arithmetic import note_double
from cuda_ls.model.walk.binding import Binding, inherit
from cuda_ls.model.walk.conversions import Braced, convert, zero
from cuda_ls.model.walk.core import NOTHING, Closure, Walk, walks
from cuda_ls.model.walk.functions import parameter_types, return_type, summarize, walk_deferred, walk_lambda
from cuda_ls.model.walk.library import call_library, call_method, construct_holder, from_fields
from cuda_ls.model.walk.memory import dereference, field_type, forget_pointee, owner_of, pointer_at, value_of
from cuda_ls.model.walk.names import (
    CONSTRUCTORS,
    is_constant,
    library_type,
    lookup,
    template_arguments,
    type_of,
)
from cuda_ls.model.walk.overloads import choose
from cuda_ls.model.walk.transfers import apply_api
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_SHORT_BODY = 300
_CHECK_LIKE = re.compile(r"(?i:check|chk|err|assert|safe|verify|status|last)|^[A-Z][A-Z0-9_]+$")
_RELEASE_LIKE = re.compile(r"(?i)free|destroy|release|dealloc|clean|finali[sz]e|shutdown")


@walks(tree.Call)
def _call(walk: Walk, node: tree.Call) -> Value:
    callee, site = node.callee, walk.site(node)
    if node.launch is not None:
        return _launch(walk, node, node.launch)
    if isinstance(callee, tree.Member):
        return _method(walk, node, callee)
    if isinstance(callee, tree.Builtin | tree.Derived | tree.Decltype):
        return _functional_cast(walk, type_of(walk, callee), node)
    if not isinstance(callee, tree.Name):
        return _call_value(walk, walk.operand(callee), _arguments(walk, node), site)
    entity = lookup(walk, callee) or library_type(walk, callee)
    if isinstance(entity, Type) and entity is not UNKNOWN:
        return _functional_cast(walk, type_of(walk, callee), node)
    if isinstance(entity, Variable | Field | Value):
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


def _new_call(walk: Walk, name: str, name_site: Site, arguments: list[Operand], site: Site) -> Call:
    return Call(
        name, name_site, site, arguments, walk.frame.context, walk.state.guards, assertion=walk.assertion
    )


def _call_named(walk: Walk, entity: Entity | None, name: tree.Name, node: tree.Call) -> Value:
    is_target_macro = entity is None and name.name.startswith("NV_")  # `NV_IF_TARGET` and its kin
    walk.doubts += is_target_macro
    arguments, given = _arguments(walk, node), template_arguments(walk, name)
    walk.doubts -= is_target_macro
    call = _new_call(walk, name.name, walk.site(name), arguments, walk.site(node))
    api = _api(walk, name, arguments)
    if isinstance(entity, Overloads):
        candidates = choose(walk, entity, given, arguments)
        if len(candidates) == 1 and (candidates[0].function.node.body or not api):
            this = Value(candidates[0].function.owner or UNKNOWN, place=walk.this) if walk.this else None
            return _call_instance(walk, candidates[0], call, this)
        if candidates and not api:
            return _call_one_of(walk, candidates, call)
        if not api and any(each.value.statuses and each.value.type.family for each in arguments):
            walk.summary.rejects_status = True
    if name.scope is None or name.name == "this_cluster":
        walk.note_use("call", name.name, call.name_site, tuple([each.value for each in arguments]))
    for argument in arguments:
        walk.summary.read |= argument.value.statuses
    if api:
        return _call_api(walk, api, call, node)
    if family := FAMILY_OF_DESCRIBER.get(name.name):
        walk.summary.families.add(family)
        return unknown_value(types.pointer_to(types.BUILTIN["char"]))
    is_library = name.scope is None or name.scope.name in ("", "std", "thrust")
    known = call_library(walk, name.name, given, arguments, call.name_site, call.site) if is_library else None
    return known or _call_unseen(walk, call)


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


def _call_api(walk: Walk, api: Api, call: Call, node: tree.Call) -> Value:
    call.api, call.family = api, api.family
    for index, role in enumerate(api.roles[: len(call.arguments)]):
        value, site = call.arguments[index]
        argument = node.arguments[index]
        if role == "params":
            call.arguments[index] = Operand(dereference(walk, value), site)
        elif (
            role.endswith("symbol")
            and isinstance(argument, tree.Name)
            and isinstance(variable := lookup(walk, argument), Variable)
        ):
            symbol = value.copy()
            symbol.meaning = variable.buffer if not variable.is_local else None
            call.arguments[index] = Operand(symbol, site)
    if api.effect in ("other", "answers", "launches"):
        _escape(walk, call.arguments, by_reference=False)
    if api.family or api.effect != "reads_only":
        _record(walk, call)
    result = apply_api(walk, api, call)
    if api.effect in ("exits", "reads_only"):
        walk.raise_alarm()
    if api.effect == "exits":
        walk.leave()
    return _status(call, api.family) if api.family else result or unknown_value(UNKNOWN)


def _record(walk: Walk, call: Call) -> None:
    walk.summary.calls.append(call)
    walk.emit(call)


def _status(call: Call, family: Family) -> Value:
    value = unknown_value(types.library_type(family.types[0]) or UNKNOWN)
    value.statuses = frozenset({call})
    return value


def _escape(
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
        if value.place and may_be_reference and value.type.kind not in ("real", "array"):
            walk.state.forget(value.place)


def _call_unseen(
    walk: Walk, call: Call, parameters: list[tree.Variable] | None = None, returns: Type = UNKNOWN
) -> Value:
    values = [argument.value for argument in call.arguments]
    takes_data = any(value.pointer or isinstance(value.meaning, Closure) for value in values)
    takes_status = any(value.type.family for value in values)
    is_check_like = bool(_CHECK_LIKE.search(call.name)) and not call.name_site.expanded.startswith("std")
    call.may_check = (takes_status or (is_check_like and not takes_data)) and not _reports_a_failure(walk)
    walk.raise_alarm()
    _escape(walk, call.arguments, True, parameters)
    _record(walk, call)
    _forget_globals(walk)
    if (
        (family := returns.family)
        and not takes_status
        and not call.may_check
        and not _RELEASE_LIKE.search(call.name)
    ):
        call.family = family
        return _status(call, family)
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


def _forget_globals(walk: Walk) -> None:
    walk.summary.calls_unseen, walk.sees_initial_values = True, False
    if not walk.on_device:
        for root, value in walk.state.store.items():
            if root.is_input and root.parent is None and value.constant is not None:
                walk.state.store[root] = unknown_value(value.type)


def _call_one_of(walk: Walk, candidates: list[Instance], call: Call) -> Value:
    walk.summary.referenced += candidates
    value = _call_unseen(walk, call)
    call.may_check = call.may_check or not walk.on_device
    return value


def _call_instance(walk: Walk, instance: Instance, call: Call, this: Value | None = None) -> Value:
    function = instance.function
    passed = _pass_arguments(walk, instance, call.arguments)
    if _is_bystander(function):
        _escape(walk, call.arguments, True, function.node.parameters)
        if this and this.place:
            walk.state.forget(this.place)
        return unknown_value(return_type(instance, walk.depth).value_type)
    is_open = function.is_ambiguous or "virtual" in function.attributes
    callee = None if is_open else summarize(instance, walk.depth + 1)
    if callee is None:
        if this and this.place:
            walk.state.forget(this.place)
        if function.node.body:
            return _call_one_of(walk, [instance], call)
        return _call_unseen(walk, call, function.node.parameters, return_type(instance, walk.depth))
    if this and this.place and function.owner:
        passed[-1] = pointer_at(this)
    call.callee = callee
    for argument in call.arguments:
        if isinstance(argument.value.meaning, Closure):
            walk_deferred(walk, argument.value.meaning)
    _record(walk, call)
    binding = Binding(callee, passed, walk.read)
    result = binding.value(callee.result)
    result.statuses = _pass_statuses(walk, call, callee)
    result.fixed = "constexpr" in function.attributes and all(each.value.fixed for each in call.arguments)
    if isinstance(result.meaning, Closure) or not result.fixed:
        result.number = None
    if any(each.value.statuses for each in call.arguments):
        bound = [binding.guards(guards) for guards in callee.alarms[:4]]
        walk.summary.alarms += [walk.state.guards + guards for guards in bound if guards]
    inherit(walk, binding, call.site)
    if callee.calls_unseen:
        _forget_globals(walk)
    if not callee.returns:
        walk.leave()
    return result


def _is_bystander(function: Function) -> bool:
    """A long function in a file without CUDA, such as an image loader, is taken by its prototype."""
    node = function.node
    return (
        node.end - node.body_start > _SHORT_BODY
        and not function.item.file.scan.holds_cuda
        and not function.may_run_on_device
        and not function.item.file.source.path.endswith((".cu", ".cuh"))
        and function.item.file.depth > 0
    )


def _pass_arguments(walk: Walk, instance: Instance, arguments: list[Operand]) -> dict[int, Value]:
    passed = {}
    for index, type in enumerate(parameter_types(instance, walk.depth)):
        if index < len(arguments):
            argument = arguments[index]
        elif default := instance.function.default(index):
            argument = walk.elsewhere(default[1], instance.scope).operand(default[0])
        else:
            break
        value = argument.value
        if type.kind != "reference":
            passed[index] = initialize(walk, argument, type)
            continue
        walk.summary.read |= value.statuses
        if not (
            value.place
            and (
                value.type.key == type.value_type.key
                or type.value_type.kind not in ("real", "signed", "unsigned")
            )
        ):
            temporary = Place(Symbol())
            walk.state.write(temporary, initialize(walk, argument, type.value_type))
            value = Value(type.value_type, place=temporary)
        walk.tie(type, value.type)
        passed[index] = pointer_at(value)
    return passed


def _pass_statuses(walk: Walk, call: Call, callee: Summary) -> frozenset[object]:
    """Statuses among the arguments are read, returned or ignored, as the callee does. Gives those of the result."""
    returned: set[object] = set()
    parameters = {index: symbol for symbol, index in callee.inputs.items()}
    for index, (value, _) in enumerate(call.arguments):
        if not value.statuses:
            continue
        symbol = parameters.get(index)
        walk.summary.families |= callee.families
        walk.summary.rejects_status |= callee.rejects_status
        if (
            symbol is None
            or symbol in callee.read
            or not (value.type.is_integer and symbol.type and symbol.type.is_integer)
        ):
            walk.summary.read |= value.statuses
            continue
        if symbol in callee.returned:
            returned |= value.statuses
        for status in value.statuses:
            if isinstance(status, Call) and status.statement is None and walk.statement:
                status.ignored_by, status.statement = call, walk.site(walk.statement)
    walk.summary.jumps += [jump for jump in callee.jumps if jump[0] == "throw"][:1]
    own = [status for status in callee.returned if isinstance(status, Call) and status.family]
    is_fallible = any(not (status.api and status.api.may_go_unchecked) for status in own) or (
        bool(own) and bool(callee.launches)
    )
    if own and (family := callee.result.type.family):
        call.family = family if is_fallible and not _RELEASE_LIKE.search(call.name) else None
        returned.add(call)
    return frozenset(returned)


def _method(walk: Walk, node: tree.Call, callee: tree.Member) -> Value:
    owner = Operand(owner_of(walk, callee), walk.site(callee.owner))
    arguments, given = _arguments(walk, node), template_arguments(walk, callee.name)
    call = _new_call(walk, callee.name.name, walk.site(callee.name), arguments, walk.site(node))
    if found := _call_member(walk, owner.value, callee.name.name, given, call):
        return found
    if known := call_method(walk, owner, callee.name.name, given, arguments, call.site):
        for argument in arguments:
            walk.summary.read |= argument.value.statuses
        return known
    if owner.value.place:
        walk.state.forget(owner.value.place)
    for argument in arguments:
        walk.summary.read |= argument.value.statuses
    if owner.value.type.contained:
        return unknown_value(UNKNOWN)
    return _call_unseen(walk, call)


def _call_member(
    walk: Walk, owner: Value, name: str, given: tuple[Argument, ...], call: Call
) -> Value | None:
    scope = owner.type.record.scope if owner.type.record else None
    overloads = scope.member(name) if scope else None
    if not isinstance(overloads, Overloads) or not (
        candidates := choose(walk, overloads, given, call.arguments)
    ):
        return None
    if owner.place is None:
        temporary = Place(Symbol())
        walk.state.write(temporary, owner)
        owner = Value(owner.type, place=temporary)
    # Overloads that differ only in `const` do the same.
    if (
        len(candidates) > 1
        and len({len(each.function.node.parameters) for each in candidates}) == 1
        and name in ("operator[]", "data", "get")
    ):
        candidates[0].function.is_ambiguous = False
    elif len(candidates) > 1:
        assert owner.place
        walk.state.forget(owner.place)
        return _call_one_of(walk, candidates, call)
    return _call_instance(walk, candidates[0], call, owner)


def _call_value(walk: Walk, callee: Operand, arguments: list[Operand], site: Site) -> Value:
    value = callee.value
    call = _new_call(
        walk, callee.site.expanded if len(callee.site.expanded) < 64 else "", callee.site, arguments, site
    )
    if isinstance(value.meaning, Closure) and (result := walk_lambda(walk, value.meaning, arguments)):
        return result
    if isinstance(value.meaning, Instance):
        return _call_instance(walk, value.meaning, call)
    if found := _call_member(walk, value, "operator()", (), call):
        return found
    result = _call_unseen(walk, call)
    call.may_check = call.may_check or isinstance(value.meaning, Closure)
    return result


def call_operator(walk: Walk, name: str, operands: list[Operand], site: Site) -> Value:
    """An operator on a class."""
    name = f"operator{name}"
    if found := _call_member(
        walk, operands[0].value, name, (), _new_call(walk, name, site, operands[1:], site)
    ):
        return found
    overloads = walk.scope.find(name)
    is_known = all(each.value.type.kind not in ("unknown", "opaque") for each in operands)
    candidates = (
        choose(walk, overloads, (), operands) if is_known and isinstance(overloads, Overloads) else []
    )
    if len(candidates) == 1:
        return _call_instance(walk, candidates[0], _new_call(walk, name, site, operands, site))
    walk.raise_alarm()  # Perhaps `std::cerr << ...`.
    for value, _ in operands:
        if value.operation:
            value.operation.sink = UNKNOWN
    return unknown_value(UNKNOWN)


def _functional_cast(walk: Walk, type: Type, node: tree.Call) -> Value:
    arguments = _arguments(walk, node)
    if len(arguments) == 1 and not type.record and not type.contained:
        return cast(walk, arguments[0], type, walk.site(node))
    return construct(walk, type, arguments, walk.site(node))


def cast(walk: Walk, operand: Operand, type: Type, site: Site) -> Value:
    value = operand.value
    if type.kind == "void":
        walk.summary.read |= value.statuses
        return NOTHING
    if type.kind == "reference":
        walk.summary.read |= value.statuses
        return value if value.type.key == type.value_type.key else unknown_value(type.value_type)
    if type is UNKNOWN and value.type.kind == "real" and not walk.summary.instance:
        return value  # The `auto` of a global constant.
    result = initialize(
        walk, operand, types.opaque("?") if type is UNKNOWN and walk.summary.instance else type
    )
    if type.is_double and result.number is None:
        note_double(walk, result, "cast", [operand], site)
    return result


def initialize(walk: Walk, source: Operand, type: Type) -> Value:
    """A conversion that may call a constructor or a conversion operator."""
    value = source.value
    if (
        type.record
        and type.record.scope
        and value.type.key != type.key
        and isinstance(type.record.scope.names.get(CONSTRUCTORS), Overloads)
    ):
        if isinstance(value.meaning, Braced):
            return construct(walk, type, value.meaning.operands, source.site)
        if value.type is not UNKNOWN and not value.type.record:
            return construct(walk, type, [source], source.site)
    if value.type.record and not type.record and type is not UNKNOWN:
        name = "operator conversion"
        value = (
            _call_member(walk, value, name, (), _new_call(walk, name, source.site, [], source.site)) or value
        )
    return convert(walk, value, type, source.site)


def construct(walk: Walk, type: Type, arguments: list[Operand], site: Site) -> Value:
    if len(arguments) == 1 and arguments[0].value.type.key == type.key and not type.contained:
        return convert(walk, arguments[0].value, type, arguments[0].site)
    scope = type.record.scope if type.record else None
    call = _new_call(walk, type.name, site, arguments, site)
    if scope:
        place = Place(Symbol())
        constructors = scope.names.get(CONSTRUCTORS)
        if not isinstance(constructors, Overloads):
            if arguments:
                return convert(walk, Value(meaning=Braced(arguments, None)), type, site)
            _default_fields(walk, type, place, set())
        elif len(candidates := choose(walk, constructors, (), arguments)) == 1 and walk.depth < 24:
            _call_instance(walk, candidates[0], call, Value(type, place=place))
        else:
            _call_one_of(walk, candidates, call)
            call.may_check = False
        built = walk.state.read(place, type).copy()
        built.place = None
        walk.state.store.pop(place.root, None)
        return built
    for argument in arguments:
        walk.summary.read |= argument.value.statuses
    if type.contained:
        for argument in arguments:
            if isinstance(argument.value.meaning, Closure):
                walk_deferred(walk, argument.value.meaning)
        return construct_holder(walk, type, arguments, site)
    if type.record:
        return from_fields(walk, type, arguments) if arguments or type.name == "dim3" else unknown_value(type)
    if type.kind in ("opaque", "unknown", "array"):
        _escape(walk, arguments, by_reference=True)
        return unknown_value(type)
    return convert(walk, arguments[0].value, type, arguments[0].site) if arguments else zero(type)


def _default_fields(walk: Walk, type: Type, place: Place, skipped: set[str]) -> None:
    assert type.record and type.record.scope
    scope = type.record.scope
    for name, entity in scope.names.items():
        if isinstance(entity, Field) and entity.initial and name not in skipped:
            inside = walk.elsewhere(entity.item, scope)
            value = (
                initialize(inside, inside.operand(entity.initial), field_type(type, name))
                if walk.depth < 8
                else NOTHING
            )
            walk.write(place.then(name), value if value.constant is not None else unknown_value(UNKNOWN))


@walks(tree.Initializers)
def _initializers(walk: Walk, node: tree.Initializers) -> None:
    """What a constructor does before its body."""
    function = walk.summary.function
    owner = function.owner
    if not owner or not walk.this or function.name != owner.name:
        return
    _default_fields(walk, owner, walk.this, {name.name for name, _ in node.fields})
    for name, braces in node.fields:
        arguments = [walk.operand(element) for element in braces.elements]
        type = field_type(owner, name.name)
        if type is UNKNOWN:  # A base class, or another constructor.
            built = construct(walk, type_of(walk, name), arguments, walk.site(braces))
            for step, value in (built.fields or {}).items():
                walk.write(walk.this.then(step), value)
        elif type.kind != "reference":
            walk.write(walk.this.then(name.name), construct(walk, type, arguments, walk.site(braces)))


def destroy(walk: Walk, variable: Variable) -> None:
    if not walk.state.is_dead:
        name = f"~{variable.type.name}"
        _call_member(
            walk,
            Value(variable.type, place=variable.place),
            name,
            (),
            _new_call(walk, name, variable.site, [], variable.site),
        )


def _assert(walk: Walk, node: tree.Call) -> Value:
    if not walk.item.macros.current("NDEBUG"):
        walk.note_use("call", "assert", walk.site(node.callee))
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
        walk.state.assume(condition.size)
    return NOTHING


def _launch(walk: Walk, node: tree.Call, configuration: list[tree.Node]) -> Value:
    statement = (
        walk.statement
        if isinstance(walk.statement, tree.Expression) and walk.statement.value is node
        else None
    )
    settings = [walk.operand(each) for each in configuration]
    block_is_number = len(settings) > 1 and settings[1].value.type.is_integer
    settings[:2] = [
        Operand(convert(walk, value, types.library_type("dim3") or UNKNOWN, site), site)
        for value, site in settings[:2]
    ]
    arguments = [walk.operand(each) for each in node.arguments]
    callee, kernel = node.callee, None
    entity = lookup(walk, callee) if isinstance(callee, tree.Name) else None
    if isinstance(entity, Overloads) and isinstance(callee, tree.Name):
        candidates = choose(walk, entity, template_arguments(walk, callee), arguments)
        walk.summary.referenced += candidates[1:]
        kernel = candidates[0] if len(candidates) == 1 and not candidates[0].function.is_ambiguous else None
    elif isinstance(meaning := walk.evaluate(callee).meaning, Instance):
        kernel = meaning
    for argument in arguments:
        if isinstance(argument.value.meaning, Closure):
            walk_deferred(walk, argument.value.meaning)
    if kernel:
        passed = _pass_arguments(walk, kernel, arguments)
        arguments = [Operand(passed.get(index, value), site) for index, (value, site) in enumerate(arguments)]
    for value, _ in arguments:
        if value.pointer:
            forget_pointee(walk, value.pointer)
    name_site = walk.site(callee)
    name = callee.name if isinstance(callee, tree.Name) else "the kernel"
    launch = Launch(
        name,
        name_site,
        walk.site(node),
        kernel,
        settings,
        arguments,
        walk.frame.context,
        walk.state.guards,
        walk.site(statement) if statement else None,
    )
    launch.block_is_number = block_is_number
    walk.note_use("keyword", LAUNCH, name_site)
    walk.summary.launches.append(launch)
    walk.emit(launch)
    return NOTHING
