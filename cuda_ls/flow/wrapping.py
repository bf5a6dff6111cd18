"""What is left of a symbolic integer in a type that may be too small for it."""

from cuda_ls.flow.symbolic import ZERO, Operation, Symbol, SymInt, number, operate
from cuda_ls.sema.types import Type, TypeKind

_LARGE_FACTOR = 2**21
"""A thread's index times a factor this large may not fit in 31 bits."""
_TESTS = frozenset({"<", "==", "!=", "&&", "||"})


def wrapped(size: SymInt, type: Type) -> SymInt:
    """The low bits of an integer, read as a value of the type."""
    if type.size is None or type.kind not in (TypeKind.SIGNED, TypeKind.UNSIGNED):
        return size
    values = 2 ** (8 * type.size)
    lowest = number(-values // 2) if type.kind is TypeKind.SIGNED else ZERO
    return operate("&", size - lowest, number(values - 1)) + lowest


def as_operand(size: SymInt, type: Type) -> SymInt:
    """An integer as a comparison or a division sees it: an unsigned one may have wrapped around.

    Sums and products keep their form until then, and so do counts made of arguments alone, such as `n - 1`.
    """
    varies = size.constant is not None or not all(symbol.is_input for symbol in size.symbols)
    return wrapped(size, type) if type.kind is TypeKind.UNSIGNED and varies and _may_wrap(size) else size


def _may_wrap(size: SymInt) -> bool:
    if size.constant is not None:
        return size.constant < 0
    return any(
        not 0 < factor < _LARGE_FACTOR
        or any(type(atom) is Operation and _may_give_wrap(atom) for atom in monomial)
        for monomial, factor in size.terms.items()
    )


def _may_give_wrap(operation: Operation) -> bool:
    name, left, right = operation
    if name in ("&", "max"):
        return _may_wrap(left) and _may_wrap(right)
    return name not in _TESTS and (_may_wrap(left) or _may_wrap(right))


def in_small_type(size: SymInt, source: Type, target: Type) -> SymInt:
    """Convert an integer to `bool`, or to an integer type of one or two bytes."""
    if source.kind is TypeKind.BOOL or source.key == target.key:
        return size
    atom = size.atom
    if target.kind is TypeKind.BOOL:
        return size if type(atom) is Operation and atom.name in _TESTS else operate("!=", size, ZERO)
    is_within_block = type(atom) is Symbol and atom.name in ("threadIdx", "blockDim")
    fits = target.size == 2 and (is_within_block or source.size == 1)
    return size if fits else wrapped(size, target)
