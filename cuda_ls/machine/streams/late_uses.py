"""Reports a use of memory that has ended, if the end certainly came first."""

from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.state import Machine, root_name
from cuda_ls.machine.streams.witnesses import LateUse
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import LaunchRecord, Place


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
