"""Works out what a call calls, and lowers casts, which may be spelled as calls."""

from cuda_ls.lower import invocation, libraries, places, unseen
from cuda_ls.lower.conversions import as_base, as_scalar, convert
from cuda_ls.lower.dispatch import dispatch
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import Arguments, constructed, materialize, referred
from cuda_ls.lower.layouts import base_offset, field_of, is_number, is_object
from cuda_ls.lower.operands import (
    Braced,
    Named,
    Operand,
    Unsupported,
    address_of,
    effects_of,
    in_memory,
    rvalue,
    void,
)
from cuda_ls.lower.packs import spread
from cuda_ls.lower.parameters import this_object
from cuda_ls.lower.prelude import is_prelude
from cuda_ls.lower.virtuals import slot_of
from cuda_ls.sema.calls import member_named, methods_for
from cuda_ls.sema.entities import Instance, Overloads
from cuda_ls.sema.library_types import library_instance
from cuda_ls.sema.lookup import members_of
from cuda_ls.sema.overloads import choose, with_associated
from cuda_ls.sema.scopes import AMBIGUOUS, Entity
from cuda_ls.sema.templates import arguments_of, instantiate, parameter_types
from cuda_ls.sema.type_names import TYPE_NODES
from cuda_ls.sema.types import UNKNOWN, Type, TypeKind, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def call(frame: Frame, node: tree.Call) -> Operand:
    callee, site = node.callee, frame.site(node)
    if isinstance(callee, tree.Member):
        owner = places.owner_of(frame, callee)
        return _method(frame, owner, callee, spread(frame, node.arguments), site)
    if dispatched := dispatch(frame, node):
        return dispatched
    arguments = spread(frame, node.arguments)
    if isinstance(callee, TYPE_NODES):
        return _functional_cast(frame, frame.context.type_of(callee), arguments, site)
    if not isinstance(callee, tree.Name):
        return _call_object(frame, frame.expression(callee), arguments, site)
    entity = frame.context.lookup(callee) or library_instance(frame.context, callee)
    if isinstance(entity, Type) and entity is not UNKNOWN:
        return _functional_cast(frame, frame.context.type_of(callee), arguments, site)
    if entity is None or isinstance(entity, Overloads):
        return _named(frame, callee, entity, arguments, site)
    if entity is UNKNOWN:
        return libraries.call_undeclared(frame, callee, arguments, site)
    if entity is AMBIGUOUS:
        raise Unsupported(f"`{callee.name}` has several definitions")
    return _call_object(frame, frame.expression(callee), arguments, site)


def candidates_for(
    frame: Frame, name: tree.Name, found: Entity | None, arguments: list[Operand]
) -> list[Instance]:
    """The project's functions overload the prelude's, and replace those with the same parameters."""
    if sole := _sole_candidate(frame, name, found, arguments):
        return [sole]
    typed = [argument.typed for argument in arguments]
    found = found if name.scope else with_associated(found, name.name, typed)
    if not isinstance(found, Overloads):
        return []
    is_free = not any(function.owner for function in found.functions)
    more = (
        frame.side.shared.library.names.get(name.name)
        if is_free and not (name.scope and name.scope.name)
        else None
    )
    if isinstance(more, Overloads) and more is not found:
        found = Overloads(list(dict.fromkeys(found.functions + more.functions)))
    this = None if is_free else this_object(frame)
    best = choose(
        frame.context, found, arguments_of(frame.context, name), typed, this.typed if this else None
    )
    defined = [each for each in best if not is_prelude(each.function.item) and each.function.node.body]
    library = [each for each in best if is_prelude(each.function.item)]
    return (defined or library[:1]) if library else best


def _sole_candidate(
    frame: Frame, name: tree.Name, found: Entity | None, arguments: list[Operand]
) -> Instance | None:
    """Most names have one function, which takes plain arguments as they are. That needs no ranking."""
    if not isinstance(found, Overloads) or len(found.functions) != 1 or name.arguments is not None:
        return None
    (function,) = found.functions
    if function.template or frame.side.shared.library.names.get(name.name, found) is not found:
        return None
    instance, count = instantiate(function, ()), len(function.node.parameters)
    fits = (len(arguments) == count or (len(arguments) > count and function.node.is_variadic)) and all(
        (type.is_arithmetic and each.type.is_arithmetic)
        or (type.key in (each.type.key, "void*") and each.type.inner)
        for each, type in zip(arguments, parameter_types(frame.context, instance), strict=False)
    )
    return instance if fits else None


def _named(
    frame: Frame, name: tree.Name, found: Entity | None, arguments: list[Operand], site: Site | None
) -> Operand:
    candidates = candidates_for(frame, name, found, arguments)
    if libraries.is_maths(name.name) and all(is_number(argument.type) for argument in arguments):
        candidates = [each for each in candidates if _takes_exactly(frame, each, arguments)]
    if len(candidates) == 1:
        this = this_object(frame) if invocation.takes_object(candidates[0].function) else None
        return _dispatch(frame, candidates[0], this, arguments, site, is_virtual=name.scope is None)
    is_own = isinstance(found, Overloads) and not all(is_prelude(each.item) for each in found.functions)
    if not candidates and (not is_own or libraries.is_maths(name.name) or name.name.startswith("make_")):
        return libraries.call_undeclared(frame, name, arguments, site)
    return _unresolved(frame, name.name, this_object(frame), arguments, site)


