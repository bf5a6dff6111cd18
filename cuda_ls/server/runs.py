"""Runs the open documents' programs after their checks, in the time that typing and requests leave."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cuda_ls.server.session import Session
from cuda_ls.server.worker import GaveWayError, Worker

_LONGEST_PAUSE_SECONDS = 0.25


class Runs:
    """`show` is called after each run, with whether the lenses have changed."""

    def __init__(self, session: Session, worker: Worker, show: Callable[[bool], None]) -> None:
        self._session, self._worker, self._show = session, worker, show
        self._seconds: dict[str, float] = {}
        """What each document's last run took."""
        self._turn = asyncio.Lock()

    def pause_for(self, path: str) -> float:
        """As long as the run, so that a short run follows at once and a long one is seldom wasted."""
        return min(self._seconds.get(path, 0), _LONGEST_PAUSE_SECONDS)

    async def now(self, path: str) -> None:
        """Ends when the document's run is done, is not due, or was cancelled by an edit."""
        async with self._turn:
            with suppress(GaveWayError):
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
