"""A kernel's reads and writes, in terms of the memory that one launch gives it."""

from collections.abc import Iterator

from cuda_ls.analysis.memory.homes import origins
from cuda_ls.analysis.timeline import timeline
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import POINTEE, ZERO, Place, Pointer, Symbol
from cuda_ls.flow.values import Value, unknown_value
from cuda_ls.sema.types import Type


def kernel_accesses(launch: Launch, kernel: Summary) -> Iterator[tuple[Symbol, Access]]:
    """What a kernel does to the launch's memory and to globals, by the launcher's name for that."""
    held = {
        argument.value.pointer.target.root: value
        for argument, value in zip(launch.arguments, launch.held, strict=False)
        if value and argument.value.pointer
    }

    def read(place: Place, type: Type) -> Value:
        value = held.get(place.root)
        if value is None or place.steps[:1] != (ZERO,):
            return unknown_value(type)
        for step in place.steps[1:]:
            value = value.field(step, type)
        return value

    binding = Binding(kernel.inputs, dict(enumerate(operand.value for operand in launch.arguments)), read)
    for access in timeline(kernel):
        if (
            isinstance(access, Access)
            and access.mode is not AccessMode.ADDRESS
            and not access.region.is_doubtful
        ):
            for root in origins(access.place.root):
                if root.is_input and binding.guards(access.guards) is not None:
                    pointer = binding.pointer(Pointer(Place(root))) if root.step == POINTEE else None
                    yield pointer.target.root if pointer else root, access
