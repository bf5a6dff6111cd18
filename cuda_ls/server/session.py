"""The analysis behind the server. Only the worker thread touches it, so it needs no locks."""

import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.embedded.detection import is_python
from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.project.options import Options, canonical_key, parse_options
from cuda_ls.project.settings import is_build_file
from cuda_ls.server.documents import Document
from cuda_ls.server.half_typed import is_half_typed
from cuda_ls.server.last_run import LastRun, last_run
from cuda_ls.server.problems import Problems
from cuda_ls.server.typed_words import is_being_typed
from cuda_ls.server.worker import GaveWayError, Worker
from cuda_ls.text.differences import difference
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source
from cuda_ls.workspace.background import Checked
from cuda_ls.workspace.host_reports import HostReport
from cuda_ls.workspace.inputs import Inputs
from cuda_ls.workspace.offers import fixes_of
from cuda_ls.workspace.report import KernelRun
from cuda_ls.workspace.symbol_index import SymbolIndex
from cuda_ls.workspace.workspace import Report, Workspace

if TYPE_CHECKING:
    from cuda_ls.ide.display.compiler import CompileReport
    from cuda_ls.ide.index.library import Library

_CLIENT_KEYS = {"path", "interpreter", "enable", "trace"}
_SERVER_KEYS: dict[str, tuple[object, ...]] = {
    "detectMachine": (True, False),
    "features": ("all", "cuda"),
    "compileOnSave": (False, True),
}
"""Each with its values, the default first. Only the editor can set them: a project's files cannot."""
_SOURCES_FOR_A_BUILD_FILE = 8


class Compiled(NamedTuple):
    report: "CompileReport"
    sources: dict[str, Source]
    """The documents that were open when nvcc started."""


