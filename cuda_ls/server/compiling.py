"""`compileOnSave`: runs nvcc on what was saved, one file at a time."""

import asyncio
from typing import TYPE_CHECKING

from cuda_ls.project.machine import find_program
from cuda_ls.project.settings import Settings
from cuda_ls.server.session import Compiled
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import is_header

if TYPE_CHECKING:
    from cuda_ls.server.shell import Server


class Compiling:
    def __init__(self, server: "Server") -> None:
        self.server = server
        self._waiting: set[str] = set()
        self._turn = asyncio.Lock()
        self._has_told = False

    async def saved(self, path: str) -> None:
        if path not in self._waiting:
            self._waiting.add(path)
            async with self._turn:
                self._waiting.discard(path)
                await self._compile(path)

    def _inputs(self, path: str) -> tuple[str, Settings, dict[str, Source]] | None:
        """A header is compiled through the nearest file that includes it."""
        session = self.server.session
        if not session.compiles_on_save:
            return None
        main = (is_header(path) and session.workspace.includer(path)) or path
        settings = session.workspace.settings(main)
        is_cuda = main.lower().endswith((".cu", ".cuh")) and not session.project.is_excluded(main)
        return (
            (main, settings, {opened: document.source for opened, document in session.documents.items()})
            if is_cuda
            else None
        )

    async def _compile(self, path: str) -> None:
        server = self.server
        inputs = await server.ask(lambda: self._inputs(path))
        if inputs is None:
            return
        from cuda_ls.ide.display.compiler import compile_report

        main, settings, sources = inputs
        nvcc = find_program("nvcc", [settings.root, *server.session.project.folders])
        if nvcc is None:
            if not self._has_told:
                server.tell("`compileOnSave` is on, but nvcc was not found, so registers are not counted")
            self._has_told = True
            return
        compiled = Compiled(await asyncio.to_thread(compile_report, nvcc, main, settings), sources)
        server.change(
            lambda: server.session.compiled.update({main: compiled, path: compiled}), affects_all=True
        )
