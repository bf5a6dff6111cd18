"""Code actions, commands, and the requests that are our own."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcContentModified, JsonRpcInvalidParams

from cuda_ls.cuda.archs import parse_arch
from cuda_ls.cuda.cards import CARDS
from cuda_ls.lint.pages import page
from cuda_ls.lint.registry import RULES
from cuda_ls.project.retargeting import ArchChange, Retargeting
from cuda_ls.server.actions import (
    APPLY_FIX,
    FIX_ALL,
    Action,
    code_actions,
    fix_all_edits,
    fix_all_edits_or_none,
    workspace_edit,
)
from cuda_ls.server.documents import path_of
from cuda_ls.server.shell import Server
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError


def add_actions(server: Server) -> None:
    session = server.session

    @server.feature(
        lsp.TEXT_DOCUMENT_CODE_ACTION,
        lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix, FIX_ALL], resolve_provider=True),
    )
    async def actions(params: lsp.CodeActionParams) -> list[Action]:
        path = path_of(params.text_document.uri)
        return await server.ask(lambda: code_actions(session, path, params, server.client))

    @server.feature(lsp.CODE_ACTION_RESOLVE)
    async def resolve(action: lsp.CodeAction) -> lsp.CodeAction:
        if action.edit or not isinstance(action.data, dict):
            return action
        path = path_of(str(action.data.get("uri")))
        if path not in server.documents or server.documents[path].version != action.data.get("version"):
            raise JsonRpcContentModified("the file has changed since this action was offered")
        action.edit = await server.ask(
            lambda: workspace_edit(session, fix_all_edits_or_none(session, path), server.client)
        )
        return action

    @server.feature("cuda-ls/targetChoices")
    async def target_choices(params: Any) -> dict[str, object]:
        if not isinstance(getattr(params, "uri", None), str):
            raise JsonRpcInvalidParams("`uri` is missing")
        archs = await server.ask(
            lambda: session.workspace.settings(path_of(params.uri)).target.usable_archs()
        )
        return {
            "archs": list(map(str, archs)),
            "cards": [{"name": name, "arch": str(arch)} for name, arch in CARDS.items()],
        }

    @server.feature("cuda-ls/rules")
    def rules(_: Any) -> list[dict[str, str]]:
        return [
            {"name": each.name, "severity": str(each.severity), "summary": each.summary, "page": page(each)}
            for each in sorted(RULES.values())
        ]


def add_commands(server: Server) -> None:
    session, project = server.session, server.session.project

    async def apply(build: Callable[[], ArchChange | list[Edit] | None], otherwise: str) -> None:
        def prepare() -> lsp.WorkspaceEdit | None:
            built = build()
            edits = built.edits if isinstance(built, ArchChange) else built or []
            for path in {edit.span.path for edit in edits} if not server.client.creates_files else ():
                if session.source(path) is None:
                    Path(path).touch()
            return workspace_edit(session, edits, server.client) if edits else None

        try:
            edit = await server.ask(prepare)
        except (InputError, OSError) as error:
            server.tell(str(error))
            return
        if edit is None:
            server.tell(otherwise, lsp.MessageType.Info)
        else:
            await server.workspace_apply_edit_async(lsp.ApplyWorkspaceEditParams(edit))
            server.files_changed()

    @server.command("cuda-ls.server.setArch")
    async def set_arch(uri: str, arch: str) -> None:
        why = (
            f"nothing to edit: the arch is {arch} already, or is set in the editor's settings or in a file "
            "that is generated or broken"
        )
        await apply(
            lambda: Retargeting(project).choose_arch(
                session.workspace.built_as(path_of(uri)), parse_arch(arch)
            ),
            why,
        )

    @server.command("cuda-ls.server.setGpu")
    async def set_gpu(uri: str, card: str) -> None:
        await apply(
            lambda: Retargeting(project).choose_gpu(path_of(uri), card),
            "nothing to edit: `gpu` is set in the editor's settings, or the configuration is broken",
        )

    @server.command("cuda-ls.server.fixAll")
    async def fix_all(uri: str) -> None:
        await apply(lambda: fix_all_edits(session, path_of(uri)), "no finding in this file has a safe fix")

    @server.command(APPLY_FIX)
    async def apply_fix(uri: str, title: str) -> None:
        def find() -> list[Edit] | None:
            fixes = (fix for pair in session.findings(path_of(uri)) for fix in session.fixes(*pair))
            return next((fix.edits for fix in fixes if fix.title == title), None)

        await apply(find, "that fix no longer applies")