class Session:
    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self.workspace = Workspace()
        self.workspace.poll = checkpoint
        self.project = self.workspace.project
        self.project.overrides_label = "the editor's settings"
        self.workspace.neighbours.follows_typing = True
        self.project.background = self.project.use_machine = True
        self.documents: dict[str, Document] = {}
        self.settings_error: str | None = None
        self.cuda_only = self.compiles_on_save = False
        self.check_seconds = 0.0
        """What the last check took."""
        self.compiled: dict[str, Compiled] = {}
        self.as_saved: dict[str, Checked] = {}
        """What the check of the whole workspace has found, if the client asks for that."""
        self.symbols = SymbolIndex(self.workspace.files)
        self._checkpoint = checkpoint
        self._library: Library | None = None
        self._reports: dict[str, Report] = {}
        self._last_runs: dict[str, LastRun] = {}
        self._broken: dict[str, int] = {}
        """For a document, the statements of Python that did not parse when it was last checked."""
        self._edits = self._refreshes = 0
        self._edited_since: dict[str, set[str]] = {}
        """For a report that has held since the last refresh: the documents that were edited after that."""
        self._being_typed: set[str] = set()
        """The documents that were edited since they were opened or saved."""
        self._cursors: dict[str, int] = {}
        """Where the last edit of each ended."""
        self._fixes: dict[Finding, list[Fix]] = {}

    @property
    def library(self) -> "Library":
        """Loaded at the first request that needs it, so that it does not delay the first diagnostics."""
        if self._library is None:
            from cuda_ls.ide.index.library import Library

            self._library = Library(self.workspace, self.symbols, self._checkpoint)
        self._library.cuda_only = self.cuda_only
        return self._library

    def prepare(self, path: str, cursor: int | None = None) -> None:
        """For completion at a cursor, or else for hover. Not for a client that wants only findings."""
        if self._library is None or is_build_file(path) or is_python(path):
            return
        from cuda_ls.ide.preparing import prepare_completion, prepare_hover

        if cursor is None:
            prepare_hover(self.library, path)
        else:
            prepare_completion(self.library, path, cursor)

    def configure(self, settings: Mapping[str, object], folders: list[str]) -> None:
        """A bad key costs only itself."""
        self.project.folders = folders
        options, errors = Options(), []
        own = {name: values[0] for name, values in _SERVER_KEYS.items()}
        for key, value in settings.items():
            if name := next(
                (known for known in own if known.lower() == canonical_key(key).replace("-", "")), None
            ):
                value = value.lower() if isinstance(value, str) else value
                if value in _SERVER_KEYS[name]:
                    own[name] = value
                elif value is not None:
                    errors.append(
                        f"`{name}` is {' or '.join(f'`{value}`'.lower() for value in _SERVER_KEYS[name])}"
                    )
            elif canonical_key(key) not in _CLIENT_KEYS:
                try:
                    options = parse_options(
                        {key: value}, next(iter(folders), ""), self.project.rule_names
                    ).over(options)
                except InputError as error:
                    errors.append(str(error))
        self.project.overrides, self.project.use_machine = options, bool(own["detectMachine"])
        self.cuda_only, self.compiles_on_save = own["features"] == "cuda", bool(own["compileOnSave"])
        if not self.compiles_on_save:
            self.compiled.clear()
        self.settings_error = f"settings: {'; '.join(errors)}" if errors else None
        self.refresh()

    def update(self, document: Document) -> None:
        path = document.source.path
        earlier = self.documents.get(path)
        self.documents[path] = document
        self.workspace.files.buffers[path] = document.source
        if earlier:
            self._edits += 1
            self._being_typed.add(path)
            self._cursors[path] = difference(earlier.source.text, document.source.text).new_end
        if earlier is None or is_build_file(path):
            self.refresh()
        else:
            self._forget_fixes()
            for edited in self._edited_since.values():
                edited.add(path)

    def close(self, path: str) -> None:
        if self._library:
            for each in (path, *(embedding.path for embedding in self.workspace.files.embeddings(path))):
                self._library.forget(each)
        self.documents.pop(path, None)
        self.workspace.files.buffers.pop(path, None)
        self.workspace.forget(path)
        self._broken.pop(path, None)
        self.compiled.pop(path, None)
        self._last_runs.pop(path, None)
        self._being_typed.discard(path)
        self._cursors.pop(path, None)
        self.refresh()

    def refresh(self) -> None:
        """Anything may have changed. What has not is found again in the workspace's caches."""
        self.workspace.refresh()
        self._refreshes += 1
        if self._library:
            self._library.refresh()
        self._reports = {path: report for path, report in self._reports.items() if path in self.documents}
        self._edited_since.clear()
        self._being_typed = {path for path in self._being_typed if not self._is_saved(path)}
        self._forget_fixes()

    def _is_saved(self, path: str) -> bool:
        return self._saved_text(path) == self.documents[path].source.text

    def _saved_text(self, path: str) -> str | None:
        files = self.workspace.files
        embedded = files.embedded(path)
        try:
            saved = files.read_saved(embedded.host.path if embedded else path)
            host = files.host(saved) if embedded and saved else None
        except InputError:
            return None
        if embedded:
            return (
                next((each.text.text for each in host.embeddings if each.path == path), None)
                if host
                else None
            )
        return saved.text if saved else None

    def _forget_fixes(self) -> None:
        """A fix and its trial consult more than the check did."""
        self._fixes.clear()
        for report in self._reports.values():
            report.vetted.clear()
            report.arch_changes.clear()

    def report(self, path: str) -> Report:
        """As a fresh check would give it, except that the last run stands in until `run` has been called."""
        report, edited = self._reports.get(path), self._edited_since.get(path)
        if report and edited == set():
            return report
        if report is None or path in (edited or ()) or not self.workspace.is_current(report):
            start = time.monotonic()
            first = self.workspace.check_without_run(path, keep=path in self.documents)
            report = self._reports[path] = self._last_good(first, report) or self._with_last_run(first)
            self.check_seconds = time.monotonic() - start
        self._edited_since[path] = set()
        return report

    def _last_good(self, first: Report, earlier: Report | None) -> Report | None:
        """While Python is half typed, its strings and launches are not what they seem."""
        path, broken = first.path, first.broken if isinstance(first, HostReport) else 0
        if earlier is None or path not in self._being_typed or broken <= self._broken.get(path, 0):
            self._broken[path] = broken
            return None
        sources = earlier.sources | {path: first.sources[path]}
        kept = last_run(Report(path, sources=earlier.sources), earlier.findings, None).moved_to(sources)
        return Report(path, kept.findings, sources=sources, settings=earlier.settings, inputs=first.inputs)

    def _with_last_run(self, first: Report) -> Report:
        last, saved = self._last_runs.pop(first.path, None), self.as_saved.get(first.path)
        if first.due_run is None:
            return first
        # A finding that was on show must not vanish because the user opens its file.
        if last is None and saved and self.workspace.recorder.holds(Inputs(saved.inputs)):
            last = last_run(first, saved.findings, saved.runs)
        if last is None:
            return first
        last = self._last_runs[first.path] = last.moved_to(first.sources)
        return last.added_to(first, self.workspace.selection)

    def awaiting_run(self, path: str) -> Report | None:
        """An open document's report, if it is up to date but for the run, and no code in it is half typed."""
        report = self._reports.get(path) if path in self.documents else None
        if report is None or report.due_run is None or self._edited_since.get(path) != set():
            return None
        unparsed = report.unparsed + report.unparsed_in_headers
        for name in report.sources:
            if is_python(name) or self.workspace.files.outermost(name) not in self._being_typed:
                continue
            source = report.sources[name]
            code = self.workspace.compiler.scan(source).code
            if is_half_typed(source, code, self._saved_text(name) or "", unparsed):
                return None
        return report

    def run(self, earlier: Report, worker: Worker) -> Report:
        """Serves the worker's other jobs meanwhile. Raises `GaveWayError` if one of them is an edit."""
        workspace, path, first = self.workspace, earlier.path, earlier.before_run or earlier
        edits, refreshes = self._edits, self._refreshes

        def let_others_pass() -> None:
            while worker.waiting:
                workspace.poll = self._checkpoint
                with workspace.recorder.paused():
                    worker.serve_next()
                workspace.poll = let_others_pass
                if self._edits != edits or self._reports.get(path) is not earlier:
                    raise GaveWayError

        workspace.poll = let_others_pass
        try:
            report = self._reports[path] = workspace.run(first)
        finally:
            workspace.poll = self._checkpoint
        self._last_runs[path] = last_run(first, report.findings + report.accepted, report.runs)
        if self._refreshes != refreshes:  # The run may have read files that the first half did not.
            self._edited_since.pop(path, None)
        return report

    def kernel_runs(self, path: str) -> list[KernelRun]:
        """Of the kernels in a file. An open includer's come last, since it launches them."""
        reports = sorted(
            self.reports(about=self.workspace.files.outermost(path)), key=lambda report: report.path != path
        )
        return [run for report in reports for run in report.runs or () if run.span.path == path]

    def runs_at_hand(self, path: str) -> list[KernelRun]:
        """Of every kernel that may use a file's code. It checks nothing, so a hover need not wait."""
        current = [report for name, report in self._reports.items() if self._edited_since.get(name) == set()]
        reports = sorted(current, key=lambda report: report.path != path)
        return [run for report in reports if path in report.sources for run in report.runs or ()]

    def reports(self, about: str | None = None) -> list[Report]:
        """Of the open documents. With `about`, only those that may have findings in that one."""
        reports = []
        with self.workspace.recorder.moment():
            for path in self.documents:
                self._checkpoint()
                if not is_build_file(path) and (about is None or self._may_concern(path, about)):
                    reports.append(self.report(path))
        return reports

    def _may_concern(self, path: str, about: str) -> bool:
        """Typing in a source cannot make another include it, so the keystroke need not wait for that one."""
        if path == about or is_build_file(about) or self._edited_since.get(path) != {about}:
            return True
        report, names = self._reports[path], self.workspace.files.names_of(about)
        return (
            self.report(about).settings is None  # It holds no CUDA, so a build may read it.
            or not names.isdisjoint(report.sources)
            or any(finding.span.path == about for finding in report.findings)
        )

    def findings(self, path: str) -> list[tuple[Finding, Report]]:
        """Also those that only an open includer, or a source that this build file governs, reveals."""
        reports = self.reports(about=path)
        if is_build_file(path):
            # Sources with the same target give the same findings about its flags.
            by_target = {
                self.project.settings(source).target: source
                for source in reversed(self.project.sources_of(path))
            }
            reports += [
                self.report(source) for source in list(by_target.values())[:_SOURCES_FOR_A_BUILD_FILE]
            ]
        reports.sort(key=lambda report: report.path == path)
        unique = {
            finding.key: (finding, report)
            for report in reports
            for finding in report.findings
            if finding.span.path == path
            if path not in self._being_typed
            or not is_being_typed(finding, self.documents[path].source, self._cursors[path])
        }
        return [unique[key] for key in sorted(unique)]

    def findings_in_closed_builds(self) -> dict[str, list[Finding]]:
        """Those that open sources have on the flags of build files that are not open."""
        found: dict[str, dict[object, Finding]] = {}
        for report in self.reports():
            for finding in report.findings:
                if (path := finding.span.path) not in report.sources and path not in self.documents:
                    found.setdefault(path, {})[finding.key] = finding
        return {path: list(findings.values()) for path, findings in found.items() if is_build_file(path)}

    def fixes(self, finding: Finding, report: Report) -> list[Fix]:
        if finding not in self._fixes:
            self._fixes[finding] = fixes_of(self.workspace, finding, report)
        return self._fixes[finding]

    def source(self, path: str) -> Source | None:
        """None also for a file that cannot be read as text."""
        try:
            return self.workspace.files.read(path)
        except InputError:
            return None

    def problems(self) -> Problems:
        """What the user should be told: why a check is incomplete."""
        set_up = {self.settings_error} if self.settings_error else set()
        for path in filter(is_build_file, self.documents):
            set_up.update(self.project.settings(path).errors)
        code: set[str] = set()
        for report in self.reports():
            # What is wrong with the Python is for a Python server to say.
            of_python = (
                report.own.notices if isinstance(report, HostReport) and is_python(report.path) else []
            )
            for message in (*report.errors, *(each for each in report.notices if each not in of_python)):
                if not any(message.startswith(f"{path}:") for path in report.sources):
                    set_up.add(message)
                elif self._being_typed.isdisjoint(report.sources):
                    code.add(message)
        return Problems(set_up, code)
