"""Checks many files, spread over the cores."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cuda_ls.cli.collector import collect_rarely, sweeping
from cuda_ls.cli.records import Found, Outcome, record
from cuda_ls.lint.finding import Finding
from cuda_ls.project.options import Options
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import real
from cuda_ls.text.source import Span
from cuda_ls.workspace.offers import fixes_of_all
from cuda_ls.workspace.stored_reports import Fixes, load_report, store_report
from cuda_ls.workspace.workspace import Report, Workspace

if TYPE_CHECKING:
    from cuda_ls.workspace.cache import Cache

_WORTH_A_PROCESS = 50_000
"""Bytes of source. Below that, starting one takes longer than the work."""
_MAX_JOBS = 61 if sys.platform == "win32" else sys.maxsize
"""Windows can wait for no more processes."""
_MAX_BATCH = 8
_PROGRESS_AFTER_SECONDS = 1


class Wanted(NamedTuple):
    """The costly parts of a result."""

    fixes: bool
    fingerprints: bool
    runs: bool = True
    summarise: Callable[[Report], Sequence[Any]] | None = None
    """Takes what else is wanted from a fresh report, while it still has its programs."""


class Result(NamedTuple):
    path: str
    found: list[Found]
    accepted: list[object]
    """The keys of the findings that the baseline took out."""
    errors: list[str]
    notices: list[str]
    without_fixes: list[object]
    """The keys of the findings that are not in `found`, since another file was to build their fixes."""
    shown: list[object]
    """The keys of those that are."""
    kernels: list[tuple[Span, bool]]
    """Each with whether it was simulated."""
    summary: Sequence[Any] = ()


_FirstSeen = dict[object, str]
"""By a finding's key, the first of the files that are known to reveal it."""


class _Worker:
    def __init__(self, workspace: Workspace, wanted: Wanted, first_seen_in: _FirstSeen) -> None:
        self.workspace = workspace
        self.wanted = wanted
        self._first_seen_in = dict(first_seen_in)

    def check(self, path: str) -> Result:
        workspace = self.workspace
        with workspace.recorder.recording() as inputs:
            report = workspace.check(path) if self.wanted.runs else workspace.check_without_run(path)
            own = [finding for finding in report.findings if not self._is_shown_by_another(finding, path)]
            fixes = fixes_of_all(workspace, own, report) if self.wanted.fixes else {}
            store_report(workspace, report, fixes, inputs)
        summary = self.wanted.summarise(report) if self.wanted.summarise else ()
        report.release()
        return _result(workspace, report, fixes, self.wanted)._replace(summary=summary)

    def _is_shown_by_another(self, finding: Finding, path: str) -> bool:
        """A header's or a build file's finding is printed once, so its fixes need to be built only once."""
        first = self._first_seen_in[finding.key] = min(self._first_seen_in.get(finding.key, path), path)
        return first != path


def _result(workspace: Workspace, report: Report, fixes: Fixes, wanted: Wanted) -> Result:
    accepted: list[object] = [finding.key for finding in report.accepted]
    kernels = [(run.span, run.has_run) for run in report.runs or ()]
    result = Result(report.path, [], accepted, report.errors, report.notices, [], [], kernels)
    entries = workspace.selection.entries(report) if wanted.fingerprints else []
    for index, finding in enumerate(report.findings):
        if wanted.fixes and finding not in fixes:
            result.without_fixes.append(finding.key)
            continue
        result.shown.append(finding.key)
        source = report.sources.get(finding.span.path) or workspace.files.read(finding.span.path)
        line = source.line_text(source.line_of(finding.span.start)) if source else ""
        plain = record(workspace, report, finding, fixes[finding] if wanted.fixes else [])
        result.found.append(Found(plain, line, report.path, entries[index] if entries else None))
    return result


def check_files(workspace: Workspace, paths: list[str], jobs: int | None, wanted: Wanted) -> Outcome:
    """A file that symbolic links give several names is reported under the first."""
    outcome = outcome_of(results_of(workspace, paths, jobs, wanted))
    target = cache(real)
    unique = {(target(each.key[0]), *each.key[1:]): each for each in reversed(outcome.found)}
    return outcome._replace(found=sorted(unique.values(), key=lambda each: each.key))


def outcome_of(results: list[Result]) -> Outcome:
    """A header's finding appears once, as the first of the files that reveal it has it."""
    unique = {each.key: each for result in reversed(results) for each in result.found}
    target = cache(real)
    kernels = [((target(span.path), span.start), ran) for result in results for span, ran in result.kernels]
    return Outcome(
        [result.path for result in results],
        [unique[key] for key in sorted(unique)],
        len({key for result in results for key in result.accepted}),
        [error for result in results for error in result.errors],
        [notice for result in results for notice in result.notices],
        kernels=len({kernel for kernel, _ in kernels}),
        simulated=len({kernel for kernel, ran in kernels if ran}),
    )


def results_of(workspace: Workspace, paths: list[str], jobs: int | None, wanted: Wanted) -> list[Result]:
    """Sorted by path, however the work was shared."""
    with workspace.recorder.moment():
        stored = filter(None, (load_report(workspace, path) for path in sorted(paths)))
        results = {report.path: _result(workspace, report, fixes, wanted) for report, fixes in stored}
    # A cached file may lack fixes, and which file is the first to reveal a finding may have changed.
    while True:
        first_seen_in = {
            key: path
            for path in sorted(results, reverse=True)
            for key in (*results[path].shown, *results[path].without_fixes)
        }
        due = {path for path in paths if path not in results}
        due |= {path for path in results if path in map(first_seen_in.get, results[path].without_fixes)}
        if not due:
            return [results[path] for path in sorted(results)]
        checked = _check_all(workspace, sorted(due), jobs, wanted, first_seen_in)
        results |= {result.path: result for result in _with_progress(checked, len(due))}
        if cache := workspace.recorder.cache:
            cache.prune()


def _check_all(
    workspace: Workspace, paths: list[str], jobs: int | None, wanted: Wanted, first_seen_in: _FirstSeen
) -> Iterator[Result]:
    size = 0 if workspace.files.buffers else sum(map(os.path.getsize, paths))
    jobs = min(jobs or _cores(), len(paths), size // _WORTH_A_PROCESS, _MAX_JOBS)
    if jobs > 1:
        return _in_pool(workspace, paths, jobs, wanted, first_seen_in)
    return map(_Worker(workspace, wanted, first_seen_in).check, sweeping(paths))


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


def _in_pool(
    workspace: Workspace, paths: list[str], jobs: int, wanted: Wanted, first_seen_in: _FirstSeen
) -> Iterator[Result]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    project, cache = workspace.project, workspace.recorder.cache
    start = (
        project.overrides,
        project.folders,
        workspace.selection.uses_baseline,
        cache,
        wanted,
        first_seen_in,
    )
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


def _start_worker(
    overrides: Options,
    folders: list[str],
    uses_baseline: bool,
    cache: "Cache | None",
    wanted: Wanted,
    first_seen_in: _FirstSeen,
) -> None:
    import signal
    import threading

    global _worker

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, and without a traceback.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_rarely()
    workspace = Workspace()
    workspace.project.overrides, workspace.project.folders = overrides, folders
    workspace.selection.uses_baseline = uses_baseline
    workspace.recorder.cache = cache
    _worker = _Worker(workspace, wanted, first_seen_in)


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
