"""Go-to-definition from every launch of a project, and random renames in a copy of it, through the server.

Usage: python -m benchmarks.ide_navigation FOLDER [--renames N] [--seed N] [-I FOLDER]...

Launches and kernels are found by their text. A launch counts as reached if every answer is the name of a
`__global__` function with a body. Each renamed `.cu` file, and each `.cu` or `.cpp` file that stands beside a
renamed one, is compiled with nvcc before and after.
"""

import argparse
import random
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from pygls.uris import to_fs_path

from benchmarks.ide_client import Client, RefusedError, offset_of
from cuda_ls.syntax.scan import scan
from cuda_ls.workspace.listing import sources_under

LAUNCH = re.compile(r"\b(\w+)\s*(?:<[^;{}]*?>\s*)?<< ?<")
DECLARED = {
    "kernel": re.compile(r"__global__\s+(?:static\s+)?void\s+(\w+)\s*\("),
    "function": re.compile(r"(?m)^(?!.*__global__)\w[\w *&]*[ *&](?!main\b)(\w+)\([^;{}]*\)\s*\{"),
    "variable": re.compile(r"\b(?:int|float|double|size_t|dim3|bool)\s+\*?(\w+)\s*[=;,)\[]"),
    "type": re.compile(r"\b(?:struct|class|enum)\s+(\w+)\s*\{"),
    "macro": re.compile(r"#define\s+(\w+)[ (]"),
}


def read(path):
    return Path(path).read_bytes().decode("utf-8-sig", "surrogateescape")


def is_kernel_definition(location, name):
    text = read(to_fs_path(location["uri"]))
    code, at = scan(text).code, offset_of(text, location["range"]["start"])
    head = code[max(code.rfind(";", 0, at), code.rfind("}", 0, at), 0) : at]
    return "__global__" in head and bool(re.compile(rf"{name}\b[^;{{]*\{{").match(code, at))


def measure_launches(client, root):
    reached = total = 0
    for path in sources_under(str(root)):
        text = read(path)
        launches = list(LAUNCH.finditer(scan(text).code))
        uri = client.open(path) if launches else None
        for launch in launches:
            found = client.request("textDocument/definition", client.at(uri, launch.start()))
            total += 1
            if found and all(is_kernel_definition(each, launch[1]) for each in found):
                reached += 1
            else:
                line = text.count("\n", 0, launch.start()) + 1
                print(f"  missed {launch[1]} at {Path(path).relative_to(root)}:{line}")
        if uri:
            client.close(uri)
    print(f"launches: {reached} of {total} reach their kernel ({reached / total:.1%})", flush=True)


def measure_renames(client, root, count, seed, includes):
    def compiles(path):
        folders = [f"-I{root / each}" for each in includes] + [f"-I{path.parent}", f"-I{path.parent / 'inc'}"]
        command = [
            "nvcc",
            "-std=c++17",
            "-arch=sm_80",
            "-rdc=true",
            "-w",
            *folders,
            "-c",
            path,
            "-o",
            root / "out.o",
        ]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    compiled_before, order = cache(compiles), random.Random(seed)
    texts = {path: read(path) for path in sources_under(str(root)) if path.endswith((".cu", ".cuh"))}
    places = {
        kind: [
            (path, each)
            for path, text in texts.items()
            for each in pattern.finditer(text if kind == "macro" else scan(text).code)
        ]
        for kind, pattern in DECLARED.items()
    }
    done = checked = harmed = 0
    for number in range(count):
        kind = list(DECLARED)[number % len(DECLARED)]
        path, found = order.choice(places[kind])
        uri, label = client.open(path), f"{kind} {found[1]} in {Path(path).relative_to(root)}"
        try:
            edit = client.request(
                "textDocument/rename", client.at(uri, found.start(1), newName=f"renamed_{number}")
            )
        except RefusedError as refusal:
            print(f"  refused {label}: {refusal}", flush=True)
            continue
        finally:
            client.close(uri)
        changes = {
            Path(to_fs_path(each["textDocument"]["uri"])): each["edits"] for each in edit["documentChanges"]
        }
        beside = {
            each for path in changes if path.suffix not in (".cu", ".cpp") for each in path.parent.iterdir()
        }
        units = [each for each in sorted({*changes, *beside}) if each.suffix in (".cu", ".cpp")]
        before = {each: compiled_before(each) for each in units} if shutil.which("nvcc") else {}
        originals = {each: each.read_bytes() for each in changes}
        for each, edits in changes.items():
            text = read(each)
            for one in reversed(edits):
                start, end = (offset_of(text, one["range"][side]) for side in ("start", "end"))
                text = text[:start] + one["newText"] + text[end:]
            each.write_bytes(text.encode("utf-8", "surrogateescape"))
        broken = [each.name for each in before if before[each] and not compiles(each)]
        for each, data in originals.items():
            each.write_bytes(data)
        done, checked, harmed = done + 1, checked + any(before.values()), harmed + bool(broken)
        if broken:
            print(f"  BROKE {broken} by renaming {label}", flush=True)
    print(f"renames: {done} of {count} carried out, {checked} checked with nvcc, {harmed} broke a file")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("--renames", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "-I", dest="includes", action="append", default=[], help="for nvcc, within the project"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Client() as client:
        root = Path(
            shutil.copytree(arguments.folder, Path(scratch, "copy"), ignore=shutil.ignore_patterns(".git"))
        )
        client.start(root)
        measure_launches(client, root)
        measure_renames(client, root, arguments.renames, arguments.seed, arguments.includes)


if __name__ == "__main__":
    main()
