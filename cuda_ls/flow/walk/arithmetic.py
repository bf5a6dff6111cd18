"""C++'s arithmetic: result types, symbolic sizes, and which steps are carried out in `double`."""

import operator
from collections.abc import Callable

from cuda_ls.cuda.features import HALF_OPERATOR
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.marks import MAGNITUDE, Division, Loaded, Mark, Product, Ratio
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.symbolic import ONE, ZERO, Narrowing, Symbol, SymInt, operate, unknown
from cuda_ls.flow.values import DoubleOperation, Operand, Value, unknown_value
from cuda_ls.flow.walk.conversions import note_widening, ratio_of, scaled
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.walk.extrema import of_comparison
from cuda_ls.flow.wrapping import as_operand
from cuda_ls.sema.arithmetic import COMPARISONS, result_type, to_float
from cuda_ls.sema.types import BOOL, DOUBLE, FLOAT, UNKNOWN, Type, TypeKind
from cuda_ls.syntax.items import Site

_REAL_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_INTEGER_OPERATORS = {*COMPARISONS, *_REAL_OPERATORS, "%", "<<", ">>", "&", "|", "^", "min", "max"}
_SEE_WRAPPING = {*COMPARISONS, "/", "%", ">>", "min", "max"}


def binary(walk: Walk, name: str, left: Operand, right: Operand, site: Site) -> Value:
    a, b = left.value, right.value
    if a.type.kind == b.type.kind == TypeKind.HALF:
        walk.note_use(UseKind.KEYWORD, HALF_OPERATOR, site, operand=a.type)
        return unknown_value(BOOL if name in COMPARISONS else a.type)
    if a.type.kind is TypeKind.REAL or b.type.kind is TypeKind.REAL:
        return _real(walk, name, left, right, site)
    if name in ("+", "-") and a.pointer and not b.pointer:
        count = b.integer if name == "+" or b.integer is None else ZERO - b.integer
        return Value(a.type.decayed, pointer=scaled(a.pointer, a.type.inner, count))
    if name == "+" and b.pointer and not a.pointer:
        return binary(walk, name, right, left, site)
    type = _integer_result(name, a.type, b.type)
    if a.integer is None or b.integer is None or name not in _INTEGER_OPERATORS:
        result = unknown_value(type)
    else:
        result = Value(type, _compute(walk, name, a, b, type, site), fixed=a.fixed and b.fixed)
        if walk.on_device:
            result.meaning = _product(walk, name, left, right, result, site)
        elif name in ("/", ">>", "max"):
            result.meaning = _division(name, left, right, site)
    if a.statuses or b.statuses:
        result.statuses = a.statuses | b.statuses
        walk.summary.statuses.families.update(
            family for value in (a, b) if (family := value.type.family) and not value.statuses
        )
    return result


def _compute(walk: Walk, name: str, a: Value, b: Value, type: Type, site: Site) -> SymInt:
    assert a.integer is not None and b.integer is not None
    if walk.on_device and name in _SEE_WRAPPING:
        common = _integer_result(">>" if name == ">>" else "+", a.type, b.type)
        size = operate(name, as_operand(a.integer, common), as_operand(b.integer, common))
    else:
        size = operate(name, a.integer, b.integer)
    is_host_product = name in ("*", "<<") and type.size == 4 and not walk.on_device
    if is_host_product and (size.has_inputs or (size.constant or 0) >= 2**31):
        return size.narrowed(Narrowing(site, size, type, is_stored=False))
    return unknown() if type.kind is TypeKind.UNSIGNED and (size.constant or 0) < 0 else size


def _division(name: str, left: Operand, right: Operand, site: Site) -> Division | None:
    """The mark for a result in host code that was rounded down."""
    a, b = left.value, right.value
    assert a.integer is not None and b.integer is not None
    if name == "/" or (name == ">>" and b.constant is not None and 0 <= b.constant < 32):
        divisor = b.integer if name == "/" else operate("<<", ONE, b.integer)
        return Division(site, a.integer, divisor, (left.site, right.site))
    if name == "max" and 1 in (a.constant, b.constant):  # `max(1, n / block)` is still rounded down.
        return next((mark for mark in (a.meaning, b.meaning) if isinstance(mark, Division)), None)
    return None


