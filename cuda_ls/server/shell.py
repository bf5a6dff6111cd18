"""The server's event loop side: documents, the worker thread, and keeping the client up to date."""

import asyncio
import logging
import math
import re
import time
import typing
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol.language_server import lsp_method

from cuda_ls import __version__
from cuda_ls.project.describe import describe
from cuda_ls.project.settings import is_build_file
from cuda_ls.server.actions import Client
from cuda_ls.server.collector import Collector
from cuda_ls.server.diagnostics import cell_diagnostics, diagnostic, diagnostics
from cuda_ls.server.documents import Document, as_source, changed, opened_as, path_of, uri_of
from cuda_ls.server.notebooks import SYNC, changed_notebook, opened_notebook
from cuda_ls.server.problems import Told
from cuda_ls.server.runs import Runs
from cuda_ls.server.session import Session
from cuda_ls.server.transport import Protocol
from cuda_ls.server.worker import GaveWayError, Worker
from cuda_ls.text.differences import difference
from cuda_ls.text.notebooks import is_notebook
from cuda_ls.text.paths import is_within
from cuda_ls.text.source import Source, readable
from cuda_ls.workspace.listing import is_header
from cuda_ls.workspace.report import Report

_Result = TypeVar("_Result")

_HEAD_START_SECONDS = 0.001
"""For the completion request that an editor sends right after a key."""
_SLOW_CHECK_SECONDS = 0.05
_COMPLETING_SECONDS = 2
_PAUSE_SECONDS = 0.25
_IDLE_SECONDS = 0.5
"""Without changes, before the work that can wait."""
_ENDING = re.compile(r"[;{}\r\n]")
_REFRESHES = {
    "codeLens": lsp.WORKSPACE_CODE_LENS_REFRESH,
    "inlayHint": lsp.WORKSPACE_INLAY_HINT_REFRESH,
    "semanticTokens": lsp.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
}


