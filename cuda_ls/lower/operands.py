"""A lowered expression, and how it is read and written."""

from __future__ import annotations

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, Kind, Scalar
from cuda_ls.lower import code
from cuda_ls.lower.layouts import UNSEEN, Bits, Part, is_object, scalar_of
from cuda_ls.lower.pointers import moved, unsized
from cuda_ls.sema.context import Typed
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.types import UNKNOWN, VOID, Constant, Type, TypeKind, pointer_to
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct


class Unsupported(Exception):
    """The expression around it becomes opaque. Its argument is the reason."""


@struct
class Operand:
    """Either its value or its address is evaluated, and only once."""

    type: Type
    """Never a reference."""
    site: Site | None
    value: ir.Expression | None = None
    """None for what has to be loaded from its address, and for a struct or an array."""
    address: ir.Expression | None = None
    is_lvalue: bool = False
    variable: ir.Variable | None = None
    """The register that it names, or the temporary that holds a struct which nothing else refers to."""
    bits: Bits | None = None

    @property
    def typed(self) -> Typed:
        is_null = not self.is_lvalue and self.type.key in _NULL_TYPES and code.integer_in(self.value) == 0
        if is_null and self.site and self.type.is_integer:
            is_null = not self.site.expanded.isidentifier()  # A template's argument is no literal.
        return Typed(self.type, self.is_lvalue, is_null)

    @property
    def constant(self) -> Constant | None:
        value = self.value
        if isinstance(value, ir.Constant) and self.type.is_arithmetic and not isinstance(value.value, str):
            return Constant(self.type, value.value)
        return None

    def at(self, site: Site | None) -> Operand:
        """Another mention of the same variable."""
        value = self.value
        if isinstance(value, ir.Read):
            value = ir.Read(value.type, value.variable, site=site)
        return Operand(self.type, site, value, self.address, self.is_lvalue, self.variable, self.bits)


_NULL_TYPES = ("int", "long", "long (32)", "unsigned int", "unsigned long", "void*")


@struct
class Braced(Operand):
    """An initialiser list, which has no type until it meets one."""

    elements: list[Operand] | None = None
    """None if they are too many, or not seen."""
    designators: list[str | None] | None = None


@struct
class Named(Operand):
    """The name of a function. It has a value if it stands for only one."""

    instances: list[Instance] | None = None


@struct
class Text(Operand):
    """A string literal."""

    content: bytes | None = None
    """With the closing zero."""


def rvalue(type: Type, value: ir.Expression, site: Site | None) -> Operand:
    return Operand(type.unqualified, site, value)


def number(type: Type, value: int | float, site: Site | None) -> Operand:
    return Operand(type.unqualified, site, code.constant(scalar_of(type) or UNSEEN, value, site))


def void(statements: list[ir.Node], site: Site | None) -> Operand:
    return Operand(VOID, site, ir.Sequence(None, statements, code.NOTHING, site=site))


def unseen_value(reason: str, site: Site | None, type: Type = UNKNOWN) -> Operand:
    return Operand(type, site, ir.Opaque(scalar_of(type), reason, [], [], site=site))


def in_register(type: Type, variable: ir.Variable, site: Site | None) -> Operand:
    address = None if type.is_unseen else ir.Address(POINTER, variable, site=site)
    return Operand(type, site, code.read(variable, site), address, True, variable)


def in_memory(type: Type, address: ir.Expression, site: Site | None) -> Operand:
    """`*&x` is `x`, which may so stay in a register."""
    target = address.target if isinstance(address, ir.Address) else None
    if isinstance(target, ir.Variable) and target.type and target.type == scalar_of(type):
        return in_register(type, target, site)
    return Operand(type, site, None, address, True)


def new_variable(type: Type, name: str, site: Site | None) -> tuple[ir.Variable, Operand]:
    scalar = scalar_of(type)
    variable = ir.Variable(name, scalar, type.size, site)
    if scalar:
        return variable, in_register(type, variable, site)
    return variable, Operand(type, site, None, ir.Address(POINTER, variable, site=site), True)


def temporary(type: Type, variable: ir.Variable, statements: list[ir.Node], site: Site | None) -> Operand:
    """A struct, which the statements build in the variable."""
    address = code.after([ir.Declare(variable, site=site), *statements], ir.Address(POINTER, variable))
    return Operand(type, site, None, address, variable=variable)


def part_of(owner: Operand, part: Part, site: Site | None) -> Operand:
    """A reference member is the pointer that it is stored as."""
    address = code.displaced(address_of(owner), part.offset, site)
    if part.type.size is None and not part.type.record:  # Its neighbours would be in its way.
        address = ir.Opaque(POINTER, unsized(part.type), [address], [], site=site)
    type = pointer_to(part.type.value_type) if part.type.kind is TypeKind.REFERENCE else part.type
    return Operand(
        type.qualified(owner.type.qualifiers), site, None, address, owner.is_lvalue, bits=part.bits
    )


