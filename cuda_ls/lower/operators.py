"""The built-in operators on operands that are lowered already, and the project's overloads of them."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import BOOL as BOOL_SCALAR
from cuda_ls.ir.types import INT64, POINTER
from cuda_ls.lower import code, operands, places, unseen
from cuda_ls.lower.conversions import as_index, as_scalar, condition, conversion_function, convert
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import UNSEEN, is_number, is_number_like, scalar_of
from cuda_ls.lower.operands import Operand, Unsupported, load, number, rvalue
from cuda_ls.lower.pointers import moved, stride_of
from cuda_ls.lower.primitives import intrinsic
from cuda_ls.sema import arithmetic
from cuda_ls.sema.arithmetic import COMPARISONS, SHIFTS, promoted
from cuda_ls.sema.calls import free_operators_for, methods_for
from cuda_ls.sema.context import Typed
from cuda_ls.sema.conversions import Rank, conversion
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.templates import parameter_types
from cuda_ls.sema.types import BOOL, BUILTIN, FLOAT, INT, UNKNOWN, Type, TypeKind
from cuda_ls.syntax.items import Site

_NUMBERS = BUILTIN.keys() - {"void"}
_OPERATORS = {operator.value: operator for operator in ir.Operator}


def overloaded(frame: Frame, operator: str, given: list[Operand], site: Site | None) -> Operand | None:
    """None if the built-in operator applies."""
    if not any(operand.type.record or operand.type.enumeration for operand in given):
        return None
    name, typed = f"operator{operator}", [operand.typed for operand in given]
    methods = methods_for(frame.context, typed[0], name, (), typed[1:])
    free = [] if operator in ("=", "[]") else free_operators_for(frame.context, name, typed)
    is_enum = not any(operand.type.record for operand in given)
    free = [
        each for each in free if _worst(frame, each, typed) <= (Rank.EXACT if is_enum else Rank.USER_DEFINED)
    ]
    if methods and not (free and _worst(frame, free[0], typed) < _worst(frame, methods[0], typed[1:])):
        return frame.invoke(_only(methods), given[0], given[1:], site)
    if free and not (_worst(frame, free[0], typed) is Rank.USER_DEFINED and _are_numbers(frame, given)):
        return frame.invoke(_only(free), None, given, site)
    return None


def _only(candidates: list[Instance]) -> Instance:
    if len(candidates) > 1:
        raise Unsupported(f"it is not clear which `{candidates[0].function.name}` is meant")
    return candidates[0]


def _worst(frame: Frame, instance: Instance, arguments: list[Typed]) -> Rank:
    pairs = zip(arguments, parameter_types(frame.context, instance), strict=False)
    found = [conversion(frame.context, argument, type) for argument, type in pairs]
    return max((each.rank if each else Rank.ILL_FORMED for each in found), default=Rank.EXACT)


def _are_numbers(frame: Frame, given: list[Operand]) -> bool:
    return all(not each.type.record or conversion_function(frame, each.type, None) for each in given)


def common_type(left: Type, right: Type) -> Type:
    if left.key == right.key and not left.is_integer and is_number(left):
        return left.unqualified
    if left.is_arithmetic and right.is_arithmetic:
        return arithmetic.common_type(left, right)
    return arithmetic.common_type(*(FLOAT if type.kind is TypeKind.HALF else type for type in (left, right)))


def operand_type(operand: Operand) -> Type:
    """A bit-field that `int` can hold is promoted to it."""
    return INT if operand.bits and operand.bits.width < 32 else operand.type


def binary(frame: Frame, operator: str, left: Operand, right: Operand, site: Site | None) -> Operand:
    if left.type.key in _NUMBERS and right.type.key in _NUMBERS and operator in _OPERATORS:
        return _on_numbers(frame, operator, left, right, site)
    return overloaded(frame, operator, [left, right], site) or _built_in(frame, operator, left, right, site)


def _built_in(frame: Frame, operator: str, left: Operand, right: Operand, site: Site | None) -> Operand:
    if operator == ",":
        return operands.after(operands.effects_of(left), right)
    if operator in ("&&", "||"):
        return logical(operator == "&&", condition(frame, left), condition(frame, right), site)
    pair = next((each.type for each in (left, right) if is_number_like(each.type)), None)
    if pair and not left.type.is_unseen:
        return intrinsic(
            frame, Primitive.UNKNOWN, BOOL if operator in COMPARISONS else pair, [left, right], site
        )
    if (left.type.is_unseen and not right.type.inner) or (right.type.is_unseen and not left.type.inner):
        return _with_unseen(operator, left, right, site)
    left, right = as_scalar(frame, left), as_scalar(frame, right)
    if left.type.inner or right.type.inner:
        return _on_pointers(frame, operator, left, right, site)
    if not (is_number(left.type) and is_number(right.type) and operator in _OPERATORS):
        raise Unsupported(f"`{operator}` on `{left.type}` and `{right.type}` is not understood")
    return _on_numbers(frame, operator, left, right, site)


def logical(is_and: bool, left: ir.Expression, right: ir.Expression, site: Site | None) -> Operand:
    if (known := code.integer_in(left)) is not None:
        return rvalue(BOOL, right if bool(known) == is_and else left, site)
    return rvalue(BOOL, ir.Logical(BOOL_SCALAR, is_and, left, right, site=site), site)


def _with_unseen(operator: str, left: Operand, right: Operand, site: Site | None) -> Operand:
    """It may be a stream, which `>>` reads into the right operand."""
    unknown = left if left.type.is_unseen else right
    operation = unseen.Unseen(unseen.why_unknown(unknown), site)
    operation.reads(left)
    if operator == ">>" and left.type.is_unseen:
        operation.takes(right, by_reference=True)
    else:
        operation.reads(right)
    return operation.result(BOOL if operator in COMPARISONS else UNKNOWN)


def _on_numbers(frame: Frame, operator: str, left: Operand, right: Operand, site: Site | None) -> Operand:
    first = left.constant
    known = arithmetic.binary(operator, first, second) if first and (second := right.constant) else None
    if known and isinstance(known.value, (int, float)):
        return number(known.type, known.value, site)
    if operator in SHIFTS:
        type, other = promoted(operand_type(left)), promoted(right.type)
    else:
        type = other = common_type(operand_type(left), operand_type(right))
    result = BOOL if operator in COMPARISONS else type
    values = convert(frame, left, type), convert(frame, right, other)
    return rvalue(result, ir.Binary(scalar_of(result), _OPERATORS[operator], *values, site=site), site)


def _on_pointers(frame: Frame, operator: str, left: Operand, right: Operand, site: Site | None) -> Operand:
    if operator in COMPARISONS:
        first, second = (code.cast(load(operand), POINTER) for operand in (left, right))
        return rvalue(BOOL, ir.Binary(BOOL_SCALAR, ir.Operator(operator), first, second, site=site), site)
    if operator not in ("+", "-") or (operator == "-" and not left.type.inner):
        return _with_unseen(operator, left, right, site)
    if left.type.inner and right.type.inner:
        return _distance(load(left), load(right), left.type.inner, site)
    pointer, index = (left, right) if left.type.inner else (right, left)
    element, sign = pointer.type.inner or UNKNOWN, 1 if operator == "+" else -1
    return rvalue(pointer.type, moved(load(pointer), as_index(frame, index), element, site, sign), site)


def _distance(end: ir.Expression, start: ir.Expression, element: Type, site: Site | None) -> Operand:
    stride = stride_of(element)
    value: ir.Expression = ir.Binary(
        INT64, ir.Operator.SUBTRACT, code.cast(end, INT64), code.cast(start, INT64), site=site
    )
    if not stride:
        value = ir.Opaque(INT64, f"the size of `{element}` is unknown", [value], [], site=site)
    elif stride > 1:
        value = ir.Binary(INT64, ir.Operator.DIVIDE, value, ir.Constant(INT64, stride), site=site)
    return rvalue(BUILTIN["long"], value, site)


def unary(frame: Frame, operator: str, operand: Operand, site: Site | None) -> Operand:
    """Any but `++` and `--`."""
    if found := overloaded(frame, operator, [operand], site):
        return found
    if operator == "&":
        return places.address(operand, site)
    if operator == "*":
        return places.dereference(frame, operand, site)
    if operator == "!":
        value = condition(frame, operand)
        known = code.integer_in(value)
        return (
            rvalue(BOOL, ir.Not(BOOL_SCALAR, value, site=site), site)
            if known is None
            else number(BOOL, not known, site)
        )
    if operand.type.is_unseen or is_number_like(operand.type):
        return intrinsic(frame, Primitive.UNKNOWN, operand.type, [operand], site)
    return _sign(frame, operator, as_scalar(frame, operand), site)


def _sign(frame: Frame, operator: str, operand: Operand, site: Site | None) -> Operand:
    known = arithmetic.unary(operator, operand.constant) if operand.constant else None
    if known and isinstance(known.value, (int, float)):
        return number(known.type, known.value, site)
    type = promoted(operand_type(operand))
    value, scalar = convert(frame, operand, type), scalar_of(type) or UNSEEN
    if operator == "-":
        value = ir.Binary(scalar, ir.Operator.SUBTRACT, code.constant(scalar, 0), value, site=site)
    elif operator == "~":
        value = ir.Binary(scalar, ir.Operator.XOR, value, code.constant(scalar, -1), site=site)
    return rvalue(type, value, site)
