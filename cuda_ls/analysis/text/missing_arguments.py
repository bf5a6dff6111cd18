"""How well an argument fits a parameter, and so which one a call has left out."""

from difflib import SequenceMatcher
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.text.bindings import searched
from cuda_ls.sema.context import Typed
from cuda_ls.sema.entities import Variable
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.types import PROXY, Type, TypeKind
from cuda_ls.syntax import tree

_FITS, _RESEMBLES = 1.0, 0.45
"""What the right type scores, and what a name must add to it if several variables have that type."""


class Gap(NamedTuple):
    position: int
    parameter: str
    variable: str | None
    """One that would fill it."""


def likeliest_gap(
    call: Cursor, given: list[Typed], parameters: list[tuple[tree.VariableDecl, Type]], scope: Scope
) -> Gap:
    """The one that leaves the arguments with the parameters most like them."""
    arguments = [(argument.site.text, typed) for argument, typed in zip(call.arguments, given, strict=True)]

    def fit(gap: int) -> float:
        pairs = zip(arguments, [*parameters[:gap], *parameters[gap + 1 :]], strict=False)
        return sum(_likeness(*argument, parameter.name, type) for argument, (parameter, type) in pairs)

    position = max(reversed(range(len(given) + 1)), key=fit)
    parameter, type = parameters[position]
    passed = {text for text, _ in arguments}
    scores = {
        name: _likeness(name, Typed(entity.type.value_type), parameter.name, type)
        for each in searched(scope)
        for name, entity in reversed(each.names.items())
        if isinstance(entity, Variable) and entity.node and entity.site.start < call.node.start
        if name not in passed
    }
    fitting = sorted((name for name in scores if scores[name] >= _FITS), key=lambda name: -scores[name])
    is_clear = len(fitting) == 1 or (fitting and scores[fitting[0]] > _FITS + _RESEMBLES)
    return Gap(position, parameter.name, fitting[0] if is_clear else None)


def _likeness(text: str, typed: Typed, name: str, parameter: Type) -> float:
    given, wanted = typed.type.decayed, parameter.value_type.decayed
    if given.is_unseen or wanted.is_unseen:
        of_types = _FITS if given.key == wanted.key else 0.8
    elif is_refused(typed, wanted) or bool(given.record) != bool(wanted.record):
        of_types = -2.0
    else:
        of_types = _FITS if given.is_real == wanted.is_real else 0.5
    is_part = name.lower() in text.lower().split("_") or text.lower() in name.lower().split("_")
    return (
        of_types
        + SequenceMatcher(None, text.lower(), name.lower()).ratio()
        + 0.4 * is_part
        + 0.1 * (text == name)
    )


def is_number(argument: Typed) -> bool:
    """One that cannot be a null pointer constant."""
    type = argument.type
    return type.is_real or (type.is_integer and argument.is_lvalue and not type.is_const)


def is_refused(argument: Typed, parameter: Type) -> bool:
    """Only among pointers and numbers, where no class can offer a conversion."""
    given, wanted = argument.type.decayed, parameter.value_type.decayed
    if wanted.inner and is_number(argument):
        return True
    if given.inner and wanted.is_arithmetic:
        return (
            wanted.kind is not TypeKind.BOOL and given.inner.kind is not TypeKind.VOID
        )  # `NULL` is a number.
    return given.name != PROXY and _point_to_others(given, wanted)


def _point_to_others(given: Type, wanted: Type) -> bool:
    """On every platform: `int64_t` is `long` on one, and `long long` on another."""
    mine, theirs = given.inner, wanted.inner
    if mine is None or theirs is None:
        return False
    if mine.inner and theirs.inner:
        return _point_to_others(mine, theirs)
    if mine.name == theirs.name or not (_is_plain_data(mine) and _is_plain_data(theirs)):
        return False
    has_long = "long" in mine.key + theirs.key and mine.is_integer
    return mine.kind is not theirs.kind or bool(mine.record) or (mine.size != theirs.size and not has_long)


def _is_plain_data(type: Type) -> bool:
    is_number = (type.is_arithmetic and not type.enumeration) or type.kind is TypeKind.HALF
    return is_number or (type.record is not None and not type.record.bases)
