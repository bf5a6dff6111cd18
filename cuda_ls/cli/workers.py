"""Checks many files, spread over the cores."""

import gc
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cuda_ls.cli.records import Record, record
from cuda_ls.project.options import Options
from cuda_ls.workspace.workspace import Workspace

_WORTH_A_POOL = 100_000
"""Bytes of source. Below that, starting processes takes longer than the work."""
_PROGRESS_AFTER_SECONDS = 1

_FILES_PER_FULL_SWEEP = 250

_files_checked = itertools.count(1)
_workspace: Workspace | None = None
_reported_elsewhere: set[object] = set()
"""A header's or a build file's finding is printed once, so its fixes are built once."""


class Result(NamedTuple):
    records: list[tuple[Record, str]]
    """Each with its source line."""
    errors: list[str]
    notices: list[str]


def check_file(workspace: Workspace, path: str) -> Result:
    report = workspace.check(path)
    records = []
    for finding in report.findings:
        if finding.span.path != path and finding.key in _reported_elsewhere:
            continue
        _reported_elsewhere.add(finding.key)
        source = report.sources.get(finding.span.path) or workspace.files.read(finding.span.path)
        line = source.line_text(source.line_of(finding.span.start)) if source else ""
        records.append((record(workspace, report, finding), line))
    return Result(records, report.errors, report.notices)


def check_files(workspace: Workspace, paths: list[str], jobs: int | None) -> list[Result]:

    _reported_elsewhere.clear()
    jobs = min(jobs or os.cpu_count() or 1, len(paths))
    if jobs < 2 or workspace.files.buffers or sum(map(os.path.getsize, paths)) < _WORTH_A_POOL:
        return list(_with_progress((_check_and_sweep(workspace, path) for path in paths), len(paths)))
    from concurrent.futures import ProcessPoolExecutor

    project = workspace.project
    pool = ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(project.overrides, project.folders))
    try:
        # Neighbours share headers, and so a worker's caches.
        return list(
            _with_progress(
                pool.map(_check_in_worker, paths, chunksize=max(1, min(8, len(paths) // (4 * jobs)))),
                len(paths),
            )
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _check_and_sweep(workspace: Workspace, path: str) -> Result:
    """Left to itself, the collector rescans a file's model many times while it is built."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return check_file(workspace, path)
    finally:
        gc.collect(0 if next(_files_checked) % _FILES_PER_FULL_SWEEP else 2)
        if was_enabled:
            gc.enable()


def _start_worker(overrides: Options, folders: list[str]) -> None:
    global _workspace

    _workspace = Workspace()
    _workspace.project.overrides, _workspace.project.folders = overrides, folders


def _check_in_worker(path: str) -> Result:
    assert _workspace
    return _check_and_sweep(_workspace, path)


def _with_progress(results: Iterable[Result], total: int) -> Iterator[Result]:
    if total < 2 or not sys.stderr.isatty():
        return iter(results)
    from tqdm import tqdm

    return iter(tqdm(results, total=total, unit="file", leave=False, delay=_PROGRESS_AFTER_SECONDS))
