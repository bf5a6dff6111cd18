"""Ordinary host memory that a kernel reads or writes."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import Certainty, selects
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import Home, Homes, certainty_of_home, may_have_own_new, origins
from cuda_ls.analysis.memory.kernel_accesses import kernel_accesses
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import pointers_within, running_events
from cuda_ls.cuda import api
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Launch, Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import POINTEE, BufferKind, Operation, Symbol
from cuda_ls.flow.values import Operand
from cuda_ls.sema.library_types import STD_ARRAY
from cuda_ls.syntax.items import Site


class HostPointer(NamedTuple):
    summary: Summary
    launch: Launch
    argument: Operand
    home: Home
    access: Access
    memory: Symbol
    certainty: Certainty


@for_each(host_functions)
def host_pointers_on_device(program: Program, summary: Summary) -> Iterator[HostPointer]:
    homes = program.result(Homes)
    for launch in running_events(summary) if summary.launches else ():
        if not isinstance(launch, Launch) or not (kernel := kernel_of(program, launch)):
            continue
        suspects = {
            pointer.target.root: (argument, home)
            for argument, held in zip(launch.arguments, launch.held, strict=False)
            for value in filter(None, (argument.value, held))
            for pointer in pointers_within(value)
            if (home := homes.of(summary, pointer.target.root))
            and home.space is MemorySpace.HOST
            and value.type.name != STD_ARRAY
            and not (_is_from_new(home) and may_have_own_new(pointer.element))
        }
        for root, access in kernel_accesses(launch, kernel) if suspects else ():
            if root in suspects and _is_followed(launch, kernel, access):
                argument, home = suspects[root]
                if certainty := certainty_of_home(summary, launch, root, home):
                    yield HostPointer(summary, launch, argument, home, access, root, certainty)
                    break


def _is_from_new(home: Home) -> bool:
    """Directly or through a container, and so not from a function of the API table such as `malloc`."""
    return home.buffer.kind is BufferKind.ALLOCATION and api.lookup(home.buffer.allocator) is None


def _is_followed(launch: Launch, kernel: Summary, access: Access) -> bool:
    """The kernel reads or writes through this very pointer, and no argument may keep it from that."""
    if not (access.reads or access.writes) or len(origins(access.place.root)) > 1:
        return False
    binding = Binding(kernel.inputs, dict(enumerate(argument.value for argument in launch.arguments)))
    for guard in access.guards:
        bound = binding.size(guard)
        test = bound.atom
        if isinstance(test, Operation) and test.name == "<" and test.right.constant == 0:
            return False  # The count is zero.
        if selects(bound) and guard.symbols and all(map(_is_argument, guard.symbols)):
            return False
    return True


def _is_argument(symbol: Symbol) -> bool:
    """Or a field of one, but nothing that is loaded through a pointer."""
    return (
        symbol.is_input and symbol.step != POINTEE and (symbol.parent is None or _is_argument(symbol.parent))
    )


def device_twin(program: Program, found: HostPointer) -> str | None:
    """The name of the device memory that the launcher copies a host argument to or from."""
    twins = list(_device_copies(program, found))
    # An input is copied before the launch, and an output after it.
    fitting = [twin for twin in twins if (twin.start < found.launch.site.start) == found.access.reads]
    names = {twin.text for twin in fitting or twins}
    return names.pop() if len(names) == 1 and not found.launch.has_status else None


def _device_copies(program: Program, found: HostPointer) -> Iterator[Site]:
    pointer, homes = found.argument.value.pointer, program.result(Homes)
    for copy in running_events(found.summary) if pointer else ():
        if isinstance(copy, Transfer) and len(copy.memory) == 2 and copy.site.item is found.launch.site.item:
            for (mine, _), (other, site) in (copy.memory, copy.memory[::-1]):
                home = homes.of_value(found.summary, other)
                is_argument = pointer and mine.pointer and mine.pointer.target == pointer.target
                if is_argument and home and home.space is MemorySpace.DEVICE:
                    yield site
