"""The one thread that runs all analysis, in the order in which it is asked for."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

_Result = TypeVar("_Result")


class _AbandonedError(Exception):
    pass


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "analysis")
        self._is_abandoned = Event()

    def submit(self, job: Callable[[], _Result], is_abandoned: Event | None = None) -> Future[_Result]:
        def run() -> _Result:
            self._is_abandoned = is_abandoned or Event()
            return job()

        return self._thread.submit(run)

    async def ask(self, job: Callable[[], _Result]) -> _Result:
        """A job that is cancelled never starts or, if it has started, stops at its next `checkpoint`."""
        is_abandoned = Event()
        try:
            return await asyncio.wrap_future(self.submit(job, is_abandoned))
        finally:
            is_abandoned.set()

    def checkpoint(self) -> None:
        if self._is_abandoned.is_set():
            raise _AbandonedError
