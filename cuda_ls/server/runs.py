"""Runs the open documents' programs after their checks, in the time that typing and requests leave."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cuda_ls.server.collector import Collector
from cuda_ls.server.session import Session
from cuda_ls.server.worker import GaveWayError, Worker

_SHORT_RUN_SECONDS = 0.15
_PAUSE_SECONDS = 0.25


class Runs:
    """`show` is called after each run, with whether the lenses have changed."""

    def __init__(
        self, session: Session, worker: Worker, collector: Collector, show: Callable[[bool], None]
    ) -> None:
        self._session, self._worker, self._collector, self._show = session, worker, collector, show
        self._seconds: dict[str, float] = {}
        """What each document's last run took."""
        self._turn = asyncio.Lock()

    def pause_for(self, path: str) -> float:
        """A short run fits between two keys. A long one would only be cancelled."""
        return _PAUSE_SECONDS if self._seconds.get(path, 0) > _SHORT_RUN_SECONDS else 0

    async def now(self, path: str) -> None:
        """Ends when the document's run is done, is not due, or was cancelled by an edit."""
        async with self._turn:
            with suppress(GaveWayError), self._collector.paused():
                lenses_differ = await self._worker.ask(partial(self._run, path), gives_way=True)
                if lenses_differ is not None:
                    self._show(lenses_differ)

    def _run(self, path: str) -> bool | None:
        session, began = self._session, time.thread_time()
        earlier = session.awaiting_run(path)
        if earlier is None:
            return None
        report = session.run(earlier, self._worker)
        self._seconds[path] = time.thread_time() - began
        return (report.runs or []) != (earlier.runs or [])
