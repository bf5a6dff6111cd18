"""How a command has the editor make its edits."""

from collections.abc import Callable
from pathlib import Path

from lsprotocol import types as lsp

from cuda_ls.project.retargeting import ArchChange
from cuda_ls.server.actions import workspace_edit
from cuda_ls.server.shell import Server
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError


async def apply(server: Server, build: Callable[[], ArchChange | list[Edit] | None], otherwise: str) -> None:
    """Only a change of target has a label: our clients show and save those, and announce them by it."""
    session, client = server.session, server.client

    def prepare() -> lsp.ApplyWorkspaceEditParams | None:
        built = build()
        label, edits = (built.title, built.edits) if isinstance(built, ArchChange) else (None, built)
        if not edits:
            return None
        if not client.applies_edits:
            raise InputError("nothing was changed: this editor does not let a server edit files")
        for path in {edit.span.path for edit in edits} if not client.creates_files else ():
            if session.source(path) is None:
                Path(path).touch()
        return lsp.ApplyWorkspaceEditParams(workspace_edit(session, edits, client), label)

    try:
        params = await server.ask(prepare)
    except (InputError, OSError) as error:
        server.tell(str(error))
        return
    if params is None:
        server.tell(otherwise, lsp.MessageType.Info)
        return
    result = await server.workspace_apply_edit_async(params)
    if result and not result.applied:
        server.tell(f"the editor did not make the edit: {result.failure_reason or 'it gave no reason'}")
    server.files_changed()