def element_of(array: Operand, index: ir.Expression) -> Operand:
    element = array.type.inner or UNKNOWN
    address = moved(address_of(array), index, element, array.site, extent=array.type.length)
    return Operand(element, array.site, None, address, True)


def load(operand: Operand) -> ir.Expression:
    """An array gives its address."""
    if operand.value:
        return operand.value
    type, address, site = operand.type, operand.address, operand.site
    if address and type.kind is TypeKind.ARRAY:
        return address
    scalar = scalar_of(type)
    if address is None or scalar is None:
        raise Unsupported(f"a value of `{type}` is not understood here")
    if type.is_unseen:
        reason = address.reason if isinstance(address, ir.Opaque) else f"the type `{type}` is unseen"
        return ir.Opaque(scalar, reason, [address], [], site=site)
    loaded = ir.Load(scalar, address, type.is_volatile, site=site)
    return _extracted(loaded, scalar, operand.bits, site) if operand.bits else loaded


def _extracted(unit: ir.Expression, scalar: Scalar, bits: Bits, site: Site | None) -> ir.Expression:
    """Up and down again, which extends the sign."""
    wide = Scalar(Kind.SIGNED if scalar.kind is Kind.SIGNED else Kind.UNSIGNED, 8)
    raw = code.cast(unit, wide)
    up = ir.Binary(wide, ir.Operator.SHIFT_LEFT, raw, code.size(64 - bits.shift - bits.width), site=site)
    down = ir.Binary(wide, ir.Operator.SHIFT_RIGHT, up, code.size(64 - bits.width), site=site)
    return code.cast(down, scalar)


def store(target: Operand, value: ir.Expression, site: Site | None) -> ir.Expression:
    """Of a scalar that has the target's type. `site` is the whole assignment's."""
    if target.variable:
        return ir.Write(value.type, target.variable, value, site=site)
    if target.type.is_unseen:
        inputs = [target.address or load(target), value]
        reason = (
            inputs[0].reason if isinstance(inputs[0], ir.Opaque) else f"the type `{target.type}` is unseen"
        )
        return ir.Opaque(UNSEEN, reason, inputs, [], site=site)
    if target.address is None:
        raise Unsupported("the target of an assignment is not understood")
    if target.bits:
        return _inserted(target.address, value, target.bits, target.site)
    return ir.Store(value.type, target.address, value, target.type.is_volatile, site=target.site)


def _inserted(address: ir.Expression, value: ir.Expression, bits: Bits, site: Site | None) -> ir.Expression:
    scalar = value.type or UNSEEN
    unit = Scalar(Kind.UNSIGNED, scalar.size)
    setup: list[ir.Node] = []
    given = code.reusable(code.cast(value, unit), setup)
    address = code.reusable(address, setup)
    mask = (1 << bits.width) - 1 << bits.shift
    moved = ir.Binary(unit, ir.Operator.SHIFT_LEFT, given, code.size(bits.shift), site=site)
    field = ir.Binary(unit, ir.Operator.AND, moved, code.constant(unit, mask), site=site)
    setup.append(ir.Update(unit, address, ir.Operator.AND, code.constant(unit, ~mask), site=site))
    stored = ir.Update(unit, address, ir.Operator.OR, field, site=site)
    return code.after(setup, _extracted(stored, scalar, bits, site))


def address_of(operand: Operand) -> ir.Expression:
    """A value that has none is put into a temporary."""
    if operand.address and not operand.bits:
        return operand.address
    if operand.type.is_unseen:
        reason = f"the type `{operand.type}` is unseen"
        return ir.Opaque(POINTER, reason, [load(operand)], [], site=operand.site)
    if operand.is_lvalue and not operand.type.is_const:
        raise Unsupported("an address is not understood")
    return address_of_copy(operand)


def address_of_copy(operand: Operand) -> ir.Expression:
    value = load(operand)
    variable = code.new_register(value.type)
    return code.after([ir.Declare(variable, value, site=operand.site)], ir.Address(POINTER, variable))


def effects_of(operand: Operand) -> list[ir.Node]:
    if isinstance(operand, Braced):
        return [effect for element in operand.elements or () for effect in effects_of(element)]
    evaluated = operand.value or operand.address
    return code.effects_of(evaluated) if evaluated else []


def after(statements: list[ir.Node], operand: Operand) -> Operand:
    if not statements:
        return operand
    value, address = (part and code.after(statements, part) for part in (operand.value, operand.address))
    kept = operand.variable if is_object(operand.type) else None
    return Operand(operand.type, operand.site, value, address, operand.is_lvalue, kept, operand.bits)


def reusable(operand: Operand, setup: list[ir.Node]) -> Operand:
    """The same object or value, in a form that may be repeated after `setup`, which this adds to."""
    type, site = operand.type, operand.site
    if operand.variable and operand.value:
        return operand
    if operand.address:
        address = code.reusable(operand.address, setup)
        return Operand(type, site, None, address, operand.is_lvalue, bits=operand.bits)
    return Operand(type, site, code.reusable(load(operand), setup))
