"""Keeps the work that the host has not waited for, and finds what meets it: other work, or the host."""

from dataclasses import field

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.loop_facts import loop_facts
from cuda_ls.machine.process import Process
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.streams.captures import Capture
from cuda_ls.machine.streams.clocks import Clock, Clocks, Stream
from cuda_ls.machine.streams.footprints import Extent, Footprint, Recording, may_conflict
from cuda_ls.machine.streams.witnesses import EarlyRead, Forbidden, HostRace, Operation, StreamRace
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import AccessKind, Place
from cuda_ls.text.structs import struct

_MAX_PENDING = 48
"""Older work is dropped."""
_COMPARISON_STEPS = 10


@struct
class Work:
    place: Place
    stream: Stream
    clock: Clock
    region: int
    kernel: ir.Function | None = None
    footprint: Footprint = field(default_factory=dict)
    inputs: object = None
    """Two pieces of work with the same inputs write the same values."""
    is_dependent: bool = False
    """It is a programmatic dependent launch."""

    def is_done_by(self, clock: Clock) -> bool:
        return clock.get(self.stream, 0) >= self.clock[self.stream]

    def operation(self, extent: Extent, allocation: Allocation, offset: int) -> Operation:
        return Operation(self.place, self.kernel, extent.touch(allocation, offset), self.stream.created)


class Timeline(Observer):
    """It observes the host. Waits count even in doubt, and work only for what is certain to follow it."""

    def __init__(self) -> None:
        self.clocks = Clocks()
        self.capture: Capture | None = None
        self.pending: list[Work] = []
        self.work: Work | None = None
        """The call of a library whose accesses are the device's, and not the host's."""
        self.recording: Recording | None = None
        self.is_next_dependent = False
        self._reads_host = self._writes_host = self._writes_pageable = False

    def start(self, host: Machine, place: Place, handle: Value) -> Work:
        stream = self.clocks.stream(known(host, handle))
        if self.capture and stream is self.clocks.legacy:
            self.capture.check(host, Forbidden.LEGACY_STREAM, place)
        self.work = Work(place, stream, self.clocks.enqueue(stream), host.region)
        self.recording = Recording()
        self._reads_host = self._writes_host = self._writes_pageable = False
        return self.work

    def end_call(self, host: Machine, is_synchronous: bool) -> None:
        """By the runtime's page on "API synchronization behavior"."""
        work, recording = self.work, self.recording
        if work is None or recording is None:
            return
        work.footprint = recording.footprint
        work.inputs = [
            (allocation, int(extent.starts[0]))
            for allocation, extents in work.footprint.items()
            for extent in extents
            if extent.kind is AccessKind.READ
        ]
        self.submit(host, work)
        if self._writes_pageable or (is_synchronous and (self._reads_host or self._writes_host)):
            self.wait(work.clock)

    def submit(self, host: Machine, work: Work) -> None:
        self.work = self.recording = None
        if host.is_summarising or (self.capture and not self._is_captured(work)):
            return
        earlier = [other for other in self.pending if host.is_within(other.region)]
        for other in earlier:
            if not other.is_done_by(work.clock) and (pair := _conflict(host, other, work)):
                host.report(StreamRace(work.place, *pair))
                return
            if work.is_dependent and _follows(other, work) and (pair := _conflict(host, other, work, True)):
                host.report(EarlyRead(pair[1].touch.place, *pair))
        if work.footprint:
            self.pending = [*self.pending[1 - _MAX_PENDING :], work]

    def _is_captured(self, work: Work) -> bool:
        handles = self.capture.handles if self.capture else ()
        return any(self.clocks.stream(handle) is work.stream for handle in handles)

    def wait(self, clock: Clock) -> None:
        self.clocks.wait(clock)
        self.pending = [work for work in self.pending if not work.is_done_by(self.clocks.host)]

    def wait_for_all(self) -> None:
        self.wait(self.clocks.before(self.clocks.unknown))

    def unseen_call(self, effects: ir.Effect) -> None:
        if effects & (ir.Effect.WAITS | ir.Effect.GLOBALS):
            self.wait_for_all()
        if self.capture and ir.Effect.GLOBALS in effects:
            self.capture.is_followed = False

    def access(self, machine: Machine, access: Access) -> None:
        if self.recording:
            self._note_side(access.allocation, access.kind is AccessKind.WRITE)
            self.recording.add(access)
        elif self.pending and isinstance(access.allocation, Buffer) and not self.capture:
            self._on_host(machine, access, access.allocation)

    possible_access = access

    def lost_access(self, machine: Machine, allocation: Allocation | None) -> None:
        if self.recording:
            # One in doubt is also told of by `possible_access`, which knows whether it writes.
            is_located = allocation is not None and machine.region and not machine.is_summarising
            self._note_side(allocation, is_write=not is_located)
        elif self.pending and allocation and _is_behind_proxy(allocation):
            self.wait_for_all()

    def _note_side(self, allocation: Allocation | None, is_write: bool) -> None:
        if allocation and allocation.space in (Space.GLOBAL, Space.CONSTANT):
            return
        self._reads_host |= not is_write
        self._writes_host |= is_write
        self._writes_pageable |= is_write and not (allocation and is_shared_with_host(allocation))

    def _on_host(self, host: Machine, access: Access, buffer: Buffer) -> None:
        if _is_behind_proxy(buffer):
            self.wait_for_all()
        if not is_shared_with_host(buffer):
            return
        busy = [(work, extent) for work in self.pending for extent in work.footprint.get(buffer, ())]
        if busy and (access.is_volatile or _is_polling(host)):
            self.wait_for_all()
            return
        for work, extent in reversed(busy):
            is_conflict = extent.kind is not AccessKind.READ or access.kind is not AccessKind.READ
            if is_conflict and host.is_within(work.region):
                host.steps += _COMPARISON_STEPS
                if (byte := extent.meets(np.atleast_1d(access.offsets), access.size)) is not None:
                    operation = work.operation(extent, buffer, byte)
                    host.report(HostRace(access.place, operation, host.touch(access, 0)))
                    self.wait_for_all()  # One wait would mend all that follows.
                    return


