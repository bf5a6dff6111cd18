"""Overload resolution, by C++'s ranking ([over.match.best])."""

from typing import NamedTuple

from cuda_ls.sema.context import Context, Typed
from cuda_ls.sema.conversions import ELLIPSIS, Conversion, Rank, conversion
from cuda_ls.sema.deduction import Deduction, match_exactly, unique_arguments
from cuda_ls.sema.entities import FRIENDS, Function, Instance, Overloads
from cuda_ls.sema.scopes import Entity, LibraryScope, Scope
from cuda_ls.sema.templates import (
    arguments_of,
    by_parameter,
    instantiate,
    parameter_types,
    substituted,
    with_defaults,
    written_return_type,
)
from cuda_ls.sema.types import INVALID, UNKNOWN, Argument, Pack, Type, argument_key, reference_to
from cuda_ls.syntax import tree


class _Candidate(NamedTuple):
    instance: Instance
    conversions: list[Conversion]
    is_ill_formed: bool


def choose(
    context: Context,
    overloads: Overloads,
    written: tuple[Argument, ...],
    arguments: list[Typed],
    this: Typed | None = None,
) -> list[Instance]:
    """The best candidates: none if no overload fits, several if we cannot tell.

    `written` are the template's arguments in the call, and `this` is the object of a method.
    """
    fitting = [
        candidate
        for function in overloads.functions
        if _takes(function, len(arguments))
        and (candidate := _candidate(context, function, written, arguments, this))
    ]
    viable = [candidate for candidate in fitting if not candidate.is_ill_formed] or fitting
    best = [
        candidate.instance
        for candidate in viable
        if not any(other is not candidate and _is_better(context, other, candidate) for other in viable)
    ]
    kept = [_kept(context, instance) for instance in best]
    is_run = len(kept) == 2 and isinstance(context.scope.outermost, LibraryScope)
    return _without_twin(context, kept) if is_run else kept


def _without_twin(context: Context, candidates: list[Instance]) -> list[Instance]:
    """After a conversion, our ranking cannot tell `f(const T &)` from `f(T &&)`. The first will do."""
    types = [parameter_types(context, each) for each in candidates]
    if [each.key for each in types[0]] != [each.key for each in types[1]]:
        return candidates
    copying = [
        each for each, own in zip(candidates, types, strict=True) if not any(type.is_rvalue for type in own)
    ]
    return copying if len(copying) == 1 else candidates


def _kept(context: Context, chosen: Instance) -> Instance:
    instance = instantiate(chosen.function, chosen.arguments)
    for mine, first in zip(chosen.arguments, instance.arguments, strict=True):
        if isinstance(mine, Type) and isinstance(first, Type):
            context.listener.on_same_type(mine, first)
    return instance


def with_associated(found: Entity | None, name: str, arguments: list[Typed]) -> Entity | None:
    """Argument-dependent lookup: adds the functions that are declared beside the arguments' classes."""
    if found is not None and not isinstance(found, Overloads):
        return found
    functions = dict.fromkeys(found.functions if found else ())
    if any(function.owner for function in functions):
        return found
    count = len(functions)
    for argument in arguments:
        members = (argument.type.inner or argument.type).members
        for scope in (members.parent, members.member(FRIENDS)) if members else ():
            beside = scope.find(name) if isinstance(scope, Scope) else None
            if isinstance(beside, Overloads):
                functions |= dict.fromkeys(function for function in beside.functions if not function.owner)
    return Overloads(list(functions)) if len(functions) > count else found


def _takes(function: Function, count: int) -> bool:
    own = len(function.node.parameters)
    return count == own or (function.node.is_variadic if count > own else bool(function.default(count)))


def _candidate(
    context: Context,
    function: Function,
    written: tuple[Argument, ...],
    arguments: list[Typed],
    this: Typed | None,
) -> _Candidate | None:
    is_ill_formed = False
    if function.template:
        if (
            len(written) > len(function.template)
            and not any(parameter.is_pack for parameter in function.template)
            and UNKNOWN not in written
        ):
            return None
        instance, is_ill_formed = _deduce(context, function, written, arguments)
        if _fails_substitution(context, instance):
            return None
    elif written and not _is_specialization_for(context, function, written):
        return None
    else:
        instance = instantiate(function, ())
    conversions = []
    for argument, parameter in zip(arguments, parameter_types(context, instance), strict=False):
        if not (found := conversion(context, argument, parameter)):
            return None
        conversions.append(found)
    extra = Conversion(Rank.EXACT) if function.node.pack else ELLIPSIS
    conversions += [extra] * (len(arguments) - len(conversions))
    if this:
        conversions.append(_object_conversion(context, function, this))
    is_ill_formed |= any(found.rank is Rank.ILL_FORMED for found in conversions)
    return _Candidate(instance, conversions, is_ill_formed)


def _object_conversion(context: Context, method: Function, this: Typed) -> Conversion:
    """A method that is not `const` may be called on a temporary too, so the object counts as an lvalue."""
    parameter = reference_to(this.type.with_qualifiers(method.node.qualifiers))
    found = None if "static" in method.attributes else conversion(context, Typed(this.type, True), parameter)
    return found or Conversion(Rank.EXACT)


def _is_specialization_for(context: Context, function: Function, written: tuple[Argument, ...]) -> bool:
    own = arguments_of(context.elsewhere(function.item, function.scope), function.node.name)
    return list(map(argument_key, own)) == list(map(argument_key, written))


