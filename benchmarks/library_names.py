"""How often completion and hover know a library's name, at random uses in real projects.

Usage: python -m benchmarks.library_names draw USES.json --include FOLDER... --projects FOLDER...
       python -m benchmarks.library_names score USES.json [--with headers | --with clangd --include FOLDER...]
       python -m benchmarks.library_names count --projects FOLDER... > cuda_ls/cuda/libraries/commonest.list

`draw` takes an equal share of the uses from each project's `.cu` and `.cuh` files. A use is a name of three
letters or more that the headers in those folders spell and the project does not declare, apart from the
language's own, such as `threadIdx`. `score` asks for a hover there. Then it removes the second half of the
word, and looks for the name among the first ten completions.
"""

import argparse
import json
import math
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.ide_client import Client
from cuda_ls.cuda import libraries, reference
from cuda_ls.ide.completion.completion import complete
from cuda_ls.ide.display.hover import hover
from cuda_ls.ide.headers.indexing import HeaderIndexing
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.subject import subject_at
from cuda_ls.ide.index.words import KEYWORDS
from cuda_ls.sema.types import UNKNOWN
from cuda_ls.syntax.scan import scan
from cuda_ls.text.source import Source
from cuda_ls.workspace.symbol_index import SymbolIndex
from cuda_ls.workspace.workspace import Workspace

FIRST = 10
USES_PER_FILE = 7
COMMONEST = 800
NAME = re.compile(r"\b[A-Za-z_]\w{2,}")
ROOT_BEFORE = re.compile(r"(\w*)(?:<[^;]*>)?(?:::\w+)*::\Z")
NAMESPACES = {"", "std", "thrust", "cub", "cuda", "cg", "cooperative_groups", "nvcuda", "wmma"}
NAMESPACES |= {"torch", "at", "c10", "cute", "cutlass"}


def new_library():
    workspace = Workspace()
    return Library(workspace, SymbolIndex(workspace.files), lambda: None)


def cuda_files(project):
    return sorted(
        path for path in project.resolve().rglob("*.cu*") if path.suffix in (".cu", ".cuh") and path.is_file()
    )


