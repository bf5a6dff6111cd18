"""Judges each transfer's size, and names at most one cause for it."""

from dataclasses import replace
from functools import cached_property

from cuda_ls.analysis.certainty import (
    Certainty,
    certainty_of_passing,
    certainty_of_running,
    levels,
    may_exclude_each_other,
)
from cuda_ls.analysis.extents import indexed_counts, is_length_field
from cuda_ls.analysis.faults import SMALL_COUNT, Fault, Memory, memories
from cuda_ls.analysis.memo import for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.fills import swapped, unreachable_value
from cuda_ls.analysis.sizes.layouts import is_byte, is_part, makes_up, same_layout, sole_sizeof
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import (
    ONE,
    PITCH,
    POINTEE,
    TRAIT,
    ZERO,
    Buffer,
    BufferKind,
    Pointer,
    Symbol,
    SymInt,
    UnknownSize,
    number,
)
from cuda_ls.sema.layout import POINTER_BYTES
from cuda_ls.sema.library_types import STD_ARRAY
from cuda_ls.sema.types import TypeKind


def size_faults(program: Program) -> list[Fault]:
    """Of those at one call, the one that needs the fewest callers comes first."""
    return sorted(_faults(program), key=lambda fault: len(fault.transfer.via))


@for_each(functions)
def _faults(program: Program, summary: Summary) -> list[Fault]:
    return _Judge(program, summary).faults() if summary.transfers else []


