"""Builds small pieces of IR, and folds them where that is plain."""

from collections.abc import Callable

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import BOOL, INT32, INT64, POINTER, UINT8, UINT64, Kind, Scalar
from cuda_ls.sema.arithmetic import to_float
from cuda_ls.syntax.items import Site

NOTHING = ir.Constant(INT32, 0)
"""The value of a sequence that gives `void`."""


def constant(type: Scalar, value: int | float, site: ir.Site | None = None) -> ir.Constant:
    if type.kind is Kind.FLOAT:
        return ir.Constant(type, to_float(value) if type.size < 8 else float(value), site=site)
    if type.kind is Kind.BOOL:
        return ir.Constant(type, int(value != 0), site=site)
    modulus = 1 << 8 * type.size
    number = int(value) % modulus
    is_negative = type.kind is Kind.SIGNED and number >= modulus // 2
    return ir.Constant(type, number - modulus if is_negative else number, site=site)


def integer_in(code: ir.Node | None) -> int | None:
    return code.value if isinstance(code, ir.Constant) and isinstance(code.value, int) else None


def cast(code: ir.Expression, type: Scalar) -> ir.Expression:
    if code.type == type:
        return code
    if isinstance(code, ir.Constant) and not isinstance(code.value, str):
        is_defined = isinstance(code.value, int) or type.kind is Kind.FLOAT or abs(code.value) < 2**31
        if is_defined:
            return constant(type, code.value, code.site)
    return ir.Convert(type, code, site=code.site)


def read(variable: ir.Variable, site: Site | None = None) -> ir.Read:
    return ir.Read(variable.type, variable, site=site)


def new_register(type: Scalar | None) -> ir.Variable:
    return ir.Variable("", type, type.size if type else None)


def displaced(address: ir.Expression, offset: int, site: Site | None = None) -> ir.Expression:
    if (known := integer_in(address)) is not None:  # As in `offsetof`.
        return constant(POINTER, known + offset, site)
    return ir.Offset(POINTER, address, ir.Constant(INT64, offset), 1, site=site) if offset else address


def after(statements: list[ir.Node], value: ir.Expression) -> ir.Expression:
    return ir.Sequence(value.type, statements, value, site=value.site) if statements else value


def block(statements: list[ir.Node]) -> ir.Node:
    return statements[0] if len(statements) == 1 else ir.Block(statements)


def is_trivial(code: ir.Expression) -> bool:
    """It may be evaluated any number of times, or not at all."""
    if isinstance(code, ir.Offset):
        return isinstance(code.index, ir.Constant) and is_trivial(code.base)
    if isinstance(code, ir.Opaque):
        return not (code.inputs or code.outputs or code.effects)
    return isinstance(code, (ir.Constant, ir.Read, ir.Address))


def saved(code: ir.Expression, setup: list[ir.Node]) -> ir.Expression:
    """Its value as it is once `setup`, which this adds to, has run."""
    variable = new_register(code.type)
    setup.append(ir.Declare(variable, code, site=code.site))
    return ir.Read(code.type, variable, site=code.site)


def reusable(code: ir.Expression, setup: list[ir.Node]) -> ir.Expression:
    """The same value, in a form that may be repeated after `setup`, which this adds to."""
    if isinstance(code, ir.Sequence):
        setup += code.statements
        return reusable(code.value, setup)
    return code if is_trivial(code) else saved(code, setup)


def effects_of(code: ir.Expression) -> list[ir.Node]:
    """What is left of it when its value is not used."""
    if isinstance(code, ir.Sequence):
        return [*code.statements, *effects_of(code.value)]
    return [] if is_trivial(code) else [code]


def unknown(type: Scalar | None, inputs: list[ir.Expression], site: Site | None) -> ir.Expression:
    return ir.Intrinsic(type, Primitive.UNKNOWN, inputs, site=site)


def zeros(address: ir.Expression, size: ir.Expression, site: Site | None) -> ir.Node:
    return ir.Intrinsic(None, Primitive.FILL, [address, ir.Constant(UINT8, 0), size], site=site)


def size(number: int) -> ir.Constant:
    return constant(UINT64, number)


def times(count: ir.Expression, factor: int, site: Site | None) -> ir.Expression:
    type = count.type or UINT64
    if (known := integer_in(count)) is not None:
        return constant(type, known * factor, site)
    if factor == 1:
        return count
    return ir.Binary(type, ir.Operator.MULTIPLY, count, constant(type, factor), site=site)


def repeat(
    count: ir.Expression, body: Callable[[ir.Expression], list[ir.Node]], site: Site | None
) -> list[ir.Node]:
    """A loop whose body is given the index."""
    index = new_register(UINT64)
    setup: list[ir.Node] = [ir.Declare(index, size(0), site=site)]
    test = ir.Binary(BOOL, ir.Operator.LESS, read(index), reusable(cast(count, UINT64), setup), site=site)
    step = ir.Write(UINT64, index, ir.Binary(UINT64, ir.Operator.ADD, read(index), size(1)), site=site)
    return [*setup, ir.Loop(test, block(body(read(index))), step, site=site)]
