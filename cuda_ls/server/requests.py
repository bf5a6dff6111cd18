"""Code actions, commands, and the requests that are our own."""

from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcContentModified

from cuda_ls.lint.pages import page
from cuda_ls.lint.registry import RULES
from cuda_ls.server.actions import (
    APPLY_FIX,
    FIX_ALL,
    FIX_ALL_COMMAND,
    Action,
    code_actions,
    find_fix,
    fix_all_edits,
    fix_all_edits_or_none,
    needs_run,
    workspace_edit,
)
from cuda_ls.server.applying import apply
from cuda_ls.server.documents import opened_as
from cuda_ls.server.picker import add_picker
from cuda_ls.server.shell import Server


def add_actions(server: Server) -> None:
    session = server.session

    @server.feature(
        lsp.TEXT_DOCUMENT_CODE_ACTION,
        lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix, FIX_ALL], resolve_provider=True),
    )
    async def actions(params: lsp.CodeActionParams) -> list[Action]:
        path = opened_as(params.text_document.uri, server.documents)
        # Editors also ask unbidden at each key, and that is no reason to start a run.
        is_bidden = params.context.trigger_kind != lsp.CodeActionTriggerKind.Automatic
        if is_bidden and await server.ask(lambda: needs_run(session, path, params, server.client)):
            await server.run_now(path)
        return await server.ask(lambda: code_actions(session, path, params, server.client))

    @server.feature(lsp.CODE_ACTION_RESOLVE)
    async def resolve(action: lsp.CodeAction) -> lsp.CodeAction:
        if action.edit or not isinstance(action.data, dict):
            return action
        path = opened_as(str(action.data.get("uri")), server.documents)
        if path not in server.documents or server.documents[path].version != action.data.get("version"):
            raise JsonRpcContentModified("the file has changed since this action was offered")
        action.edit = await server.ask(
            lambda: workspace_edit(session, fix_all_edits_or_none(session, path), server.client)
        )
        return action

    @server.feature("cuda-ls/rules")
    def rules(_: Any) -> list[dict[str, str]]:
        return [
            {"name": rule.name, "severity": str(rule.severity), "summary": rule.summary, "page": page(rule)}
            for rule in sorted(RULES.values())
        ]


def add_commands(server: Server) -> None:
    session = server.session
    add_picker(server)

    @server.command(FIX_ALL_COMMAND)
    async def fix_all(uri: str) -> None:
        await apply(
            server,
            lambda: fix_all_edits(session, opened_as(uri, session.documents)),
            "no finding in this file has a safe fix",
        )

    @server.command(APPLY_FIX)
    async def apply_fix(uri: str, title: str, *starts: int) -> None:
        await apply(
            server,
            lambda: (
                fix.edits
                if (fix := find_fix(session, opened_as(uri, session.documents), title, starts))
                else None
            ),
            "that fix no longer applies",
        )
