"""Checks the parent of each commit in bug_fixes.csv, and prints the alarms that the commit takes away.

Each commit fixes an out-of-bounds access or a race in a public project. An alarm that goes away may be about
something else, so read them. The clones are not changed.
"""

import argparse
import csv
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.mutants import alarms, cuda_sources, users, workspace_of
from cuda_ls.cli.collector import collect_rarely, sweeping

COMMITS = Path(__file__).with_suffix(".csv")


def _export(clone: Path, commit: str, paths: list[str], folder: Path) -> None:
    """With an index of its own. A file that the clone lacks, as a partial one may, is left out."""
    git = ["git", f"--work-tree={folder}", "-C", str(clone)]
    with tempfile.TemporaryDirectory() as scratch:
        own = {**os.environ, "GIT_INDEX_FILE": str(Path(scratch, "index"))}
        subprocess.run(
            [*git, "restore", f"--source={commit}", "--overlay", "--", *paths], env=own, check=False
        )


def _alarms(folder: Path, changed: list[str]) -> dict[tuple[str, str, int], str]:
    workspace, sources = workspace_of(folder), list(cuda_sources(folder))
    paths = {path for source in sources if source.path in changed for path in users(source, sources)}
    return {
        key: message for path in sweeping(sorted(paths)) for key, message in alarms(workspace, path).items()
    }


def taken_away(clone: Path, commit: str, folders: list[str]) -> Iterator[str]:
    """Lines move, so these are all the parent's alarms of each rule and file that the commit has fewer of."""
    command = ["git", "diff-tree", "-r", "--no-commit-id", "--name-only", commit, "--", *folders]
    changed = subprocess.check_output(command, cwd=clone, encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        paths = [str(folder / each) for each in changed]
        _export(clone, f"{commit}^", folders, folder)
        before = _alarms(folder, paths)
        _export(clone, commit, changed, folder)
        after = _alarms(folder, paths) if before else {}
    fewer = Counter(key[:2] for key in before) - Counter(key[:2] for key in after)
    for (rule, path, line), message in before.items():
        if (rule, path) in fewer:
            yield f"{Path(path).relative_to(folder)}:{line}: {rule}: {message}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder with a clone of each repository at OWNER/NAME")
    parser.add_argument("--commits", nargs="+", default=[""], metavar="HASH", help="only those that start so")
    arguments = parser.parse_args()
    with COMMITS.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["commit"].startswith(tuple(arguments.commits))]
    collect_rarely()
    count = 0
    for row in rows:
        gone = list(taken_away(arguments.clones / row["repository"], row["commit"], row["folders"].split()))
        print(f"{row['repository']} {row['commit'][:8]} {row['kind']}", *gone, sep="\n  ", flush=True)
        count += bool(gone)
    print(f"{count} of {len(rows)} commits take an alarm away")


if __name__ == "__main__":
    main()
