"""Runs the targets of tests/robustness/targets.py on fresh input, guided by coverage. Needs atheris."""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

_READERS = ["cuda_ls.text", "cuda_ls.cuda", "cuda_ls.syntax", "cuda_ls.project", "cuda_ls.workspace.baseline"]
_LOWERING = ["cuda_ls.lower"]
"""Watching the machine too would slow it down many times."""
_LIMITS = ["-timeout=20", "-rss_limit_mb=1500", "-max_len=8192"]
_PLACE = re.compile(r"\) in (\w+), line (\d+)|cuda-ls failed in `.*?`: (\w+)")
"""Of a failure that the product has caught, and only tells of."""


def attempt(name: str, check: Callable[[str], None], faults: dict[Path, int], data: bytes) -> None:
    """Goes on after a fault, and keeps the shortest input for each place that fails."""
    try:
        check(data.decode("utf-8", "surrogateescape"))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        told = _PLACE.search(str(error))
        place = filter(None, told.groups()) if told else (Path(frame.filename).stem, str(frame.lineno))
        path = Path("-".join([name, "fault", *place]))
        if path not in faults:
            print(f"fault: {path}: {error!r:.300}", flush=True)
        if len(data) < faults.get(path, sys.maxsize):
            faults[path] = path.write_bytes(data)


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly slips, since code that does not parse is not run."""
    import atheris

    from tests.robustness.slips import slipped

    rng = random.Random(seed)
    if rng.random() < 0.1:
        return atheris.Mutate(data, max_size)
    return slipped(data.decode("utf-8", "surrogateescape"), rng).encode("utf-8", "surrogateescape")[:max_size]


def fuzz(name: str, seconds: int, scratch: Path, more_seeds: list[Path]) -> None:
    """Never returns: libFuzzer ends the process."""
    import atheris

    # The readers of builds are imported only when they are needed, so this stays in force.
    watched = _LOWERING if name in ("lowering", "machine") else _READERS
    with atheris.instrument_imports(include=watched, enable_loader_override=False):
        from tests.robustness.targets import ANY_FILE, TARGETS

        target, corpus, folder = TARGETS[name], scratch / "corpus", scratch / "project"
        corpus.mkdir()
        folder.mkdir()
        for number, seed in enumerate(target.seeds):
            (corpus / str(number)).write_bytes(seed.encode("utf-8", "surrogateescape"))
        for number, path in enumerate(path for root in more_seeds for path in sorted(root.rglob("*.cu"))):
            (corpus / f"more-{number}").write_bytes(path.read_bytes())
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
            [sys.argv[0], str(corpus), *options],
            partial(attempt, name, partial(target.check, folder), {}),
            **({"custom_mutator": mutate} if target.needs_valid_code else {}),
        )
        atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="(default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument(
        "--seeds",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="also start from its .cu files",
    )
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        fuzz(arguments.targets[0], arguments.seconds, arguments.child, arguments.seeds)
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
                *(f"--seeds={folder}" for folder in arguments.seeds),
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
