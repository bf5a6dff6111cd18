"""Finds what a stream capture does not allow."""

from cuda_ls.machine.state import Machine
from cuda_ls.machine.streams.clocks import PER_THREAD_HANDLE
from cuda_ls.machine.streams.witnesses import CaptureViolation, Forbidden
from cuda_ls.machine.witnesses import Place


class Capture:
    def __init__(self, machine: Machine, place: Place, stream: int | None, is_relaxed: bool) -> None:
        self.place, self.region, self.is_relaxed = place, machine.region, is_relaxed
        self.handles = set() if stream is None else {stream}
        """The streams and the events that take part."""
        self.is_followed = not machine.is_summarising
        # A build may make the default stream the thread's own, which can be captured.
        self._has_legacy_stream = stream not in (None, 0, PER_THREAD_HANDLE)

    def link(self, source: int | None, target: int | None) -> None:
        """An event is recorded on a stream, or a stream waits for an event."""
        if source in self.handles and target is not None:
            self.handles.add(target)

    def check(self, machine: Machine, what: Forbidden, place: Place) -> None:
        is_allowed = (what is Forbidden.ALLOCATION and self.is_relaxed) or (
            what is Forbidden.LEGACY_STREAM and not self._has_legacy_stream
        )
        # A test that we cannot follow may ask whether the stream is being captured.
        if self.is_followed and machine.region == self.region and not is_allowed:
            machine.report(CaptureViolation(place, what, self.place))
            self.is_followed = False  # The first one spoils the capture.
