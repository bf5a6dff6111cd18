"""The editor features' requests. Their answers are in `answers`, which loads `ide` at the first of them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcContentModified, JsonRpcException

from cuda_ls.embedded.detection import is_python
from cuda_ls.project.settings import is_build_file
from cuda_ls.server.applying import apply
from cuda_ls.server.background import Background
from cuda_ls.server.documents import opened_as
from cuda_ls.server.shell import Server
from cuda_ls.server.vocabulary import (
    ADD_LAUNCH_COMMENT,
    EXPLAIN,
    INCLUDE_TRIGGERS,
    SHOW_LAUNCHES,
    TOKEN_MODIFIERS,
    TOKEN_TYPES,
)
from cuda_ls.server.worker import GaveWayError
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError

_INDEX_WAIT_SECONDS = 3
_OF_CUDA = {
    lsp.TEXT_DOCUMENT_HOVER: None,
    lsp.TEXT_DOCUMENT_COMPLETION: lsp.CompletionOptions(
        trigger_characters=[".", ">", ":", *INCLUDE_TRIGGERS]
    ),
    lsp.TEXT_DOCUMENT_SIGNATURE_HELP: lsp.SignatureHelpOptions(["(", ",", "<"], [")", ">"]),
    lsp.TEXT_DOCUMENT_INLAY_HINT: None,
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: lsp.SemanticTokensLegend(TOKEN_TYPES, TOKEN_MODIFIERS),
    lsp.TEXT_DOCUMENT_CODE_LENS: None,
}
_GENERAL = (
    lsp.TEXT_DOCUMENT_DEFINITION,
    lsp.TEXT_DOCUMENT_DECLARATION,
    lsp.TEXT_DOCUMENT_TYPE_DEFINITION,
    lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY,
    lsp.CALL_HIERARCHY_INCOMING_CALLS,
    lsp.CALL_HIERARCHY_OUTGOING_CALLS,
    lsp.TEXT_DOCUMENT_REFERENCES,
    lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT,
    lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL,
    lsp.TEXT_DOCUMENT_DOCUMENT_LINK,
    lsp.TEXT_DOCUMENT_FOLDING_RANGE,
    lsp.TEXT_DOCUMENT_PREPARE_RENAME,
    lsp.TEXT_DOCUMENT_RENAME,
    lsp.WORKSPACE_SYMBOL,
)
"""Any C++ server has these. With `features` set to `cuda`, they answer null."""
_UNASKED = (lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, lsp.TEXT_DOCUMENT_CODE_LENS, lsp.TEXT_DOCUMENT_INLAY_HINT)
"""They cover the whole file and nobody waits for them, so they give way to everything else."""


def add_features(server: Server) -> None:
    headers = _header_indexing(server)
    server.backgrounds.append(headers)
    for method, options in (_OF_CUDA | dict.fromkeys(_GENERAL)).items():
        server.feature(method, options)(_handler(server, method, headers))

    @server.command(EXPLAIN)
    def explain(text: str) -> None:
        server.tell(text, lsp.MessageType.Info)

    @server.command(ADD_LAUNCH_COMMENT)
    async def add_launch_comment(uri: str, offset: int) -> None:
        def edits() -> list[Edit]:
            from cuda_ls.server.answers import lens_edits

            return lens_edits(server, opened_as(uri, server.session.documents), offset)

        await apply(server, edits, "that kernel has changed: try its lens again")

    @server.command(SHOW_LAUNCHES)
    async def show_launches(titles: list[str], places: list[lsp.Location]) -> None:
        by_title = dict(zip(titles, places, strict=False))
        if not by_title or not server.capability("window.showDocument.support"):
            server.tell(f"launched at {'; '.join(titles)}", lsp.MessageType.Info)
            return
        place = places[0]
        if len(by_title) > 1:
            choices = [lsp.MessageActionItem(title) for title in by_title]
            question = lsp.ShowMessageRequestParams(lsp.MessageType.Info, "Go to which launch?", choices)
            chosen = await server.window_show_message_request_async(question)
            if chosen is None:
                return
            place = by_title.get(chosen.title, place)
        await server.window_show_document_async(
            lsp.ShowDocumentParams(place.uri, take_focus=True, selection=place.range)
        )


def _header_indexing(server: Server) -> Background:
    """Only a request starts it, so a client that wants just findings never pays for it."""

    def make_job() -> object:
        headers = server.session.library.headers
        job = headers.next_job()
        background.is_stale = headers.wants_more
        if job is None:
            return None
        from cuda_ls.ide.headers.indexing import HeaderIndexing

        return HeaderIndexing(*job)

    def store(found: dict[str, Any]) -> None:
        server.session.library.headers.store(found)

    background = Background(server, "Indexing headers", make_job, lambda _: None, store)
    return background


def _document_of(server: Server, params: Any) -> str:
    """Empty for a request about the whole workspace."""
    document = getattr(params, "text_document", None) or getattr(params, "item", None)
    return opened_as(document.uri, server.session.documents) if document else ""


def _handler(server: Server, method: str, headers: Background) -> Callable[[Any], Awaitable[object]]:
    def answer(params: Any) -> object:
        path = _document_of(server, params)
        if not (is_python(path) or server.session.workspace.files.embeddings(path)):
            return answer_in(path, params)
        from cuda_ls.server.embedded import answer_for_host

        return answer_for_host(server, path, method, params, answer_in)

    def answer_in(path: str, params: Any) -> object:
        from cuda_ls.server.answers import ANSWERS, Asked

        session = server.session
        if (session.cuda_only and method in _GENERAL) or is_build_file(path):
            return None
        try:
            result = ANSWERS[method](Asked(server, session.library, path), params)
        except InputError as error:
            raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed) from None
        if method in _UNASKED and not session.cuda_only and (analysis := session.library.analysis(path)):
            session.library.installed(analysis)  # So that they are ready before the user asks.
        headers.is_stale |= session.library.headers.wants_more
        return result

    async def handle(params: Any) -> object:
        result = await ask(params)
        if headers.is_stale and not server.session.cuda_only:
            headers.start()
        return result

    async def ask(params: Any) -> object:
        if method == lsp.WORKSPACE_SYMBOL:
            await asyncio.wait([server.indexing.start()], timeout=_INDEX_WAIT_SECONDS)
        if method == lsp.TEXT_DOCUMENT_COMPLETION:
            with server.completing():
                return await server.ask(lambda: answer(params))
        if method not in _UNASKED:
            return await server.ask(lambda: answer(params))
        try:
            path = opened_as(params.text_document.uri, server.documents)
            return await server.ask_when_free(path, lambda: answer(params))
        except GaveWayError:
            raise JsonRpcContentModified("the file has changed") from None

    return handle
