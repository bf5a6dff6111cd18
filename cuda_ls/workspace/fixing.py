"""Applies every fix of a file, pass by pass, in memory."""

from typing import NamedTuple

from cuda_ls.text.edits import Edit, overlap
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source
from cuda_ls.workspace.workspace import Report, Workspace

MAX_PASSES = 10


class Fixed(NamedTuple):
    sources: dict[str, Source]
    """The new text of each file that changed."""
    applied: int


def fix_all(workspace: Workspace, path: str, unsafe: bool = False, only_in: str | None = None) -> Fixed:
    """Fixes that overlap wait for the next pass. With `only_in`, fixes that touch another file are left out.

    Raises `InputError`, and changes nothing, if the result would not settle or would parse worse.
    """
    buffers = workspace.files.buffers
    workspace.files.buffers = dict(buffers)
    sources: dict[str, Source] = {}
    applied, damaged = 0, None
    try:
        for _ in range(MAX_PASSES):
            report = workspace.check(path)
            if damaged is not None and report.damaged > damaged:
                raise InputError(f"{path}: not fixed, because the result would not parse")
            damaged = report.damaged
            edits, count = _compatible(workspace, report, unsafe, only_in)
            if not edits:
                return Fixed(sources, applied)
            sources |= workspace.edited(edits)
            workspace.files.buffers |= sources
            applied += count
    finally:
        workspace.files.buffers = buffers
    raise InputError(f"{path}: not fixed, because the fixes do not settle in {MAX_PASSES} passes")


def _compatible(
    workspace: Workspace, report: Report, unsafe: bool, only_in: str | None
) -> tuple[list[Edit], int]:
    chosen: dict[Edit, None] = {}
    count = 0
    for finding in report.findings:
        # If the best fix is the user's to choose, the second best is not applied in its place.
        fix = next((fix for fix in workspace.fixes(finding, report) if fix.safe or unsafe), None)
        if fix is None or fix.is_choice or (only_in and any(edit.span.path != only_in for edit in fix.edits)):
            continue
        fresh = [edit for edit in fix.edits if edit not in chosen]
        # Two macros that are inserted at one place would both bring their includes.
        taken = {edit.span for edit in chosen if "#define" in edit.text}
        if not overlap([*chosen, *fresh]) and not any(
            edit.span in taken and "#include" in edit.text for edit in fresh
        ):
            chosen |= dict.fromkeys(fresh)
            count += 1
    return list(chosen), count
