"""The one thread that runs all analysis, in the order in which it is asked for."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from cuda_ls.text.structs import struct
from cuda_ls.workspace.stack import STACK_BYTES

_Result = TypeVar("_Result")


class GaveWayError(BaseException):
    """A job stopped at a checkpoint. What it has cached so far is kept.

    It is no `Exception`, since the analysis takes each of those for a crash.
    """


@struct
class _Ticket:
    gives_way: bool = False
    is_abandoned: bool = False


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "analysis")
        usual = threading.stack_size(STACK_BYTES)
        self._thread.submit(int)  # Starts the thread.
        threading.stack_size(usual)
        self._running = _Ticket()
        self._urgent: set[_Ticket] = set()
        self.waiting: deque[tuple[Callable[[], Any], _Ticket, Future[Any]]] = deque()

    def submit(self, job: Callable[[], _Result], ticket: _Ticket | None = None) -> Future[_Result]:
        done: Future[_Result] = Future()
        self.waiting.append((job, ticket or _Ticket(), done))
        self._thread.submit(self.serve_next)
        return done

    def serve_next(self) -> None:
        """A long job calls this to let the next one pass, and then goes on where it was."""
        if not self.waiting:
            return
        job, ticket, done = self.waiting.popleft()
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(self._do(job, ticket))
            except BaseException as error:
                done.set_exception(error)

    def _do(self, job: Callable[[], _Result], ticket: _Ticket) -> _Result:
        outer, self._running = self._running, ticket
        try:
            return job()
        finally:
            self._running = outer

    async def ask(self, job: Callable[[], _Result], gives_way: bool = False) -> _Result:
        """A job that is cancelled never starts or, if it has started, stops at its next `checkpoint`.

        With `gives_way` it also stops there, with `GaveWayError`, when one without is waiting.
        """
        ticket = _Ticket(gives_way)
        if not gives_way:
            self._urgent.add(ticket)
        done = self.submit(job, ticket)
        done.add_done_callback(lambda _: self._urgent.discard(ticket))
        try:
            return await asyncio.wrap_future(done)
        finally:
            ticket.is_abandoned = True

    def checkpoint(self) -> None:
        if self._running.is_abandoned or (self._running.gives_way and self._urgent):
            raise GaveWayError
