"""Tries fixes by checking their result. Many are tried at once, since each trial is a whole check."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, deque
from itertools import accumulate, groupby
from typing import NamedTuple

from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.text.edits import Edit, merged
from cuda_ls.text.source import Span
from cuda_ls.workspace.report import Report
from cuda_ls.workspace.workspace import Workspace

MAX_TRIALS = 24
"""For one request, however many findings it has. A fix that is still untried by then is not offered."""


class Candidate(NamedTuple):
    finding: Finding
    fix: Fix


class Batch:
    """Edits that can be applied together."""

    def __init__(self) -> None:
        self.edits: dict[Edit, None] = {}
        self._taken: list[Span] = []

    def add(self, fix: Fix) -> bool:
        """False, and nothing is added, if it overlaps an earlier fix."""
        fresh = [edit for edit in fix.edits if edit not in self.edits]
        if any(self._collides(edit.span) for edit in fresh):
            return False
        for edit in fresh:
            self.edits[edit] = None
            insort(self._taken, edit.span)
        return True

    def _collides(self, span: Span) -> bool:
        """The spans are sorted and free of overlaps, so only two of them can be in the way."""
        index = bisect_left(self._taken, span)
        return any(
            taken.path == span.path and taken.start < span.end and span.start < taken.end
            for taken in self._taken[max(index - 1, 0) : index + 1]
        )


def vet(workspace: Workspace, report: Report, candidates: list[Candidate]) -> None:
    """Notes in `report.vetted` whether each fix ends its finding and adds none.

    A group that does harm is halved until the fix to blame stands alone. The program is run only for the
    fixes of findings that took a run to find.
    """
    untried = {tuple(fix.edits): Candidate(finding, fix) for finding, fix in candidates}
    due = [untried[edits] for edits in untried if edits not in report.vetted]
    by_run = set(report.found_by_run())
    pending = deque(
        _groups([each for each in due if each.finding not in by_run])
        + _groups([each for each in due if each.finding in by_run])
    )
    for _ in range(MAX_TRIALS):
        if not pending:
            return
        group = pending.popleft()
        runs = group[0].finding in by_run
        helpful = _try(workspace, report if runs else report.before_run or report, group, runs)
        if helpful is None and len(group) > 1:
            pending += [group[: len(group) // 2], group[len(group) // 2 :]]
        else:
            report.vetted |= {tuple(fix.edits): finding in (helpful or ()) for finding, fix in group}


def _groups(candidates: list[Candidate]) -> list[list[Candidate]]:
    """No group has fixes that overlap, or two for one finding."""
    groups: list[tuple[Batch, dict[Finding, Candidate]]] = []
    for candidate in candidates:
        for batch, members in groups[:MAX_TRIALS]:
            if candidate.finding not in members and batch.add(candidate.fix):
                break
        else:
            batch, members = Batch(), {}
            batch.add(candidate.fix)
            groups.append((batch, members))
        members[candidate.finding] = candidate
    return [list(members.values()) for _, members in groups]


def _try(workspace: Workspace, before: Report, group: list[Candidate], runs: bool) -> set[Finding] | None:
    """The findings that the group's fixes end. None if they do harm."""
    edits = merged(edit for _, fix in group for edit in fix.edits)
    after = workspace.check_with(before.path, workspace.edited(edits), runs)
    after.release()
    if after.is_worse_read_than(before):
        return None
    old, new = before.findings + before.accepted, after.findings + after.accepted
    if len(group) == 1:
        change = Counter(finding.rule for finding in new)
        change.subtract(finding.rule for finding in old)
        return {group[0].finding} if change[group[0].finding.rule] < 0 and max(change.values()) <= 0 else None
    # Counts would let one fix's success hide another's harm, so findings are matched by their places.
    moved = _Moves(edits)
    remaining = {(finding.rule, finding.span.path, finding.span.start) for finding in new}
    places = {each.key: (each.rule, each.span.path, moved.start_of(each.span)) for each in old}
    if remaining - set(places.values()):
        return None
    return {finding for finding, _ in group if places[finding.key] not in remaining}


class _Moves:
    """Where text stands after some sorted edits."""

    def __init__(self, edits: list[Edit]) -> None:
        self._files: dict[str, tuple[list[int], list[int]]] = {}
        for path, grouped in groupby(edits, lambda edit: edit.span.path):
            in_file = list(grouped)
            growth = (len(text) - (span.end - span.start) for span, text in in_file)
            self._files[path] = [span.end for span, _ in in_file], list(accumulate(growth, initial=0))

    def start_of(self, span: Span) -> int:
        ends, shifts = self._files.get(span.path, ([], [0]))
        return span.start + shifts[bisect_right(ends, span.start)]
