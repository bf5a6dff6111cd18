"""The analysis behind the server. Only the worker thread touches it, so it needs no locks."""

from collections.abc import Mapping

from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.project.options import Options, canonical_key, parse_options
from cuda_ls.project.settings import is_build_file
from cuda_ls.server.documents import Document
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source
from cuda_ls.workspace.workspace import Report, Workspace

_CLIENT_KEYS = {"path", "interpreter", "enable", "trace", "detectmachine", "detect-machine"}
_SOURCES_FOR_A_BUILD_FILE = 8


class Session:
    def __init__(self) -> None:
        self.workspace = Workspace()
        self.project = self.workspace.project
        self.project.overrides_label = "the editor's settings"
        self.project.background = self.project.use_machine = True
        self.documents: dict[str, Document] = {}
        self.settings_error: str | None = None
        self._reports: dict[str, Report] = {}
        self._fixes: dict[Finding, list[Fix]] = {}

    def configure(self, settings: Mapping[str, object], folders: list[str]) -> None:
        """A bad key costs only itself."""
        self.project.folders = folders
        self.project.use_machine = settings.get("detectMachine", settings.get("detect-machine")) is not False
        options, errors = Options(), []
        for key, value in settings.items():
            if canonical_key(key) not in _CLIENT_KEYS:
                try:
                    options = parse_options(
                        {key: value}, next(iter(folders), ""), self.project.rule_names
                    ).over(options)
                except InputError as error:
                    errors.append(str(error))
        self.project.overrides = options
        self.settings_error = f"settings: {'; '.join(errors)}" if errors else None
        self.refresh()

    def update(self, document: Document) -> None:
        path = document.source.path
        earlier = self.documents.get(path)
        self.documents[path] = document
        self.workspace.files.buffers[path] = document.source
        if earlier is None or is_build_file(path):
            self.refresh()
        else:
            self._fixes.clear()
            self._reports = {
                key: report for key, report in self._reports.items() if path not in report.sources
            }

    def close(self, path: str) -> None:
        self.documents.pop(path, None)
        self.workspace.files.buffers.pop(path, None)
        self.workspace.forget(path)
        self.refresh()

    def refresh(self) -> None:
        """Anything may have changed. What has not is found again in the workspace's caches."""
        self.workspace.refresh()
        self._reports.clear()
        self._fixes.clear()

    def report(self, path: str) -> Report:
        if path not in self._reports:
            self._reports[path] = self.workspace.check(path, keep=path in self.documents)
        return self._reports[path]

    def reports(self) -> list[Report]:
        return [self.report(path) for path in self.documents if not is_build_file(path)]

    def findings(self, path: str) -> list[tuple[Finding, Report]]:
        """Also those that only an open includer, or a source that this build file governs, reveals."""
        reports = self.reports()
        if is_build_file(path):
            # Sources with the same target give the same findings about its flags.
            by_target = {
                self.project.settings(each).target: each for each in reversed(self.project.sources_of(path))
            }
            reports += [self.report(each) for each in list(by_target.values())[:_SOURCES_FOR_A_BUILD_FILE]]
        reports.sort(key=lambda report: report.path == path)
        unique = {
            each.key: (each, report)
            for report in reports
            for each in report.findings
            if each.span.path == path
        }
        return [unique[key] for key in sorted(unique)]

    def fixes(self, finding: Finding, report: Report) -> list[Fix]:
        if finding not in self._fixes:
            self._fixes[finding] = self.workspace.fixes(finding, report)
        return self._fixes[finding]

    def source(self, path: str) -> Source | None:
        return self.workspace.files.read(path)

    def problems(self) -> set[str]:
        """What the user should be told: why a check is incomplete."""
        found = {text for report in self.reports() for text in (*report.errors, *report.notices)}
        for path in filter(is_build_file, self.documents):
            found.update(self.project.settings(path).errors)
        return found | ({self.settings_error} if self.settings_error else set())
