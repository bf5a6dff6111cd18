"""What a file's last run showed. It stays on show, moving with the edits, until the next run replaces it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from cuda_ls.lint.finding import Finding, Related
from cuda_ls.server.moves import Moves
from cuda_ls.text.source import Source
from cuda_ls.workspace.report import KernelRun, Report
from cuda_ls.workspace.selection import Selection


class LastRun(NamedTuple):
    sources: dict[str, Source]
    """The texts that its places are in."""
    findings: list[Finding]
    """Those that took a run to find. They have no fixes, which would edit a text that is gone."""
    evidence: list[Finding]
    """The others, with only the related places that the run gave them."""
    runs: list[KernelRun]

    def moved_to(self, sources: dict[str, Source]) -> "LastRun":
        moves = Moves(self.sources, sources)

        def moved(findings: list[Finding]) -> list[Finding]:
            return [
                replace(finding, span=span, related=places(finding.related))
                for finding in findings
                if (span := moves.of(finding.span))
            ]

        def places(related: Iterable[Related]) -> tuple[Related, ...]:
            return tuple(Related(span, message) for old, message in related if (span := moves.of(old)))

        runs = [
            run._replace(span=span, counted=run.counted and run.counted.moved(moves.shifted))
            for run in self.runs
            if (span := moves.of(run.span))
        ]
        return LastRun(sources, moved(self.findings), moved(self.evidence), runs)

    def added_to(self, first: Report, selection: Selection) -> Report:
        """`first` is of the same texts, and awaits its run."""
        assert first.settings
        known = {finding.key: finding for finding in first.findings + first.accepted}
        for evidence in self.evidence:
            if cause := known.get(evidence.key):
                known[cause.key] = replace(cause, related=cause.related + evidence.related)
        kept = [each for each in self.findings if each.key not in known and each.rule in first.settings.rules]
        report = replace(first, runs=self.runs, before_run=first)
        if kept or self.evidence:
            report.findings, report.errors = [*known.values(), *kept], list(first.errors)
            selection.apply(report, first.settings)
        return report


def last_run(first: Report, findings: list[Finding], runs: list[KernelRun] | None) -> LastRun:
    """From a check without the run, and what the whole check of the same texts has."""
    known = {finding.key: finding.related for finding in first.findings + first.accepted}
    own, evidence = [], []
    for finding in findings:
        if finding.key not in known:
            own.append(replace(finding, fixes=tuple))
        elif added := tuple(place for place in finding.related if place not in known[finding.key]):
            evidence.append(replace(finding, related=added, fixes=tuple))
    return LastRun(first.sources, own, evidence, runs or [])
