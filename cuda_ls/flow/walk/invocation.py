"""Calls of the project's own functions, methods, operators and constructors."""

from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.host_library import DEVICE_GUARD
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.marks import MOVED
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.symbolic import Place, Symbol
from cuda_ls.flow.values import Braced, Closure, Operand, StatusSource, Value, unknown_value
from cuda_ls.flow.walk.accesses import hand_over
from cuda_ls.flow.walk.arithmetic import note_double
from cuda_ls.flow.walk.conversions import convert, zero
from cuda_ls.flow.walk.core import MAX_DEPTH, NOTHING, Walk, walks
from cuda_ls.flow.walk.extrema import of_result
from cuda_ls.flow.walk.functions import summarize, walk_deferred
from cuda_ls.flow.walk.inheritance import inherit
from cuda_ls.flow.walk.library import construct_holder, from_fields
from cuda_ls.flow.walk.memory import field_type, pointer_at
from cuda_ls.flow.walk.names import choose, typed
from cuda_ls.flow.walk.threads import construct_collective
from cuda_ls.flow.walk.unseen import (
    call_one_of,
    call_unseen,
    escape,
    forget_globals,
    new_call,
    record,
)
from cuda_ls.sema import types
from cuda_ls.sema.calls import free_operators_for
from cuda_ls.sema.entities import CONSTRUCTORS, Field, Function, Instance, Overloads
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import parameter_types, written_return_type
from cuda_ls.sema.types import UNKNOWN, Argument, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_SHORT_BODY = 300


def call_instance(walk: Walk, instance: Instance, call: CallSite, this: Value | None = None) -> Value:
    function = instance.function
    passed = pass_arguments(walk, instance, call.arguments)
    for observer in walk.observers:
        observer.on_call(walk, function, call)
    if _is_bystander(function):
        escape(walk, call.arguments, True, function.node.parameters)
        if this and this.place:
            walk.state.forget(this.place)
        return unknown_value(written_return_type(walk.sema, instance).value_type)
    is_open = function.is_ambiguous or "virtual" in function.attributes
    callee = None if is_open else summarize(instance, walk.cache, walk.depth + 1)
    callee = None if callee and callee.is_over_budget else callee
    _note_depth(walk, function, callee, call.name_site)
    if callee is None:
        return _call_unwalked(walk, instance, call, this)
    if this and this.place and function.owner:
        passed[-1] = pointer_at(this)
    return _apply_summary(walk, callee, call, passed)


def _call_unwalked(walk: Walk, instance: Instance, call: CallSite, this: Value | None) -> Value:
    """The function has no body, may be overridden, is recursive, or is too deep down or too large."""
    function = instance.function
    if this and this.place:
        hand_over(walk, pointer_at(this), AccessMode.ESCAPED, call.site)
        walk.state.forget(this.place)
    if function.node.body and "virtual" not in function.attributes:
        return call_one_of(walk, [instance], call)

    return call_unseen(walk, call, function.node.parameters, written_return_type(walk.sema, instance))


def _apply_summary(walk: Walk, callee: Summary, call: CallSite, passed: dict[int, Value]) -> Value:
    """Do what the callee's summary says, with the arguments in place of its inputs."""
    function = callee.function
    call.callee, walk.summary.callees[callee] = callee, None
    for argument in call.arguments:
        if isinstance(argument.value.meaning, Closure):
            walk_deferred(walk, argument.value.meaning)
    record(walk, call)
    _separate_aliases(walk, callee, passed, call.site)
    binding = Binding(callee.inputs, passed, walk.read)
    binding.budget = walk.budget
    result = binding.value(callee.result)
    result.statuses = _pass_statuses(walk, call, callee)
    if result.type.kind is TypeKind.REAL:
        result.meaning = of_result(callee.result, call.arguments)
    result.fixed = "constexpr" in function.attributes and all(
        argument.value.fixed for argument in call.arguments
    )
    if isinstance(result.meaning, Closure) or not result.fixed:
        result.number = None
    if any(argument.value.statuses for argument in call.arguments):
        bound = [binding.guards(guards) for guards in callee.statuses.alarms[:4]]
        walk.summary.statuses.alarms += [walk.state.guards + guards for guards in bound if guards]
    inherit(walk, callee, binding, call.site)
    binding.budget = None
    if callee.calls_unseen:
        forget_globals(walk)
    if not callee.returns:
        walk.leave()
    return result