class _Judge:
    def __init__(self, program: Program, summary: Summary) -> None:
        self.program = program
        self.summary = summary
        self.transfers = [each for each in summary.transfers if not any(map(_may_exclude, each.guards))]
        self.suspect: set[Buffer] = set()
        """Allocations with a fault of their own, which prove nothing about the transfers that use them."""

    def faults(self) -> list[Fault]:
        found = []
        for transfer in self.transfers:
            if (fault := self._judge(transfer)) and (fault := self._weighed(fault)).certainty:
                found.append(fault)
                if transfer.effect is Effect.ALLOCATES:
                    self.suspect.update(
                        each.pointer.buffer for each in memories(transfer) if each.pointer.buffer
                    )
        return found

    def _weighed(self, fault: Fault) -> Fault:
        """These two rest on the values of sizes, which a test on the way may have ruled out."""
        if fault.kind not in ("overrun", "overflow"):
            return fault
        summary, transfer = self.summary, fault.transfer
        reasons = [certainty_of_running(summary, transfer)]
        if summary.instance and summary.instance.all_arguments:  # A branch may be for another instance.
            reasons += map(certainty_of_passing, levels(summary, transfer)[:1])
        if fault.buffer and fault.memory:
            reasons.append(self._certainty_of_end(transfer, fault.memory.pointer, fault.buffer))
        return replace(fault, certainty=min(reasons))

    def _certainty_of_end(self, transfer: Transfer, pointer: Pointer, buffer: Buffer) -> Certainty:
        """That the memory ends where its buffer does."""
        root = pointer.target.root
        if transfer.effect is Effect.COVERS:  # These calls work on whole pages.
            return Certainty.UNKNOWN if "Register" in transfer.name else Certainty.LIKELY
        if pointer.target.steps:  # A member array may stand for all that follows it.
            whole = root.storage.bytes if root.storage else None
            fits = whole and transfer.total and not _exceeds(transfer.total.plain, whole.plain, transfer)
            counts_struct = transfer.total and any(sizeof.type.record for sizeof in transfer.total.sizeofs)
            return (
                Certainty.UNKNOWN
                if (fits and root.step == POINTEE) or (counts_struct and (fits or not whole))
                else Certainty.LIKELY
            )
        if any(
            may_exclude_each_other(other, transfer)
            for other in self._by_memory.get(root, ())
            if other.effect is Effect.ALLOCATES
        ):
            return Certainty.UNKNOWN
        # An empty container is waiting to be filled, perhaps by an operator that we do not follow.
        return (
            Certainty.LIKELY
            if buffer.kind is BufferKind.CONTAINER and buffer.bytes == ZERO
            else Certainty.CERTAIN
        )

    def _judge(self, transfer: Transfer) -> Fault | None:
        count, known = transfer.count.value.integer, memories(transfer)
        if count and any(sizeof.pointer_to and sizeof.type.name == STD_ARRAY for sizeof in count.sizeofs):
            return None  # We follow such a parameter as a pointer, so its size is lost.
        overflow = next((each for each in count.narrowings if each.overflows), None) if count else None
        if overflow:
            return Fault("overflow", transfer, narrowing=overflow)
        if transfer.counts_elements:
            return _bytes_for_elements(transfer, known, count) if count else None
        fault = swapped(transfer) or self._type_mismatch(transfer, known)
        if fault is None and count is not None:
            fault = (
                self._sizeof_pointer(transfer, known, count)
                or self._sizeof_mismatch(transfer, known, count)
                or self._elements_for_bytes(transfer, known, count)
                or self._overrun(transfer)
                or self._pitch_mismatch(transfer, known)
            )
        return fault or unreachable_value(transfer, known)

    @cached_property
    def _indexed(self) -> dict[Symbol, set[SymInt]]:
        return indexed_counts(self.program, self.summary)

    @cached_property
    def _by_memory(self) -> dict[Symbol, list[Transfer]]:
        table: dict[Symbol, list[Transfer]] = {}
        for transfer in self.transfers:
            for each in memories(transfer):
                table.setdefault(each.pointer.target.root, []).append(transfer)
        return table

    def _holds(self, transfer: Transfer, memory: Memory, count: SymInt, through_copies: bool = True) -> bool:
        """Something other than this transfer says that the memory has `count` elements."""
        pointer, count = memory.pointer, count.plain
        if pointer.offset != ZERO or count in (ZERO, ONE):
            return False
        wanted = count * number(memory.size)
        buffer = pointer.buffer
        if (
            buffer
            and transfer.effect is not Effect.ALLOCATES
            and buffer not in self.suspect
            and buffer.bytes
            and buffer.bytes.plain == wanted
        ):
            return True
        if pointer.target.steps:
            return False
        if count in self._indexed.get(pointer.target.root, ()) or is_length_field(
            self.program, pointer.target.root, count
        ):
            return True
        for other in self._by_memory.get(pointer.target.root, ()):
            theirs = other.count.value.integer
            if (
                other is transfer
                or theirs is None
                or other.counts_elements
                or other.is_row != transfer.is_row
            ):
                continue
            if (
                theirs.plain == wanted
                and theirs.sizeofs
                and theirs.sizeofs[0].type.element.size == memory.size
            ):
                return True
            if (
                through_copies
                and transfer.effect is Effect.ALLOCATES
                and other.effect is Effect.COPIES
                and theirs.plain == (transfer.count.value.integer or ZERO).plain
            ):
                peers = [
                    each
                    for each in memories(other)
                    if each.pointer.target != pointer.target and each.size == memory.size
                ]
                if any(self._holds(other, peer, count, through_copies=False) for peer in peers):
                    return True
        return False

    def _type_mismatch(self, transfer: Transfer, known: list[Memory]) -> Fault | None:
        fault = _type_mismatch(transfer, known)
        if fault and fault.other and fault.memory and fault.other.size == fault.memory.size:
            # Zero is the same bits in every type.
            return None if self.summary.only_zeroed.get(fault.other.pointer.target.root) else fault
        return fault

    def _sizeof_pointer(self, transfer: Transfer, known: list[Memory], count: SymInt) -> Fault | None:
        sole = sole_sizeof(count)
        if sole is None or sole[0].pointer_to is None:
            return None
        sizeof = sole[0]
        elements = [each.value.pointer.element for each in transfer.memory if each.value.pointer]
        if any(
            each and (each.element.kind is TypeKind.POINTER or each.element.key == sizeof.type.key)
            for each in elements
        ):
            return None
        is_operand = any(
            each.value.pointer and each.value.pointer.target.root is sizeof.pointer_to
            for each in transfer.memory
        )
        typed = [each for each in known if not is_byte(each.element) and not each.pointer.is_object]
        is_own_type = any(
            sizeof.type.inner and each.element.key == sizeof.type.inner.element.key for each in known
        )
        if (
            not is_operand
            and not (typed and len(known) == len(transfer.memory))
            and not (is_own_type and transfer.effect is Effect.ALLOCATES)
        ):
            return None
        memory = next(iter(typed or known), None)
        if (
            memory
            and memory.element.is_integer
            and memory.size == POINTER_BYTES
            and not is_operand
            and not is_own_type
        ):
            return None  # A table of addresses.
        return Fault("pointer", transfer, memory, sizeof=sizeof)

    def _sizeof_mismatch(self, transfer: Transfer, known: list[Memory], count: SymInt) -> Fault | None:
        sole = sole_sizeof(count)
        if sole is None or not known or not (counted := sole[0].type.element).size:
            return None
        sizeof, times = sole
        if any(same_layout(counted, each.element) for each in known):
            return None
        if sizeof.type.kind is TypeKind.ARRAY:
            times *= number((sizeof.type.size or 0) // counted.size)
        memory = next((each for each in known if not is_byte(each.element)), known[0])
        is_raw = len(known) < len(transfer.memory) or any(is_byte(each.element) for each in known)
        if memory.pointer.target.root in self.summary.reinterpreted or (memory.pointer.is_object and is_raw):
            return None
        fault = Fault("mismatch", transfer, memory, sizeof=sizeof)
        if counted.size == memory.size:
            return None if is_raw else fault
        if any(each.size == memory.size and self._holds(transfer, each, times) for each in known):
            return fault
        are_structs = all(each.record and each.record.scope for each in (counted, memory.element))
        if are_structs and times.plain == ONE:
            return (
                None if is_part(counted, memory.element) else fault
            )  # One may be the other's base or header.
        is_nested = not are_structs and (is_part(counted, memory.element) or is_part(memory.element, counted))
        is_bytes = any(is_byte(each) and each.kind is not TypeKind.BOOL for each in (memory.element, counted))
        if is_bytes or is_nested:
            # cuBLAS's `elemSize` is that of one whole element, whatever it is made of.
            is_exact = transfer.is_one_element and transfer.name.startswith("cublas") and times == ONE
            return fault if is_exact and not is_byte(memory.element) else None
        elements = count.plain.over(number(memory.size))
        if makes_up(count, counted, memory.element) or (
            elements and any(self._holds(transfer, each, elements) for each in known)
        ):
            return None
        return fault

    def _pitch_mismatch(self, transfer: Transfer, known: list[Memory]) -> Fault | None:
        """A row's width counts the elements, but a pitch counts something else."""
        width = transfer.count.value.integer
        if width is None or not width.sizeofs or len({each.size for each in known}) != 1:
            return None
        for pitch in transfer.pitches:
            size = pitch.value.integer
            is_other = size and size.sizeofs and size.sizeofs[0].type.size != width.sizeofs[0].type.size
            # A wider pitch picks one field out of each of an array of structs.
            if (
                size
                and is_other
                and (sole := sole_sizeof(size))
                and sole[1].plain != ONE
                and not sole[0].type.record
            ):
                return self._sizeof_mismatch(replace(transfer, count=pitch), known, size)
        return None

    def _elements_for_bytes(self, transfer: Transfer, known: list[Memory], count: SymInt) -> Fault | None:
        counts_bytes = any(isinstance(atom, Symbol) and atom.name == PITCH for atom in count.atoms)
        if (
            count.sizeofs
            or counts_bytes
            or not known
            or transfer.is_one_element
            or any(is_byte(each.element) for each in known)
        ):
            return None
        memory, constant = known[0], count.constant
        if constant is not None and (
            constant <= 0 or (constant <= SMALL_COUNT and constant % memory.size == 0)
        ):
            return None
        if memory.pointer.target.root in self.summary.reinterpreted:
            return None
        is_ragged = (
            constant is not None
            and len(known) == len(transfer.memory)
            and all(constant % each.size and not each.element.record for each in known)
        )
        if (
            (is_ragged and transfer.effect is not Effect.SETS)
            or any(self._holds(transfer, each, count) for each in known)
            or self._is_row_of_elements(transfer, known, count)
        ):
            return Fault("elements", transfer, memory)
        return None

    def _is_row_of_elements(self, transfer: Transfer, known: list[Memory], width: SymInt) -> bool:
        """A pitch is that many elements, or width times height is the length of this memory or its peer."""
        pitches = [each.value.integer for each in transfer.pitches if each.value.integer]
        if any(pitch.sizeofs and pitch.plain == width * number(known[0].size) for pitch in pitches):
            return True
        if not transfer.is_row or transfer.total is None:
            return False
        flat = replace(transfer, is_row=False)
        related = (
            [transfer]
            if transfer.effect is not Effect.ALLOCATES
            else self._by_memory.get(known[0].pointer.target.root, [])
        )
        rows = [
            each
            for each in related
            if each.effect is not Effect.ALLOCATES and each.count.value.integer == width
        ]
        return any(
            self._holds(replace(flat, effect=Effect.COPIES), memory, transfer.total)
            for each in rows
            for memory in memories(each)
        )

    def _overrun(self, transfer: Transfer) -> Fault | None:
        if transfer.total is None or transfer.effect is Effect.ALLOCATES:
            return None
        for operand in transfer.memory:
            pointer = operand.value.pointer
            buffer = pointer.buffer if pointer else None
            if pointer and buffer and buffer.bytes and buffer not in self.suspect:
                start = pointer.offset if pointer.offset and pointer.offset.constant is not None else ZERO
                if pointer.offset is not None and _exceeds(
                    start + transfer.total.plain, buffer.bytes.plain, transfer
                ):
                    return Fault(
                        "overrun",
                        transfer,
                        Memory(operand, pointer, (pointer.element or operand.value.type).element),
                        buffer=buffer,
                    )
        return None


def _may_exclude(guard: SymInt) -> bool:
    """It is false, or may be false for this instance of a template."""
    return guard.constant == 0 or any(isinstance(atom, Symbol) and atom.name == TRAIT for atom in guard.atoms)


def _exceeds(used: SymInt, available: SymInt, transfer: Transfer) -> bool:
    """For every positive value of the unknowns that the two share."""
    excess = used - available
    if not excess.terms or any(each < 0 for each in (*excess.terms.values(), *available.terms.values())):
        return False
    if UnknownSize("?") in used.atoms or not excess.terms.keys() <= {(), *available.terms}:
        return False
    if excess.constant is not None and available.constant is not None:
        return True
    # A test of one of the unknowns may rule the excess out.
    tested = {atom for guard in transfer.guards for atom in guard.atoms if isinstance(atom, Symbol)}
    return excess.constant is not None or tested.isdisjoint(excess.atoms)


def _bytes_for_elements(transfer: Transfer, known: list[Memory], count: SymInt) -> Fault | None:
    sole = sole_sizeof(count)
    if sole is None or (counted := sole[0].type.element).size in (None, 1):
        return None
    if known and not same_layout(counted, known[0].element):
        return None
    # Without a typed buffer, only a CUDA array's width is certain to count elements.
    if (
        not known
        and transfer.effect is not Effect.ALLOCATES
        and "Memcpy3D" not in transfer.name
        and "MemsetD" not in transfer.name
    ):
        return None
    return (
        Fault("bytes", transfer, next(iter(known), None), sizeof=sole[0])
        if known or transfer.name.startswith("cu")
        else None
    )


def _type_mismatch(transfer: Transfer, known: list[Memory]) -> Fault | None:
    if transfer.effect is not Effect.COPIES or len(known) != 2:
        return None
    first, second = known[0].element, known[1].element
    if (
        is_byte(first)
        or is_byte(second)
        or same_layout(first, second)
        or is_part(first, second)
        or is_part(second, first)
    ):
        return None
    leaves = [first.leaves or [], second.leaves or []]
    if any(
        len(each) != 1 or is_byte(each[0]) or each[0].kind is TypeKind.POINTER for each in leaves
    ) or same_layout(leaves[0][0], leaves[1][0]):
        return None
    # `memcpy` between single objects is how C++ reinterprets bits.
    count = transfer.count.value.constant
    is_pun = any(each.pointer.is_object for each in known) or (count is not None and count <= SMALL_COUNT)
    if not transfer.name.startswith("cu") and (is_pun or first.size == second.size):
        return None
    return Fault("types", transfer, known[0], known[1])
