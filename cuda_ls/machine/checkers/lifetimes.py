"""Finds memory that is used after CUDA has released it, and locals that are used after their function."""

from collections.abc import Iterator

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind, Space
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.state import Access, Machine, Observer, root_name
from cuda_ls.machine.streams.witnesses import LateUse, ReturnedLocal
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import LaunchRecord, Place


class Lifetimes(Observer):
    def access(self, machine: Machine, access: Access) -> None:
        allocation = access.allocation
        # A kernel's use of the host's memory is laid at its launch.
        if allocation and allocation.end and (allocation.space is Space.LOCAL or not machine.threads):
            check_use(machine, allocation, access.place, root_name(access.address))

    possible_access = access


def check_use(
    machine: Machine,
    allocation: Allocation,
    place: Place,
    name: str,
    is_release: bool = False,
    is_certain: bool = True,
) -> None:
    end = allocation.end
    if end and machine.is_within(end.region) and not machine.is_summarising:
        is_certain &= machine.region == end.region
        machine.report(LateUse(place, allocation.storage, name, end.place, is_release, is_certain))
        allocation.end = None  # Once is enough.


def check_launch(
    host: Machine, record: LaunchRecord, arguments: list[Value], touched: set[Allocation] | None
) -> None:
    """A pointer that is only passed along does no harm."""
    given = [host.memory.at(argument) if isinstance(argument, int) else None for argument in arguments]
    nodes = record.node.arguments if record.node and not record.node.has_table else []
    names = {allocation: root_name(node) for allocation, node in zip(given, nodes, strict=False)}
    ended = [each for each in (given if touched is None else touched) if each and each.end and each.end.place]
    for allocation in sorted(ended, key=lambda each: each.number):
        check_use(host, allocation, record.place, names.get(allocation, ""), is_certain=touched is not None)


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