def _separate_aliases(walk: Walk, callee: Summary, passed: dict[int, Value], site: Site) -> None:
    """A summary takes its parameters to lead to different objects.

    Where two lead to one object and the callee changes it, the summary does not say what that object holds.
    """
    positions: dict[Place, list[int]] = {}
    for position, value in passed.items():
        if value.pointer and value.pointer.is_object and not walk.on_device:
            positions.setdefault(value.pointer.target, []).append(position)
    for place, aliases in positions.items():
        if len(aliases) > 1 and any(callee.inputs.get(written.root) in aliases for written in callee.writes):
            hand_over(walk, passed[aliases[0]], AccessMode.ESCAPED, site)
            walk.state.forget(place)
            passed.update({position: unknown_value(passed[position].type) for position in aliases})


def _note_depth(walk: Walk, function: Function, callee: Summary | None, site: Site) -> None:
    """The limit is met on the way down if callers are walked first, and on the way up if callees are."""
    summary = walk.summary
    if callee:
        summary.height = max(summary.height, callee.height + 1)
        if callee.height == MAX_DEPTH:
            summary.too_deep = site
    elif function.node.body and walk.depth >= MAX_DEPTH:
        summary.too_deep = site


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


def pass_arguments(walk: Walk, instance: Instance, arguments: list[Operand]) -> dict[int, Value]:
    passed = {}
    for index, type in enumerate(parameter_types(walk.sema, instance)):
        if index < len(arguments):
            argument = arguments[index]
        elif walk.depth < MAX_DEPTH and (default := instance.function.default(index)):
            argument = walk.elsewhere(default[1], instance.scope).operand(default[0])
        else:
            break
        value = argument.value
        if type.kind is not TypeKind.REFERENCE:
            passed[index] = initialize(walk, argument, type)
            continue
        walk.consume(value)
        if not (
            value.place
            and (
                value.type.key == type.value_type.key
                or type.value_type.kind not in (TypeKind.REAL, TypeKind.SIGNED, TypeKind.UNSIGNED)
            )
        ):
            temporary = Place(Symbol())
            walk.state.write(temporary, initialize(walk, argument, type.value_type))
            value = Value(type.value_type, place=temporary)
        walk.tie(type, value.type)
        if value.place and value.type.kind is TypeKind.REAL:
            value.place.root.is_shared = True
        passed[index] = pointer_at(value)
    return passed


def _pass_statuses(walk: Walk, call: CallSite, callee: Summary) -> frozenset[StatusSource]:
    """Statuses among the arguments are read, returned or ignored, as the callee does.

    Gives those of the result.
    """
    returned: set[StatusSource] = set()
    parameters = {index: symbol for symbol, index in callee.inputs.items()}
    for index, (value, _) in enumerate(call.arguments):
        if not value.statuses:
            continue
        symbol = parameters.get(index)
        walk.summary.statuses.families |= callee.statuses.families
        walk.summary.statuses.is_rejected |= callee.statuses.is_rejected
        if (
            symbol is None
            or symbol in callee.statuses.read
            or not (value.type.is_integer and symbol.type and symbol.type.is_integer)
        ):
            walk.consume(value)
            continue
        if symbol in callee.statuses.returned:
            returned |= value.statuses
        for status in value.statuses:
            if isinstance(status, CallSite) and status.statement is None and walk.statement:
                status.ignored_by, status.statement = call, walk.site(walk.statement)
    walk.summary.jumps += [jump for jump in callee.jumps if jump[0] is tree.JumpKind.THROW][:1]
    own = [status for status in callee.statuses.returned if isinstance(status, CallSite) and status.family]
    is_fallible = any(not (status.api and status.api.may_go_unchecked) for status in own) or (
        bool(own) and bool(callee.launches)
    )
    if own and (family := callee.result.type.family):
        call.family = family if is_fallible and not _tears_down(callee) else None
        returned.add(call)
    return frozenset(returned)


