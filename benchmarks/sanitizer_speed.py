"""How long `cuda-ls check` takes on a program, beside nvcc and compute-sanitizer's four tools. Needs a GPU.

    python benchmarks/sanitizer_speed.py [--labels FILE] [--rounds N] PROGRAM...

Every figure is the median wall time of a fresh process, with nothing else running. `check` has its bytecode
cached, and no result. With --labels, a program is replaced by its first mutant that compute-sanitizer
reports. A row of that file holds, between tabs: program, operator, line, column, length of the old text,
new text, verdict.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")


def mutant(path: Path, labels: Path) -> str | None:
    lines = path.read_text().splitlines(keepends=True)
    for row in labels.read_text().splitlines():
        name, _, line, column, length, new, verdict = row.split("\t")
        if name == path.name and verdict in TOOLS:
            at, start = int(line) - 1, int(column) - 1
            lines[at] = lines[at][:start] + new + lines[at][start + int(length) :]
            return "".join(lines)
    return None


def timed(command: list[str], folder: str, rounds: int) -> tuple[float, subprocess.CompletedProcess[str]]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times), done


def measure(text: str, arch: str, rounds: int) -> tuple[float, float, float, list[str]]:
    """The seconds of `check`, of nvcc and of the four tools, and the rules of the findings."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.cu").write_text(text)
        check = [sys.executable, "-m", "cuda_ls", "check", "main.cu"]
        check += ["--no-cache", "--format=json", f"--arch={arch}"]
        timed(check, folder, 1)  # Writes the bytecode.
        ours, checked = timed(check, folder, rounds)
        if checked.returncode not in (0, 1) or not checked.stdout:
            sys.exit(f"check failed: {checked.stderr}")
        build, built = timed(["nvcc", f"-arch={arch}", "-std=c++17", "-lineinfo", "main.cu"], folder, rounds)
        if built.returncode:
            sys.exit(f"nvcc failed: {built.stderr}")
        tools = 0.0
        for tool in TOOLS:
            # Printing thousands of reports would only slow it down.
            command = ["compute-sanitizer", "--tool", tool, "--print-limit", "1", "./a.out"]
            seconds, run = timed(command, folder, rounds)
            if "SUMMARY" not in run.stdout or "Device not supported" in run.stdout:
                sys.exit(f"{tool} failed: {run.stdout}{run.stderr}")
            tools += seconds
    rules = {each["rule"] for each in json.loads(checked.stdout) if each["severity"] != "hint"}
    return ours, build, tools, sorted(rules)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", nargs="+", type=Path, metavar="PROGRAM")
    parser.add_argument("--labels", type=Path, metavar="FILE")
    parser.add_argument("--rounds", type=int, default=3, metavar="N")
    parser.add_argument("--arch", default="sm_90")
    arguments = parser.parse_args()
    print("| program | check, s | nvcc, s | four tools, s | ratio | findings |\n|---|---|---|---|---|---|")
    ratios = []
    for path in arguments.programs:
        if text := mutant(path, arguments.labels) if arguments.labels else path.read_text():
            ours, build, tools, rules = measure(text, arguments.arch, arguments.rounds)
            ratios.append((build + tools) / ours)
            figures = f"{ours:.2f} | {build:.2f} | {tools:.2f} | {ratios[-1]:.1f}"
            print(f"| {path.stem} | {figures} | {', '.join(rules)} |", flush=True)
    if not ratios:
        sys.exit("no program has a mutant that compute-sanitizer reports")
    print(f"\nratio: median {statistics.median(ratios):.1f}, from {min(ratios):.1f} to {max(ratios):.1f}")


if __name__ == "__main__":
    main()
