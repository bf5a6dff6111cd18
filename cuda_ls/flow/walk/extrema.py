"""Running maxima, and the values that they start at."""

import math
import re

from cuda_ls.flow.marks import MAGNITUDE, Mark, Maximum, Ordering, Tiny
from cuda_ls.flow.summary import CallSite, Seed
from cuda_ls.flow.symbolic import Place
from cuda_ls.flow.values import Operand, Value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax.items import Site

_MAXIMA = frozenset({"max", "fmax", "fmaxf"})
_MAGNITUDES = re.compile(r"(?:__)?(?:f?abs|r?sqrt|exp|exp2|hypot|norm3d)f?")
_HAS_POLE_AT_ZERO = re.compile(r"(?:__)?(?:log(?:2|10|b)?|ilogb|rsqrt|rcbrt)f?|__(?:frsqrt|[fd]rcp)_r[nzud]")
_NAMES_A_MAXIMUM = re.compile(r"(?:Max|max)(?:imum)?(?![a-z])")
_NAMES_A_MAGNITUDE = re.compile(r"(?i)abs|norm")


def _text(site: Site) -> str:
    return "".join(site.expanded.split()).strip("()")


def of_call(name: str, arguments: list[Operand]) -> Mark | None:
    if name in _MAXIMA:
        return _maximum(arguments)
    return MAGNITUDE if _MAGNITUDES.fullmatch(name) else None


def _maximum(operands: list[Operand]) -> Mark | None:
    if any(each.value.meaning is MAGNITUDE for each in operands):
        return MAGNITUDE
    inner = [
        text for each, _ in operands if isinstance(each.meaning, Maximum) for text in each.meaning.operands
    ]
    return Maximum((*inner[:8], *(_text(each.site) for each in operands)))


def of_comparison(name: str, left: Operand, right: Operand) -> Ordering | None:
    if name in ("==", "!="):
        return None
    larger, smaller = (left, right) if name[0] == ">" else (right, left)
    return Ordering(_text(larger.site), _text(smaller.site), larger.value.meaning is MAGNITUDE)


def of_choice(condition: Value, chosen: Operand, other: Operand) -> Mark | None:
    order = condition.meaning
    if isinstance(order, Ordering) and order[:2] == (_text(chosen.site), _text(other.site)):
        return _maximum([chosen, other])
    marks = (each.meaning for each, _ in (chosen, other))
    return next((each for each in marks if each is MAGNITUDE or isinstance(each, Tiny)), None)


def of_result(result: Value, call: CallSite) -> Mark | None:
    """What a function returns, in the caller's terms."""
    if isinstance(result.meaning, Maximum):
        return _maximum(call.arguments)
    return result.meaning if result.meaning is MAGNITUDE or isinstance(result.meaning, Tiny) else None


def note_assignment(walk: Walk, target: Operand, value: Value) -> None:
    place, meaning = target.value.place, value.meaning
    if place is None or not (meaning or value.fields or walk.tiny_starts):
        return
    root = _variable(place)
    for step, field in (value.fields or {}).items():
        if isinstance(field.meaning, Tiny):
            walk.tiny_starts[_variable(place.then(step))] = field.meaning
    if isinstance(meaning, Tiny):
        walk.tiny_starts[root] = meaning
    elif meaning is MAGNITUDE:
        walk.magnitudes.add(root)
    elif (start := walk.tiny_starts.get(root)) and root not in walk.magnitudes:
        text, order = _text(target.site), walk.order
        is_larger = isinstance(meaning, Maximum) and text in meaning.operands
        is_tested = order is not None and order.smaller == text and not order.is_magnitude
        if (is_larger or is_tested) and walk.region.loops and not _NAMES_A_MAGNITUDE.search(text):
            walk.summary.seeds.append(Seed(start.site, start.type_name, target.site))


def note_math_call(walk: Walk, call: CallSite) -> None:
    if call.arguments and _HAS_POLE_AT_ZERO.fullmatch(call.name):
        note_nonzero(walk, call.arguments[0].value)


def note_nonzero(walk: Walk, value: Value) -> None:
    """A maximum that is used where zero would give an infinity starts above zero on purpose."""
    if value.place and (start := walk.tiny_starts.get(_variable(value.place))):
        walk.magnitudes.add(_variable(value.place))
        walk.summary.seeds = [seed for seed in walk.summary.seeds if seed.site != start.site]


def _variable(place: Place) -> Place:
    """All elements of an array count as one."""
    return Place(place.root, tuple(step for step in place.steps if isinstance(step, str)))


def note_reduction(walk: Walk, call: CallSite) -> None:
    """`thrust::reduce(first, last, FLT_MIN, thrust::maximum<float>())`, and the like."""
    for value, _ in call.arguments if len(call.arguments) > 1 else ():
        start = value.meaning
        if not isinstance(start, Tiny):
            start = walk.tiny_starts.get(_variable(value.place)) if value.place else None
        if start and re.search("(?i)reduce|scan|accumulate", call.name):
            texts = " ".join(each.site.expanded for each in call.arguments)
            if _NAMES_A_MAXIMUM.search(texts) and not _NAMES_A_MAGNITUDE.search(texts):
                walk.summary.seeds.append(Seed(start.site, start.type_name, call.name_site))


def note_conversion(walk: Walk, value: Value, type: Type, site: Site) -> None:
    """To an integer."""
    if (
        value.fixed
        and value.number is not None
        and math.isinf(value.number)
        and type.kind is not TypeKind.BOOL
    ):
        walk.summary.seeds.append(Seed(site, type.name, site, is_infinite=True))
