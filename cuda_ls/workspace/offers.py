"""Builds the fixes of a finding, and tries those that are not sure to help."""

from cuda_ls.lint.finding import ChangeArch, Finding, Fix
from cuda_ls.text.edits import merged, overlap
from cuda_ls.workspace.failures import crash
from cuda_ls.workspace.report import Report
from cuda_ls.workspace.trials import Candidate, vet
from cuda_ls.workspace.workspace import Workspace


def fixes_of(workspace: Workspace, finding: Finding, report: Report) -> list[Fix]:
    """The best first. For many findings, `fixes_of_all` is far quicker."""
    return fixes_of_all(workspace, [finding], report)[finding]


def fixes_of_all(
    workspace: Workspace, findings: list[Finding], report: Report, unsafe: bool = True
) -> dict[Finding, list[Fix]]:
    """Those of each finding, the best first, for a bounded number of checks of the file."""
    built = {
        finding: [fix for fix in _build(workspace, finding, report) if fix.safe or unsafe]
        for finding in findings
    }
    doubtful = [Candidate(finding, fix) for finding in built for fix in built[finding] if fix.needs_vetting]
    try:
        vet(workspace, report, doubtful)
    except Exception as error:
        report.errors.append(crash("the trial of a fix", report.path, error))
    return {
        finding: [fix for fix in fixes if not fix.needs_vetting or report.vetted.get(tuple(fix.edits))]
        for finding, fixes in built.items()
    }


def _build(workspace: Workspace, finding: Finding, report: Report) -> list[Fix]:
    """A crash costs only this finding's fixes, and is added to the report's errors."""
    try:
        offers = [
            _change_arch(workspace, offer, report) if isinstance(offer, ChangeArch) else offer
            for offer in finding.fixes()
        ]
        return [fix._replace(edits=merged(fix.edits)) for fix in offers if fix and not overlap(fix.edits)]
    except Exception as error:
        report.errors.append(crash(f"a fix of {finding.rule}", report.path, error))
        return []


def _change_arch(workspace: Workspace, request: ChangeArch, report: Report) -> Fix | None:
    """Each edit is verified by reading the build again, so findings that ask for the same share it."""
    if request not in report.arch_changes:
        report.arch_changes[request] = workspace.arch_fix(request, report.path)
    return report.arch_changes[request]
