"""Streams and events, as vector clocks: each counts how much of every stream's work is certainly done."""

from collections.abc import Iterable
from dataclasses import field

from cuda_ls.machine.witnesses import Place
from cuda_ls.text.structs import struct

_LEGACY_HANDLES = (0, 1)
PER_THREAD_HANDLE = 2
_MAX_STREAMS = 64
"""Further ones count as unknown."""


@struct
class Stream:
    is_blocking: bool = True
    """It takes turns with the legacy stream."""
    created: Place | None = None
    clock: "Clock" = field(default_factory=dict)


Clock = dict[Stream, int]


def joined(clocks: Iterable[Clock]) -> Clock:
    result: Clock = {}
    for clock in clocks:
        for stream, count in clock.items():
            if count > result.get(stream, 0):
                result[stream] = count
    return result


class Clocks:
    """A handle is None where it is not known. Whatever is not known orders as much as it could."""

    def __init__(self) -> None:
        self.legacy = Stream()
        self.unknown = Stream()
        """It stands for every stream that the run did not see created, which may be any."""
        self.host: Clock = {}
        self._streams = dict.fromkeys(_LEGACY_HANDLES, self.legacy) | {PER_THREAD_HANDLE: Stream()}
        self._events: dict[int, Clock] = {}

    def create_stream(self, handle: int, stream: Stream) -> None:
        if len(self._streams) < _MAX_STREAMS:
            self._streams[handle] = stream

    def create_event(self, handle: int) -> None:
        self._events[handle] = {}

    @property
    def has_streams(self) -> bool:
        return any(stream.created for stream in self._streams.values())

    def stream(self, handle: int | None) -> Stream:
        return self.unknown if handle is None else self._streams.get(handle, self.unknown)

    def before(self, stream: Stream) -> Clock:
        """What is done before the next work on a stream starts."""
        others = [self.legacy] if stream.is_blocking else []
        if stream is self.legacy or stream is self.unknown:
            others = [each for each in self._streams.values() if each.is_blocking or stream is self.unknown]
        return joined([self.host, self.unknown.clock, stream.clock, *(other.clock for other in others)])

    def enqueue(self, stream: Stream) -> Clock:
        stream.clock = self.before(stream)
        stream.clock[stream] = stream.clock.get(stream, 0) + 1
        return stream.clock

    def record(self, event: int | None, stream: Stream) -> None:
        stream.clock = self.before(stream)
        # Keeping what an event stood for makes a record that is in doubt safe, too.
        for handle in [event] if event is not None and event in self._events else list(self._events):
            self._events[handle] = joined([self._events[handle], stream.clock])

    def of_event(self, event: int | None) -> Clock:
        known = None if event is None else self._events.get(event)
        return self.before(self.unknown) if known is None else known

    def order(self, stream: Stream, after: Clock) -> None:
        stream.clock = joined([self.before(stream), after])

    def wait(self, clock: Clock) -> None:
        self.host = joined([self.host, clock])
