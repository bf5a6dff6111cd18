"""Checks many files, spread over the cores."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cuda_ls.cli.collector import collect_rarely, sweeping
from cuda_ls.cli.records import Found, Outcome, record
from cuda_ls.lint.finding import Finding
from cuda_ls.project.options import Options
from cuda_ls.text.errors import InputError
from cuda_ls.workspace.offers import fixes_of_all
from cuda_ls.workspace.workspace import Workspace

_WORTH_A_PROCESS = 50_000
"""Bytes of source. Below that, starting one takes longer than the work."""
_MAX_BATCH = 8
_PROGRESS_AFTER_SECONDS = 1


class Wanted(NamedTuple):
    """The costly parts of a result."""

    fixes: bool
    fingerprints: bool


class Result(NamedTuple):
    path: str
    found: list[Found]
    accepted: list[object]
    """The keys of the findings that the baseline took out."""
    errors: list[str]
    notices: list[str]


class _Worker:
    def __init__(self, workspace: Workspace, wanted: Wanted) -> None:
        self.workspace = workspace
        self.wanted = wanted
        self._first_seen_in: dict[object, str] = {}

    def check(self, path: str) -> Result:
        workspace, found = self.workspace, []
        report = workspace.check(path)
        entries = workspace.selection.entries(report) if self.wanted.fingerprints else []
        own = [finding for finding in report.findings if not self._is_shown_by_another(finding, path)]
        fixes = fixes_of_all(workspace, own, report) if self.wanted.fixes else {}
        for index, finding in enumerate(report.findings):
            if self.wanted.fixes and finding not in fixes:
                continue
            source = report.sources.get(finding.span.path) or workspace.files.read(finding.span.path)
            line = source.line_text(source.line_of(finding.span.start)) if source else ""
            entry = entries[index] if entries else None
            found.append(Found(record(workspace, report, finding, fixes.get(finding, [])), line, path, entry))
        return Result(path, found, [each.key for each in report.accepted], report.errors, report.notices)

    def _is_shown_by_another(self, finding: Finding, path: str) -> bool:
        """A header's or a build file's finding is printed once, so its fixes need to be built only once."""
        first = self._first_seen_in[finding.key] = min(self._first_seen_in.get(finding.key, path), path)
        return first != path


def check_files(workspace: Workspace, paths: list[str], jobs: int | None, wanted: Wanted) -> Outcome:
    """A file that symbolic links give several names is reported under the first."""
    outcome = outcome_of(results_of(workspace, paths, jobs, wanted))
    real = cache(os.path.realpath)
    unique = {(real(each.key[0]), *each.key[1:]): each for each in reversed(outcome.found)}
    return outcome._replace(found=sorted(unique.values(), key=lambda each: each.key))


def outcome_of(results: list[Result]) -> Outcome:
    """A header's finding appears once, as the first of the files that reveal it has it."""
    unique = {each.key: each for result in reversed(results) for each in result.found}
    return Outcome(
        [result.path for result in results],
        [unique[key] for key in sorted(unique)],
        len({key for result in results for key in result.accepted}),
        [error for result in results for error in result.errors],
        [notice for result in results for notice in result.notices],
    )


def results_of(workspace: Workspace, paths: list[str], jobs: int | None, wanted: Wanted) -> list[Result]:
    """Sorted by path, however the work was shared."""
    paths = sorted(paths)
    size = 0 if workspace.files.buffers else sum(map(os.path.getsize, paths))
    jobs = min(jobs or _cores(), len(paths), size // _WORTH_A_PROCESS)
    results = (
        _in_pool(workspace, paths, jobs, wanted)
        if jobs > 1
        else map(_Worker(workspace, wanted).check, sweeping(paths))
    )
    return sorted(_with_progress(results, len(paths)), key=lambda each: each.path)


def _cores() -> int:
    """Those that this process may use: in a container, fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(paths: list[str], jobs: int) -> Iterator[list[str]]:
    """Neighbours share headers, and so a worker's caches. The last batches are small, so all end together."""
    start = 0
    while start < len(paths):
        count = max(1, min(_MAX_BATCH, (len(paths) - start) // (4 * jobs)))
        yield paths[start : start + count]
        start += count


def _in_pool(workspace: Workspace, paths: list[str], jobs: int, wanted: Wanted) -> Iterator[Result]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    project = workspace.project
    start = project.overrides, project.folders, workspace.selection.uses_baseline, wanted
    pool = ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=start)
    try:
        for results in pool.map(_check_in_worker, _batches(paths, jobs)):
            yield from results
    except BrokenProcessPool as error:
        raise InputError(
            "a checking process was killed, perhaps for lack of memory; try `--jobs 1`"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


_worker: _Worker | None = None


def _start_worker(overrides: Options, folders: list[str], uses_baseline: bool, wanted: Wanted) -> None:
    import signal
    import threading

    global _worker

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, and without a traceback.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_rarely()
    workspace = Workspace()
    workspace.project.overrides, workspace.project.folders = overrides, folders
    workspace.selection.uses_baseline = uses_baseline
    _worker = _Worker(workspace, wanted)


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers, and they would keep its output open for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _check_in_worker(paths: list[str]) -> list[Result]:
    assert _worker
    return list(map(_worker.check, sweeping(paths)))


def _with_progress(results: Iterable[Result], total: int) -> Iterator[Result]:
    if total < 2 or not sys.stderr.isatty():
        return iter(results)
    from tqdm import tqdm

    return iter(tqdm(results, total=total, unit="file", leave=False, delay=_PROGRESS_AFTER_SECONDS))
