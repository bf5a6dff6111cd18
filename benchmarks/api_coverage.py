"""How many of a project's calls to CUDA's runtime and intrinsics the API reference knows.

    python benchmarks/api_coverage.py PROJECT...

A function is CUDA's if the installed toolkit's runtime headers declare it, and a call is its name before a
`(` or template arguments, outside comments and strings. The C library's names that those headers declare
again (`sqrt`, `printf`) count only in CUDA files, and are also left out of a second figure.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from cuda_ls.cuda import reference

HEADERS = "cuda_runtime cuda_fp16 cuda_bf16 cuda_fp8 cuda_pipeline_primitives cuda_profiler_api"
SUFFIXES = {".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", ".inl"}
NOT_CODE = re.compile(r"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'", re.DOTALL)
CALL = re.compile(r"(?<![\w.])(?<!->)([A-Za-z_]\w*)\s*(?:<[\w\s:,*]*>\s*)?\(")
ATTRIBUTE = re.compile(r"(?:__attribute__|noexcept|throw)\s*(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))")
FUNCTION = re.compile(r"([^(=]*[\s*&])(\w+)\s*\((.*)\)\s*", re.DOTALL)


def preprocess(arch: str = "sm_100") -> tuple[str, str]:
    """The text of the toolkit's runtime headers, and that of the system's headers that they include."""
    includes = "".join(f"#include <{name}.h>\n" for name in HEADERS.split())
    includes += "#if __has_include(<GL/gl.h>)\n#include <cuda_gl_interop.h>\n#endif\n"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.cu").write_text(includes)
        command = ["nvcc", f"-arch={arch}", "-E", "all.cu"]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    toolkit = re.search(r'"(.*)cuda_runtime\.h"', output)[1]
    parts = re.split(r'(?m)^# \d+ "(.*)".*$', output)
    files = list(zip(parts[1::2], parts[2::2], strict=True))
    return tuple(
        re.sub(r"(?m)^#.*", "", "".join(text for path, text in files if path.startswith(toolkit) == wanted))
        for wanted in (True, False)
    )


def declarations(text: str) -> list[tuple[str, str, list[str]]]:
    """What stands before each free function's name, that name, and its parameters."""
    text = ATTRIBUTE.sub(
        lambda found: " ".join(re.findall(r"\((host|device)\)", found[1])) + " ", NOT_CODE.sub("", text)
    )
    found, is_open = [], []
    for head, mark in re.findall(r"([^;{}]*)([;{}])", text):
        head = re.sub(r"template\s*<(?:[^<>]|<[^<>]*>)*>", "", head)
        if (
            all(is_open)
            and (function := FUNCTION.fullmatch(head))
            and not re.search("typedef|operator|::$", function[1])
        ):
            parameters = re.findall(r"(?:[^,(<]|\([^)]*\)|<[^>]*>)+", function[3])
            found.append(
                (function[1], function[2], [p.strip() for p in parameters if p.strip() not in ("", "void")])
            )
        if mark == "{":
            is_open.append(head.strip() == "extern")
        elif mark == "}":
            is_open.pop()
    return found


def count_calls(project: Path, names: set[str], from_c: set[str]) -> Counter[str]:
    calls: Counter[str] = Counter()
    for path in project.rglob("*"):
        if path.suffix in SUFFIXES and path.is_file():
            text = NOT_CODE.sub(" ", path.read_text(errors="replace"))
            is_cuda = path.suffix in (".cu", ".cuh")
            calls.update(n for n in CALL.findall(text) if n in names and (is_cuda or n not in from_c))
    return calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path, metavar="PROJECT")
    paths = parser.parse_args().projects
    toolkit, system = preprocess()
    names = {name for _, name, _ in declarations(toolkit)}
    from_c = names & set(CALL.findall(system))
    projects = {path.name: count_calls(path, names, from_c) for path in paths}
    total = sum(projects.values(), Counter())

    def share(calls: Counter[str], left_out: set[str]) -> str:
        counted = Counter({name: count for name, count in calls.items() if name not in left_out})
        known = sum(count for name, count in counted.items() if reference.lookup(name))
        return f"{known} of {counted.total()} ({known / max(counted.total(), 1):.2%})"

    print("| project | calls known | without the C library's names |\n|---|---|---|")
    for name, calls in [*projects.items(), ("all", total)]:
        print(f"| {name} | {share(calls, set())} | {share(calls, from_c)} |")
    missing = [f"{name} ({count})" for name, count in total.most_common() if not reference.lookup(name)]
    print("\nMost called of the unknown:", ", ".join(missing[:20]) or "none")


if __name__ == "__main__":
    main()
