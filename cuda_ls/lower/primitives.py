"""The machine's primitives, on operands of any type."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Layout, Space
from cuda_ls.lower import code, operands, unseen
from cuda_ls.lower.copies import is_plain
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import materialize, needs_construction
from cuda_ls.lower.layouts import is_object, scalar_of, scalars_of
from cuda_ls.lower.operands import Operand, Text, Unsupported, address_of, after, load, number, rvalue
from cuda_ls.sema.types import BOOL, BUILTIN, INT, SIZE_T, Type, TypeKind, pointer_to
from cuda_ls.syntax.items import Site

_NAMED = (Primitive.MATHS, Primitive.REQUIRE, Primitive.TENSOR)
"""They take a string as a name."""


def built_in(frame: Frame, name: str, type: Type, arguments: list[Operand], site: Site | None) -> Operand:
    """What the prelude spells `__ir::name<type>(arguments)`. Those in lower case are done here."""
    if name.isupper():
        return intrinsic(frame, Primitive[name], type, arguments, site)
    if name == "order":
        wait = ir.Opaque(None, "a wait is not followed", [], [], ir.Effect.BARRIER, site=site)
        return operands.void([wait], site)
    if name == "symbol":
        return _symbol(arguments[0], site)
    if name == "heap":
        return number(INT, Space.GLOBAL if frame.on_device else Space.HOST, site)
    if name == "size":
        size = type.size
        return (
            number(SIZE_T, size, site) if size else operands.unseen_value(f"`{type}` is unseen", site, SIZE_T)
        )
    if name == "is_scalar":
        return number(BOOL, not is_object(type), site)
    assert name == "is_plain"
    return number(BOOL, is_plain(frame, type, assigns=False) and not needs_construction(type), site)


def _symbol(symbol: Operand, site: Site | None) -> Operand:
    """The address of a device variable, which old code names by a string."""
    bytes = pointer_to(BUILTIN["char"])
    is_global = isinstance(symbol.address, ir.Address) and isinstance(symbol.address.target, ir.Global)
    pointee = symbol.type.inner if symbol.type.kind is TypeKind.POINTER and not is_global else None
    if pointee and pointee.kind is TypeKind.VOID:
        return rvalue(bytes, load(symbol), site)
    if symbol.is_lvalue and symbol.address and not (pointee and pointee.key == "char" and pointee.is_const):
        return rvalue(bytes, symbol.address, site)
    named = unseen.Unseen("a symbol is not named by its variable", site, ir.Effect.GLOBALS)
    named.takes(symbol, by_reference=False)
    return named.result(bytes)


def intrinsic(
    frame: Frame, primitive: Primitive, type: Type, arguments: list[Operand], site: Site | None
) -> Operand:
    """One that gives a struct is applied to each of its scalars."""
    if type.is_unseen and primitive is not Primitive.UNKNOWN:
        return unseen.operation(f"the type `{type}` is unseen", arguments, type, site)
    setup: list[ir.Node] = []
    if type.record or any(argument.type.record for argument in arguments):
        arguments = [_at_hand(frame, argument, setup) for argument in arguments]
    if not type.record:
        values = [value for argument in arguments for value in _scalars(argument, primitive)]
        return after(setup, rvalue(type, ir.Intrinsic(scalar_of(type), primitive, values, site=site), site))
    variable, place = operands.new_variable(type.unqualified, "", site)
    for offset, scalar in _layout(type):
        values = []
        for argument in arguments:
            if argument.type.key == type.key:
                values.append(ir.Load(scalar, code.displaced(address_of(argument), offset, site), site=site))
            elif argument.type.inner and argument.type.inner.key == type.key:
                values.append(code.displaced(load(argument), offset, site))
            else:
                values += _scalars(argument, primitive)
        value = ir.Intrinsic(scalar, primitive, values, site=site)
        setup.append(ir.Store(scalar, code.displaced(address_of(place), offset, site), value, site=site))
    return operands.temporary(place.type, variable, setup, site)


def _at_hand(frame: Frame, argument: Operand, setup: list[ir.Node]) -> Operand:
    """A struct is read once, as a whole."""
    if not argument.type.record:
        return rvalue(argument.type.decayed, code.reusable(load(argument), setup), argument.site)
    is_local = isinstance(argument.address, ir.Address) and isinstance(argument.address.target, ir.Variable)
    return argument if is_local else operands.reusable(materialize(frame, argument, argument.type), setup)


def _layout(type: Type) -> Layout:
    layout = scalars_of(type)
    if layout is None:
        raise Unsupported(f"`{type}` is too large to follow")
    return layout


def _scalars(argument: Operand, primitive: Primitive) -> list[ir.Expression]:
    if isinstance(argument, Text) and argument.content and primitive in _NAMED:
        return [ir.Constant(None, argument.content[:-1].decode())]
    if not argument.type.record:
        return [load(argument)]
    address, site = address_of(argument), argument.site
    return [
        ir.Load(scalar, code.displaced(address, at, site), site=site) for at, scalar in _layout(argument.type)
    ]
