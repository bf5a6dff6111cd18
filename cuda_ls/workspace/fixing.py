"""Applies every fix of a file, pass by pass, in memory."""

from bisect import bisect_left, insort
from functools import cache
from typing import NamedTuple

from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source, Span
from cuda_ls.workspace.offers import fixes_of
from cuda_ls.workspace.workspace import Report, Workspace

MAX_PASSES = 10


class Fixed(NamedTuple):
    sources: dict[str, Source]
    """The new text of each file that changed."""
    originals: dict[str, Source | None]
    """The text that it was made from. None for a new file."""
    applied: int


def fix_all(workspace: Workspace, path: str, unsafe: bool = False, only_in: str | None = None) -> Fixed:
    """Fixes that overlap wait for the next pass. With `only_in`, fixes that touch another file are left out.

    Raises `InputError`, and changes nothing, if the set-up cannot be read, or if the result would not settle
    or would parse worse.
    """
    _refuse_broken_set_up(workspace, path)
    sources: dict[str, Source] = {}
    originals: dict[str, Source | None] = {}
    applied, earlier = 0, None
    for _ in range(MAX_PASSES):
        with workspace.assuming(sources):
            report = workspace.check(path)
            if earlier and report.is_worse_read_than(earlier):
                raise InputError(f"{path}: not fixed, because the result would not parse")
            earlier = report
            edits, count = _compatible(workspace, report, unsafe, only_in)
            if not edits:
                return Fixed(sources, originals, applied)
            read = {
                name: report.sources.get(name) or workspace.files.read(name)
                for name in {edit.span.path for edit in edits}
            }
            originals = read | originals
            sources |= workspace.edited(edits)
        applied += count
    raise InputError(f"{path}: not fixed, because the fixes do not settle in {MAX_PASSES} passes")


def _refuse_broken_set_up(workspace: Workspace, path: str) -> None:
    """What cannot be read may be what tells to leave a finding alone."""
    settings, selection = workspace.settings(path), workspace.selection
    if settings.errors:
        raise InputError(settings.errors[0])
    if selection.uses_baseline and (baseline := selection.baseline_path(path, settings)):
        selection.baseline(baseline)


def _compatible(
    workspace: Workspace, report: Report, unsafe: bool, only_in: str | None
) -> tuple[list[Edit], int]:
    @cache
    def may_change(path: str) -> bool:
        return path == only_in if only_in else not workspace.project.is_excluded(path)

    chosen: dict[Edit, None] = {}
    taken: list[Span] = []
    count = 0
    for finding in report.findings:
        # If the best fix is the user's to choose, the second best is not applied in its place.
        fix = next((fix for fix in fixes_of(workspace, finding, report) if fix.safe or unsafe), None)
        if fix is None or fix.is_choice or not all(may_change(edit.span.path) for edit in fix.edits):
            continue
        fresh = [edit for edit in fix.edits if edit not in chosen]
        if not any(_collides(taken, edit.span) for edit in fresh):
            for edit in fresh:
                chosen[edit] = None
                insort(taken, edit.span)
            count += 1
    return list(chosen), count


def _collides(taken: list[Span], span: Span) -> bool:
    """`taken` is sorted and free of overlaps, so only two of them can be in the way."""
    index = bisect_left(taken, span)
    return any(
        each.path == span.path and each.start < span.end and span.start < each.end
        for each in taken[max(index - 1, 0) : index + 1]
    )
