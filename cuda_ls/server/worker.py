"""The one thread that runs all analysis, in the order in which it is asked for."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from cuda_ls.text.structs import struct
from cuda_ls.workspace.stack import STACK_BYTES

_Result = TypeVar("_Result")


class GaveWayError(Exception):
    """A job stopped at a checkpoint. What it has cached so far is kept."""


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

    def submit(self, job: Callable[[], _Result], ticket: _Ticket | None = None) -> Future[_Result]:
        def run() -> _Result:
            self._running = ticket or _Ticket()
            return job()

        return self._thread.submit(run)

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