def vocabulary(folders):
    words = set()
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        words.update(NAME.findall(re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", path.read_text("latin-1"))))
    language = {entry.name for entry in reference.entries() if entry.kind in ("builtin", "qualifier")}
    return words - KEYWORDS - language


def is_use(analysis, offset, own_members):
    subject = subject_at(analysis, offset)
    if subject is None or subject.declarations or (subject.macro and subject.macro.body_span):
        return False
    mention = subject.mention
    if mention is None or mention.declares or mention.entity not in (None, UNKNOWN):
        return False
    if mention.owner:
        is_unknown = mention.owner is UNKNOWN or mention.is_dependent
        return not (is_unknown and subject.name in own_members)
    root = ROOT_BEFORE.search(analysis.source.text[max(offset - 80, 0) : offset])
    return root is None or root[1] in NAMESPACES


def uses_in(library, path, words, order):
    analysis = library.analysis(str(path))
    if analysis is None:
        return
    classes = analysis.compilation.host.classes
    members = (getattr(member, "name", None) for each in classes for member in each.node.members)
    own_members = {getattr(name, "name", name) for name in members}
    found = [each for each in NAME.finditer(scan(analysis.source.text).code) if each[0] in words]
    for each in order.sample(found, len(found)):
        if is_use(analysis, each.start(), own_members):
            yield {"path": str(path), "offset": each.start(), "name": each[0]}


def draw(options):
    words, order, uses = vocabulary(options.include), random.Random(options.seed), []
    for number, project in enumerate(options.projects, 1):
        library, paths = new_library(), cuda_files(project)
        wanted = options.count * number // len(options.projects)
        # A file's chance grows with its size, as its number of uses does.
        paths.sort(key=lambda path: order.expovariate(path.stat().st_size + 1))
        share = max(USES_PER_FILE, math.ceil((wanted - len(uses)) / len(paths)))
        for path in paths:
            room = min(share, wanted - len(uses))
            uses += [use for _, use in zip(range(room), uses_in(library, path, words, order), strict=False)]
    options.uses.write_text(json.dumps(uses, indent=0))


def cut(text, use):
    """The text with half of the word, and the cursor."""
    cursor = use["offset"] + math.ceil(len(use["name"]) / 2)
    return text[:cursor] + text[use["offset"] + len(use["name"]) :], cursor


def ask_cuda_ls(library, path, uses):
    library.installed(library.analysis(path))
    while job := library.headers.next_job():
        _, headers, work = HeaderIndexing(*job).plan()
        library.headers.store({header: work(header) for header in headers})
    buffers, text = library.workspace.files.buffers, library.analysis(path).source.text
    hovers = [hover(library, path, use["offset"]) is not None for use in uses]
    for use, has_hover in zip(uses, hovers, strict=True):
        edited, cursor = cut(text, use)
        buffers[path] = Source(path, edited)
        found = complete(library, path, cursor)
        yield [each.label for each in found.suggestions] if found else [], has_hover
    del buffers[path]


def ask_clangd(library, path, uses, options):
    """It gets the include path and the macros that cuda-ls finds, and the folders of the headers."""
    from benchmarks.peers.tools import Clang, _binary

    analysis = library.analysis(path)
    read = (folder for each in analysis.compilation.sources for folder in Path(each).parents[:3])
    folders = dict.fromkeys([*analysis.settings.include_dirs, *map(str, read)])
    with tempfile.TemporaryDirectory() as scratch:
        flags = [*Clang(options.toolkit, Path(scratch)).flags, "-w", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
        flags += [f"-D{each}" for each in analysis.settings.defines] + [
            f"-isystem{each}" for each in options.include
        ]
        flags += [f"-idirafter{each}" for each in folders]
        with Client(
            [_binary("clangd"), "--log=error", "--background-index=false", "--clang-tidy=false"]
        ) as client:
            text = analysis.source.text
            uri = client.start(scratch, fallbackFlags=flags).open(path, text)
            hovers = [client.request("textDocument/hover", client.at(uri, use["offset"])) for use in uses]
            # It completes from its index of the headers, which it builds in the background.
            while not client.request("workspace/symbol", {"query": "cudaDeviceSynchronize"}):
                time.sleep(1)
            for use, has_hover in zip(uses, map(bool, hovers), strict=True):
                edited, cursor = cut(text, use)
                change = client.change(uri, 0, len(client.texts[uri]), edited)
                client.notify("textDocument/didChange", {**change, "wantDiagnostics": False})
                items = client.request("textDocument/completion", client.at(uri, cursor))["items"]
                items.sort(key=lambda item: -item["score"])
                yield [*dict.fromkeys(item["filterText"] for item in items)], has_hover


def score(options):
    by_path, totals, library = {}, Counter(), new_library()
    library.workspace.project.use_machine = options.source == "headers"
    for use in json.loads(options.uses.read_text()):
        by_path.setdefault(use["path"], []).append(use)
    for path, uses in by_path.items():
        if options.source == "clangd":
            answers = ask_clangd(library, path, uses, options)
        else:
            answers = ask_cuda_ls(library, path, uses)
        for use, (labels, has_hover) in zip(uses, answers, strict=True):
            is_completed = use["name"] in labels[:FIRST]
            totals.update(uses=1, completion=is_completed, hover=has_hover)
            if not (is_completed and has_hover):
                place = labels.index(use["name"]) + 1 if use["name"] in labels else "not offered"
                print(
                    f"{path}:{use['offset']} {use['name']}: {place}{', no hover' * (not has_hover)}",
                    flush=True,
                )
    for what in ("completion", "hover"):
        print(f"{what}: {totals[what]} of {totals['uses']} ({totals[what] / totals['uses']:.1%})")


def count(options):
    """A project's weight is the root of its count, so that no single one decides."""
    free, members = {entry.name for entry in reference.entries()}, set()
    for library in libraries.LIBRARIES:
        for scope, symbols in libraries.scopes(library).items():
            (members if scope else free).update(symbols)
    weights = Counter()
    for project in options.projects:
        codes = (scan(path.read_text("latin-1")).code for path in cuda_files(project))
        words = (word for code in codes for word in re.findall(r"(::|\.|->)?(\w+)", code))
        counts = Counter(name for access, name in words if name in (members if access else free))
        weights.update({name: math.sqrt(uses) for name, uses in counts.items()})
    names = sorted(weights, key=lambda name: (-weights[name], name))[:COMMONEST]
    print("\n".join(" ".join(names[start : start + 8]) for start in range(0, len(names), 8)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["draw", "score", "count"])
    parser.add_argument("uses", type=Path, nargs="?")
    parser.add_argument("--projects", type=Path, nargs="+", default=[])
    parser.add_argument("--include", type=Path, nargs="+", default=[])
    parser.add_argument("--with", dest="source", choices=["nothing", "headers", "clangd"], default="nothing")
    parser.add_argument("--toolkit", type=Path, default=Path("/usr/local/cuda"))
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    {"draw": draw, "score": score, "count": count}[options.command](options)


if __name__ == "__main__":
    main()
