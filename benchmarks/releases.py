"""Times this version of cuda-ls beside another, and says whether their findings differ.

    python -m benchmarks.releases OTHER_COMMAND PROJECT...

Each project is copied first, so nothing in it changes. Both versions get bytecode and caches of their own.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.ide_client import Client
from benchmarks.peers import programs

THIS = [sys.executable, "-m", "cuda_ls"]
_NO_CACHE = {"CUDA_LS_NO_CACHE": "1"}
"""Unlike the flag, it is harmless to a version that has no cache."""
_ONE_FILE_RUNS = 5

Clock = Callable[[], float]


class Finding(NamedTuple):
    path: str
    line: int
    rule: str


class Run(NamedTuple):
    seconds: float
    findings: frozenset[Finding]


class Row(NamedTuple):
    measure: str
    seconds: float
    reference: str
    reference_seconds: float
    findings: str = ""

    def __str__(self) -> str:
        times = f"{self.seconds:.3f} s | {self.reference}: {self.reference_seconds:.3f} s"
        return f"| {self.measure} | {self.reference_seconds / self.seconds:.2f} | {times} | {self.findings} |"


def processor_time() -> float:
    """Of the commands that have ended, with their workers. Other work on the machine hardly changes it."""
    times = os.times()
    return times.children_user + times.children_system


def check(command: list[str], folder: Path, variables: dict[str, str], clock: Clock) -> Run:
    began = clock()
    process = subprocess.run(
        [*command, "check", "--format", "json", "."],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    seconds = clock() - began
    if not process.stdout:
        raise SystemExit(f"{shlex.join(command)} failed in {folder.name}:\n{process.stderr}")
    records = json.loads(process.stdout)
    found = (
        Finding(os.path.relpath(folder / row["path"], folder), row["line"], row["rule"]) for row in records
    )
    return Run(seconds, frozenset(found))


def difference(new: Run, old: Run) -> str:
    """By rule, how many findings came and went."""
    parts = [
        f"{sign}{count} {rule}"
        for sign, findings in (("+", new.findings - old.findings), ("-", old.findings - new.findings))
        for rule, count in sorted(Counter(finding.rule for finding in findings).items())
    ]
    return ", ".join(parts) or f"the same {len(new.findings)}"


def change_a_source(folder: Path) -> Path:
    """The one of middling size gets a new function."""
    sources = [path for path in folder.rglob("*.cu") if not path.is_symlink()]
    if not sources:
        raise SystemExit(f"{folder.name} has no .cu file")
    source = sorted(sources, key=lambda path: (path.stat().st_size, path))[len(sources) // 2]
    with source.open("a") as file:
        file.write("\nstatic int added_by_the_benchmark(int count) { return count + 1; }\n")
    return source


def project_rows(
    other: list[str], project: Path, scratch: Path, runs: int, clock: Clock = time.perf_counter
) -> Iterator[Row]:
    """Our first check fills an empty cache, which is a little more work than `--no-cache`."""
    firsts, others, seconds, edited = [], [], [], []
    for _ in range(runs):
        with tempfile.TemporaryDirectory(dir=scratch) as temporary:
            folder, cache = Path(temporary, project.name), {"CUDA_LS_CACHE_DIR": f"{temporary}/cache"}
            shutil.copytree(project, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            (folder / ".git").mkdir()
            others.append(check(other, folder, _NO_CACHE, clock))
            firsts.append(check(THIS, folder, cache, clock))
            seconds.append(check(THIS, folder, cache, clock))
            source = change_a_source(folder)
            edited.append(check(THIS, folder, cache, clock))
    first, theirs = _fastest(firsts), _fastest(others)
    for measure, run, reference, base in (
        ("first check", first, "the other version", theirs),
        ("second check", _fastest(seconds), "the first", first),
        (f"after a change to {source.name}", _fastest(edited), "the first", first),
    ):
        yield Row(f"{project.name}, {measure}", run.seconds, reference, base.seconds, difference(run, base))


def _fastest(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: run.seconds)


def _generated(scratch: Path, lines: int) -> Path:
    folder = scratch / f"generated-{lines}"
    (folder / ".git").mkdir(parents=True)
    (folder / "cuda-ls.toml").write_text('arch = "sm_86"\n')
    (folder / "main.cu").write_text(programs.program(lines))
    return folder


def one_file_row(other: list[str], scratch: Path, clock: Clock) -> Row:
    """Its first run also writes the bytecode, which an installed package has."""
    folder = _generated(scratch, 100)
    pairs = [
        (check(THIS, folder, _NO_CACHE, clock), check(other, folder, _NO_CACHE, clock))
        for _ in range(_ONE_FILE_RUNS)
    ]
    ours, theirs = (_fastest(list(runs)) for runs in zip(*pairs, strict=True))
    return Row(
        "a file of 100 lines", ours.seconds, "the other version", theirs.seconds, difference(ours, theirs)
    )


def keystroke_row(other: list[str], scratch: Path, count: int) -> Row:
    """The median, from an edit to its diagnostics. The two servers take turns."""
    folder = _generated(scratch, 2000)
    path, environment = folder / "main.cu", os.environ | _NO_CACHE
    with (
        Client([*THIS, "server"], env=environment) as ours,
        Client([*other, "server"], env=environment) as theirs,
    ):
        times: dict[Client, list[float]] = {ours: [], theirs: []}
        for client in times:
            client.diagnostics(client.start(folder).open(path))
        for keystroke in islice(programs.in_functions(path.read_text()), count):
            for client, seconds in times.items():
                change = client.change(path.as_uri(), *keystroke)
                began = time.perf_counter()
                client.notify("textDocument/didChange", change)
                client.diagnostics(path.as_uri())
                seconds.append(time.perf_counter() - began)
        counts = [len(client.diagnostics(path.as_uri())) for client in times]
    findings = f"{counts[0]} against {counts[1]}"
    return Row(
        "a keystroke in 2,000 lines",
        median(times[ours]),
        "the other version",
        median(times[theirs]),
        findings,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=shlex.split, help="the command that runs the other version")
    parser.add_argument("projects", type=Path, nargs="*", metavar="project")
    parser.add_argument("--runs", type=int, default=1, help="of each check; the fastest counts")
    parser.add_argument("--keystrokes", type=int, default=40)
    parser.add_argument(
        "--cpu", action="store_true", help="time checks in processor seconds (not on Windows)"
    )
    arguments = parser.parse_args()
    clock = processor_time if arguments.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        for name in ("PYTHONDONTWRITEBYTECODE", *_NO_CACHE):
            os.environ.pop(name, None)
        os.environ |= {"PYTHONPYCACHEPREFIX": f"{scratch}/bytecode", "XDG_CACHE_HOME": f"{scratch}/cache"}
        print("| measure | times as fast | time | compared with | findings |\n|---|---|---|---|---|")
        print(one_file_row(arguments.other, scratch, clock), flush=True)
        print(keystroke_row(arguments.other, scratch, arguments.keystrokes), flush=True)
        for project in arguments.projects:
            for row in project_rows(arguments.other, project.resolve(), scratch, arguments.runs, clock):
                print(row, flush=True)


if __name__ == "__main__":
    main()
