"""The host's calls that order work, wait for it, or capture it. In device code they do nothing."""

from collections.abc import Callable

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Space
from cuda_ls.machine.accesses import NotIndependent
from cuda_ls.machine.allocations import Buffer, End
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.state import Access, Machine, root_name
from cuda_ls.machine.streams.captures import Capture
from cuda_ls.machine.streams.clocks import Stream
from cuda_ls.machine.streams.late_uses import check_use
from cuda_ls.machine.streams.timeline import Timeline, known, timeline
from cuda_ls.machine.streams.witnesses import Forbidden
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import AccessKind

_NON_BLOCKING = 1
_STRICT_MODES = (0, 1)

_OnHost = Callable[[Machine, Timeline, ir.Intrinsic, list[Value]], Value | None]


def _on_host(*primitives: Primitive) -> Callable[[_OnHost], None]:
    def register(operation: _OnHost) -> None:
        @implements(*primitives)
        def run(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
            if machine.deferred is not None:
                raise NotIndependent
            if machine.threads:
                return machine.process.unknown()
            result = operation(machine, timeline(machine.process), node, arguments)
            return 0 if result is None else result

    return register


def _check(host: Machine, order: Timeline, node: ir.Intrinsic, what: Forbidden) -> None:
    if order.capture:
        order.capture.check(host, what, host.place(node.site))


@_on_host(Primitive.CREATE_STREAM, Primitive.CREATE_EVENT)
def _create(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    place = host.place(node.site)
    handle = host.memory.allocate(Buffer, "", Space.HOST, 1, place).address
    if node.primitive is Primitive.CREATE_EVENT:
        order.clocks.create_event(handle)
    else:
        flags = host.uniform(arguments[0]) or 0
        order.clocks.create_stream(handle, Stream(not flags & _NON_BLOCKING, place))
    return handle


@_on_host(Primitive.START_WORK)
def _start_work(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    order.start(host, host.place(node.site), arguments[0])


@_on_host(Primitive.END_WORK)
def _end_work(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    order.end_call(host, bool(host.uniform(arguments[0])))


@_on_host(Primitive.RECORD_EVENT)
def _record(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    event, stream = (known(host, handle) for handle in arguments)
    order.clocks.record(event, order.clocks.stream(stream))
    if order.capture:
        order.capture.link(stream, event)


@_on_host(Primitive.ORDER_STREAM)
def _order(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    stream, event = (known(host, handle) for handle in arguments)
    order.clocks.order(order.clocks.stream(stream), order.clocks.of_event(event))
    if order.capture:
        order.capture.link(event, stream)


@_on_host(Primitive.SYNC_STREAM, Primitive.SYNC_EVENT)
def _sync(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    clocks, handle = order.clocks, known(host, arguments[0])
    if order.capture and handle in order.capture.handles:
        _check(host, order, node, Forbidden.WAIT)
    is_event = node.primitive is Primitive.SYNC_EVENT
    order.wait(clocks.of_event(handle) if is_event else clocks.before(clocks.stream(handle)))


@_on_host(Primitive.SYNC_DEVICE, Primitive.MAY_WAIT)
def _sync_device(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    if node.primitive is Primitive.SYNC_DEVICE:
        _check(host, order, node, Forbidden.DEVICE_WAIT)
    order.wait_for_all()


@_on_host(Primitive.CHANGE_MEMORY)
def _change_memory(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    _check(host, order, node, Forbidden.ALLOCATION)
    # Older guides list it among the calls that keep streams from overlapping.
    order.clocks.order(order.clocks.unknown, {})


@_on_host(Primitive.PIN)
def _pin(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    for allocation in host.memory.pointees(arguments[0]):
        allocation.is_pinned = isinstance(allocation, Buffer)
    return arguments[0]


@_on_host(Primitive.RELEASE)
def _release(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    allocation = host.memory.at(arguments[0]) if isinstance(arguments[0], int) else None
    if not isinstance(allocation, Buffer) or allocation.name or host.is_summarising:
        return
    place = host.place(node.site)
    check_use(host, allocation, place, root_name(node.arguments[0]), is_release=True)
    if order.recording and allocation.size:
        access = Access(place, node.arguments[0], AccessKind.WRITE, allocation.size, 1, allocation)
        order.recording.add(access)
    # A graph allocates its memory anew, at the same address, each time it is launched.
    if not order.capture and not allocation.is_open:
        allocation.end = End(place, host.region)
    if not host.region:
        host.memory.free(allocation)


@_on_host(Primitive.BEGIN_CAPTURE)
def _begin_capture(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    memory, is_relaxed = host.memory, host.uniform(arguments[1]) not in _STRICT_MODES
    memory.forget(held for held in memory.allocations.values() if held.space in (Space.GLOBAL, Space.MANAGED))
    order.wait_for_all()
    order.capture = Capture(host, host.place(node.site), known(host, arguments[0]), is_relaxed)


@_on_host(Primitive.RELAX_CAPTURE)
def _relax_capture(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    if order.capture:
        order.capture.is_followed = False


@_on_host(Primitive.END_CAPTURE)
def _end_capture(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    order.capture = None
    order.wait_for_all()  # None of it is in flight.


@_on_host(Primitive.ALLOW_OVERLAP)
def _allow_overlap(host: Machine, order: Timeline, node: ir.Intrinsic, arguments: list[Value]) -> None:
    order.is_next_dependent = bool(host.uniform(arguments[0])) and not host.is_summarising
