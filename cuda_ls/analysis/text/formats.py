"""Calls of `printf` and its kin whose arguments differ from their format."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memo import for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.bindings import is_certainly_compiled
from cuda_ls.flow.observer import Observer, Position
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.symbolic import TRAIT, Symbol
from cuda_ls.lower.spelling import literals_at, sources_of
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.literals import parse_string
from cuda_ls.text.source import Source, Span

_FORMAT_POSITIONS = {"printf": 0, "fprintf": 1, "sprintf": 1, "snprintf": 2}
_CONVERSION = re.compile(r"%[-+ #0']*(\*|\d*)(?:\.(\*|\d*))?(hh|ll|I64|[hlLjztq])?(.?)", re.DOTALL)
_WORD = 4


class Kind(enum.StrEnum):
    INTEGER = "an integer"
    REAL = "a floating-point number"
    STRING = "a string"
    POINTER = "a pointer"
    OBJECT = "an object"


_KINDS = {
    **dict.fromkeys("diouxXc", Kind.INTEGER),
    **dict.fromkeys("fFeEgGaA", Kind.REAL),
    "s": Kind.STRING,
    **dict.fromkeys("pn", Kind.POINTER),
}


class Slot(NamedTuple):
    """What a conversion takes."""

    text: str
    kind: Kind
    length: str = ""
    position: int = -1
    """Among the format's `%`s. It is -1 for a `*`."""


class WrongNumber(NamedTuple):
    call: CallSite
    wanted: int
    given: int


class WrongKind(NamedTuple):
    argument: Site
    type: Type
    kind: Kind
    slot: Slot
    format: Site


class _Print(NamedTuple):
    call: CallSite
    on_device: bool


class _Prints(list[_Print]):
    pass


class PrintsObserver(Observer):
    def on_library_call(self, walk: Position, call: CallSite) -> None:
        if call.name in _FORMAT_POSITIONS and not walk.doubts:
            # A template may pick its format by a test of the type.
            atoms = (atom for guard in walk.guards for atom in guard.atoms)
            if not any(isinstance(atom, Symbol) and atom.name == TRAIT for atom in atoms):
                walk.summary.facts(_Prints).append(_Print(call, walk.on_device))


def wrong_formats(program: Program) -> Iterator[WrongNumber | WrongKind]:
    """One of a template counts only if every instance that gets to it is wrong."""
    found: dict[Site, list[WrongNumber | WrongKind | None]] = defaultdict(list)
    for site, wrong in _checked(program):
        found[site].append(wrong)
    return (first for first, *others in found.values() if first and all(others))


@for_each(functions)
def _checked(program: Program, summary: Summary) -> Iterator[tuple[Site, WrongNumber | WrongKind | None]]:
    for call, on_device in summary.facts(_Prints) if summary.has_facts(_Prints) else ():
        if on_device or call.site.source.path.lower().endswith((".cu", ".cuh")):
            wrong = _check(program, call, on_device)
            yield call.site, wrong if wrong and _is_plain(call) else None


def _sources(program: Program) -> dict[str, Source]:
    return sources_of(program.host.items)


def _check(program: Program, call: CallSite, on_device: bool) -> WrongNumber | WrongKind | None:
    position = _FORMAT_POSITIONS[call.name]
    if len(call.arguments) <= position:
        return None
    format, *given = call.arguments[position:]
    literals = literals_at(format.site, program.result(_sources))
    text = parse_string(literals) if literals else None
    slots = _slots(text.partition(b"\0")[0].decode()) if text and text.isascii() else None
    if slots is None:
        return None
    if len(slots) != len(given):
        return WrongNumber(call, len(slots), len(given))
    for slot, (value, site) in zip(slots, given, strict=True):
        kind = _kind_of(value.type.value_type.decayed)
        if kind and not _fits(slot, kind, value.type, on_device, is_null=value.constant == 0):
            return WrongKind(site, value.type.value_type.decayed, kind, slot, format.site)
    return None


def _is_plain(call: CallSite) -> bool:
    """It is the C library's, and each argument is one."""
    cursor = cursor_at(call.site)
    callee = cursor and cursor.callee and cursor.callee.node
    if not cursor or not isinstance(callee, tree.Name) or callee.qualified.removeprefix("std::") != call.name:
        return False
    for argument, (value, _) in zip(cursor.arguments, call.arguments, strict=False):
        name = (argument.callee or argument).identifier or ""
        may_be_macro = value.type.is_unseen and (name.isupper() or name in cursor.item.macros.history)
        if may_be_macro or isinstance(argument.node, tree.PackExpansion | tree.Damaged):
            return False
    return is_certainly_compiled(call.site) and not cursor.item.parsed.has_error


def _slots(format: str) -> list[Slot] | None:
    """None if it has a conversion that we do not know, such as `%1$d`."""
    slots = []
    for index, conversion in enumerate(_CONVERSION.finditer(format)):
        width, precision, length, letter = conversion.groups()
        if letter not in ("%", "m"):
            if letter not in _KINDS:
                return None
            slots += [Slot("*", Kind.INTEGER)] * [width, precision].count("*")
            slots.append(Slot(conversion[0], _KINDS[letter], length or "", index))
    return slots


def _kind_of(type: Type) -> Kind | None:
    if type.is_arithmetic:
        return Kind.REAL if type.is_real else Kind.INTEGER
    if type.inner:
        return Kind.POINTER if type.inner.is_real else Kind.STRING
    is_string = type.kind is TypeKind.OPAQUE and type.spelled and type.spelled.expanded == "std::string"
    return Kind.OBJECT if type.record or type.kind is TypeKind.HALF or is_string else None


def _fits(slot: Slot, kind: Kind, type: Type, on_device: bool, is_null: bool) -> bool:
    if slot.kind in (Kind.STRING, Kind.POINTER):
        return kind in (slot.kind, Kind.STRING) or (is_null and kind is Kind.INTEGER)
    if kind is not slot.kind:
        return False
    # The host passes each integer in a word of its own, and a kernel packs them. `long` has either size.
    is_wide = slot.length not in ("", "h", "hh")
    is_sized = on_device and kind is Kind.INTEGER and type.size and not type.enumeration
    return (
        not is_sized or is_wide == ((type.size or 0) > _WORD) or (slot.length == "l" and "long" in type.key)
    )


def letters_of(format: Site, slot: Slot) -> Span | None:
    """A conversion's length and letter, if they can be edited."""
    span = format.spelled
    conversions = list(_CONVERSION.finditer(format.source.text, span.start, span.end)) if span else []
    own = conversions[slot.position] if 0 <= slot.position < len(conversions) else None
    if span is None or own is None or own[0] != slot.text:
        return None
    return Span(span.path, own.end() - len(slot.length) - 1, own.end())
