"""What covers files that are not open: the symbol index, and diagnostics for clients that ask."""

import asyncio

from lsprotocol import types as lsp

from cuda_ls.lint.finding import Finding
from cuda_ls.server.background import Background
from cuda_ls.server.diagnostics import diagnostic, diagnostics
from cuda_ls.server.documents import path_of, uri_of
from cuda_ls.server.shell import Server
from cuda_ls.workspace.background import Checked, Checking, Indexing
from cuda_ls.workspace.symbol_index import Entry

_PARTIAL_RESULT_SECONDS = 1

_Report = lsp.WorkspaceFullDocumentDiagnosticReport | lsp.WorkspaceUnchangedDocumentDiagnosticReport


def indexing(server: Server) -> Background:
    session = server.session
    entries = session.symbols.entries

    def make_job() -> Indexing | None:
        known = {path: entry.stamp for path, entry in entries.items() if isinstance(entry.stamp, tuple)}
        return Indexing(session.project.folders, dict(known)) if session.project.folders else None

    def keep_only(paths: set[str]) -> None:
        for path in entries.keys() - paths:
            del entries[path]

    def store(found: dict[str, Entry]) -> None:
        entries.update(found)

    return Background(server, "Indexing", make_job, keep_only, store)


class WorkspaceDiagnostics:
    """Of the files as they are saved, and of open ones as they are typed."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.background = Background(server, "Checking", self._make_job, self._keep_only, self._store)
        self._checked = server.session.as_saved
        self._converted: dict[str, tuple[list[Finding], list[lsp.Diagnostic], str]] = {}
        self._by_file: dict[str, list[Finding]] | None = None

    def _make_job(self) -> Checking | None:
        project = self.server.session.project
        known = {path: checked.inputs for path, checked in self._checked.items()}
        job = Checking(
            project.folders, known, project.overrides, project.overrides_label, project.use_machine
        )
        return job if project.folders else None

    def _keep_only(self, paths: set[str]) -> None:
        for path in self._checked.keys() - paths:
            del self._checked[path]
        self._by_file = None

    def _store(self, checked: dict[str, Checked]) -> None:
        self._checked |= checked
        self._by_file = None

    def _findings(self) -> dict[str, list[Finding]]:
        """A header's finding appears once, however many files reveal it."""
        if self._by_file is None:
            unique = {
                finding.key: finding for checked in self._checked.values() for finding in checked.findings
            }
            self._by_file = {}
            for key in sorted(unique):
                self._by_file.setdefault(unique[key].span.path, []).append(unique[key])
        return self._by_file

    def of_closed(self, path: str) -> tuple[list[lsp.Diagnostic], str]:
        """With their result id."""
        findings, server = self._findings().get(path, []), self.server
        known = self._converted.get(path)
        if known is None or known[0] != findings:
            found = [diagnostic(server.session, finding, server.client.encoding) for finding in findings]
            known = self._converted[path] = findings, found, _result_id(found)
        return known[1], known[2]

    def _reports(self, shown: dict[str, str], changes_only: bool) -> list[_Report]:
        """`shown` holds the result ids that the client has, and is brought up to date."""
        session, reports = self.server.session, list[_Report]()
        for path in sorted({*self._findings(), *session.documents, *shown}):
            uri, document = uri_of(path, session.documents), session.documents.get(path)
            version = document.version if document else None
            if document:
                found = diagnostics(session, path, self.server.client.encoding)
                id = f"open {_result_id(found)}"
            else:
                found, id = self.of_closed(path)
            if shown.get(path) != id:
                reports.append(
                    lsp.WorkspaceFullDocumentDiagnosticReport(
                        uri=uri, version=version, items=found, result_id=id
                    )
                )
            elif not changes_only:
                reports.append(
                    lsp.WorkspaceUnchangedDocumentDiagnosticReport(uri=uri, version=version, result_id=id)
                )
            shown[path] = id
        return reports

    async def answer(self, params: lsp.WorkspaceDiagnosticParams) -> lsp.WorkspaceDiagnosticReport:
        server, token = self.server, params.partial_result_token
        shown = {path_of(previous.uri): previous.value for previous in params.previous_result_ids}
        await server.has_settings.wait()
        if not server.client_pulls_workspace:
            server.client_pulls_workspace = True
            server.change(lambda: None)  # Takes back what was pushed about closed build files.
        task = self.background.start()
        if token is None or task.done():
            await asyncio.wait([task])
            return lsp.WorkspaceDiagnosticReport(await server.ask(lambda: self._reports(shown, False)))
        is_done = False
        while not is_done:
            is_done = bool((await asyncio.wait([task], timeout=_PARTIAL_RESULT_SECONDS))[0])
            if reports := await server.ask(lambda: self._reports(shown, True)):
                server.progress(
                    lsp.ProgressParams(token, lsp.WorkspaceDiagnosticReportPartialResult(reports))
                )
        return lsp.WorkspaceDiagnosticReport([])


def _result_id(found: list[lsp.Diagnostic]) -> str:
    return f"{hash(repr(found)):x}"
