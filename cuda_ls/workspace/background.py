"""Work on a whole workspace, in a process of its own, so that it takes neither time nor memory from typing.

The job comes pickled on standard input. Answers go out the same way, each after its length: first every file
that the job covers, then those that it must redo, then a path and a result, or None, for each.
"""

import gc
import logging
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.lint.finding import Finding
from cuda_ls.project.options import Options
from cuda_ls.text.files import Files, Stamp
from cuda_ls.workspace.index import MAX_FOLDERS
from cuda_ls.workspace.inputs import Inputs, Record
from cuda_ls.workspace.listing import is_source, may_hold_cuda, sources_under
from cuda_ls.workspace.stack import make_room
from cuda_ls.workspace.symbol_index import read_entry

if TYPE_CHECKING:
    from cuda_ls.workspace.report import KernelRun

LENGTH_BYTES = 8
_FILES_PER_SWEEP = 20


Plan = tuple[list[str], list[str], Callable[[str], object]]
"""The files that a job covers, those that it must redo, and what to do with each."""


class Indexing(NamedTuple):
    folders: list[str]
    known: dict[str, Stamp]

    def plan(self) -> Plan:
        paths = _sources(self.folders)
        stale = [path for path in paths if self.known.get(path) != Files().stamp(path)]
        return paths, stale, lambda path: read_entry(Files(), path)


class Checked(NamedTuple):
    inputs: Record
    findings: list[Finding]
    runs: "list[KernelRun] | None"


class Checking(NamedTuple):
    folders: list[str]
    known: dict[str, Record]
    overrides: Options
    overrides_label: str
    use_machine: bool

    def plan(self) -> Plan:
        return _plan_checking(self, _sources(self.folders, _is_checked))


def _sources(folders: list[str], is_wanted: Callable[[str], bool] = is_source) -> list[str]:
    return sorted(
        {path for folder in folders for path in sources_under(folder, MAX_FOLDERS, None, is_wanted)}
    )


def _is_checked(path: str) -> bool:
    """A notebook's findings stand in its cells, which an editor has only while it is open."""
    return is_source(path) or path.endswith(".py")


def _plan_checking(job: Checking, paths: list[str]) -> Plan:
    from cuda_ls.workspace.cache import open_cache

    cache = open_cache()
    from cuda_ls.workspace.stored_reports import load_report, store_report
    from cuda_ls.workspace.workspace import Workspace

    workspace = Workspace()
    workspace.recorder.cache = cache
    if cache:
        cache.prune()
    project = workspace.project
    project.folders, project.overrides = job.folders, job.overrides
    project.overrides_label, project.use_machine = job.overrides_label, job.use_machine

    def is_current(path: str) -> bool:
        return path in job.known and workspace.recorder.holds(Inputs(job.known[path]))

    def check(path: str) -> Checked:
        if stored := load_report(workspace, path):
            report = stored[0]
        else:
            report = workspace.check(path)
            store_report(workspace, report, {}, report.inputs)
        findings = [replace(finding, fixes=tuple) for finding in report.findings]
        return Checked(report.inputs.record(), findings, report.runs)

    paths = [path for path in paths if may_hold_cuda(path) and not project.is_excluded(path)]
    with workspace.recorder.moment():
        return paths, [path for path in paths if not is_current(path)], check


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    make_room()
    paths, stale, work = pickle.load(sys.stdin.buffer).plan()
    gc.disable()
    _send(paths)
    _send(stale)
    for count, path in enumerate(stale, 1):
        try:
            _send((path, work(path)))
        except Exception:  # A fault of ours costs only this file.
            logging.exception("internal error on %s", path)
            _send((path, None))
        gc.collect(0 if count % _FILES_PER_SWEEP else 2)
    os._exit(0)


def _send(answer: object) -> None:
    data = pickle.dumps(answer)
    try:
        sys.stdout.buffer.write(len(data).to_bytes(LENGTH_BYTES) + data)
        sys.stdout.buffer.flush()
    except OSError:  # The server has gone.
        os._exit(1)