class _Protocol(Protocol):
    """Replaces pygls's document store with ours."""

    server: "Server"

    @lsp_method(lsp.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: lsp.DidOpenTextDocumentParams) -> None:
        opened, path = params.text_document, path_of(params.text_document.uri)
        if not is_notebook(path):  # That would be its JSON.
            self.server.put(Document(opened.uri, opened.version, as_source(path, opened.text)))

    @lsp_method(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: lsp.DidChangeTextDocumentParams) -> None:
        if (document := self._opened(params.text_document.uri)) and not is_notebook(document.source.path):
            source = changed(document.source, params.content_changes, self.server.client.encoding)
            self.server.put(Document(document.uri, params.text_document.version, source))
            self.server.prepare_completion(document.source)

    @lsp_method(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: lsp.DidCloseTextDocumentParams) -> None:
        if (document := self._opened(params.text_document.uri)) and not is_notebook(document.source.path):
            self.server.close(document.source.path)

    @lsp_method(lsp.NOTEBOOK_DOCUMENT_DID_OPEN)
    def lsp_notebook_document__did_open(self, params: lsp.DidOpenNotebookDocumentParams) -> None:
        self.server.put(opened_notebook(params))

    @lsp_method(lsp.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def lsp_notebook_document__did_change(self, params: lsp.DidChangeNotebookDocumentParams) -> None:
        if document := self._opened(params.notebook_document.uri):
            self.server.put(changed_notebook(document, params, self.server.client.encoding))

    @lsp_method(lsp.NOTEBOOK_DOCUMENT_DID_SAVE)
    def lsp_notebook_document__did_save(self, _: lsp.DidSaveNotebookDocumentParams) -> None:
        self.server.files_changed()

    @lsp_method(lsp.NOTEBOOK_DOCUMENT_DID_CLOSE)
    def lsp_notebook_document__did_close(self, params: lsp.DidCloseNotebookDocumentParams) -> None:
        self.server.close(opened_as(params.notebook_document.uri, self.server.documents))

    def _opened(self, uri: str) -> Document | None:
        return self.server.documents.get(opened_as(uri, self.server.documents))


class _View(NamedTuple):
    """What the client should know about a document."""

    document: Document
    diagnostics: list[lsp.Diagnostic]
    target: dict[str, object] | None = None
    awaits_run: bool = False
    cells: Mapping[str, list[lsp.Diagnostic]] = {}


class BackgroundJob(typing.Protocol):
    """Work on the whole workspace, which is done again once files have changed."""

    is_stale: bool

    def start(self) -> "asyncio.Task[None]": ...

    def stop(self) -> None: ...


class Server(LanguageServer):
    protocol: _Protocol
    indexing: BackgroundJob

    def __init__(self) -> None:
        super().__init__("cuda-ls", __version__, protocol_cls=_Protocol, notebook_document_sync=SYNC)
        self.protocol.server = self
        self._worker = Worker()
        self.session = Session(self._worker.checkpoint)
        self.client = Client()
        self.collector = Collector()
        self.runs = Runs(self.session, self._worker, self.collector, self._show_run)
        self.client_pulls = self.client_pulls_workspace = self.client_refreshes = False
        self.documents: dict[str, Document] = {}
        """As of the last message. The session's copy lags while the worker is busy."""
        self.has_settings = asyncio.Event()
        self.backgrounds: list[BackgroundJob] = []
        self._idle: asyncio.TimerHandle | None = None
        self._features_are_stale = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._views: dict[str, _View] = {}
        self._pulled: dict[str, _View] = {}
        """What the client has pulled since each document's last view."""
        self._closed_builds: dict[str, list[lsp.Diagnostic]] = {}
        self._told = Told()
        self._has_changed = asyncio.Event()
        self._is_stale = self._is_updating = False
        self._last_changed = ""
        self._completed_at = self._typed_at = -math.inf

    def capability(self, path: str) -> Any:
        """One of the client's, by its names in JSON. None if it is absent."""
        value: Any = self.protocol.raw_capabilities
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    async def ask(self, job: Callable[[], _Result]) -> _Result:
        """Run on the worker, after every change so far."""
        return await self._worker.ask(job)

    async def ask_when_free(self, path: str, job: Callable[[], _Result]) -> _Result:
        """Gives way to everything else. Raises `GaveWayError` if the document changes before it is done."""
        document = self.documents.get(path)
        while self.documents.get(path) is document:
            with suppress(GaveWayError):
                return await self._worker.ask(job, gives_way=True)
        raise GaveWayError

    def prepare_completion(self, before: Source) -> None:
        """After an edit that ends a statement or a line, so that the next key finds its walk done."""
        text = self.documents[before.path].source.text
        start, old_end, end = difference(before.text, text)
        if self._completed_at > -math.inf and _ENDING.search(before.text[start:old_end] + text[start:end]):
            self.spawn(self._prepare(before.path, lambda: self.session.prepare(before.path, end)))

    async def _prepare(self, path: str, job: Callable[[], None]) -> None:
        document = self.documents.get(path)
        await asyncio.sleep(2 * _HEAD_START_SECONDS)  # A check that is due goes first.
        if document and self.documents.get(path) is document:
            with suppress(GaveWayError):
                await self.ask_when_free(path, job)

    @contextmanager
    def completing(self) -> Iterator[None]:
        self._completed_at = math.inf
        try:
            yield
        finally:
            self._completed_at = time.monotonic()

    async def let_completion_pass(self) -> None:
        """A check cannot be interrupted. So while words are being completed, a slow one waits for a pause."""
        if self._completed_at == -math.inf:  # This client has never asked.
            return
        await asyncio.sleep(_HEAD_START_SECONDS)
        is_slow = self.session.check_seconds > _SLOW_CHECK_SECONDS
        while is_slow and time.monotonic() < self._completed_at + _COMPLETING_SECONDS:
            left = max(self._typed_at, self._completed_at) + _PAUSE_SECONDS - time.monotonic()
            if left <= 0:
                return
            await asyncio.sleep(min(left, _PAUSE_SECONDS))

    def files_changed(self, job: Callable[[], None] | None = None) -> None:
        """Files on disk or settings may have changed."""
        for background in self.backgrounds:
            background.is_stale = True
        self.change(job or self.session.refresh, affects_all=True)

    def change(self, job: Callable[[], None], affects_all: bool = False) -> None:
        """With `affects_all`, documents whose text is the same may need other hints, colours and lenses."""

        def finish(done: Future[None]) -> None:
            if isinstance(error := done.exception(), Exception):
                loop.call_soon_threadsafe(self.report_server_error, error, Exception)

        loop = asyncio.get_running_loop()
        self._worker.submit(job).add_done_callback(finish)
        self._features_are_stale |= affects_all and bool(self.documents)
        self._is_stale = True
        self._has_changed.set()
        if not self._is_updating:
            self._is_updating = True
            self.spawn(self._update())

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.report_server_error(error, Exception)

        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(finish)
        return task

    def put(self, document: Document) -> None:
        self._last_changed, self._typed_at = document.source.path, time.monotonic()
        self.documents[document.source.path] = document
        is_included = is_header(document.source.path) and len(self.documents) > 1
        self.change(lambda: self.session.update(document), affects_all=is_included)

    def close(self, path: str) -> None:
        if document := self.documents.pop(path, None):
            self._show_cells(self._views.pop(path, None), _View(document._replace(cells=()), []))
            self._pulled.pop(path, None)
            self.collector.has_lost_model = True
            if not self.client_pulls and not is_notebook(path):
                self._closed_builds.pop(path, None)
                self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(document.uri, []))
            self.change(lambda: self.session.close(path), affects_all=True)

    def tell(self, message: str, kind: lsp.MessageType = lsp.MessageType.Warning) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, f"cuda-ls: {readable(message)}"))

    def report_server_error(self, error: Exception, source: object) -> None:
        if isinstance(error, JsonRpcException) and error.code != lsp.ErrorCodes.InternalError:
            return  # A refusal, which the request's own answer explains.
        logging.error("internal error: %s", getattr(error, "data", ""), exc_info=error)
        if self._told.is_first(message := f"internal error: {error!r}"):
            self.tell(message, lsp.MessageType.Error)

    async def _update(self) -> None:
        """Changes that arrive meanwhile are checked together in the next round."""
        try:
            await self.has_settings.wait()
            while self._is_stale:
                await self.let_completion_pass()
                self._is_stale = False
                self._has_changed.clear()
                typed = self._last_changed
                await self._update_documents([typed])
                if others := [path for path in self.documents if path != typed]:
                    await self._wait_for_pause()
                    await self._update_documents(others)
                if self._is_stale:
                    continue
                builds, problems, slow_work = await self.ask(
                    lambda: (
                        self._view_closed_builds(),
                        self.session.problems(),
                        self.session.project.pending(),
                    )
                )
                self._show_closed_builds(builds)
                for message in self._told.news(problems):
                    self.tell(message)
                if slow_work:
                    self.spawn(self._in_background(slow_work))
        finally:
            self._is_updating = False
            if self._idle:
                self._idle.cancel()
            self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._when_idle)

    async def _update_documents(self, paths: list[str]) -> None:
        needs_refresh = False
        for path in paths:
            if self._is_stale:
                break
            with self.collector.checking():
                view = await self.ask(partial(self._view, path))
                if view and self.documents.get(path) is view.document:
                    needs_refresh |= self._show(path, view)
                    if view.awaits_run:
                        self.spawn(self._run_after_pause(path))
        if needs_refresh and self.client_refreshes:
            self.workspace_diagnostic_refresh(None)

    async def _run_after_pause(self, path: str) -> None:
        typed_at = self._typed_at
        await asyncio.sleep(typed_at + self.runs.pause_for(path) - time.monotonic())
        if self._typed_at == typed_at:
            await self.runs.now(path)

    def _show_run(self, lenses_differ: bool) -> None:
        self.change(lambda: None)
        if lenses_differ:
            self._ask_to_refresh("codeLens", "inlayHint")

    async def _wait_for_pause(self) -> None:
        """Checking another document at each key would hold up the next key. It ends early on a change."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._typed_at + _PAUSE_SECONDS - time.monotonic()):
                await self._has_changed.wait()

    def _when_idle(self) -> None:
        if not self._is_updating:
            self.collector.idle()
        if self._features_are_stale:
            self._features_are_stale = False
            self._ask_to_refresh(*_REFRESHES)
        self.spawn(self._prepare(path := self._last_changed, lambda: self.session.prepare(path)))
        if self.indexing.is_stale:
            self.indexing.start().add_done_callback(lambda _: self._ask_to_refresh("codeLens"))

    def _ask_to_refresh(self, *features: str) -> None:
        for feature in features if self.documents else ():
            if self.capability(f"workspace.{feature}.refreshSupport"):
                self.protocol.send_request(_REFRESHES[feature])

    async def pull(self, path: str) -> list[lsp.Diagnostic]:
        """An open document's diagnostics, for a client that asks."""
        if not self.client_refreshes:  # It would never learn what the run finds.
            await self.run_now(path)
        view = await self.ask(partial(self._view, path))
        if view is None:
            return []
        self._pulled[path] = view
        return view.diagnostics

    async def run_now(self, path: str) -> None:
        """Of the documents that may have findings in this one."""
        for report in await self.ask(partial(self.session.reports, path)):
            await self.runs.now(report.path)

    def _view(self, path: str) -> _View | None:
        session = self.session
        if path not in session.documents:
            return None
        found = diagnostics(session, path, self.client.encoding)
        report = Report(path) if is_build_file(path) else session.report(path)
        target = describe(report.settings) if report.settings else None
        cells = cell_diagnostics(session, path, self.client.encoding)
        return _View(session.documents[path], found, target, report.due_run is not None, cells)

    def _show(self, path: str, view: _View) -> bool:
        """True if a client that pulls has no reason of its own to ask again."""
        earlier, document = self._views.get(path), view.document
        self._views[path] = view
        if is_notebook(path):
            self._show_cells(earlier, view)
            return False
        if view.target and view.target != (earlier and earlier.target):
            self.protocol.notify("cuda-ls/target", {"uri": document.uri, **view.target})
        is_same_text = earlier is not None and earlier.document is document
        differs = earlier is None or earlier.diagnostics != view.diagnostics
        if not self.client_pulls and (differs or not is_same_text):
            self.text_document_publish_diagnostics(
                lsp.PublishDiagnosticsParams(document.uri, view.diagnostics, document.version)
            )
        # Between two views, it may have pulled before the run, or during an edit that was then undone.
        pulled = self._pulled.pop(path, view)
        is_outdated = pulled.document is document and pulled.diagnostics != view.diagnostics
        return self.client_pulls and (is_outdated or (is_same_text and differs))

    def _show_cells(self, earlier: _View | None, view: _View) -> None:
        """They are always pushed: an edit to one cell changes the findings of others."""
        before, versions = (
            earlier.cells if earlier else {},
            {cell.uri: cell.version for cell in view.document.cells},
        )
        for uri in sorted({*before, *view.cells}):
            is_edited = earlier is None or earlier.document.version_of(uri) != versions.get(uri)
            if is_edited or before.get(uri) != view.cells.get(uri):
                self.text_document_publish_diagnostics(
                    lsp.PublishDiagnosticsParams(uri, view.cells.get(uri, []), versions.get(uri))
                )

    def _view_closed_builds(self) -> dict[str, list[lsp.Diagnostic]]:
        """A wrong flag is reported only where it is written, and must be seen with just a source open."""
        session = self.session
        pulled = session.project.folders if self.client_pulls_workspace else []
        return {
            path: [diagnostic(session, finding, self.client.encoding) for finding in findings]
            for path, findings in session.findings_in_closed_builds().items()
            if not any(is_within(path, folder) for folder in pulled)
        }

    def _show_closed_builds(self, builds: dict[str, list[lsp.Diagnostic]]) -> None:
        """They are pushed even to a client that pulls, since it asks only about open documents."""
        if self.client_pulls and self.capability("textDocument.publishDiagnostics") is None:
            return
        builds = {path: found for path, found in builds.items() if path not in self.documents}
        for path in sorted({*builds, *self._closed_builds}):
            is_pushed_as_open = path in self.documents and not self.client_pulls
            if builds.get(path) != self._closed_builds.get(path) and not is_pushed_as_open:
                self.text_document_publish_diagnostics(
                    lsp.PublishDiagnosticsParams(uri_of(path, self.documents), builds.get(path, []))
                )
        self._closed_builds = builds

    async def _in_background(self, work: Callable[[], None]) -> None:
        await asyncio.to_thread(work)
        self.change(self.session.refresh, affects_all=True)
