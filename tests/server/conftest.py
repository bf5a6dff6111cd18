"""An editor in miniature, over pytest-lsp's client and the real server process."""

import asyncio
import sys
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pytest_lsp import ClientServerConfig, client_capabilities

UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    def __init__(self, client, root):
        self.client, self.root = client, root
        self.texts, self.versions, self.published = {}, {}, {}
        self.targets, self.messages, self.refreshes = {}, [], 0
        self.settings, self.registrations = {}, []
        self.encoding = "utf-16"

    async def start(self, *, pull=False, encoding="utf-16", workspace=True, plain=False, **settings):
        self.settings, self.encoding = {"detectMachine": False, **settings}, encoding
        capabilities = lsp.ClientCapabilities() if plain else client_capabilities("visual-studio-code")
        capabilities.general = lsp.GeneralClientCapabilities(position_encodings=[encoding])
        if not plain:
            capabilities.text_document.diagnostic = lsp.DiagnosticClientCapabilities() if pull else None
            capabilities.workspace.diagnostics = lsp.DiagnosticWorkspaceClientCapabilities(
                refresh_support=pull
            )
        self._listen()
        root = self.root.as_uri() if workspace else None
        parameters = lsp.InitializeParams(capabilities, root_uri=root, initialization_options=self.settings)
        self.capabilities = (await self.client.initialize_session(parameters)).capabilities
        return self

    def _listen(self):
        def refresh(_):
            self.refreshes += 1

        def apply(params):
            self.apply(params.edit)
            return lsp.ApplyWorkspaceEditResult(True)

        self.client.protocol.fm.features.update({
            lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda params: self.published.update({params.uri: params}),
            lsp.WINDOW_SHOW_MESSAGE: lambda params: self.messages.append(params.message),
            lsp.WORKSPACE_CONFIGURATION: lambda _: [self.settings],
            lsp.WORKSPACE_DIAGNOSTIC_REFRESH: refresh,
            lsp.WORKSPACE_APPLY_EDIT: apply,
            lsp.CLIENT_REGISTER_CAPABILITY: lambda params: self.registrations.extend(params.registrations),
            "cuda-ls/target": lambda params: self.targets.update({params.uri: params}),
        })  # fmt: skip

    def open(self, name, text):
        uri = name if ":" in name else (self.root / name).as_uri()
        if ":" not in name:
            (self.root / name).write_bytes(text.encode())
        self.texts[uri], self.versions[uri] = text, 1
        self.client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "cuda", 1, text))
        )
        return uri

    def position(self, text, offset):
        codec, size = UNITS[self.encoding]
        before = text[:offset]
        return lsp.Position(before.count("\n"), len(before[before.rfind("\n") + 1 :].encode(codec)) // size)

    def offset(self, text, position):
        codec, size = UNITS[self.encoding]
        lines = text.split("\n")
        start = sum(len(line) + 1 for line in lines[: position.line])
        return start + len(lines[position.line].encode(codec)[: position.character * size].decode(codec))

    def underlined(self, uri, range):
        text = self.texts[uri]
        return text[self.offset(text, range.start) : self.offset(text, range.end)]

    def type(self, uri, old, new):
        start = self.texts[uri].index(old)
        self.replace(uri, start, start + len(old), new)

    def replace(self, uri, start, end, new):
        text = self.texts[uri]
        change = lsp.TextDocumentContentChangePartial(
            lsp.Range(self.position(text, start), self.position(text, end)), new
        )
        self.texts[uri] = text[:start] + new + text[end:]
        self.versions[uri] += 1
        identifier = lsp.VersionedTextDocumentIdentifier(version=self.versions[uri], uri=uri)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(identifier, [change]))

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    async def diagnostics(self, uri):
        if self.capabilities.diagnostic_provider:
            parameters = lsp.DocumentDiagnosticParams(lsp.TextDocumentIdentifier(uri))
            return list((await self.client.text_document_diagnostic_async(parameters)).items)
        await self.until(lambda: uri in self.published and self.published[uri].version == self.versions[uri])
        return list(self.published[uri].diagnostics)

    async def rules(self, uri):
        return [each.code for each in await self.diagnostics(uri)]

    async def until_pushed(self, uri, rules):
        await self.until(
            lambda: uri in self.published and [each.code for each in self.published[uri].diagnostics] == rules
        )

    async def actions(self, uri, diagnostic, only=None):
        context = lsp.CodeActionContext([diagnostic], only=only)
        parameters = lsp.CodeActionParams(lsp.TextDocumentIdentifier(uri), diagnostic.range, context)
        return list(await self.client.text_document_code_action_async(parameters))

    def apply(self, edit):
        """Open documents change in their buffers, and others on disk."""
        changes = [(uri, None, edits) for uri, edits in (edit.changes or {}).items()]
        for change in edit.document_changes or ():
            if isinstance(change, lsp.CreateFile):
                Path(to_fs_path(change.uri)).touch()
            else:
                changes.append((change.text_document.uri, change.text_document.version, change.edits))
        for uri, version, edits in changes:
            assert version == self.versions.get(uri) or edit.changes
            path = Path(to_fs_path(uri) or "")
            old = new = self.texts[uri] if uri in self.texts else path.read_bytes().decode()
            for each in reversed(edits):
                new = (
                    new[: self.offset(old, each.range.start)]
                    + each.new_text
                    + new[self.offset(old, each.range.end) :]
                )
            if uri in self.texts:
                self.replace(uri, 0, len(old), new)
            else:
                self.write(path, new)

    def write(self, path, text):
        (self.root / path).write_bytes(text.encode())
        event = lsp.FileEvent((self.root / path).as_uri(), lsp.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))

    def configure(self, **settings):
        self.settings = {"detectMachine": False, **settings}
        self.client.workspace_did_change_configuration(lsp.DidChangeConfigurationParams(None))


@pytest.fixture
async def editor(tmp_path):
    client = await ClientServerConfig(server_command=[sys.executable, "-m", "cuda_ls", "server"]).start()
    root = tmp_path / "my projé"
    root.mkdir()
    yield Editor(client, root)
    await client.shutdown_session()
    await client.stop()
