"""Allocations that get a pointer where its address is due."""

from collections.abc import Iterator

from cuda_ls.analysis.certainty import Certainty, certainty_of_running
from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import (
    can_run,
)
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import ZERO
from cuda_ls.flow.values import Value
from cuda_ls.sema.types import VOID, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


@for_each(host_functions)
def missing_addresses(program: Program, summary: Summary) -> Iterator[tuple[Transfer, Certainty]]:
    for transfer in filter(can_run, summary.transfers):
        address = transfer.value if transfer.effect is Effect.ALLOCATES else None
        certainty = _certainty_by_value(address.value) if address else Certainty.UNKNOWN
        if address and certainty and not _takes_an_address(address.site):
            certainty = min(certainty, certainty_of_running(summary, transfer))
            if certainty:
                yield transfer, certainty


def _certainty_by_value(address: Value) -> Certainty:
    """That it does not point to a pointer."""
    pointer = address.pointer
    if pointer is None or pointer.is_object:
        return Certainty.UNKNOWN
    element = pointer.element or VOID
    if address.constant == 0 and element.kind is not TypeKind.POINTER and not element.is_unseen:
        return Certainty.CERTAIN
    # Raw bytes, or a place within a block, may be meant to hold the pointer.
    is_data = element.kind in (TypeKind.REAL, TypeKind.HALF) or element.size in (2, 4)
    return Certainty.LIKELY if is_data and pointer.offset == ZERO else Certainty.UNKNOWN


def _takes_an_address(argument: Site) -> bool:
    cursor = cursor_at(argument)
    return cursor is None or any(
        isinstance(part.node, tree.Unary) and part.operator == "&" for part in cursor.walk()
    )
