"""Lists the names that the toolkit's and the system's headers declare, for the rule `unknown-name`.

    python benchmarks/declared_names.py

It needs nvcc, and rewrites cuda_ls/cuda/declared_names.txt. Names that the file has already are kept, so
running it with each toolkit gives their union. The compiler decides: each word of the preprocessed headers
is tried in a declaration of its own.
"""

import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

from cuda_ls.cuda import declared_names
from cuda_ls.cuda.declared_names import CUDA, STD, SYSTEM, is_reserved, sections

_OF_C = """assert ctype errno fcntl fenv float getopt inttypes limits locale malloc math memory omp
    pthread signal stdarg stdbool stddef stdint stdio stdlib string strings time unistd sys/mman sys/resource
    sys/stat sys/time sys/timeb sys/times sys/types sys/wait
    alloca dirent dlfcn err error libgen sched semaphore"""
_OF_TOOLKIT = """cuda cuda_bf16 cuda_fp16 cuda_fp8 cuda_pipeline_primitives cuda_profiler_api cuComplex
    math_constants"""
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_MACRO = re.compile(r"^#define (\w+)", re.MULTILINE)
_FAILED_LINE = re.compile(r"^probe\((\d+)\): error", re.MULTILINE)
_KEYWORDS_OF_CUDA = "__restrict__ __launch_bounds__ __forceinline__ __noinline__"


def _nvcc(text: str, *flags: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "names.cu").write_text(text)
        command = ["nvcc", "-arch=sm_90", "-std=c++20", "-w", *flags, "names.cu"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def _accepted(headers: str, words: set[str], scopes: list[str]) -> list[set[str]]:
    """For each scope, the words that may follow it."""
    probes = [(scope, word) for scope in scopes for word in sorted(words - declared_names.KEYWORDS)]
    lines = [
        f"struct probe{line} : {scope} {{ using {scope}::{word}; }};"
        if scope.startswith("cuda")
        else f"namespace probe{line} {{ using {scope}::{word}; }}"
        for line, (scope, word) in enumerate(probes)
    ]
    text = "\n".join([headers, '#line 1 "probe"', *lines])
    failed = set(map(int, _FAILED_LINE.findall(_nvcc(text, "-ptx", "-Xcudafe", "--error_limit=1000000"))))
    kept = [probe for line, probe in enumerate(probes, 1) if line not in failed]
    return [{word for own, word in kept if own == scope} for scope in scopes]


def _words(headers: str, *flags: str) -> tuple[set[str], set[str]]:
    """Of the code, and of the macros."""
    macros = set(_MACRO.findall(_nvcc(headers, "-E", "-Xcompiler", "-dM", *flags)))
    code = "\n".join(line for line in _nvcc(headers, "-E", *flags).split("\n") if not line.startswith("#"))
    return set(_WORD.findall(code)) - macros, macros


def main() -> None:
    system = "".join(f"#include <{name}.h>\n" for name in _OF_C.split()) + "#include <bits/stdc++.h>\n"
    everything = system + "".join(f"#include <{name}.h>\n" for name in _OF_TOOLKIT.split())
    words, macros = _words(everything)
    of_system = set().union(*_words(system, "-x", "c++"))
    words, macros = ({name for name in names if not is_reserved(name)} for names in (words, macros))
    public = {word for word in words if not word.startswith("_")}
    (everywhere,) = _accepted(everything, words, [""])
    in_std, *members = _accepted(everything, public, ["std", *declared_names.STRUCTS])
    everywhere |= macros
    found = {
        CUDA: (everywhere - of_system) | set(_KEYWORDS_OF_CUDA.split()),
        SYSTEM: everywhere & of_system,
        STD: in_std,
        **dict(zip(declared_names.STRUCTS, members, strict=True)),
    }
    parts = ["# Written by benchmarks/declared_names.py."]
    for scope, names in found.items():
        listed = " ".join(sorted(names | sections().get(scope, frozenset())))
        parts.append(f"[{scope}]\n{textwrap.fill(listed, 110, break_long_words=False)}")
    Path(declared_names.__file__).with_suffix(".txt").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