def timeline(process: Process) -> Timeline:
    found: Timeline = process.checkers.get(Timeline) or process.checkers.setdefault(Timeline, Timeline())
    return found


def known(host: Machine, handle: Value) -> int | None:
    """A round that stands for many may pass on an order through any number of streams."""
    return handle if isinstance(handle, int) and not host.is_summarising else None


def is_shared_with_host(allocation: Allocation) -> bool:
    return allocation.is_pinned or (allocation.space is Space.MANAGED and bool(allocation.name))


def _is_behind_proxy(allocation: Allocation) -> bool:
    """The host gets at the elements of a `device_vector` through copies, which wait."""
    return allocation.space is Space.MANAGED and not (allocation.is_open or is_shared_with_host(allocation))


def _is_polling(host: Machine) -> bool:
    return bool(host.loops) and host.process.session.fact(loop_facts, host.loops[-1]).may_wait


def _follows(previous: Work, work: Work) -> bool:
    """A dependent launch may overlap only the kernel just before it in its stream."""
    is_next = previous.stream is work.stream and previous.clock[work.stream] + 1 == work.clock[work.stream]
    return is_next and previous.kernel is not None


def _conflict(
    host: Machine, first: Work, second: Work, only_early: bool = False
) -> tuple[Operation, Operation] | None:
    for allocation, extents in second.footprint.items():
        for one in first.footprint.get(allocation, ()):
            for other in extents:
                if only_early and not (other.is_early and other.kind is AccessKind.READ):
                    continue
                is_same_value = one.kind is other.kind and first.inputs == second.inputs
                if not may_conflict(one.kind, other.kind) or is_same_value:
                    continue
                host.steps += _COMPARISON_STEPS + len(other.starts) // 200
                if (byte := one.meets(other.starts, other.size)) is not None:
                    return first.operation(one, allocation, byte), second.operation(other, allocation, byte)
    return None
