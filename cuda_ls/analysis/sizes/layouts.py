"""When one type's size may stand for another's."""

from cuda_ls.flow.symbolic import Operation, SizeOf, SymInt, of
from cuda_ls.sema.types import Type, TypeKind


def is_byte(type: Type) -> bool:
    return type.size == 1


def is_part(part: Type, whole: Type) -> bool:
    """One may be counted in units of the other, as floats are in a `float4` or in a struct."""
    leaves, own = whole.leaves, part.leaves
    if (
        not whole.record
        or leaves is None
        or own is None
        or (len(leaves) == 1 and (whole.size or 0) % (part.size or 1))
    ):
        return False
    return {_representation(leaf) for leaf in own} <= {_representation(leaf) for leaf in leaves}


def _representation(scalar: Type) -> tuple[TypeKind, str, int | None]:
    """Scalars with equal results hold the same bits for the same everyday values."""
    kind = TypeKind.SIGNED if scalar.is_integer else scalar.kind
    return kind, scalar.name if kind is TypeKind.HALF else "", scalar.size


def same_layout(first: Type, second: Type) -> bool:
    if first.key == second.key:
        return True
    if first.record or second.record:
        return first.size == second.size
    # Sixteen-bit floats and pointers are commonly kept in plain integers.
    kinds = {first.kind, second.kind}
    is_carried = bool(kinds & {TypeKind.HALF, TypeKind.POINTER}) and (first.is_integer or second.is_integer)
    return _representation(first) == _representation(second) or (is_carried and first.size == second.size)


def sole_sizeof(count: SymInt) -> tuple[SizeOf, SymInt] | None:
    """For a count of the form `n * sizeof(T)`: the `sizeof`, and `n`."""
    if not count.sizeofs:
        return None
    quotient = count.over(of(count.sizeofs[0]))
    return (count.sizeofs[0], quotient) if quotient and not quotient.sizeofs else None


def makes_up(count: SymInt, counted: Type, element: Type) -> bool:
    """The count has a factor, or a division, that converts between the two sizes."""
    small, large = sorted((counted.size or 1, element.size or 1))
    if any(isinstance(atom, Operation) and atom.name in ("/", ">>") for atom in count.atoms):
        return True
    return large % small == 0 and large // small in count.factors and counted.size == small
