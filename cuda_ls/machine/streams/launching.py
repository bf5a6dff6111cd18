"""Puts a launch on its stream, with the bytes that its run touched."""

from collections.abc import Iterator
from contextlib import contextmanager

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, Kind, Scalar
from cuda_ls.machine.accesses import Reference, offset_address
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.code_facts import call_tree, function_facts
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.streams.footprints import Extent, Footprint, Recording
from cuda_ls.machine.streams.late_uses import check_launch
from cuda_ls.machine.streams.timeline import is_shared_with_host, timeline
from cuda_ls.machine.values import Value, bits_of
from cuda_ls.machine.witnesses import AccessKind, LaunchRecord


class _Launch:
    """What its run tells the host."""

    def __init__(self, records_all: bool, is_dependent: bool) -> None:
        self.records_all, self.is_dependent = records_all, is_dependent
        self.footprint: Footprint | None = None
        self.touched: set[Allocation] | None = None
        """None unless it ran to its end."""


class Footprints(Observer):
    """Of a kernel."""

    def __init__(self, machine: Machine) -> None:
        self.launch: _Launch | None = machine.process.checkers.get(_Launch)
        self.recording = Recording()
        self.recording.is_early = bool(self.launch and self.launch.is_dependent)

    def access(self, machine: Machine, access: Access) -> None:
        allocation = access.allocation
        if self.launch and allocation and (self.launch.records_all or is_shared_with_host(allocation)):
            self.recording.add(access)

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        self.recording.is_early &= not is_opaque

    def finish(self, machine: Machine) -> None:
        if self.launch and machine.launch:
            # Such a kernel may take turns with others through flags.
            orders_itself = machine.has_own_order or machine.has_fence or machine.may_lock
            self.launch.footprint = {} if orders_itself else self.recording.footprint
            self.launch.touched = None if machine.launch.obstacle else machine.read | machine.written


def from_table(host: Machine, node: ir.Launch, kernel: ir.Function, table: Value) -> list[Value]:
    """The arguments of `cudaLaunchKernel`, which the kernel's parameters give their types."""

    def load(address: Value, type: Scalar) -> Value:
        access = Access(host.place(node.site), node.arguments[0], AccessKind.READ, type.size, 1)
        return Reference(host, access, address).read(type)

    arguments = []
    for position, parameter in enumerate(function_facts(host.process.session, kernel).body.parameters):
        address = load(offset_address(table, position, POINTER.size), POINTER)
        type = None if parameter.is_object_address else parameter.type
        arguments.append(host.settle(load(address, type) if type else address))
    return arguments


@contextmanager
def launching(host: Machine, record: LaunchRecord, stream: Value, arguments: list[Value]) -> Iterator[None]:
    """The launch runs within this, if it runs at all."""
    order, checkers = timeline(host.process), host.process.checkers
    work = order.start(host, record.place, stream)
    work.kernel, work.is_dependent, order.is_next_dependent = record.kernel, order.is_next_dependent, False
    work.inputs = (record.kernel, *map(bits_of, arguments))
    # With one stream, only the host can get in the way.
    records_all = order.clocks.has_streams or work.stream is not order.clocks.legacy or work.is_dependent
    launch = checkers[_Launch] = _Launch(records_all, work.is_dependent)
    yield
    del checkers[_Launch]
    check_launch(host, record, arguments, launch.touched)
    work.footprint = _footprint(host, record, arguments, launch)
    order.submit(host, work)


def _footprint(host: Machine, record: LaunchRecord, arguments: list[Value], launch: _Launch) -> Footprint:
    """A launch that is skipped, since one with its sizes has run, does to its arrays what that one did."""
    arrays = [host.memory.at(each) if isinstance(each, int) else None for each in arguments]
    numbers = [
        (arrays.index(array), bits_of(each) - array.address) if array else each
        for each, array in zip(arguments, arrays, strict=True)
        if isinstance(each, int)
    ]
    key = (record.grid, record.block, launch.is_dependent, *numbers)
    earlier = host.process.session.fact(_earlier_footprints, record.kernel)
    if launch.footprint is None:
        return {array: extents for at, extents in earlier.get(key, {}).items() if (array := arrays[at])}
    is_plain = all(isinstance(array, Buffer) for array in arrays if array)
    if launch.footprint and is_plain and not _may_load_indices(host, record.kernel):
        earlier[key] = {arrays.index(held): own for held, own in launch.footprint.items() if held in arrays}
    return launch.footprint


def _earlier_footprints(kernel: ir.Function) -> dict[object, dict[int, list[Extent]]]:
    """For each set of sizes, by the position of the argument."""
    return {}


def _may_load_indices(host: Machine, kernel: ir.Function) -> bool:
    return any(
        isinstance(node, ir.Load) and node.type is not None and node.type.kind is not Kind.FLOAT
        for facts in call_tree(host.process.session, [kernel])
        for node in ir.descendants(facts.body.code)
    )
