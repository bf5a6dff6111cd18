"""Copies between buffers of different element types."""

from cuda_ls.analysis.sizes.faults import SMALL_COUNT, Fault, FaultKind, Memory
from cuda_ls.analysis.sizes.layouts import is_byte, same_layout
from cuda_ls.analysis.sizes.zeroing import OnlyZeroed
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.types import Type, TypeKind


def type_mismatch(summary: Summary, transfer: Transfer, known: list[Memory]) -> Fault | None:
    if transfer.effect is not Effect.COPIES or len(known) != 2:
        return None
    destination, source = known
    if not _are_different_scalars(destination.element, source.element):
        return None
    is_same_size = destination.size == source.size
    if is_same_size and summary.facts(OnlyZeroed).get(source.pointer.target.root):
        return None  # Zero is the same bits in every type.
    count = transfer.count.value.constant
    is_small = (
        destination.pointer.is_object
        or source.pointer.is_object
        or (count is not None and count <= SMALL_COUNT)
    )
    if not transfer.name.startswith("cu") and (is_small or is_same_size):
        return None  # `memcpy` is how C++ reinterprets bits.
    return Fault(FaultKind.TYPE_MISMATCH, transfer, destination, source)


def _are_different_scalars(first: Type, second: Type) -> bool:
    """Each is made of one kind of number, and the two kinds hold different bits."""
    if same_layout(first, second):
        return False
    mine, theirs = _sole_number(first), _sole_number(second)
    return bool(mine and theirs and not same_layout(mine, theirs))


def _sole_number(type: Type) -> Type | None:
    leaves = type.leaves or []
    is_number = len(leaves) == 1 and not is_byte(leaves[0]) and leaves[0].kind is not TypeKind.POINTER
    return leaves[0] if is_number else None
