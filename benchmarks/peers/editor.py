"""A minimal editor: one document, no debounce, and a clock from each change to its diagnostics."""

import time
from pathlib import Path
from typing import Any

import psutil

from benchmarks.ide_client import Client
from benchmarks.peers.programs import Keystroke

_CAPABILITIES = {"textDocument": {"publishDiagnostics": {"versionSupport": True}}}


class Editor(Client):
    def __init__(self, command: list[str], root: Path, path: Path, options: dict[str, Any]) -> None:
        text, began = path.read_text(), time.perf_counter()
        super().__init__(command)
        self.uri = self.start(root, _CAPABILITIES, **options).open(path, text)
        self.shown = self._published()
        self.start_seconds = time.perf_counter() - began

    @property
    def text(self) -> str:
        return self.texts[self.uri]

    def type(self, keystroke: Keystroke, debounces: bool = False) -> float:
        change = self.change(self.uri, *keystroke)
        began = time.perf_counter()
        # `wantDiagnostics` turns clangd's debounce off.
        self.notify("textDocument/didChange", change if debounces else {**change, "wantDiagnostics": True})
        self.shown = self._published()
        return time.perf_counter() - began

    def type_and_await_run(self, keystroke: Keystroke) -> float:
        """Until a finding has come or gone, which the first diagnostics must not show yet."""
        before, began = len(self.shown), time.perf_counter()
        self.type(keystroke)
        if len(self.shown) != before:
            raise SystemExit(f"the edit {keystroke} changed a finding without a run")
        self.wait_for_push(self.uri, lambda found: len(found) != before)
        seconds = time.perf_counter() - began
        self.shown = self.sent("textDocument/publishDiagnostics")[-1]["diagnostics"]
        return seconds

    def memory(self) -> int:
        return resident_bytes(psutil.Process(self.process.pid))

    def is_indexing(self) -> bool:
        return bool(psutil.Process(self.process.pid).children())

    def _published(self) -> list[dict[str, Any]]:
        def current() -> list[dict[str, Any]]:
            wanted = self.uri, self.versions[self.uri]
            sent = self.sent("textDocument/publishDiagnostics")
            return [each for each in sent if (each["uri"], each.get("version")) == wanted]

        return self.until(current)[0]["diagnostics"]


def resident_bytes(process: psutil.Process) -> int:
    """Its children's too."""
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0
