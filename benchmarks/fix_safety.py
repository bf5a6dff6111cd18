"""Applies `--fix` to copies of projects or programs, and compiles what it changed with nvcc.

Each changed source is compiled with the include paths and macros that cuda-ls finds for it, and a changed
header through the sources that include it. The text before the fix is compiled only if the result fails.
The exit code is 1 if a fix broke a build.
"""

import argparse
import difflib
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cuda_ls.text.files import Files
from cuda_ls.workspace.index import Index, nearness
from cuda_ls.workspace.listing import is_header, sources_under
from cuda_ls.workspace.workspace import Workspace

FINE, BROKEN, NEVER_BUILT = "fine", "broken", "did not compile before"
_SECONDS_TO_COMPILE = 600


class Change(NamedTuple):
    path: Path
    before: bytes
    after: bytes

    def hunks(self, top: Path) -> Iterator[str]:
        before, after = (text.decode(errors="replace").splitlines() for text in (self.before, self.after))
        for group in difflib.SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(3):
            lines = [f"{self.path.relative_to(top)}:{group[0][1] + 1}"]
            for kind, start, end, new_start, new_end in group:
                lines += [f"{' ' if kind == 'equal' else '-'}{line}" for line in before[start:end]]
                lines += [f"+{line}" for line in after[new_start:new_end] if kind != "equal"]
            yield "\n".join(lines)


def copy(original: Path, top: Path) -> Path:
    """A repository of its own, so that nothing around it counts as a part of it."""
    folder = top / original.name
    if original.is_dir():
        shutil.copytree(original, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    else:
        folder.mkdir()
        shutil.copy(original, folder)
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | 0o200)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    return folder


def fix(folder: Path, flags: list[str]) -> list[Change]:
    before = {
        Path(path): Path(path).read_bytes() for path in sources_under(str(folder)) if os.path.isfile(path)
    }
    command = [sys.executable, "-P", "-m", "cuda_ls", "check", "--fix", "--format", "concise", *flags]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    for line in result.stderr.splitlines():
        if not line.startswith("cuda-ls: changed "):
            print(f"  {line}", file=sys.stderr)
    changes = (Change(path, text, path.read_bytes()) for path, text in before.items())
    return [change for change in changes if change.before != change.after]


def sources_for(path: Path, index: Index, most: int) -> list[str]:
    """A header's nearest includers, or else the file itself."""
    includers = [other for other in index.with_includers([str(path)]) if not is_header(other)]
    includers.sort(key=lambda other: (other != str(path), -nearness(other, str(path)), other))
    return includers[: most if is_header(str(path)) else 1] or [str(path)]


def nvcc_command(workspace: Workspace, source: str, extra: list[str]) -> list[str]:
    """It stops once the front ends have read the host's and the device's side."""
    settings = workspace.settings(source)
    if source.endswith((".c", ".cc", ".cpp", ".cxx")) and "__global__" not in workspace.neighbours.text(
        source
    ):
        phase = ["-c", "-Xcompiler", "-fsyntax-only"]
    else:
        phase = ["-x", "cu", "--cuda", "--fdevice-syntax-only", "-rdc=true"]
        phase += ["--extended-lambda", "--expt-relaxed-constexpr"]
        # Toolkits drop old archs, and the default one serves for those.
        newest = max(settings.target.archs, default=None)
        phase += [f"-arch=sm_{newest.digits}"] if newest and newest.macro_value >= 750 else []
    paths = [f"-I{folder}" for folder in settings.include_dirs]
    macros = [f"-D{text}" for text in settings.defines]
    return ["nvcc", *phase, "-w", *paths, *macros, *extra, "-o", os.devnull, source]


def first_error(command: list[str]) -> str | None:
    try:
        result = subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS_TO_COMPILE,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "nvcc took too long"
    errors = [line for line in result.stderr.splitlines() if "error" in line or "fatal" in line]
    return next(iter(errors), "nvcc failed") if result.returncode else None


def judge(folder: Path, changes: list[Change], arguments: argparse.Namespace) -> dict[Path, tuple[str, str]]:
    """Each changed file's verdict, and nvcc's complaint. It leaves the folder as it was before the fix."""
    workspace, index = Workspace(), Index(Files(), str(folder))
    builds = {
        change.path: [
            (source, flags)
            for source in sources_for(change.path, index, arguments.includers)
            for flags in ("", *arguments.also)
        ]
        for change in changes
    }
    commands = {
        (source, flags): nvcc_command(workspace, source, shlex.split(f"{arguments.nvcc_flags} {flags}"))
        for needed in builds.values()
        for source, flags in needed
    }
    after = {build: first_error(command) for build, command in commands.items()}
    for change in changes:
        change.path.write_bytes(change.before)
    before = {build: first_error(commands[build]) for build, error in after.items() if error}
    verdicts = {}
    for path, needed in builds.items():
        broken = [after[build] for build in needed if after[build] and not before[build]]
        if broken:
            verdicts[path] = BROKEN, str(broken[0])
        elif all(after[build] for build in needed):
            verdicts[path] = NEVER_BUILT, str(before[needed[0]])
        else:
            verdicts[path] = FINE, ""
    return verdicts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="folders, or programs of one file")
    parser.add_argument("--unsafe-fixes", action="store_true", help="apply those too")
    parser.add_argument("--jobs", "-j", help="for cuda-ls; nvcc runs one file at a time")
    parser.add_argument("--includers", type=int, default=2, help="the most sources to compile for a header")
    parser.add_argument("--nvcc-flags", default="", help="for every build, as in --nvcc-flags=-std=c++20")
    parser.add_argument("--also", action="append", default=[], help="another build, as in --also=-DNDEBUG")
    parser.add_argument("--no-compile", action="store_true", help="only fix, as for --sample")
    parser.add_argument("--sample", type=int, default=0, help="print this many edits, chosen at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="say why files did not compile before")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    flags = ["--unsafe-fixes"] if arguments.unsafe_fixes else []
    flags += ["--jobs", arguments.jobs] if arguments.jobs else []
    total: Counter[str] = Counter()
    hunks: list[str] = []
    for original in arguments.paths:
        with tempfile.TemporaryDirectory() as scratch:
            top = Path(scratch).resolve()
            folder = copy(original.resolve(), top)
            changes = fix(folder, flags)
            hunks += [hunk for change in changes for hunk in change.hunks(top)] if arguments.sample else []
            verdicts = {} if arguments.no_compile else judge(folder, changes, arguments)
            counts = Counter(verdict for verdict, _ in verdicts.values()) + Counter(changed=len(changes))
            print(f"{original}: {summary(counts)}", flush=True)
            for path, (verdict, error) in verdicts.items():
                if verdict == BROKEN or (verdict == NEVER_BUILT and arguments.verbose):
                    print(
                        f"  {verdict}: {path.relative_to(folder)}: {error.replace(f'{folder}{os.sep}', '')}"
                    )
            total += counts
    for hunk in random.Random(arguments.seed).sample(hunks, min(arguments.sample, len(hunks))):
        print(f"\n{hunk}")
    print(f"\nIn all: {summary(total)}")
    return int(total[BROKEN] > 0)


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[name]} {name}" for name in ("changed", FINE, BROKEN, NEVER_BUILT))


if __name__ == "__main__":
    sys.exit(main())