def _tears_down(function: Summary) -> bool:
    """It releases something and starts no work. By custom, nobody checks the status of that."""
    if function.launches or function.transfers:
        return False
    pending, reached = [function], {function}
    for summary in pending:
        pending += [callee for callee in summary.callees if callee not in reached]
        reached.update(summary.callees)
    effects = {call.api.effect for summary in reached for call in summary.calls if call.api}
    return Effect.RELEASES in effects and Effect.CREATES not in effects


def call_member(
    walk: Walk, owner: Value, name: str, given: tuple[Argument, ...], call: CallSite
) -> Value | None:
    scope = owner.type.record.scope if owner.type.record else None
    overloads = scope.member(name) if scope else None
    if not isinstance(overloads, Overloads) or not (
        candidates := choose(walk, overloads, given, call.arguments, owner)
    ):
        return None
    if owner.place is None:
        temporary = Place(Symbol())
        walk.state.write(temporary, owner)
        owner = Value(owner.type, place=temporary)
    if len(candidates) > 1:
        assert owner.place
        walk.state.forget(owner.place)
        return call_one_of(walk, candidates, call)
    return call_instance(walk, candidates[0], call, owner)


def call_operator(walk: Walk, name: str, operands: list[Operand], site: Site) -> Value:
    """An operator on a class."""
    name = f"operator{name}"
    if found := call_member(
        walk, operands[0].value, name, (), new_call(walk, name, site, operands[1:], site)
    ):
        return found
    candidates = free_operators_for(walk.sema, name, [typed(operand.value) for operand in operands])
    if len(candidates) == 1:
        return call_instance(walk, candidates[0], new_call(walk, name, site, operands, site))
    walk.raise_alarm()  # Perhaps `std::cerr << ...`.
    for value, _ in operands:
        if value.operation:
            value.operation.sink = UNKNOWN
    return unknown_value(UNKNOWN)


def cast(walk: Walk, operand: Operand, type: Type, site: Site) -> Value:
    value = operand.value
    if DEVICE_GUARD.fullmatch(type.name) and isinstance(walk.statement, tree.Expression):
        walk.act(ActionKind.UNNAMED_GUARD, type.name, site)
    if type.kind is TypeKind.VOID:
        walk.consume(value)
        return NOTHING
    if type.kind is TypeKind.REFERENCE:
        walk.consume(value)
        if value.type.key == type.value_type.key:
            return value
        if value.place:
            hand_over(walk, pointer_at(value), AccessMode.ESCAPED, site)
        return unknown_value(type.value_type)
    if type is UNKNOWN and value.type.kind is TypeKind.REAL and not walk.summary.instance:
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
    if value.place and value.type.key == type.key and defines_copy(type, CONSTRUCTORS):
        escape(walk, [source], by_reference=value.meaning is MOVED)
        return unknown_value(type)
    if (
        type.record
        and type.record.scope
        and value.type.key != type.key
        and isinstance(type.record.scope.names.get(CONSTRUCTORS), Overloads)
    ):
        if isinstance(value.meaning, Braced):
            return construct(walk, type, value.meaning.operands, source.site)
        if value.type is not UNKNOWN and not value.type.record:
            # C++ applies at most one constructor to convert a value, and none to deduce a class's arguments.
            if walk.is_converting or UNKNOWN in type.arguments:
                walk.consume(value)
                return unknown_value(type)
            walk.is_converting = True
            converted = construct(walk, type, [source], source.site)
            walk.is_converting = False
            return converted
    if value.type.record and not type.record and type is not UNKNOWN:
        name = "operator conversion"
        value = (
            call_member(walk, value, name, (), new_call(walk, name, source.site, [], source.site)) or value
        )
    return convert(walk, value, type, source.site)