def _product(
    walk: Walk, name: str, left: Operand, right: Operand, result: Value, site: Site
) -> Product | None:
    """The 32-bit product within a result. Notes where one meets 64 bits."""
    widths = left.value.type.size, right.value.type.size
    if widths in ((4, 8), (8, 4)) and left.value.type.is_integer and right.value.type.is_integer:
        narrow, wide = (left, right) if widths[0] == 4 else (right, left)
        if name in ("+", "-", "*") and not walk.is_in_subscript:
            note_widening(walk, *narrow)
        elif name in COMPARISONS and name[0] in "<>":
            walk.act(ActionKind.COMPARES, name, site, [narrow, wide])
    if result.type.size != 4 or result.integer is None or result.integer.constant is not None:
        return None
    inner = next((value.meaning for value, _ in (left, right) if type(value.meaning) is Product), None)
    if name == "*":
        first = inner.first_factor if inner and left.site.contains(inner.site) else left.site
        return Product(site, result.integer, result.type.kind is TypeKind.SIGNED, first)
    return inner if name in ("+", "-") else None


def _integer_result(name: str, left: Type, right: Type) -> Type:
    is_difference = left.kind is right.kind is TypeKind.POINTER
    is_known = name in COMPARISONS or is_difference or (left.is_integer and right.is_integer)
    return result_type(name, left, right) if is_known else UNKNOWN


def real_result(operands: list[Operand]) -> Type:
    """The widest floating type among arithmetic operands; unknown if any is something else."""
    found = [operand.value.type for operand in operands]
    if not all(type.kind is TypeKind.REAL or type.is_integer for type in found):
        for operand in operands:
            if operand.value.operation:
                operand.value.operation.sink = UNKNOWN
        return UNKNOWN
    reals = [operand.value for operand in operands if operand.value.type.kind is TypeKind.REAL]
    # A variable's type tells more than a literal's: it may be named through a typedef.
    return max(reals, key=lambda value: (value.type.size, value.number is None)).type if reals else DOUBLE


def _real(walk: Walk, name: str, left: Operand, right: Operand, site: Site) -> Value:
    operands = [left, right]
    type = real_result(operands)
    if type is UNKNOWN:
        return unknown_value(BOOL if name in COMPARISONS else UNKNOWN)
    if name == "/":
        for observer in walk.observers:
            observer.on_division(walk, right.value)
    a, b = left.value.real, right.value.real
    result = unknown_value(BOOL) if name in COMPARISONS else Value(type)
    if a is not None and b is not None and name in _REAL_OPERATORS and (b or name != "/"):
        value = _REAL_OPERATORS[name](a, b)
        result.number = to_float(value) if type.key == FLOAT.key else value
        result.fixed = left.value.fixed and right.value.fixed
    if name in COMPARISONS:
        _compare(result, name, left, right)
    else:
        result.meaning = _real_mark(walk, name, left, right)
    if type.is_double:
        note_double(walk, result, name, operands, site)
    return result


def _compare(result: Value, name: str, left: Operand, right: Operand) -> None:
    result.meaning = of_comparison(name, left.value, right.value)
    loaded = next((value.meaning for value, _ in (left, right) if type(value.meaning) is Loaded), None)
    if loaded and result.integer and type(symbol := result.integer.atom) is Symbol:
        symbol.depends = loaded.offset


def _real_mark(walk: Walk, name: str, left: Operand, right: Operand) -> Mark | None:
    a, b = left.value, right.value
    if (name == "*" and a.place and a.place == b.place) or (
        name != "-" and a.meaning is b.meaning is MAGNITUDE
    ):
        return MAGNITUDE
    if walk.on_device:
        return a.meaning if type(a.meaning) is Loaded else b.meaning if type(b.meaning) is Loaded else None
    first, second = ratio_of(a), ratio_of(b)
    if first is None or second is None or name not in ("*", "/"):
        return None
    upper, lower = second[:2] if name == "*" else second[1::-1]
    return Ratio(first.dividend * upper, first.divisor * lower)


def note_double(
    walk: Walk, result: Value, name: str, operands: list[Operand], site: Site, is_call: bool = False
) -> None:
    if not walk.on_device:
        return
    is_constant = all(operand.value.real is not None for operand in operands)
    result.operation = DoubleOperation(
        name, site, list(operands), is_constant, is_call, guards=walk.state.guards, region=walk.region
    )
    for observer in walk.observers:
        observer.on_double_operation(walk, result.operation)
    for operand in operands:
        if operand.value.operation and operand.value.type.is_double:
            operand.value.operation.parent = result.operation
