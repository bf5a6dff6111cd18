"""Which rule reports each of the machine's witnesses."""

from collections.abc import Iterator
from typing import TypeVar

from cuda_ls.analysis.kernels.fix_targets import addition_at
from cuda_ls.analysis.simulation import faults
from cuda_ls.analysis.simulation.faults import Outcome, Witness
from cuda_ls.lint.finding import Cause

_Kind = TypeVar("_Kind", bound=Witness)

_OF_MEMORY = frozenset(
    {
        *("alloc-address", "copy-type-mismatch", "device-symbol-on-host", "host-pointer-on-device"),
        *("memcpy-direction", "memset-value", "size-in-elements", "size-overflow", "size-overrun"),
        *("sizeof-mismatch", "sizeof-pointer", "use-after-free"),
    }
)


def claimed(outcome: Outcome, kind: type[_Kind], specific_rule: str | None = None) -> Iterator[_Kind]:
    """The witnesses of a kind that belong to a specific rule, or else to the kind's general one."""
    for witness in outcome.witnesses:
        if isinstance(witness, kind) and witness.place.site and _specific_rule(witness) == specific_rule:
            yield witness


def _specific_rule(witness: Witness) -> str | None:
    match witness:
        case faults.OutOfBounds():
            return _bounds_rule(witness)
        case faults.Race():
            return "racy-update" if witness.update else "missing-barrier" if witness.needs_barrier else None
        case faults.UnwrittenRead(is_past_block=True):
            return "block-shape"
        case faults.UnwrittenRead() if witness.touch.is_update or _is_added_to(witness):
            return "uninitialized-accumulator"
    return None


def _bounds_rule(witness: faults.OutOfBounds) -> str | None:
    storage = witness.touch.storage
    if storage is None or witness.touch.thread is None or witness.touch.offset < 0:
        return None
    if not witness.touch.is_shared:
        return "missing-bounds-check" if witness.spare else None
    if witness.guard:
        return None
    if storage.is_dynamic:
        return "shared-size" if witness.is_thread_index else None
    is_of_block = witness.is_thread_index if witness.dimension else witness.highest is not None
    return "block-shape" if is_of_block else None


def _is_added_to(read: faults.UnwrittenRead) -> bool:
    statement = faults.statement_of(read.place.site)
    addition = statement and addition_at(statement)
    return addition is not None and addition.target.site.expanded == faults.site_of(read.place.site).expanded


def causes_of(witness: Witness) -> Iterator[Cause]:
    """The mistakes in a launch, an allocation or a copy that make a run go wrong in this way."""
    launch = witness.launch.place.site if witness.launch else None
    if launch:
        yield Cause(frozenset({"launch-swapped"}), launch.span)
    if launch and isinstance(witness, faults.UnwrittenRead) and witness.unwritten:
        yield Cause(frozenset({"grid-truncation"}), launch.span)
    match witness:
        case faults.OutOfBounds() | faults.UnwrittenRead() | faults.Misaligned() | faults.NullAccess():
            storage = witness.touch.storage
        case faults.Uncovered():
            storage = witness.storage
        case _:
            return
    made = (storage.place.site, *storage.place.calls[-1:]) if storage else ()
    yield from (Cause(_OF_MEMORY, site.span) for site in (witness.place.site, launch, *made) if site)
    if launch and storage and storage.is_dynamic:
        yield Cause(frozenset({"shared-size"}), launch.span)
    # These two leave the memory untouched, so nothing leads from it to their call.
    if isinstance(witness, faults.NullAccess):
        yield Cause(frozenset({"alloc-address"}), None)
    if isinstance(witness, faults.UnwrittenRead) and witness.touch.is_update:
        yield Cause(frozenset({"memset-value"}), None)
