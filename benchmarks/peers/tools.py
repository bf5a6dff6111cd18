"""How each program is run."""

import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil
import tree_sitter_cuda
from tree_sitter import Language, Parser

from benchmarks.peers.editor import Editor, resident_bytes

CUDA_LS = [str(Path(sys.executable).with_name("cuda-ls"))]
BARE_PYTHON = [sys.executable, "-c", "import tree_sitter, tree_sitter_cuda"]

_CHECKS = (
    "clang-diagnostic-*,bugprone-*,clang-analyzer-*,cert-*,performance-*,"
    "-bugprone-easily-swappable-parameters,-performance-enum-size"
)
_POLL_SECONDS = 0.2


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(command: list[str]) -> Run:
    """Memory is sampled, because the system gives only the peak of the largest single process."""
    before, start, peak = os.times(), time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    while True:
        try:
            output = process.communicate(timeout=_POLL_SECONDS)[0]
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, resident_bytes(process))
    seconds, after = time.perf_counter() - start, os.times()
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{output[-2000:]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Run(seconds, cpu, peak)


def check(path: Path, jobs: int = 1) -> Run:
    return run([*CUDA_LS, "check", "--no-cache", "--jobs", str(jobs), "--exit-zero", str(path)])


def cuda_ls_server(root: Path, path: Path) -> Editor:
    return Editor([*CUDA_LS, "server", "--no-cache"], root, path, {"detectMachine": True})


def parse_and_walk(texts: list[bytes]) -> float:
    """CPU seconds."""
    parser = Parser(Language(tree_sitter_cuda.language()))
    start = time.process_time()
    for text in texts:
        pending = [parser.parse(text).root_node]
        while pending:
            node = pending.pop()
            _ = node.type
            pending += node.children
    return time.process_time() - start


class Clang:
    """PyPI's builds, with the flags that give no false error. They parse only the device side."""

    def __init__(self, toolkit: Path, scratch: Path) -> None:
        if not (toolkit / "include" / "cuda_runtime.h").exists():
            raise SystemExit(f"clangd needs a CUDA toolkit, and {toolkit} is none; give --toolkit FOLDER")
        # clang's own header includes this one, which a toolkit without cuRAND lacks.
        (scratch / "curand_mtgp32_kernel.h").touch()
        self.flags = [
            *(
                "-xcuda",
                "-std=c++17",
                f"--cuda-path={toolkit}",
                "--cuda-gpu-arch=sm_86",
                "--cuda-device-only",
            ),
            *(
                f"-isystem{toolkit}/include/cccl",
                f"-idirafter{scratch}",
                "-ferror-limit=0",
                "-Wall",
                "-Wextra",
            ),
            *("-Wdouble-promotion", "-Wno-unknown-cuda-version", "-Wno-pragma-once-outside-header"),
        ]

    def server(self, root: Path, path: Path) -> Editor:
        command = [_binary("clangd"), "--log=error", "--background-index=false"]
        editor = Editor(command, root, path, {"fallbackFlags": self.flags})
        if errors := [each["message"] for each in editor.shown if each["severity"] == 1]:
            with editor:
                raise SystemExit(f"clangd is not set up fairly: {errors[0]}")
        return editor

    def tidy(self, path: Path) -> Run:
        return run([_binary("clang-tidy"), "--quiet", f"--checks={_CHECKS}", str(path), "--", *self.flags])


def _binary(name: str) -> str:
    """The native program: the wheel's launcher would add Python's start-up to its time."""
    package = find_spec(name.replace("-", "_"))
    if package is None or package.origin is None:
        raise SystemExit(f"{name} is missing: pip install clangd clang-tidy psutil")
    return str(Path(package.origin).parent / "data" / "bin" / name)
