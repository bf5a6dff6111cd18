"""Runs a job on the whole workspace in another process, again whenever files have changed."""

import asyncio
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

import cuda_ls
from cuda_ls.server.shell import Server
from cuda_ls.workspace.background import LENGTH_BYTES

_REPORT_EVERY_SECONDS = 0.25
_WORTH_PROGRESS = 2
"""Files. One that was just saved is not."""


class Background:
    """`make_job`, `keep_only` and `store` run on the worker."""

    def __init__(
        self,
        server: Server,
        title: str,
        make_job: Callable[[], object],
        keep_only: Callable[[set[str]], None],
        store: Callable[[dict[str, Any]], None],
    ) -> None:
        self.server, self.title = server, title
        self.make_job, self.keep_only, self.store = make_job, keep_only, store
        self.is_stale = True
        self._task: asyncio.Task[None] | None = None
        self._process: asyncio.subprocess.Process | None = None

    def start(self) -> "asyncio.Task[None]":
        """The task ends once the results are up to date. Wait for it without cancelling it: it is shared."""
        if self._task is None or (self._task.done() and self.is_stale):
            self._task = self.server.spawn(self._run_while_stale())
        return self._task

    def stop(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.kill()

    async def _run_while_stale(self) -> None:
        while self.is_stale:
            self.is_stale = False
            if job := await self.server.ask(self.make_job):
                await self._run(job)

    async def _run(self, job: object) -> None:
        # Python looks for modules in its working folder first, so that must not be the project's.
        process = self._process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-c",
            "from cuda_ls.workspace.background import main; main()",
            cwd=os.path.dirname(cuda_ls.__path__[0]),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        assert process.stdin and process.stdout
        process.stdin.write(pickle.dumps(job))
        process.stdin.close()
        try:
            paths = set(await _receive(process.stdout))
            await self.server.ask(lambda: self.keep_only(paths))
            await self._collect(process.stdout, len(await _receive(process.stdout)))
        except asyncio.IncompleteReadError:
            self.server.tell(f"{self.title.lower()} stopped early; the server's log has the cause")
        await process.wait()

    async def _collect(self, output: asyncio.StreamReader, total: int) -> None:
        token = await self._begin_progress() if total >= _WORTH_PROGRESS else None
        batch: dict[str, Any] = {}
        reported = time.monotonic()
        try:
            for done in range(1, total + 1):
                path, result = await _receive(output)
                if result is not None:
                    batch[path] = result
                if done == total or time.monotonic() > reported + _REPORT_EVERY_SECONDS:
                    await self.server.ask(lambda: self.store(batch))
                    batch.clear()
                    reported = time.monotonic()
                    self._progress(
                        token,
                        lsp.WorkDoneProgressReport(message=f"{done}/{total}", percentage=100 * done // total),
                    )
        finally:
            self._progress(token, lsp.WorkDoneProgressEnd())

    async def _begin_progress(self) -> str | None:
        if not self.server.capability("window.workDoneProgress"):
            return None
        token = os.urandom(16).hex()
        try:
            async with asyncio.timeout(5):
                await self.server.window_work_done_progress_create_async(
                    lsp.WorkDoneProgressCreateParams(token)
                )
        except (JsonRpcException, TimeoutError):
            return None
        self._progress(token, lsp.WorkDoneProgressBegin(self.title, percentage=0))
        return token

    def _progress(self, token: str | None, value: object) -> None:
        if token:
            self.server.progress(lsp.ProgressParams(token, value))


async def _receive(output: asyncio.StreamReader) -> Any:
    return pickle.loads(await output.readexactly(int.from_bytes(await output.readexactly(LENGTH_BYTES))))
