"""A minimal editor: one document, no debounce, and a clock from each change to its diagnostics."""

import json
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from benchmarks.peers.programs import Keystroke

_PATIENCE_SECONDS = 180


class Editor:
    def __init__(self, command: list[str], root: Path, path: Path, options: dict[str, Any]) -> None:
        self.text, self.uri, self.version = path.read_text(), path.as_uri(), 1
        start = time.perf_counter()
        self.server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.watchdog = threading.Timer(_PATIENCE_SECONDS, self.server.kill)
        self.watchdog.daemon = True
        self.watchdog.start()
        capabilities = {"textDocument": {"publishDiagnostics": {"versionSupport": True}}}
        parameters = {
            "rootUri": root.as_uri(),
            "capabilities": capabilities,
            "initializationOptions": options,
        }
        self._send(id=0, method="initialize", params={"processId": None, **parameters})
        while "result" not in self._receive():
            pass
        self._send(method="initialized", params={})
        document = {"uri": self.uri, "languageId": "cuda-cpp", "version": 1, "text": self.text}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        self.diagnostics = self._wait_for_diagnostics()
        self.start_seconds = time.perf_counter() - start

    def __enter__(self) -> "Editor":
        return self

    def __exit__(self, *_: object) -> None:
        self.watchdog.cancel()
        self.server.kill()
        self.server.wait()

    def type(self, keystroke: Keystroke) -> float:
        start, end, new = keystroke
        change = {"range": {"start": self._position(start), "end": self._position(end)}, "text": new}
        self.text, self.version = self.text[:start] + new + self.text[end:], self.version + 1
        document = {"uri": self.uri, "version": self.version}
        began = time.perf_counter()
        # `wantDiagnostics` turns clangd's debounce off.
        parameters = {"textDocument": document, "contentChanges": [change], "wantDiagnostics": True}
        self._send(method="textDocument/didChange", params=parameters)
        self.diagnostics = self._wait_for_diagnostics()
        return time.perf_counter() - began

    def memory(self) -> int:
        return resident_bytes(psutil.Process(self.server.pid))

    def _position(self, offset: int) -> dict[str, int]:
        return {
            "line": self.text.count("\n", 0, offset),
            "character": offset - self.text.rfind("\n", 0, offset) - 1,
        }

    def _wait_for_diagnostics(self) -> list[dict[str, Any]]:
        while True:
            message = self._receive()
            if "id" in message and "method" in message:
                self._send(id=message["id"], result=None)
            elif message.get("method") == "textDocument/publishDiagnostics":
                published = message["params"]
                if (published["uri"], published.get("version")) == (self.uri, self.version):
                    return published["diagnostics"]

    def _send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        headers = dict(
            line.lower().split(b":") for line in iter(lambda: self.server.stdout.readline().strip(), b"")
        )
        if not headers:
            raise SystemExit(f"{self.server.args[0]} ended, or did not finish in {_PATIENCE_SECONDS} s")
        return json.loads(self.server.stdout.read(int(headers[b"content-length"])))


def resident_bytes(process: psutil.Process) -> int:
    """Its children's too."""
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0
