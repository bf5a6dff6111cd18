"""Time discovery from a large `compile_commands.json`, beside `json.load` of the same file.

Usage: python benchmarks/compile_database.py [MEGABYTES]
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

from cuda_ls.project.settings import Project
from cuda_ls.text.files import Files

ROUNDS = 5


def write_database(root: Path, megabytes: int) -> list[str]:
    """Every entry is CUDA, which is the worst case."""
    flags = " ".join(f"-I{root}/third_party/library{n}/include -DFEATURE_{n}=1" for n in range(12))
    entries: list[dict[str, str]] = []
    size = 0
    while size < megabytes * 10**6:
        source = f"{root}/src/part{len(entries) // 50}/kernel{len(entries)}.cu"
        command = f"nvcc {flags} --generate-code=arch=compute_86,code=[compute_86,sm_86] -c {source}"
        entries.append({"directory": f"{root}/build", "command": command, "file": source})
        size += len(json.dumps(entries[-1]))
    (root / ".git").mkdir()
    (root / "compile_commands.json").write_text(json.dumps(entries, indent=1))
    return [entry["file"] for entry in entries]


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def new_project(background: bool = False) -> Project:
    project = Project(Files(), ())
    project.background = background
    return project


def main() -> None:
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 50
    with tempfile.TemporaryDirectory() as folder:
        sources = write_database(Path(folder), megabytes)
        project = new_project()
        assert project.settings(sources[-1]).target.archs

        def load() -> None:
            with open(Path(folder, "compile_commands.json")) as file:
                json.load(file)

        rows: dict[str, Callable[[], object]] = {
            "json.load": load,
            "first settings": lambda: new_project().settings(sources[-1]),
            "first settings, in an editor": lambda: new_project(background=True).settings(sources[-1]),
            "another source": lambda: project.settings(sources.pop(0)),
            "the same source again": lambda: project.settings(sources[-1]),
        }
        times = {name: median(seconds(work) for _ in range(ROUNDS)) for name, work in rows.items()}
    print(f"{megabytes} MB, {len(sources) + ROUNDS} entries, median of {ROUNDS}")
    for name, time in times.items():
        print(f"{name:<30}{time * 1000:9.2f} ms {time / times['json.load']:8.3f} x json.load")


if __name__ == "__main__":
    main()
