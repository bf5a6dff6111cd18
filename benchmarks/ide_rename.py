"""Renames random names of a project in a real server, and compiles the result.

    python -m benchmarks.ide_rename PROJECT --sources 'src/**/*' [--count N] [--config='-DA -Isrc']...

It works on a copy. A name counts if it has a definition in the project; each is picked at most once, at a
random use. Edits that ask for confirmation are accepted. The renames pile up, each with a name of its own,
and then every source that includes a changed file goes through the compiler's front end in each
configuration. Exits 1 if one fails that compiled before. Nothing is linked.
"""

import argparse
import copy
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pygls.uris import to_fs_path

from benchmarks.ide_client import CAPABILITIES, Client, RefusedError, offset_of
from cuda_ls.ide.index.words import KEYWORDS, spellings
from cuda_ls.syntax.scan import scan
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.listing import is_source

COMPILERS = {
    ".cu": "nvcc -std=c++17 -arch=sm_80 -w -ptx --fdevice-syntax-only -o /dev/null",
    ".cpp": "nvcc -std=c++17 -w -c -Xcompiler -fsyntax-only -o /dev/null",
    ".c": "gcc -w -Werror=implicit-function-declaration -fsyntax-only",
}


def text_of(path: Path) -> str:
    return path.read_bytes().decode()


def picks(paths: list[Path], chance: random.Random) -> list[tuple[str, Path]]:
    """Each distinct word once, with one of the files that have it."""
    files: dict[str, list[Path]] = {}
    for path in paths:
        for word in sorted(set(re.findall(r"\b[A-Za-z_]\w*", scan(text_of(path)).code)) - KEYWORDS):
            files.setdefault(word, []).append(path)
    return [(word, chance.choice(files[word])) for word in chance.sample(sorted(files), len(files))]


def rename(client: Client, path: Path, word: str, new_name: str, chance: random.Random) -> str | None:
    """The outcome. None if the word is no name of the project."""
    source = Source(str(path), text_of(path))
    spans = list(spellings(source, scan(source.text), word))
    if not spans:
        return None
    uri = client.open(path)
    place = client.at(uri, chance.choice(spans).start)
    try:
        if not client.request("textDocument/definition", place):
            return None
        edit = client.request("textDocument/rename", {**place, "newName": new_name})
    except RefusedError as refusal:
        print(f"{path.name}:{place['position']['line'] + 1}: {refusal}", flush=True)
        return "refused"
    finally:
        client.close(uri)
    for change in edit["documentChanges"]:
        changed = Path(to_fs_path(change["textDocument"]["uri"]))
        text = text_of(changed)
        for each in reversed(change["edits"]):
            start, end = (offset_of(text, each["range"][side]) for side in ("start", "end"))
            text = text[:start] + each["newText"] + text[end:]
        changed.write_bytes(text.encode())
    for doubt in edit.get("changeAnnotations", {}).values():
        print(f"{path.name}: `{word}` asks for confirmation: {doubt['description']}", flush=True)
    return "confirmed" if edit.get("changeAnnotations") else "renamed"


def first_error(root: Path, name: Path, flags: str) -> str | None:
    command = [*COMPILERS[name.suffix].split(), *shlex.split(flags), str(name)]
    run = subprocess.run(command, cwd=root, capture_output=True, text=True, errors="replace", check=False)
    errors = [line for line in run.stderr.splitlines() if "error" in line]
    return "".join(errors[:1]) or "no message" if run.returncode else None


def compile_all(original: Path, root: Path, paths: list[Path], configurations: list[str]) -> Counter[str]:
    names = [path.relative_to(root) for path in paths]
    changed = [str(root / name) for name in names if text_of(root / name) != text_of(original / name)]
    index, outcomes = Index(Files(), str(root)), Counter[str]()
    affected = index.with_includers(changed)
    for name in (name for name in names if name.suffix in COMPILERS and str(root / name) in affected):
        text = "".join(text_of(Path(path)) for path in index.with_included(str(root / name)))
        # Two configurations are the same to a source that spells none of the macros in which they differ.
        distinct = {
            tuple(macro for macro in re.findall(r"-D(\w+)", flags) if macro in text): flags
            for flags in configurations
        }
        for flags in distinct.values():
            error = first_error(root, name, flags)
            outcome = "never did" if error and first_error(original, name, flags) else "broke"
            outcomes[outcome if error else "compiled"] += 1
            if error:
                print(f"{name} {outcome}: {error}", flush=True)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--sources", action="append", required=True, metavar="GLOB")
    parser.add_argument("--config", action="append", default=[], metavar="FLAGS")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, outcomes = random.Random(options.seed), Counter[str]()
    capabilities = copy.deepcopy(CAPABILITIES)
    capabilities["workspace"]["workspaceEdit"]["changeAnnotationSupport"] = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / options.project.name
        left_out = shutil.ignore_patterns(".git")
        shutil.copytree(options.project, root, ignore=left_out, copy_function=shutil.copyfile)
        paths = sorted({path for glob in options.sources for path in root.glob(glob) if is_source(str(path))})
        with Client() as client:
            client.start(root, capabilities)
            for number, (word, path) in enumerate(picks(paths, chance)):
                if outcome := rename(client, path, word, f"{word}_r{number}", chance):
                    outcomes[outcome] += 1
                if outcomes.total() == options.count:
                    break
        print(dict(outcomes), flush=True)
        compiled = compile_all(options.project, root, paths, options.config)
    print(dict(compiled))
    return 1 if compiled["broke"] else 0


if __name__ == "__main__":
    sys.exit(main())
