"""`cuda-ls server`: the requests and notifications that it handles."""

import asyncio
import gc
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcContentModified

from cuda_ls.cuda.archs import parse_arch
from cuda_ls.cuda.cards import CARDS
from cuda_ls.lint.pages import page
from cuda_ls.lint.registry import RULES
from cuda_ls.project.settings import BUILD_FILE_GLOBS, ArchChange
from cuda_ls.server.actions import (
    APPLY_FIX,
    FIX_ALL,
    Action,
    Client,
    code_actions,
    fix_all_edits,
    workspace_edit,
)
from cuda_ls.server.diagnostics import diagnostics
from cuda_ls.server.documents import path_of
from cuda_ls.server.shell import Server
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Encoding
from cuda_ls.workspace.listing import SOURCE_SUFFIXES

_SECTION = "cuda-ls"
_SETTINGS_WAIT_SECONDS = 1


def serve() -> int:
    server = create_server()
    logging.getLogger("pygls").setLevel(logging.ERROR)  # A late cancellation is no news.
    gc.freeze()  # lsprotocol's classes would be rescanned at every full collection.
    server.start_io()
    return 0


def create_server() -> Server:
    server = Server()
    _add_lifecycle(server)
    _add_actions(server)
    _add_commands(server)
    return server


def _capability(server: Server, path: str) -> Any:
    value: Any = server.client_capabilities
    for name in path.split("."):
        value = getattr(value, name, None)
    return value


def _add_lifecycle(server: Server) -> None:
    initial: dict[str, object] = {}
    current: dict[str, object] = {}

    def configure(settings: object = None) -> None:
        if isinstance(settings, Mapping):
            own = settings.get(_SECTION, settings)
            current.clear()
            current.update(own if isinstance(own, Mapping) else {})
        workspace = server.workspace
        folders = [
            path_of(uri)
            for uri in [each.uri for each in workspace.folders.values()] or [workspace.root_uri]
            if uri
        ]
        merged = initial | current
        server.change(lambda: server.session.configure(merged, folders))

    async def fetch_settings() -> None:
        asyncio.get_running_loop().call_later(_SETTINGS_WAIT_SECONDS, server.has_settings.set)
        try:
            if _capability(server, "workspace.configuration"):
                answer = await server.workspace_configuration_async(
                    lsp.ConfigurationParams([lsp.ConfigurationItem(section=_SECTION)])
                )
                if answer and isinstance(answer[0], Mapping):
                    initial.clear()  # Or a setting that was removed would come back.
                    configure(answer[0])
        finally:
            server.has_settings.set()

    @server.feature(lsp.INITIALIZE)
    def initialize(params: lsp.InitializeParams) -> None:
        encoding = server.workspace.position_encoding
        server.client = Client(
            cast(Encoding, getattr(encoding, "value", encoding) or "utf-16"),
            bool(_capability(server, "workspace.workspace_edit.document_changes")),
            "create" in (_capability(server, "workspace.workspace_edit.resource_operations") or ()),
            "edit" in (_capability(server, "text_document.code_action.resolve_support.properties") or ()),
        )

        server.client_refreshes = bool(_capability(server, "workspace.diagnostics.refresh_support"))
        # One that cannot be asked to pull again would miss what a header or the build changes, so it is pushed to.
        can_pull = _capability(server, "text_document.diagnostic") is not None
        server.client_pulls = can_pull and (
            server.client_refreshes or _capability(server, "text_document.publish_diagnostics") is None
        )
        if (
            server.client_pulls
        ):  # pygls advertises every handler, and a client that does both shows each finding twice.
            options = lsp.DiagnosticOptions(
                inter_file_dependencies=True, workspace_diagnostics=False, identifier="cuda-ls"
            )
            server.feature(lsp.TEXT_DOCUMENT_DIAGNOSTIC, options)(pull)
        given = params.initialization_options
        if isinstance(given, Mapping):
            initial.update(given.get(_SECTION) or given.get("settings") or given)
        configure()

    async def pull(params: lsp.DocumentDiagnosticParams) -> lsp.RelatedFullDocumentDiagnosticReport:
        await server.has_settings.wait()
        path = path_of(params.text_document.uri)
        return lsp.RelatedFullDocumentDiagnosticReport(
            await server.ask(lambda: diagnostics(server.session, path, server.client.encoding))
        )

    @server.feature(lsp.INITIALIZED)
    def initialized(_: lsp.InitializedParams) -> None:
        server.spawn(fetch_settings())
        wanted = []
        if _capability(server, "workspace.did_change_watched_files.dynamic_registration"):
            globs = [*BUILD_FILE_GLOBS, *(f"**/*{suffix}" for suffix in SOURCE_SUFFIXES)]
            watchers = lsp.DidChangeWatchedFilesRegistrationOptions(
                [lsp.FileSystemWatcher(glob) for glob in globs]
            )
            wanted.append(lsp.Registration("files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, watchers))
        if _capability(server, "workspace.did_change_configuration.dynamic_registration"):
            wanted.append(
                lsp.Registration("settings", lsp.WORKSPACE_DID_CHANGE_CONFIGURATION, {"section": _SECTION})
            )
        if wanted:
            server.client_register_capability(lsp.RegistrationParams(wanted))

    @server.feature(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def settings_changed(params: lsp.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, Mapping) and _SECTION in params.settings:
            initial.clear()
            configure(params.settings)
        elif _capability(server, "workspace.configuration"):
            server.spawn(fetch_settings())
        else:
            configure(params.settings)

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(_: lsp.DidChangeWorkspaceFoldersParams) -> None:
        configure()

    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def saved(_: lsp.DidSaveTextDocumentParams) -> None:
        server.change(server.session.refresh)

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def files_changed(_: lsp.DidChangeWatchedFilesParams) -> None:
        server.change(server.session.refresh)


def _add_actions(server: Server) -> None:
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
        path = path_of(action.data["uri"])
        if path not in server.documents or server.documents[path].version != action.data["version"]:
            raise JsonRpcContentModified("the file has changed since this action was offered")
        action.edit = await server.ask(
            lambda: workspace_edit(session, fix_all_edits(session, path), server.client)
        )
        return action

    @server.feature("cuda-ls/targetChoices")
    async def target_choices(params: Any) -> dict[str, object]:
        archs = await server.ask(lambda: session.project.settings(path_of(params.uri)).target.usable_archs())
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


def _add_commands(server: Server) -> None:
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
            server.change(session.refresh)

    @server.command("cuda-ls.server.setArch")
    async def set_arch(uri: str, arch: str) -> None:
        why = f"nothing to edit: the arch is {arch} already, or is set in the editor's settings or in a file that is generated or broken"
        await apply(lambda: project.choose_arch(path_of(uri), parse_arch(arch)), why)

    @server.command("cuda-ls.server.setGpu")
    async def set_gpu(uri: str, card: str) -> None:
        await apply(
            lambda: project.choose_gpu(path_of(uri), card),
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
