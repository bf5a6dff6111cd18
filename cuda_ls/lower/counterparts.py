"""Lowering has units of its own, which see the prelude. This finds another unit's functions in them."""

from cuda_ls.sema.classes import class_type
from cuda_ls.sema.entities import Function, Instance, Overloads
from cuda_ls.sema.item_binder import class_of
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.templates import instantiate
from cuda_ls.sema.translation_unit import TranslationUnit
from cuda_ls.sema.types import Address, Argument, Pack, Type, TypeKind, array_of, pointer_to, reference_to
from cuda_ls.syntax.items import Item


def counterpart(unit: TranslationUnit, instance: Instance) -> Instance:
    """The instance itself if the unit has no such function."""
    function = instance.function
    if function.scope.outermost is unit.scope:
        return instance
    span = function.site.span
    # One use of a macro may define several overloads.
    alike = [each for each in _namesakes(unit, function) if each.site.span == span]
    own = min(alike, key=lambda each: abs(each.node.start - function.node.start), default=None)
    return instantiate(own, _arguments(unit, instance.arguments)) if own else instance


def _namesakes(unit: TranslationUnit, function: Function) -> list[Function]:
    if function.owner is None:
        return [each for each in unit.functions if each.name == function.name]
    members = _type(unit, function.owner).members
    entities = members.names.values() if members else ()
    return [each for entity in entities if isinstance(entity, Overloads) for each in entity.functions]


def _arguments(unit: TranslationUnit, arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    return tuple(_argument(unit, argument) for argument in arguments)


def _argument(unit: TranslationUnit, argument: Argument) -> Argument:
    if isinstance(argument, Pack):
        return Pack(_arguments(unit, argument.arguments))
    if isinstance(argument, Address) and isinstance(argument.function, Instance):
        return Address(argument.type, None, counterpart(unit, argument.function))
    return _type(unit, argument).qualified(argument.qualifiers) if isinstance(argument, Type) else argument


def _type(unit: TranslationUnit, type: Type) -> Type:
    if type.inner:
        inner = _type(unit, type.inner).qualified(type.inner.qualifiers)
        if type.kind is TypeKind.ARRAY:
            return array_of(inner, type.length, type.bound)
        return pointer_to(inner) if type.kind is TypeKind.POINTER else reference_to(inner, type.is_rvalue)
    if type.kind is TypeKind.OPAQUE and not type.arguments:
        known = resolve(unit.resolver(unit.items[-1]), unit.scope.used[0].names.get(type.name))
        return known if isinstance(known, Type) else type
    declared = class_of(type)
    for own in unit.classes if declared else ():
        if (
            declared
            and own.node.name
            and own.node.name.name == type.name
            and _is_same(own.item, declared.item)
        ):
            return class_type(unit.resolver(own.item), own, _arguments(unit, type.arguments))
    return type


def _is_same(first: Item, second: Item) -> bool:
    return (first.file.source.path, first.start) == (second.file.source.path, second.start)
