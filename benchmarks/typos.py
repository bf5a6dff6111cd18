"""Plants one typo or drops one argument at a time in real programs, and counts what cuda-ls reports.

    python benchmarks/typos.py FOLDER... [--count 300] [--seed 1] [--verdicts FILE]

It needs nvcc. Only `.cu` files that nvcc accepts are used, and only mistakes that it then rejects. Four in
five are typos: a letter of any name in a function is dropped, doubled, changed, swapped or put in the other
case. A fix is right if it gives back the original. The checkouts are never changed.
"""

import argparse
import hashlib
import json
import random
import re
import string
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cuda_ls.analysis.function_trees import body_of
from cuda_ls.cuda.declared_names import KEYWORDS
from cuda_ls.project.options import parse_options
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.text.edits import apply_edits
from cuda_ls.text.source import Source
from cuda_ls.workspace.offers import fixes_of
from cuda_ls.workspace.workspace import Workspace

RULES = ["unknown-name", "call-arguments", "printf-format"]
_PER_FILE = 10
_DROPS_IN = 5
_LONGEST_FILE = 30_000


class Mistake(NamedTuple):
    kind: str
    start: int
    end: int
    text: str


class Nvcc:
    def __init__(self, store: Path | None) -> None:
        self.store = store
        self.verdicts: dict[str, bool] = json.loads(store.read_text()) if store and store.exists() else {}

    def accepts(self, source: Source) -> bool:
        key = hashlib.sha256(source.text.encode(errors="surrogateescape")).hexdigest()[:16]
        if key not in self.verdicts:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "main.cu").write_text(source.text, "utf-8", "surrogateescape")
                command = ["nvcc", "-w", "-ptx", "-O0", "-I", str(Path(source.path).parent), "main.cu"]
                done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            self.verdicts[key] = done.returncode == 0
            if self.store:
                self.store.write_text(json.dumps(self.verdicts))
        return self.verdicts[key]


def misspelt(word: str, rng: random.Random) -> str:
    at = rng.choice([index for index, letter in enumerate(word) if letter.isalpha()])
    before, letter, after = word[:at], word[at], word[at + 1 :]
    other = rng.choice(string.ascii_uppercase if letter.isupper() else string.ascii_lowercase)
    slips = [
        after,
        letter * 2 + after,
        other + after,
        after[:1] + letter + after[1:],
        letter.swapcase() + after,
    ]
    return before + rng.choice(slips)


def mistakes(workspace: Workspace, source: Source, rng: random.Random) -> Iterator[Mistake]:
    program = workspace.neighbours.program(source.path)
    functions = dict.fromkeys(root.function for root in program.host.roots()) if program else {}
    code, words, drops = workspace.compiler.scan(source).code, [], []
    for function in functions:
        cursors = list(body_of(function))
        _, start, end = cursors[0].site.span
        words += [word for word in IDENTIFIER.finditer(code, start, end) if word[0] not in KEYWORDS]
        for cursor in cursors:
            spans = [span for argument in cursor.arguments if (span := argument.with_parentheses.spelled)]
            if len(spans) == len(cursor.arguments) > 1 and spans == sorted(spans) and cursor.site.spelled:
                at = rng.randrange(len(spans))
                cut = (spans[at - 1].end, spans[at].end) if at else (spans[0].start, spans[1].start)
                drops.append(Mistake("dropped argument", *cut, ""))
    words = [word for word in words if word[0].strip("_" + string.digits)]
    for count in range(3 * _PER_FILE if words else 0):
        if count % _DROPS_IN == 0 and drops:
            yield drops.pop(rng.randrange(len(drops)))
        elif (text := misspelt((word := rng.choice(words))[0], rng)) != word[0] and text.isidentifier():
            yield Mistake("typo", *word.span(), text)


def with_mistake(source: Source, mistake: Mistake) -> Source:
    return Source(source.path, source.text[: mistake.start] + mistake.text + source.text[mistake.end :])


def judged(workspace: Workspace, original: Source, mistake: Mistake) -> str:
    broken = with_mistake(original, mistake)
    with workspace.assuming({broken.path: broken}):
        report = workspace.check(broken.path)
        fixes = [fix for finding in report.findings[:1] for fix in fixes_of(workspace, finding, report)]
    if not report.findings:
        return "missed"
    texts = [re.sub(r"\s", "", apply_edits(broken, fix.edits).text) for fix in fixes[:1]]
    return "right fix" if texts == [re.sub(r"\s", "", original.text)] else "other fix" if fixes else "no fix"


def trials(folders: list[Path], nvcc: Nvcc, rng: random.Random) -> Iterator[tuple[Mistake, str, str]]:
    paths = sorted(path.resolve() for folder in folders for path in folder.rglob("*.cu"))
    rng.shuffle(paths)
    workspace = Workspace()
    workspace.project.overrides = parse_options({"select": RULES}, ".", workspace.project.rule_names)
    for path in paths:
        source = workspace.files.read(str(path)) if path.stat().st_size < _LONGEST_FILE else None
        if source is None or not nvcc.accepts(source) or workspace.check(source.path).findings:
            continue
        planted = mistakes(workspace, source, random.Random(rng.random()))
        rejected = (each for each in planted if not nvcc.accepts(with_mistake(source, each)))
        for mistake in islice(rejected, _PER_FILE):
            change = f"`{source.text[mistake.start : mistake.end]}` to `{mistake.text}`"
            yield (
                mistake,
                judged(workspace, source, mistake),
                f"{path}:{source.line_of(mistake.start) + 1} {change}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verdicts", type=Path, help="keeps nvcc's answers for the next run")
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in ("typo", "dropped argument", "all")}
    found = trials(options.folders, Nvcc(options.verdicts), random.Random(options.seed))
    for mistake, result, place in islice(found, options.count):
        counts[mistake.kind][result] += 1
        counts["all"][result] += 1
        if result != "right fix":
            print(f"{result:9} {place}", flush=True)
    for kind, own in counts.items():
        reported = own.total() - own["missed"]
        print(f"{kind}: {reported} of {own.total()} reported, {own['right fix']} with the right fix first")


if __name__ == "__main__":
    main()
