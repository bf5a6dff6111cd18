"""`=`, `+=` and its kin, `++` and `--`."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import INT64
from cuda_ls.lower import code, operands
from cuda_ls.lower.conversions import as_index, as_scalar, convert
from cuda_ls.lower.copies import copy_object, is_copy
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import referred
from cuda_ls.lower.layouts import is_number, is_object, scalar_of
from cuda_ls.lower.operands import Braced, Operand, Unsupported, after, load, number, rvalue, store, void
from cuda_ls.lower.operators import binary, common_type, overloaded
from cuda_ls.lower.pointers import stride_of
from cuda_ls.sema.arithmetic import SHIFTS, promoted
from cuda_ls.sema.types import INT, TypeKind
from cuda_ls.syntax.items import Site


def assign(frame: Frame, target: Operand, source: Operand, site: Site | None, is_used: bool) -> Operand:
    is_implicit = is_copy(target.type, source) or isinstance(source, Braced)
    if not is_implicit and (found := overloaded(frame, "=", [target, source], site)):
        return found
    if not is_object(target.type):
        return _stored(target, store(target, convert(frame, source, target.type), site), site)
    setup: list[ir.Node] = []
    source = referred(frame, source, target.type.unqualified)
    target = operands.reusable(target, setup) if is_used else target
    setup += copy_object(frame, target, source, assigns=True)
    return after(setup, target) if is_used else void(setup, site)


def _stored(target: Operand, write: ir.Expression, site: Site | None) -> Operand:
    """The result is the target itself, which only a reference can tell from its value."""
    is_simple = target.address is not None and code.is_trivial(target.address) and not target.bits
    address = code.after([write], target.address) if target.address and is_simple else None
    return Operand(target.type, site, write, address, is_lvalue=True)


def compound(frame: Frame, operator: str, target: Operand, source: Operand, site: Site | None) -> Operand:
    if found := overloaded(frame, f"{operator}=", [target, source], site):
        return found
    if update := _update(frame, operator, target, source, site):
        return _stored(target, update, site)
    if target.type.record and target.type.members:
        raise Unsupported(f"`{operator}=` on `{target.type}` is not understood")
    setup: list[ir.Node] = []
    target = operands.reusable(target, setup)
    return after(
        setup, assign(frame, target, binary(frame, operator, target, source, site), site, is_used=True)
    )


def _update(
    frame: Frame, operator: str, target: Operand, source: Operand, site: Site | None
) -> ir.Update | None:
    """None unless the target is a plain scalar in memory."""
    type, address = target.type, target.address
    if (
        target.variable
        or target.bits
        or address is None
        or not (is_number(type) or type.kind is TypeKind.POINTER)
    ):
        return None
    if type.inner:
        stride = stride_of(type.inner)
        if stride is None:
            return None
        value = code.times(code.cast(as_index(frame, source), INT64), stride, site)
    else:
        source = as_scalar(frame, source)
        other = source.type if is_number(source.type) else type
        value = convert(frame, source, promoted(other) if operator in SHIFTS else common_type(type, other))
    return ir.Update(
        scalar_of(type), address, ir.Operator(operator), value, False, type.is_volatile, site=site
    )


def step(frame: Frame, operator: str, target: Operand, site: Site | None, is_used: bool) -> Operand:
    """`operator` is as in the tree."""
    is_postfix, one = operator[0] == "x", number(INT, 1, None)
    if found := overloaded(frame, operator[-2:], [target, one] if is_postfix else [target], site):
        return found
    if not (is_postfix and is_used):
        return compound(frame, operator[-1], target, one, site)
    if update := _update(frame, operator[-1], target, one, site):
        update.gives_previous = True
        return rvalue(target.type, update, site)
    setup: list[ir.Node] = []
    target = operands.reusable(target, setup)
    previous = code.saved(load(target), setup)
    setup += operands.effects_of(compound(frame, operator[-1], target, one, site))
    return after(setup, rvalue(target.type, previous, site))
