"""Runs the targets of tests/robustness/targets.py on fresh input, guided by coverage. Needs atheris."""

import argparse
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

_READERS = ["cuda_ls.text", "cuda_ls.cuda", "cuda_ls.syntax", "cuda_ls.project", "cuda_ls.workspace.baseline"]
_LIMITS = ["-timeout=20", "-rss_limit_mb=1500", "-max_len=4096"]


def attempt(name: str, check: Callable[[str], None], faults: dict[Path, int], data: bytes) -> None:
    """Goes on after a fault, and keeps the shortest input for each place that fails."""
    try:
        check(data.decode("utf-8", "surrogateescape"))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        path = Path(f"{name}-fault-{Path(frame.filename).stem}-{frame.lineno}")
        if path not in faults:
            print(f"fault: {path}: {error!r:.200}", flush=True)
        if len(data) < faults.get(path, sys.maxsize):
            faults[path] = path.write_bytes(data)


def fuzz(name: str, seconds: int, scratch: Path) -> None:
    """Never returns: libFuzzer ends the process."""
    import atheris

    # The readers of builds are imported only when they are needed, so this stays in force.
    with atheris.instrument_imports(include=_READERS, enable_loader_override=False):
        from tests.robustness.targets import ANY_FILE, TARGETS

        target, corpus, folder = TARGETS[name], scratch / "corpus", scratch / "project"
        corpus.mkdir()
        folder.mkdir()
        for number, seed in enumerate(target.seeds):
            (corpus / str(number)).write_bytes(seed.encode("utf-8", "surrogateescape"))
        words = (word.encode("utf-8", "surrogateescape")[:60] for word in (*target.words, *ANY_FILE))
        (scratch / "words").write_text(
            "".join('"\\x' + word.hex(" ").replace(" ", "\\x") + '"\n' for word in words)
        )
        options = [
            f"-max_total_time={seconds}",
            f"-dict={scratch}/words",
            f"-artifact_prefix={name}-",
            *_LIMITS,
        ]
        atheris.Setup(
            [sys.argv[0], str(corpus), *options], partial(attempt, name, partial(target.check, folder), {})
        )
        atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="(default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        fuzz(arguments.targets[0], arguments.seconds, arguments.child)
    from tests.robustness.targets import TARGETS

    if unknown := set(arguments.targets) - TARGETS.keys():
        parser.error(f"no target {min(unknown)}; there are {', '.join(TARGETS)}")
    failures = 0
    for name in arguments.targets or TARGETS:
        with tempfile.TemporaryDirectory() as scratch:
            command = [
                sys.executable,
                "-m",
                __spec__.name,
                name,
                f"--seconds={arguments.seconds}",
                f"--child={scratch}",
            ]
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        inputs = max(map(int, re.findall(r"(?m)^#(\d+)", done.stdout)), default=0)
        faults = re.findall(r"(?m)^fault: (.*)", done.stdout)
        if done.returncode:  # A hang, too much memory or a crash ends the run.
            faults.append(done.stdout[-3000:])
        print(
            f"{name}: {inputs:,} inputs, {'FAILED' if faults else 'no fault'}", *faults, sep="\n", flush=True
        )
        failures += len(faults)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
