"""Chooses among overloads, and deduces template arguments."""

from cuda_ls.model.effects import Operand
from cuda_ls.model.instances import Argument, Instance, instantiate
from cuda_ls.model.scopes import Function, Overloads
from cuda_ls.model.types import UNKNOWN, Type, argument_key
from cuda_ls.model.values import Value
from cuda_ls.model.walk.core import Walk
from cuda_ls.model.walk.functions import parameter_types
from cuda_ls.model.walk.names import CONSTRUCTORS, deduce, lookup, template_arguments, type_of, with_defaults
from cuda_ls.syntax import tree

_EXACT, _UNSURE, _PROMOTED, _CONVERTED = 4, 3, 2, 1


def choose(
    walk: Walk, overloads: Overloads, given: tuple[Argument, ...], arguments: list[Operand]
) -> list[Instance]:
    """The best candidates: none if no overload fits, several if we cannot tell."""
    ranked: list[tuple[tuple[int, bool, bool], Instance]] = []
    for function in overloads.functions:
        count = len(function.node.parameters)
        if (len(arguments) > count and not function.node.is_variadic) or (
            len(arguments) < count and not function.default(len(arguments))
        ):
            continue
        instance = _instance(walk, function, given, arguments)
        if instance is None:
            continue
        pairs = zip(arguments, parameter_types(instance, walk.depth), strict=False)
        fits = [_fit(argument.value.type, parameter.value_type) for argument, parameter in pairs]
        if all(fits):
            ranked.append(((sum(fits), not function.template, function.node.body is not None), instance))
    best = max((rank for rank, _ in ranked), default=None)
    return [instance for rank, instance in ranked if rank == best]


def instantiate_explicitly(walk: Walk, node: tree.Function) -> list[Instance]:
    overloads = lookup(walk, node.name)
    arguments = [
        Operand(Value(type_of(walk, each.type).value_type), walk.site(each)) for each in node.parameters
    ]
    given = template_arguments(walk, node.name)
    return choose(walk, overloads, given, arguments) if isinstance(overloads, Overloads) else []


def _instance(
    walk: Walk, function: Function, given: tuple[Argument, ...], arguments: list[Operand]
) -> Instance | None:
    if not function.template:
        if not given:
            return instantiate(function, ())
        # An explicit specialisation fits only its own arguments.
        own = template_arguments(walk.elsewhere(function.item, function.scope), function.node.name)
        return (
            instantiate(function, ())
            if list(map(argument_key, own)) == list(map(argument_key, given))
            else None
        )
    found: dict[str, Argument | None] = {each.name: None for each in function.template[len(given) :]}
    for parameter, argument in zip(function.node.parameters, arguments, strict=False):
        by_reference = isinstance(parameter.type, tree.Derived) and parameter.type.kind == "&"
        deduce(
            walk, parameter.type, argument.value.type if by_reference else argument.value.type.decayed, found
        )
    deduced = (*given, *[found[each.name] for each in function.template[len(given) :]])
    chosen = with_defaults(walk, function.template, deduced, function.item, function.scope)
    instance = instantiate(function, chosen)
    for mine, first in zip(chosen, instance.arguments, strict=True):
        if isinstance(mine, Type) and isinstance(first, Type):
            walk.tie(mine, first)
    return instance


def _fit(argument: Type, parameter: Type) -> int:
    """0 if no conversion exists."""
    if argument.key == parameter.key or argument.decayed.key == parameter.key:
        return _EXACT if argument is not UNKNOWN else _UNSURE
    if argument.kind in ("unknown", "opaque") or parameter.kind in ("unknown", "opaque"):
        return _UNSURE if argument.kind in ("unknown", "opaque") else _CONVERTED
    if parameter.kind == "status":
        return 0
    if parameter.record or argument.record:
        return (
            _CONVERTED
            if _has_conversions(parameter) or _has_conversions(argument) or parameter.name == "dim3"
            else 0
        )
    if parameter.kind in ("pointer", "array"):
        if argument.inner is None or parameter.inner is None:
            return _CONVERTED if argument.is_integer else 0
        kinds = {argument.inner.kind, parameter.inner.kind}
        return _CONVERTED if kinds & {"void", "unknown", "opaque", "record", "array", "pointer"} else 0
    if argument.inner:
        return _CONVERTED if parameter.kind == "bool" else 0
    return _PROMOTED if (argument.kind == "real") == (parameter.kind == "real") else _CONVERTED


def _has_conversions(type: Type) -> bool:
    scope = type.record.scope if type.record else None
    return bool(
        scope
        and (
            scope.used
            or isinstance(scope.names.get(CONSTRUCTORS), Overloads)
            or "operator conversion" in scope.names
        )
    )
