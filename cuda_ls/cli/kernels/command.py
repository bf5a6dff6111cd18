"""Runs the files, compiles them if that is asked for, and prints the kernels."""

import json
import os
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from cuda_ls.cli.kernels.page import page
from cuda_ls.cli.kernels.rows import Row, as_json, row_of, table
from cuda_ls.cli.paths import choose_files
from cuda_ls.cli.records import printable, shown
from cuda_ls.cli.workers import Wanted, results_of
from cuda_ls.ide.display.compiler import CompileReport, compile_report
from cuda_ls.ide.display.kernel_list import Listed, listed_in, merged
from cuda_ls.project.machine import find_program
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import canonical
from cuda_ls.workspace.workspace import Workspace


def run(workspace: Workspace, arguments: Namespace) -> int:
    # One rule that needs a run is enough to get it, whichever rules the project selects.
    project = workspace.project
    project.overrides = project.overrides._replace(select=("bank-conflict",), ignore=())
    workspace.selection.uses_baseline = False
    chosen = choose_files(workspace, list(map(canonical, arguments.paths)))
    nvcc = _nvcc(workspace, chosen.paths) if arguments.compile else None
    results = results_of(workspace, chosen.paths, arguments.jobs, Wanted(False, False, summarise=listed_in))
    kernels = merged(part for result in results for part in result.summary)
    kernels = [
        kernel for kernel in kernels if not project.is_excluded(workspace.files.outermost(kernel.whole.path))
    ]
    reports = _compiled(workspace, nvcc, kernels, arguments.jobs) if nvcc else {}
    rows = [
        row_of(kernel, reports.get(kernel.checked, CompileReport()).kernels, workspace.files)
        for kernel in kernels
    ]
    _print(rows, arguments.format, arguments.compile)
    errors = chosen.errors + [error for result in results for error in result.errors]
    errors += [
        f"{shown(message.path)}:{message.line}: nvcc: {message.text}"
        for report in reports.values()
        for message in report.failures[:1]
    ]
    notices = chosen.notices + [notice for result in results for notice in result.notices]
    for message in dict.fromkeys(notices + errors):
        print(f"cuda-ls: {printable(message)}", file=sys.stderr)
    return 2 if errors else 0


def _nvcc(workspace: Workspace, paths: list[str]) -> str:
    project = workspace.project
    nvcc = find_program("nvcc", [*project.folders, *dict.fromkeys(map(project.root, paths))])
    if nvcc is None:
        raise InputError("`--compile` needs nvcc, which was not found on PATH or in CUDA_HOME")
    return nvcc


def _compiled(
    workspace: Workspace, nvcc: str, kernels: list[Listed], jobs: int | None
) -> dict[str, CompileReport]:
    """nvcc cannot read CUDA that stands within another file."""
    paths = sorted({kernel.checked for kernel in kernels if not workspace.files.embedded(kernel.checked)})
    settings = list(map(workspace.settings, paths))
    with ThreadPoolExecutor(max(jobs or os.cpu_count() or 1, 1)) as pool:
        return dict(zip(paths, pool.map(compile_report, [nvcc] * len(paths), paths, settings), strict=True))


def _print(rows: list[Row], form: str, is_compiled: bool) -> None:
    if form == "json":
        print(json.dumps(list(map(as_json, rows)), indent=2))
    elif form == "html":
        print(page(rows, is_compiled).encode("ascii", "xmlcharrefreplace").decode())
    else:
        print(table(rows, is_compiled).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