def _takes_exactly(frame: Frame, instance: Instance, arguments: list[Operand]) -> bool:
    """Otherwise one of the library's many overloads fits better."""
    types = parameter_types(frame.context, instance)
    fits = all(type.value_type.key == each.type.key for type, each in zip(types, arguments, strict=False))
    return instance.function.owner is not None or (fits and instance.function.node.body is not None)


def _unresolved(
    frame: Frame, name: str, this: Operand | None, arguments: list[Operand], site: Site | None
) -> Operand:
    call = unseen.Unseen(f"it is not clear which `{name}` is meant", site, unseen.anything(frame))
    for argument in [this, *arguments] if this else arguments:
        call.takes(argument, by_reference=True)
    return call.result(UNKNOWN)


def _dispatch(
    frame: Frame,
    instance: Instance,
    this: Operand | None,
    arguments: list[Operand],
    site: Site | None,
    is_virtual: bool,
) -> Operand:
    slot = slot_of(frame, instance.function) if is_virtual and this else None
    if slot is None:
        return frame.invoke(instance, this, arguments, site)
    return invocation.call(frame, instance, this, arguments, site, slot)


def _method(
    frame: Frame, owner: Operand, callee: tree.Member, arguments: list[Operand], site: Site | None
) -> Operand:
    name = callee.name
    if name.name.startswith("~"):
        return void(effects_of(owner), site)
    base = frame.context.lookup(name.scope) if name.scope else None
    owner = (as_base(owner, base) if isinstance(base, Type) and members_of(base) else None) or owner
    entity = member_named(owner.type, name.name)
    if entity is None and not field_of(owner.type, name.name):
        written = arguments_of(frame.context, name)
        query = libraries.tensor_query(owner, name.name, written, arguments, site)
        return query or libraries.call_unseen_method(frame, owner, name.name, arguments, site)
    if not isinstance(entity, Overloads):
        return _call_object(frame, places.member_of(frame, owner, name, frame.site(callee)), arguments, site)
    typed = [argument.typed for argument in arguments]
    candidates = methods_for(frame.context, owner.typed, name.name, arguments_of(frame.context, name), typed)
    if len(candidates) == 1 or (candidates and is_prelude(candidates[0].function.item)):
        return _dispatch(frame, candidates[0], owner, arguments, site, is_virtual=name.scope is None)
    if is_prelude(entity.functions[0].item):
        return libraries.call_unseen_method(frame, owner, name.name, arguments, site)
    return _unresolved(frame, name.name, owner, arguments, site)


def _call_object(frame: Frame, callee: Operand, arguments: list[Operand], site: Site | None) -> Operand:
    typed = [argument.typed for argument in arguments]
    if candidates := methods_for(frame.context, callee.typed, "operator()", (), typed):
        if len(candidates) > 1:
            return _unresolved(frame, "operator()", callee, arguments, site)
        return _dispatch(frame, candidates[0], callee, arguments, site, is_virtual=True)
    if callee.type.is_unseen and not callee.type.signature:
        return libraries.call_unseen_method(frame, callee, "operator()", arguments, site)
    return invocation.call_pointer(frame, as_scalar(frame, callee), arguments, site)


def _functional_cast(frame: Frame, type: Type, arguments: list[Operand], site: Site | None) -> Operand:
    if len(arguments) == 1:
        return cast(frame, arguments[0], type, site)
    if is_object(type):
        return constructed(frame, type, arguments, site)
    return cast(frame, Arguments(UNKNOWN, site, elements=arguments), type, site)


def cast(frame: Frame, operand: Operand, type: Type, site: Site | None) -> Operand:
    if type.kind is TypeKind.VOID:
        return void(effects_of(operand), site)
    if type.kind is TypeKind.REFERENCE:
        return _cast_to_reference(frame, operand, type, site)
    if isinstance(operand, Named) and operand.value and type.inner:
        return Named(type, site, operand.value, instances=operand.instances)
    if not is_object(type):
        return rvalue(type, convert(frame, operand, type), site)
    if isinstance(operand, Braced) or operand.type.key == type.key:
        return materialize(frame, operand, type)
    return constructed(frame, type, [operand], site)


def _cast_to_reference(frame: Frame, operand: Operand, type: Type, site: Site | None) -> Operand:
    target = type.value_type
    if base_offset(operand.type, target) is not None or operand.address is None:
        result = referred(frame, operand, target).at(site)
        result.type = target
    else:
        pointer = rvalue(pointer_to(operand.type), address_of(operand), site)
        result = in_memory(target, convert(frame, pointer, pointer_to(target)), site)
    result.is_lvalue = not type.is_rvalue
    return result
