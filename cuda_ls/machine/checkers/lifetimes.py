"""Finds memory that is used after CUDA has released it, and locals that are used after their function."""

from collections.abc import Iterator

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Space
from cuda_ls.machine.state import Access, Machine, Observer, root_name
from cuda_ls.machine.streams.late_uses import check_use
from cuda_ls.machine.streams.witnesses import ReturnedLocal
from cuda_ls.machine.witnesses import Place


class Lifetimes(Observer):
    def access(self, machine: Machine, access: Access) -> None:
        allocation = access.allocation
        # A kernel's use of the host's memory is laid at its launch.
        if allocation and allocation.end and (allocation.space is Space.LOCAL or not machine.threads):
            check_use(machine, allocation, access.place, root_name(access.address))

    possible_access = access


def returned_locals(body: ir.Body) -> Iterator[ReturnedLocal]:
    """These need no run: whoever calls the function gets a pointer that is of no use."""
    if body.result is None or body.result.type is None or body.result.type.kind is not Kind.POINTER:
        return
    for node in ir.descendants(body.code):
        if isinstance(node, ir.Write) and node.variable is body.result:
            root = ir.root_pointer(node.value)
            local = root.target if isinstance(root, ir.Address) else None
            if isinstance(local, ir.Variable) and local.name and local.size:
                yield ReturnedLocal(Place(node.site), local.name, Place(local.site))
