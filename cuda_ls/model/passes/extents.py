"""How many elements the program takes each buffer to hold, judging by how it is indexed."""

from collections import defaultdict
from collections.abc import Iterator

from cuda_ls.model.effects import Access, Launch, Summary
from cuda_ls.model.program import Program
from cuda_ls.model.sizes import ZERO, Operation, Size, Symbol
from cuda_ls.model.walk.binding import Binding


def bounds_of(access: Access) -> Iterator[Size]:
    """The `n` of each `i < n` that guards `p[i]`."""
    if access.subscript is not None and access.pointer.offset == ZERO:
        for guard in access.guards:
            test = guard.atom
            if isinstance(test, Operation) and test.name == "<" and test.left == access.subscript:
                yield test.right.plain


def launch_binding(launch: Launch, kernel: Summary) -> Binding:
    return Binding(kernel, dict(enumerate(argument.value for argument in launch.arguments)))


def indexed_counts(program: Program, summary: Summary) -> dict[Symbol, set[Size]]:
    """By memory: the bounds of the function's own loops over it, and of the kernels that it launches."""
    counts: dict[Symbol, set[Size]] = defaultdict(set)
    for access in summary.accesses:
        if not access.pointer.target.steps:
            counts[access.pointer.target.root].update(bounds_of(access))
    bounded: dict[Summary, list[tuple[Access, Size]]] = {}
    for launch in summary.launches:
        if kernel := program.kernel_of(launch):
            if kernel not in bounded:
                pairs = {
                    (each.pointer.target, bound): each
                    for each in kernel.accesses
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
