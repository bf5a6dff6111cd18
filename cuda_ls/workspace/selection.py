"""Decides which of the rules' findings the user sees, and how severe they are."""

import os
from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING

from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.suppressions import suppressions, unsuppressed
from cuda_ls.project.settings import Project, Settings, is_build_file
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import ancestors
from cuda_ls.text.source import Source
from cuda_ls.workspace.report import Report

if TYPE_CHECKING:
    from cuda_ls.workspace.baseline import Baseline, Entry

BASELINE_NAME = "cuda-ls-baseline.json"


class Selection:
    def __init__(self, project: Project, scan: Callable[[Source], Scan]) -> None:
        self._project = project
        self._files = project.files
        self._scan = scan
        self._baselines: dict[str, tuple[Source, Baseline]] = {}
        self.uses_baseline = True

    def apply(self, report: Report, settings: Settings) -> None:
        """The patterns are those of the checked file's settings, matched against each finding's own path."""
        severities, kept = dict(settings.severities), []
        for path, group in groupby(sorted(report.findings, key=lambda each: each.key), _path):
            if path != report.path and self._project.is_excluded(path):
                continue
            ignored = {
                rule for files, rules in settings.per_file_ignores if files.match(path) for rule in rules
            }
            findings = [each for each in group if each.rule not in ignored]
            source = report.sources.get(path)
            kept += unsuppressed(findings, suppressions(source, self._scan(source))) if source else findings
        for finding in kept:
            if finding.rule in severities:
                finding.severity = Severity(severities[finding.rule])
        report.findings = kept
        if self.uses_baseline and (name := self.baseline_path(report.path, settings)):
            try:
                verdicts = self.baseline(name).accepts(self.entries(report))
            except InputError as error:
                report.errors.append(str(error))
                return
            report.accepted = [each for each, accepted in zip(kept, verdicts, strict=True) if accepted]
            report.findings = [each for each, accepted in zip(kept, verdicts, strict=True) if not accepted]

    def baseline_path(self, path: str, settings: Settings) -> str | None:
        """The one that the settings name, else the nearest above the file."""
        above = (os.path.join(folder, BASELINE_NAME) for folder in ancestors(os.path.dirname(path)))
        return settings.baseline or next(filter(self._files.stamp, above), None)

    def baseline(self, path: str) -> "Baseline":
        """Raises `InputError` if it cannot be read."""
        from cuda_ls.workspace.baseline import Baseline, read_entries

        source = self._files.read(path)
        if source is None:
            raise InputError(f"{path}: no such baseline; `cuda-ls check --write-baseline` writes it")
        if path not in self._baselines or self._baselines[path][0] is not source:
            self._baselines[path] = source, Baseline(read_entries(source))
        return self._baselines[path][1]

    def entries(self, report: Report) -> "list[Entry]":
        """The report's findings as a baseline has them."""
        from cuda_ls.lint.fingerprints import Fingerprints
        from cuda_ls.workspace.baseline import Entry, label

        entries = []
        for path, group in groupby(report.findings, _path):
            source = report.sources.get(path) or self._files.read(path) or Source(path, "")
            fingerprints = Fingerprints(source, None if is_build_file(path) else self._scan(source))
            for each in group:
                underlined = source.text[each.span.start : each.span.end]
                entries.append(Entry(path, each.rule, fingerprints.of(each.span), label(underlined)))
        return entries


def _path(finding: Finding) -> str:
    return finding.span.path
