"""Standard input and output. Every request gets an answer, and the process ends when its client has gone.

pygls's own loop leaves a request unanswered if its parameters are malformed or it comes after `shutdown`,
and waits for the busy worker's lock three times a message.
"""

import asyncio
import logging
import os
import sys
from collections.abc import Callable
from enum import Enum
from threading import Event, Thread
from typing import Any, NoReturn, cast

from lsprotocol import types as lsp
from pygls.io_ import StdoutWriter, run
from pygls.protocol import JsonRPCProtocol, LanguageServerProtocol

from cuda_ls.server.tailoring import Tailoring

_CLIENT_POLL_SECONDS = 1


class Protocol(LanguageServerProtocol):
    raw_capabilities: dict[str, Any] | None = None
    """The client's, as JSON. None until `initialize`."""
    tailoring: Tailoring | None = None

    def __init__(self, server: Any, converter: Any) -> None:
        for known in vars(lsp).values():
            if isinstance(known, type) and issubclass(known, Enum):
                converter.register_structure_hook(known, _member_or_value)
        super().__init__(server, converter)

    def _serialize_message(self, data: Any) -> dict[str, Any]:
        return super()._serialize_message(self.tailoring.fitted(data) if self.tailoring else data)

    def receive(self, data: object) -> None:
        if not isinstance(data, dict) or data.get("jsonrpc") != self.VERSION:
            self.refuse(
                data.get("id") if isinstance(data, dict) else None,
                lsp.ErrorCodes.InvalidRequest,
                "not JSON-RPC 2.0",
            )
            return
        method = data.get("method")
        is_request = "id" in data and "result" not in data and "error" not in data
        code, reason = self._objection(method) if is_request else (None, "")
        if code:
            self.refuse(data["id"], code, reason)
        elif self.raw_capabilities is not None or method in (lsp.INITIALIZE, lsp.EXIT):
            self._dispatch(data, is_request)

    def _objection(self, method: object) -> tuple[lsp.ErrorCodes | None, str]:
        if not isinstance(method, str):
            return lsp.ErrorCodes.InvalidRequest, "a request needs a method"
        if self._shutdown:
            return lsp.ErrorCodes.InvalidRequest, "the server is shutting down"
        if self.raw_capabilities is None and method != lsp.INITIALIZE:
            return lsp.ErrorCodes.ServerNotInitialized, "`initialize` comes first"
        if self.raw_capabilities is not None and method == lsp.INITIALIZE:
            return lsp.ErrorCodes.InvalidRequest, "the server is initialized already"
        if method not in self.fm.features and method not in self.fm.builtin_features:
            return lsp.ErrorCodes.MethodNotFound, f"no method `{method}`"
        type = self.get_message_type(method)
        is_notification = type is not None and self.get_result_type(method) is None
        return (
            (lsp.ErrorCodes.InvalidRequest, f"`{method}` is a notification")
            if is_notification
            else (None, "")
        )

    def _dispatch(self, data: dict[str, Any], is_request: bool) -> None:
        method, id = data.get("method"), data.get("id")
        if method is not None:
            data.setdefault("params", None)
        try:
            if method == lsp.WORKSPACE_EXECUTE_COMMAND:  # pygls counts the arguments only if there is a list.
                data["params"]["arguments"] = data["params"].get("arguments") or []
            if is_request and not isinstance(id, int | str):
                raise TypeError("an id is an integer or a string")
            message = self.structure_message(data)
            if method == lsp.INITIALIZE:
                self.raw_capabilities = dict(data["params"]["capabilities"])
            self.handle_message(message)
        except Exception as error:
            logging.warning("malformed %s: %r", method or "response", error.__cause__ or error)
            if is_request:
                self.refuse(id, lsp.ErrorCodes.InvalidParams, f"malformed parameters of `{method}`")

    def refuse(self, id: object, code: lsp.ErrorCodes, reason: str) -> None:
        error = {"code": code.value, "message": reason}
        self._send_data(
            {"jsonrpc": self.VERSION, "id": id if isinstance(id, int | str) else None, "error": error}
        )


def _member_or_value(value: object, enumeration: type[Enum]) -> object:
    """LSP's enumerations grow, so it asks that a value which is not known be kept as it is."""
    try:
        return enumeration(value)
    except ValueError:
        return value


class _Relay:
    """Stands for the protocol in the reading thread, and passes each message on as plain JSON."""

    def __init__(self, post: Callable[[object], object]) -> None:
        self.handle_message = post

    def structure_message(self, data: object) -> object:
        return data


def serve_stdio(protocol: Protocol, before_exit: Callable[[], None]) -> NoReturn:
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    protocol.set_writer(StdoutWriter(sys.stdout.buffer))
    sys.stdout = sys.stderr  # A stray `print` must not reach the client.
    # On Windows, a library that looks at standard input as it loads would wait until our read has ended.
    messages = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def unreadable(error: Exception, _: object) -> None:
        loop.call_soon_threadsafe(protocol.refuse, None, lsp.ErrorCodes.ParseError, f"not JSON: {error}")

    def read() -> None:
        relay = _Relay(lambda data: loop.call_soon_threadsafe(protocol.receive, data))
        try:
            run(Event(), messages, cast(JsonRPCProtocol, relay), error_handler=unreadable)
        finally:
            loop.call_soon_threadsafe(loop.stop)

    Thread(target=read, name="input", daemon=True).start()
    status = 0
    try:
        loop.run_forever()
    except SystemExit as request:
        status = int(request.code or 0)
    except KeyboardInterrupt:
        status = 130
    before_exit()
    os._exit(status)  # At once: the worker may be in the middle of a long file.


async def stop_with_client(process_id: int | None) -> None:
    """For a client whose children hold our input open. One never seen may be outside our container."""
    if process_id is None or process_id <= 0 or os.name != "posix" or not _is_alive(process_id):
        return
    while _is_alive(process_id):
        await asyncio.sleep(_CLIENT_POLL_SECONDS)
    asyncio.get_running_loop().stop()


def _is_alive(process_id: int) -> bool:
    try:
        os.kill(process_id, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True