def _deduce(
    context: Context, function: Function, written: tuple[Argument, ...], arguments: list[Typed]
) -> tuple[Instance, bool]:
    """The instance, and whether C++'s deduction fails. What we cannot deduce is unknown."""
    template, node = function.template, function.node
    given = by_parameter(template, written) if written else ()
    if given and isinstance(given[-1], Pack) and not given[-1].arguments:
        given = given[:-1]
    left = template[len(given) :]
    deduction = Deduction(context, [parameter.name for parameter in left])
    for parameter, argument in zip(node.parameters, arguments, strict=False):
        deduction.from_call(parameter.type, argument)
    if node.pack:
        _deduce_pack(context, deduction, node.pack.type, arguments[len(node.parameters) :])
    deduced = [deduction.found[parameter.name] for parameter in left]
    is_missing = any(
        argument is None and not parameter.default and not parameter.is_pack
        for parameter, argument in zip(left, deduced, strict=True)
    )
    is_certain = not any((argument.type.inner or argument.type).is_unseen for argument in arguments)
    complete = with_defaults(context, template, (*given, *deduced), function.item, function.scope)
    known = function.instances.get(tuple(map(argument_key, complete)))
    instance = Instance(function, complete, known.scope, parameter_types(context, known)) if known else None
    return instance or substituted(function, complete), is_certain and (is_missing or deduction.has_conflict)


def _deduce_pack(context: Context, deduction: Deduction, pattern: tree.Node, arguments: list[Typed]) -> None:
    elements: dict[str, list[Argument]] = {}
    for argument in arguments:
        single = Deduction(context, list(deduction.found))
        single.from_call(pattern, argument)
        for name, found in single.found.items():
            if found:
                elements.setdefault(name, []).append(found)
    for name, found_in_each in elements.items():
        deduction.found[name] = Pack(tuple(found_in_each))


def _fails_substitution(context: Context, instance: Instance) -> bool:
    """SFINAE, as far as `enable_if` goes."""
    function = instance.function
    inside = context.elsewhere(function.item, instance.scope)
    return (
        INVALID in instance.arguments
        or INVALID in parameter_types(context, instance)
        or written_return_type(context, instance) is INVALID
        or any(
            inside.type_of(parameter.type) is INVALID
            for parameter in function.template
            if parameter.type and not isinstance(parameter.type, tree.Builtin)
        )
    )


def _is_better(context: Context, first: _Candidate, second: _Candidate) -> bool:
    pairs = list(zip(first.conversions, second.conversions, strict=True))
    if any(theirs.is_better_than(mine) for mine, theirs in pairs):
        return False
    if any(mine.is_better_than(theirs) for mine, theirs in pairs):
        return True
    mine, theirs = first.instance.function, second.instance.function
    if _has_same_parameters(context, first.instance, second.instance):
        # A prototype that spells a type otherwise than its definition looks like an overload of it.
        if bool(mine.node.body) != bool(theirs.node.body) and bool(mine.template) == bool(theirs.template):
            return bool(mine.node.body)
    elif any(found.is_unknown for found in first.conversions):
        return False
    if not mine.template or not theirs.template:
        return bool(theirs.template)
    count = len(first.conversions)
    return _is_as_specialized(context, mine, theirs, count) and not _is_as_specialized(
        context, theirs, mine, count
    )


def _has_same_parameters(context: Context, first: Instance, second: Instance) -> bool:
    mine, theirs = ([type.key for type in parameter_types(context, instance)] for instance in (first, second))
    return mine == theirs


def _is_as_specialized(context: Context, function: Function, other: Function, count: int) -> bool:
    """Partial ordering: the other template takes whatever this one takes."""
    if function.node.pack and not other.node.pack:
        return False
    made_up = substituted(function, unique_arguments(function.template))
    arguments = tuple(type.value_type.unqualified for type in parameter_types(context, made_up)[:count])
    patterns = [_without_reference(parameter.type) for parameter in other.node.parameters[:count]]
    deduction = Deduction(context, [parameter.name for parameter in other.template])
    deduction.match_all(patterns, arguments)
    deduced = [parameter for parameter in other.template if deduction.found[parameter.name]]
    return isinstance(match_exactly(context, deduced, patterns, arguments, (other.item, other.scope)), tuple)


def _without_reference(pattern: tree.Node) -> tree.Node:
    """Nor its outermost qualifiers: neither takes part in partial ordering."""
    if isinstance(pattern, tree.Derived) and pattern.kind is tree.Derivation.REFERENCE:
        pattern = pattern.inner
    return tree.unqualified(pattern)


def instances_named(context: Context, overloads: Overloads, name: tree.Name) -> list[Instance]:
    """What a function's name may stand for where it is not called."""
    written = arguments_of(context, name)
    return [
        instantiate(
            function,
            with_defaults(
                context,
                function.template,
                by_parameter(function.template, written),
                function.item,
                function.scope,
            ),
        )
        for function in overloads.functions
    ]


def instantiate_explicitly(context: Context, node: tree.FunctionDecl) -> list[Instance]:
    """For `template void kernel<float>(float *);`."""
    overloads = context.lookup(node.name)
    if not isinstance(overloads, Overloads):
        return []
    types = [context.type_of(parameter.type) for parameter in node.parameters]
    arguments = [Typed(type.value_type, type is not UNKNOWN and not type.is_rvalue) for type in types]
    return choose(context, overloads, arguments_of(context, node.name), arguments)
