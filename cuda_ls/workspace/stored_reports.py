"""Reports in the cache on disk, where `check` and the server's workspace diagnostics both find them."""

from typing import Any

from cuda_ls.analysis.simulation.kernel_runs import KernelRun
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span
from cuda_ls.workspace.failures import is_fault
from cuda_ls.workspace.inputs import Inputs, Question, digest_of
from cuda_ls.workspace.report import Report
from cuda_ls.workspace.workspace import Workspace

Fixes = dict[Finding, list[Fix]]
"""Of those findings whose fixes were built."""


def store_report(workspace: Workspace, report: Report, fixes: Fixes, inputs: Inputs) -> None:
    """`inputs` are those of the check and of the fixes."""
    if not any(map(is_fault, report.errors)) and (name := _name(workspace, report.path)):
        findings = [(_plain(finding), fixes.get(finding)) for finding in report.findings]
        # Only an open document shows what was counted, and that is run again.
        runs = report.runs and [run._replace(counted=None) for run in report.runs]
        value = findings, list(map(_plain, report.accepted)), report.errors, report.notices, runs
        workspace.recorder.store(name, inputs, value)


def load_report(workspace: Workspace, path: str) -> tuple[Report, Fixes] | None:
    """Its findings, errors, notices and runs, if a new check would give the same."""
    name = _name(workspace, path)
    stored = workspace.recorder.load(name) if name else None
    if stored is None:
        return None
    inputs, (findings, accepted, errors, notices, runs) = stored
    report = Report(path, accepted=[_finding(*plain) for plain in accepted], inputs=inputs)
    report.errors, report.notices = errors, notices
    report.runs = runs and [KernelRun(Span(*span), *rest) for span, *rest in runs]
    fixes: Fixes = {}
    for plain, built in findings:
        report.findings.append(finding := _finding(*plain))
        if built is not None:
            fixes[finding] = [_fix(*fix) for fix in built]
    return report, fixes


def _name(workspace: Workspace, path: str) -> Question | None:
    """With the settings in it, runs with different flags do not overwrite each other's reports."""
    if workspace.recorder.cache is None:
        return None
    try:
        return "report", path, digest_of((workspace.settings(path), workspace.selection.uses_baseline))
    except Exception:  # The check reports it.
        return None


def _plain(finding: Finding) -> object:
    return finding.span, finding.message, finding.related, finding.severity, finding.rule


def _finding(span: list[Any], message: str, related: list[Any], severity: str, rule: str) -> Finding:
    places = tuple(Related(Span(*place), text) for place, text in related)
    return Finding(Span(*span), message, places, severity=Severity(severity), rule=rule)


def _fix(title: str, edits: list[Any], *flags: bool) -> Fix:
    return Fix(title, [Edit(Span(*span), text) for span, text in edits], *flags)
