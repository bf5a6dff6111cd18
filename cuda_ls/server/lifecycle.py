"""Start-up, the client's capabilities, settings and changed files."""

import asyncio
import os
from collections.abc import Mapping
from typing import cast

from lsprotocol import types as lsp

from cuda_ls.project.settings import BUILD_FILE_GLOBS, is_build_file
from cuda_ls.server.actions import Client
from cuda_ls.server.compiling import Compiling
from cuda_ls.server.documents import path_of
from cuda_ls.server.shell import Server
from cuda_ls.server.tailoring import Tailoring
from cuda_ls.server.transport import stop_with_client
from cuda_ls.server.whole_workspace import WorkspaceDiagnostics, indexing
from cuda_ls.text.source import Encoding
from cuda_ls.workspace.listing import SOURCE_SUFFIXES
from cuda_ls.workspace.selection import BASELINE_NAME

_SECTION = "cuda-ls"
_SETTINGS_WAIT_SECONDS = 1


def add_lifecycle(server: Server) -> None:
    initial: dict[str, object] = {}
    current: dict[str, object] = {}
    compiling, whole = Compiling(server), WorkspaceDiagnostics(server)
    server.indexing = indexing(server)
    server.backgrounds += server.indexing, whole.background

    def configure(settings: object = None) -> None:
        if isinstance(settings, Mapping):
            own = settings.get(_SECTION, settings)
            current.clear()
            current.update(own if isinstance(own, Mapping) else {})
        workspace = server.workspace
        folders = [
            path_of(uri)
            for uri in [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri]
            if uri
        ]
        merged = initial | current
        server.files_changed(lambda: server.session.configure(merged, folders))

    async def fetch_settings() -> None:
        asyncio.get_running_loop().call_later(_SETTINGS_WAIT_SECONDS, server.has_settings.set)
        try:
            if server.capability("workspace.configuration"):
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
            encoding=cast(Encoding, getattr(encoding, "value", encoding) or "utf-16"),
            versioned_edits=bool(server.capability("workspace.workspaceEdit.documentChanges")),
            creates_files="create" in (server.capability("workspace.workspaceEdit.resourceOperations") or ()),
            resolves_edits=bool(server.capability("textDocument.codeAction.dataSupport"))
            and "edit" in (server.capability("textDocument.codeAction.resolveSupport.properties") or ()),
            action_literals=server.capability("textDocument.codeAction.codeActionLiteralSupport") is not None,
            applies_edits=bool(server.capability("workspace.applyEdit")),
        )
        server.protocol.tailoring = Tailoring(server.capability)
        if not server.client.action_literals:  # LSP allows the options only with literals.
            del server.protocol.fm.feature_options[lsp.TEXT_DOCUMENT_CODE_ACTION]

        server.client_refreshes = bool(server.capability("workspace.diagnostics.refreshSupport"))
        # One that cannot be asked to pull again would miss what a header or the build changes, so it is
        # pushed to.
        can_pull = server.capability("textDocument.diagnostic") is not None
        server.client_pulls = can_pull and (
            server.client_refreshes or server.capability("textDocument.publishDiagnostics") is None
        )
        # pygls advertises every handler, and a client that does both shows each finding twice.
        if server.client_pulls:
            options = lsp.DiagnosticOptions(
                inter_file_dependencies=True, workspace_diagnostics=False, identifier="cuda-ls"
            )
            server.feature(lsp.TEXT_DOCUMENT_DIAGNOSTIC, options)(pull)
            # Offered this, Neovim 0.12 no longer pulls for its open buffers when it is asked to refresh.
            if not (params.client_info and params.client_info.name == "Neovim"):
                server.feature(lsp.WORKSPACE_DIAGNOSTIC)(pull_all)
        server.spawn(stop_with_client(params.process_id))
        given = params.initialization_options
        if isinstance(given, Mapping):
            initial.update(given.get(_SECTION) or given.get("settings") or given)
        configure()

    async def pull(params: lsp.DocumentDiagnosticParams) -> lsp.RelatedFullDocumentDiagnosticReport:
        await server.has_settings.wait()
        await server.let_completion_pass()
        path = path_of(params.text_document.uri)
        if path not in server.documents:
            if server.client_pulls_workspace:
                await asyncio.wait([whole.background.start()])
            return lsp.RelatedFullDocumentDiagnosticReport(await server.ask(lambda: whole.of_closed(path)[0]))
        return lsp.RelatedFullDocumentDiagnosticReport(await server.pull(path))

    async def pull_all(params: lsp.WorkspaceDiagnosticParams) -> lsp.WorkspaceDiagnosticReport:
        return await whole.answer(params)

    @server.feature(lsp.INITIALIZED)
    def initialized(_: lsp.InitializedParams) -> None:
        server.spawn(fetch_settings())
        wanted = []
        if server.capability("workspace.didChangeWatchedFiles.dynamicRegistration"):
            # Any JSON file may be the baseline that a configuration names.
            globs = [
                *BUILD_FILE_GLOBS,
                "**/.gitignore",
                *(f"**/*{suffix}" for suffix in (".json", ".py", *SOURCE_SUFFIXES)),
            ]
            watchers = lsp.DidChangeWatchedFilesRegistrationOptions(
                [lsp.FileSystemWatcher(glob) for glob in globs]
            )
            wanted.append(lsp.Registration("files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, watchers))
        if server.capability("workspace.didChangeConfiguration.dynamicRegistration"):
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
        elif server.capability("workspace.configuration"):
            server.spawn(fetch_settings())
        else:
            configure(params.settings)

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(_: lsp.DidChangeWorkspaceFoldersParams) -> None:
        configure()

    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: lsp.DidSaveTextDocumentParams) -> None:
        server.files_changed()
        server.spawn(compiling.saved(path_of(params.text_document.uri)))

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def files_changed(params: lsp.DidChangeWatchedFilesParams) -> None:
        paths = {path_of(change.uri) for change in params.changes}
        if paths and all(map(_is_other_json, paths)):
            server.spawn(refresh_if_baseline(paths))
        else:
            server.files_changed()

    async def refresh_if_baseline(paths: set[str]) -> None:
        """A program that keeps writing a JSON log must not keep the server checking."""
        reports = await server.ask(server.session.reports)
        if any(report.settings and report.settings.baseline in paths for report in reports):
            server.files_changed()


def _is_other_json(path: str) -> bool:
    """Its name alone does not make it our concern."""
    return path.endswith(".json") and not is_build_file(path) and os.path.basename(path) != BASELINE_NAME
