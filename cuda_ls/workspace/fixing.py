"""Applies every fix of a file, pass by pass, in memory."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from cuda_ls.analysis.sizes.shared_memory import shared_uses
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import is_within, real
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import is_ignored, is_source
from cuda_ls.workspace.offers import fixes_of_all
from cuda_ls.workspace.trials import Batch
from cuda_ls.workspace.workspace import Report, Workspace

MAX_PASSES = 10


class Fixed(NamedTuple):
    sources: dict[str, Source]
    """The new text of each file that changed."""
    originals: dict[str, Source | None]
    """The text that it was made from. None for a new file."""
    applied: int


class Writable:
    """The files that fixes may change: those that were asked for, and the others of their projects.

    Git could neither show nor undo a change to a file that it ignores, or to one outside the repository.
    """

    def __init__(self, workspace: Workspace, asked: Iterable[str]) -> None:
        self._project = workspace.project
        self._asked = set(asked)
        self.refused: set[str] = set()
        """Those that a fix would have changed."""

    def allows(self, checked: str, path: str) -> bool:
        if self._project.is_excluded(path):
            return False
        if path in self._asked or self._is_beside(checked, path):
            return True
        self.refused.add(path)
        return False

    def _is_beside(self, checked: str, path: str) -> bool:
        root = self._project.root(path)
        if not is_source(path):  # A build file or a configuration, which may stand above the checked project.
            return is_within(checked, root) and _is_within(path, root)
        return self._project.root(checked) == root and _is_within(path, root) and not is_ignored(path, root)


def _is_within(path: str, folder: str) -> bool:
    """Also once symbolic links are followed."""
    return is_within(real(path), real(folder))


def fix_all(
    workspace: Workspace,
    path: str,
    unsafe: bool = False,
    only_in: str | None = None,
    writable: Writable | None = None,
) -> Fixed:
    """Fixes that overlap wait for the next pass. With `only_in`, fixes that touch another file are left out.

    Raises `InputError`, and changes nothing, if the set-up cannot be read, or if the result would not settle
    or would parse worse.
    """
    _refuse_broken_set_up(workspace, path)
    allows = (writable or Writable(workspace, [path])).allows
    may_change = cache(lambda changed: changed == only_in if only_in else allows(path, changed))
    sources: dict[str, Source] = {}
    originals: dict[str, Source | None] = {}
    applied, earlier = 0, None
    for _ in range(MAX_PASSES):
        with workspace.assuming(sources):
            report = workspace.check_without_run(path)
            if earlier and report.is_worse_read_than(earlier):
                raise InputError(f"{path}: not fixed, because the result would not parse")
            earlier = report
            edits, count = _compatible(workspace, report, unsafe, may_change)
            if not edits and (unsafe or _may_size_shared_memory(report)):
                # The run costs more, so it waits until the other fixes have settled.
                report = workspace.run(report)
                edits, count = _compatible(workspace, report, unsafe, may_change)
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


def _may_size_shared_memory(report: Report) -> bool:
    """Of the fixes that rest on a run, only that of a launch's bytes of shared memory can be safe."""
    uses = report.due_run.program.result(shared_uses) if report.due_run else {}
    return any(use.dynamic for use in uses.values())


def _refuse_broken_set_up(workspace: Workspace, path: str) -> None:
    """What cannot be read may be what tells to leave a finding alone."""
    settings, selection = workspace.settings(path), workspace.selection
    if settings.errors:
        raise InputError(settings.errors[0])
    if selection.uses_baseline and (baseline := selection.baseline_path(path, settings)):
        selection.baseline(baseline)


def _compatible(
    workspace: Workspace, report: Report, unsafe: bool, may_change: Callable[[str], bool]
) -> tuple[list[Edit], int]:
    batch, count = Batch(), 0
    for fixes in fixes_of_all(workspace, report.findings, report, unsafe).values():
        # If the best fix is the user's to choose, the second best is not applied in its place.
        if fixes and not fixes[0].is_choice and all(may_change(edit.span.path) for edit in fixes[0].edits):
            count += batch.add(fixes[0])
    return list(batch.edits), count
