"""Builds the fixes of a finding, and tries those that are not sure to help."""

from collections import Counter

from cuda_ls.lint.finding import ChangeArch, Finding, Fix
from cuda_ls.text.edits import merged, overlap
from cuda_ls.workspace.failures import crash
from cuda_ls.workspace.report import Report
from cuda_ls.workspace.workspace import Workspace


def fixes_of(workspace: Workspace, finding: Finding, report: Report) -> list[Fix]:
    """The best first. A crash costs only this finding's fixes, and is added to the report's errors."""
    try:
        offers = [
            _change_arch(workspace, each, report) if isinstance(each, ChangeArch) else each
            for each in finding.fixes()
        ]
        fixes = [fix._replace(edits=merged(fix.edits)) for fix in offers if fix and not overlap(fix.edits)]
        return [
            fix for fix in fixes if not fix.needs_vetting or _does_no_harm(workspace, fix, finding, report)
        ]
    except Exception as error:
        report.errors.append(crash(f"a fix of {finding.rule}", report.path, error))
        return []


def _change_arch(workspace: Workspace, request: ChangeArch, report: Report) -> Fix | None:
    """Each edit is verified by reading the build again, so findings that ask for the same share it."""
    if request not in report.arch_changes:
        report.arch_changes[request] = _edit_build(workspace, request, workspace.built_as(report.path))
    return report.arch_changes[request]


def _edit_build(workspace: Workspace, request: ChangeArch, path: str) -> Fix | None:
    from cuda_ls.project.retargeting import Retargeting  # Most checks change no arch.

    retargeting = Retargeting(workspace.project)
    if request.action == "drop":
        change = retargeting.drop_arch(path, request.arch)
    elif request.action == "choose":
        change = retargeting.choose_arch(path, request.arch)
    else:
        change = retargeting.change_arch(path, request.arch, keep=request.action == "add")
    if change:
        return Fix(change.title, change.edits, safe=False, is_choice=request.is_choice)
    # This one leaves a step to the user, so it is never applied unasked.
    change = retargeting.state_arch(path, request.arch) if request.action != "drop" else None
    return Fix(change.title, change.edits, safe=False, is_choice=True) if change else None


def _does_no_harm(workspace: Workspace, fix: Fix, finding: Finding, before: Report) -> bool:
    key = tuple(fix.edits)
    if key not in before.vetted:
        after = workspace.check_with(before.path, workspace.edited(fix.edits))
        counts = Counter(each.rule for each in after.findings + after.accepted)
        counts.subtract(each.rule for each in before.findings + before.accepted)
        before.vetted[key] = (
            not after.is_worse_read_than(before) and counts[finding.rule] < 0 and max(counts.values()) <= 0
        )
    return before.vetted[key]