def defines_copy(type: Type, member: str) -> bool:
    """It has its own constructor or assignment from its type, which need not copy its pointers."""
    scope = type.record.scope if type.record else None
    overloads = scope.names.get(member) if scope else None
    functions = overloads.functions if isinstance(overloads, Overloads) else []
    for function in functions:
        match [parameter.type for parameter in function.node.parameters]:
            case [tree.Name(name=name)] | [
                tree.Derived(kind=tree.Derivation.REFERENCE, inner=tree.Name(name=name))
            ]:
                if name == type.name:
                    return True
    return False


def construct(walk: Walk, type: Type, arguments: list[Operand], site: Site) -> Value:
    if len(arguments) == 1 and arguments[0].value.type.key == type.key and not type.contained:
        return initialize(walk, arguments[0], type)
    if DEVICE_GUARD.fullmatch(type.name):
        walk.act(ActionKind.SETS_DEVICE, type.name, site)
    if type.record and type.record.scope:
        return _construct_own(walk, type, type.record.scope, arguments, site)
    for argument in arguments:
        walk.consume(argument.value)
    if type.contained:
        for argument in arguments:
            if isinstance(argument.value.meaning, Closure):
                walk_deferred(walk, argument.value.meaning)
        return construct_holder(walk, type, arguments, site)
    if type.record:
        return from_fields(walk, type, arguments) if arguments or type.name == "dim3" else unknown_value(type)
    if collective := construct_collective(type, arguments):
        return collective
    if type.kind in (TypeKind.OPAQUE, TypeKind.UNKNOWN, TypeKind.ARRAY):
        escape(walk, arguments, by_reference=True)
        return unknown_value(type)
    return convert(walk, arguments[0].value, type, arguments[0].site) if arguments else zero(type)


def _construct_own(walk: Walk, type: Type, scope: Scope, arguments: list[Operand], site: Site) -> Value:
    """An object of a class that the project defines."""
    call, place = new_call(walk, type.name, site, arguments, site), Place(Symbol())
    constructors = scope.names.get(CONSTRUCTORS)
    if not isinstance(constructors, Overloads):
        if arguments:
            return convert(walk, Value(meaning=Braced(arguments, None)), type, site)
        _default_fields(walk, type, place, set())
    elif len(candidates := choose(walk, constructors, (), arguments)) == 1 and walk.depth < 24:
        call_instance(walk, candidates[0], call, Value(type, place=place))
    else:
        call_one_of(walk, candidates, call)
        call.may_check = False
    built = walk.state.read(place, type).copy()
    built.place = None
    walk.state.store.pop(place.root, None)
    return built


def _default_fields(walk: Walk, type: Type, place: Place, skipped: set[str]) -> None:
    assert type.record and type.record.scope
    scope = type.record.scope
    for name, entity in list(scope.names.items()):  # Walking an initialiser may declare more.
        if isinstance(entity, Field) and entity.node.initial and name not in skipped:
            inside = walk.elsewhere(entity.item, scope)
            value = (
                initialize(inside, inside.operand(entity.node.initial), field_type(type, name))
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
            built = construct(walk, walk.sema.type_of(name), arguments, walk.site(braces))
            for step, value in (built.fields or {}).items():
                walk.write(walk.this.then(step), value)
        elif type.kind is not TypeKind.REFERENCE:
            walk.write(walk.this.then(name.name), construct(walk, type, arguments, walk.site(braces)))


def destroy(walk: Walk, variable: StoredVariable) -> None:
    if not walk.state.is_dead and variable.type.record:
        name = f"~{variable.type.name}"
        call_member(
            walk,
            Value(variable.type, place=variable.place),
            name,
            (),
            new_call(walk, name, variable.site, [], variable.site),
        )
