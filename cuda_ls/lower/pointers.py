"""Pointer arithmetic, also where the size of an element is unknown."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax.items import Site


def unsized(type: Type) -> str:
    if type.element.kind is TypeKind.OPAQUE:
        return f"the type `{type.element}` is unseen"
    return "a type is unknown" if type.element.is_unseen else f"the size of `{type}` is unknown"


def stride_of(element: Type) -> int | None:
    return 1 if element.kind is TypeKind.VOID else element.size


def somewhere_in(
    base: ir.Expression, inputs: list[ir.Expression], element: Type, site: Site | None
) -> ir.Opaque:
    """The address of an element whose size is unknown. What is written there is not followed."""
    reason = unsized(element)
    if element.is_const:
        return ir.Opaque(POINTER, reason, [base, *inputs], [], site=site)
    return ir.Opaque(POINTER, reason, inputs, [base], site=site)


def moved(
    pointer: ir.Expression,
    index: ir.Expression,
    element: Type,
    site: Site | None,
    sign: int = 1,
    extent: int | None = None,
) -> ir.Expression:
    stride = stride_of(element)
    if stride is None:
        return somewhere_in(pointer, [index], element, site)
    return ir.Offset(POINTER, pointer, index, sign * stride, extent or None, site=site)
