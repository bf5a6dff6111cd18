"""Implicit conversion sequences, and which of two is the better ([over.ics.rank])."""

from enum import IntEnum
from typing import NamedTuple

from cuda_ls.sema.arithmetic import promoted
from cuda_ls.sema.context import Context, Typed
from cuda_ls.sema.entities import CONSTRUCTORS, CONVERSION_FUNCTIONS, Function, Overloads
from cuda_ls.sema.templates import instantiate, parameter_types, written_return_type
from cuda_ls.sema.types import UNKNOWN, Type, TypeKind
from cuda_ls.syntax.tree import CONST

_TO_VOID_POINTER, _TO_BOOL = 100, 1000
"""Further from the argument than any base class."""


class Rank(IntEnum):
    EXACT = 0
    PROMOTION = 1
    CONVERSION = 2
    USER_DEFINED = 3
    """Also any conversion from or to a class that we cannot see."""
    ELLIPSIS = 4
    ILL_FORMED = 5
    """C++ forbids it, as dropping a `const`. The call may be half typed, so it is still the last resort."""


class Conversion(NamedTuple):
    rank: Rank
    distance: int = 0
    """Tells those of one rank apart, as a near base class from a far one. Less is better."""
    binding: int | None = None
    """How well a reference fits. It counts only against another reference."""
    is_unknown: bool = False
    """The argument's type is unknown, so it may be as good or as bad as any other."""

    def is_better_than(self, other: "Conversion") -> bool:
        if self.is_unknown or other.is_unknown:
            return False
        if self[:2] != other[:2]:
            return self[:2] < other[:2]
        if self.rank >= Rank.USER_DEFINED or self.binding is None or other.binding is None:
            return False
        return self.binding < other.binding


_EXACT, _PROMOTION, _CONVERSION, _USER_DEFINED, ELLIPSIS, _ILL_FORMED = map(Conversion, Rank)
_UNKNOWN = Conversion(Rank.EXACT, is_unknown=True)


def conversion(
    context: Context, argument: Typed, parameter: Type, may_construct: bool = True
) -> Conversion | None:
    """None if there is none. C++ applies at most one constructor or conversion function."""
    source, target = argument.type.value_type, parameter.value_type
    if source.kind is TypeKind.UNKNOWN:
        return _UNKNOWN
    if parameter.kind is TypeKind.REFERENCE:
        return _bind_reference(context, argument, parameter, may_construct)
    if source.record or target.record or source.is_unseen or target.is_unseen:
        return _related(source, target) or (
            _user_defined(context, argument, target) if may_construct else None
        )
    return _standard(source.decayed, target, argument.is_null)


def _bind_reference(
    context: Context, argument: Typed, reference: Type, may_construct: bool
) -> Conversion | None:
    source, target = argument.type.value_type, reference.value_type
    direct = _related(source, target)
    found = direct or conversion(context, argument, target, may_construct)
    if found is None:
        return None
    is_lvalue = argument.is_lvalue and direct is not None
    added = (target.qualifiers & ~source.qualifiers if direct else target.qualifiers).bit_count()
    if direct and source.qualifiers & ~target.qualifiers:
        return _ILL_FORMED
    if reference.is_rvalue:
        return _ILL_FORMED if is_lvalue else found._replace(binding=added)
    if not is_lvalue and target.qualifiers != CONST and not target.is_unseen:
        return _ILL_FORMED
    return found._replace(binding=added if is_lvalue else added + 3)


def _related(source: Type, target: Type) -> Conversion | None:
    """The same type but for its outermost qualifiers, or a base class of it."""
    if source.key == target.key and (
        source.inner is None or source.unqualified.exact_key == target.unqualified.exact_key
    ):
        return _EXACT
    distance = source.record.distance_to(target) if source.record else None
    return Conversion(Rank.CONVERSION, distance) if distance else None


def _standard(source: Type, target: Type, is_null: bool) -> Conversion | None:
    if target.inner:
        if is_null:
            return _CONVERSION
        return _pointer(source, target) if source.inner else _ILL_FORMED if source.is_integer else None
    if source.inner:
        return Conversion(Rank.CONVERSION, _TO_BOOL) if target.kind is TypeKind.BOOL and not is_null else None
    if source.key == target.key:
        return _EXACT
    if target.kind is TypeKind.STATUS or TypeKind.VOID in (source.kind, target.kind):
        return None
    if TypeKind.HALF in (source.kind, target.kind):
        return _USER_DEFINED
    return _arithmetic(source, target)


def _arithmetic(source: Type, target: Type) -> Conversion:
    enum = source.enumeration
    if target.enumeration or (enum and enum.is_scoped):
        return _ILL_FORMED
    if enum and enum.underlying and enum.underlying.key == target.key:
        return _PROMOTION
    if promoted(source).key == target.key or (source.key, target.key) == ("float", "double"):
        return Conversion(Rank.PROMOTION, 1)
    return _CONVERSION


def _pointer(source: Type, target: Type) -> Conversion | None:
    assert source.inner and target.inner
    mine, theirs = source.inner, target.inner
    found = _pointee(mine, theirs)
    if found is None or found.is_unknown:
        return found
    if mine.qualifiers & ~theirs.qualifiers:
        return _ILL_FORMED
    added = (theirs.qualifiers & ~mine.qualifiers).bit_count()
    return Conversion(found.rank, 4 * found.distance + added)


def _pointee(source: Type, target: Type) -> Conversion | None:
    if source is UNKNOWN:
        return _UNKNOWN
    if related := _related(source, target):
        return related
    if source.key == target.key:  # They differ in qualifiers further down.
        return Conversion(Rank.EXACT, 1)
    if target.kind is TypeKind.VOID:
        return Conversion(Rank.CONVERSION, _TO_VOID_POINTER)
    if source.is_unseen or target.is_unseen or (source.record and source.record.has_unseen_base):
        return _USER_DEFINED
    return None if source.is_arithmetic and target.is_arithmetic else _ILL_FORMED


def _user_defined(context: Context, argument: Typed, target: Type) -> Conversion | None:
    source = argument.type.value_type
    if source.is_unseen or target.is_unseen or (target.name == "dim3" and source.is_arithmetic):
        return _USER_DEFINED
    if source.record and source.record.has_unseen_base:
        return _USER_DEFINED
    for constructor in _functions(target, CONSTRUCTORS):
        if _constructs_from(context, constructor, argument):
            return _USER_DEFINED
    for function in _functions(source, CONVERSION_FUNCTIONS):
        result = UNKNOWN if function.template else written_return_type(context, instantiate(function, ()))
        second = conversion(context, Typed(result if function.node.returns else UNKNOWN), target, False)
        if second and second.rank is not Rank.ILL_FORMED:
            # Of two ways through one function, the one with the better second step wins.
            return Conversion(Rank.USER_DEFINED, second.rank)
    inherits = any(type.record and type.record.bases for type in (source, target))
    return _ILL_FORMED if inherits else None


def _functions(type: Type, name: str) -> list[Function]:
    scope = type.record.scope if type.record else None
    overloads = scope.member(name) if scope else None
    functions = overloads.functions if isinstance(overloads, Overloads) else []
    return [function for function in functions if "explicit" not in function.attributes]


def _constructs_from(context: Context, constructor: Function, argument: Typed) -> bool:
    count = len(constructor.node.parameters)
    if count > 1 and not constructor.default(1):
        return False
    if constructor.template or not count:
        return bool(count) or constructor.node.is_variadic
    first = conversion(context, argument, parameter_types(context, instantiate(constructor, ()))[0], False)
    return first is not None and first.rank is not Rank.ILL_FORMED
