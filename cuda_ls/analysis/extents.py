"""How many elements the program takes each buffer to hold, judging by how it is indexed."""

from collections import defaultdict
from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Indexing, Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import ZERO, Operation, Symbol, SymInt, bytes_of
from cuda_ls.sema.types import UNSIGNED


def bounds_of(access: Indexing) -> Iterator[SymInt]:
    """The `n` of each `i < n` that guards `p[i]`."""
    if access.subscript is not None and access.pointer.offset == ZERO:
        for guard in access.guards:
            test = guard.atom
            if isinstance(test, Operation) and test.name == "<" and test.left == access.subscript:
                yield test.right.plain


def launch_extents(launch: Launch, index: int) -> list[SymInt | None]:
    """Of the grid (0) or the block (1)."""
    shape = launch.configuration[index].value if len(launch.configuration) > 1 else None
    return [shape.field(axis, UNSIGNED).integer if shape else None for axis in "xyz"]


def symbols(size: SymInt | None) -> set[Symbol]:
    return set(size.symbols) if size else set()


def launch_binding(launch: Launch, kernel: Summary) -> Binding:
    return Binding(kernel.inputs, dict(enumerate(argument.value for argument in launch.arguments)))


def length_fields(program: Program) -> set[tuple[str, str]]:
    """Pairs of fields that some function sets up as a buffer and its number of elements."""
    pairs = set()
    pending = [
        value for summary in program.host_code if summary.transfers for value in summary.writes.values()
    ]
    while pending:
        owner = pending.pop()
        fields = owner.fields or {}
        pending += fields.values()
        for name, value in fields.items():
            pointer = value.pointer
            element = (pointer.element or value.type.inner) if pointer else None
            if isinstance(name, str) and pointer and element and pointer.buffer and pointer.buffer.bytes:
                count = pointer.buffer.bytes.plain.over(bytes_of(element))
                atom = count.atom if count else None
                if isinstance(atom, Symbol):
                    lengths = [step for step, field in fields.items() if field.integer == count] + [
                        atom.step
                    ] * (atom.parent is owner.identity)
                    pairs |= {(name, step) for step in lengths if isinstance(step, str)}
    return pairs


def is_length_field(program: Program, memory: Symbol, count: SymInt) -> bool:
    """The memory is behind one field of an object, and the count is the field that goes with it."""
    field, length = memory.parent, count.atom
    if (
        field is None
        or field.parent is None
        or not isinstance(length, Symbol)
        or length.parent is not field.parent
    ):
        return False
    return (field.step, length.step) in program.result(length_fields)


def indexed_counts(program: Program, summary: Summary) -> dict[Symbol, set[SymInt]]:
    """By memory: the bounds of the function's own loops over it, and of the kernels that it launches."""
    counts: dict[Symbol, set[SymInt]] = defaultdict(set)
    for access in summary.indexings:
        if not access.pointer.target.steps:
            counts[access.pointer.target.root].update(bounds_of(access))
    bounded: dict[Summary, list[tuple[Indexing, SymInt]]] = {}
    for launch in summary.launches:
        if kernel := program.kernel_of(launch):
            if kernel not in bounded:
                pairs = {
                    (each.pointer.target, bound): each
                    for each in kernel.indexings
                    if each.pointer.target.root.is_input
                    for bound in bounds_of(each)
                }
                bounded[kernel] = [(access, bound) for (_, bound), access in pairs.items()]
            binding = launch_binding(launch, kernel)
            for access, bound in bounded[kernel]:
                pointer = binding.pointer(access.pointer)
                if (
                    pointer
                    and pointer.offset == ZERO
                    and not pointer.target.steps
                    and pointer.target.root not in summary.reinterpreted
                ):
                    counts[pointer.target.root].add(binding.size(bound).plain)
    return counts
