"""`cuda-ls/ptx`: compiles the kernel under the cursor. Clients send it only in a trusted workspace."""

import asyncio
from typing import Any, NamedTuple

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from cuda_ls.project.machine import find_program
from cuda_ls.project.settings import Settings
from cuda_ls.server.documents import path_of
from cuda_ls.server.shell import Server
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source, readable
from cuda_ls.workspace.listing import is_header


class _Wanted(NamedTuple):
    name: str
    source: Source
    lines: range
    main: str
    settings: Settings


def add_ptx(server: Server) -> None:
    @server.feature("cuda-ls/ptx")
    async def ptx(params: Any) -> dict[str, str]:
        from cuda_ls.ide.display.compiler import compile_to_ptx
        from cuda_ls.ide.display.ptx import kernel_ptx

        try:
            wanted = await server.ask(lambda: _kernel_at(server, path_of(params.uri), params.line))
            nvcc = find_program("nvcc", [wanted.settings.root, *server.session.project.folders])
            if nvcc is None:
                raise InputError("nvcc was not found on PATH or in CUDA_HOME")
            whole = await asyncio.to_thread(compile_to_ptx, nvcc, wanted.main, wanted.settings)
            return {"kernel": wanted.name, "text": readable(kernel_ptx(whole, wanted.source, wanted.lines))}
        except InputError as error:
            raise JsonRpcException(readable(str(error)), lsp.LSPErrorCodes.RequestFailed) from None


def _kernel_at(server: Server, path: str, line: int) -> _Wanted:
    """A header is compiled through the nearest file that includes it."""
    from cuda_ls.ide.navigation.structure import outline

    workspace = server.session.workspace
    source, saved = workspace.files.read(path), workspace.files.read_saved(path)
    if source is None or saved is None or saved.text.splitlines() != source.text.splitlines():
        raise InputError("save the file first, since nvcc reads it from the disk")
    for symbol in outline(server.session.library, path):
        lines = range(source.line_of(symbol.first), source.line_of(symbol.last) + 1)
        if symbol.kind == "kernel" and symbol.is_defined and line in lines:
            main = (is_header(path) and workspace.includer(path)) or path
            return _Wanted(readable(symbol.name), source, lines, main, workspace.settings(main))
    raise InputError("the cursor is not in a kernel")
