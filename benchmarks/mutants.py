"""Draws slips in the kernels of real programs, and reports the share that cuda-ls finds.

python -m benchmarks.mutants draw FOLDER > mutants.csv     # FOLDER has one program in each folder
python -m benchmarks.mutants score FOLDER mutants.csv

The last column of a row is for a label, such as the tool of compute-sanitizer that reports the mutant.
Mutants are made in memory: the programs are never changed.
"""

import argparse
import csv
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from benchmarks.precision import checkouts
from benchmarks.recall_plants import Plant, planted
from benchmarks.slips import OPERATORS, slips
from cuda_ls.cli.collector import collect_rarely, sweeping
from cuda_ls.lint.finding import Severity
from cuda_ls.syntax.scan import scan
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import is_header, may_hold_cuda, sources_under
from cuda_ls.workspace.workspace import Workspace

_HABITS = ("unchecked-call", "unchecked-launch", "double-promotion", "double-slow")
_MAX_USERS = 3


class Mutant(NamedTuple):
    program: str
    path: str
    operator: str
    plant: Plant
    label: str = ""


def cuda_sources(program: Path) -> Iterator[Source]:
    files = Files()
    for path in filter(may_hold_cuda, sources_under(str(program))):
        with suppress(InputError):
            if source := files.read(path):
                yield source


def drawn(program: Path, count: int, seed: int, with_host: bool) -> Iterator[Mutant]:
    """The operators take turns, so that the commonest does not decide the result."""
    by_operator = defaultdict(set)
    for source in cuda_sources(program):
        path = Path(source.path).relative_to(program).as_posix()
        for operator, plant in slips(scan(source.text).code, with_host):
            by_operator[operator].add(Mutant(program.name, path, operator, plant))
    lots = random.Random(f"{seed} {program.name}")
    shuffled = [lots.sample(sorted(each), len(each)) for each in map(by_operator.__getitem__, OPERATORS)]
    return islice(filter(None, chain.from_iterable(zip_longest(*shuffled))), count)


def workspace_of(folder: Path) -> Workspace:
    workspace = Workspace()
    workspace.project.folders, workspace.selection.uses_baseline = [str(folder)], False
    return workspace


def alarms(workspace: Workspace, path: str) -> dict[tuple[str, str, int], str]:
    """The messages of the warnings and errors that are about no mere habit, by rule, file and line."""
    report = workspace.check(path)
    for error in report.errors:
        print(error, file=sys.stderr)
    return {
        (each.rule, source.path, source.line_of(each.span.start) + 1): each.message
        for each in report.findings
        if each.rule not in _HABITS
        and each.severity is not Severity.HINT
        and (source := report.sources.get(each.span.path))
    }


def users(source: Source, others: list[Source]) -> list[str]:
    """The file, and the nearest few that include it or name one of its kernels."""
    kernels = re.findall(r"__global__[^;{]*?\b(?!__)(\w+)\s*\(", scan(source.text).code)
    names = [rf'["/<]{re.escape(Path(source.path).name)}[">]', *(rf"\b{name}\s*<" for name in kernels)]
    naming = re.compile("|".join(names))
    found = [other.path for other in others if other.path != source.path and naming.search(other.text)]
    found.sort(key=lambda path: (is_header(path), Path(path).parent != Path(source.path).parent))
    return [source.path, *found[:_MAX_USERS]]


def outcomes(program: Path, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str, str]]:
    """Each with its place, and with an alarm that the program itself does not draw, if there is one."""
    workspace = workspace_of(program)
    sources = {source.path: source for source in cuda_sources(program)}
    before = cache(lambda path: alarms(workspace, path))

    def new_alarms(mutated: Source) -> Iterator[str]:
        for path in users(mutated, list(sources.values())):
            old = before(path)
            with workspace.assuming({mutated.path: mutated}):
                new = alarms(workspace, path)
            yield from (f"{key[0]}: {message}" for key, message in new.items() if key not in old)

    for mutant in sweeping(sorted(mutants)):
        source = sources[str(program / mutant.path)]
        place = f"{mutant.program}/{mutant.path}:{source.line_of(mutant.plant.start) + 1}"
        yield mutant, place, next(new_alarms(planted(source, mutant.plant)), "")


def read(path: Path) -> list[Mutant]:
    with path.open(encoding="utf-8", newline="") as file:
        return [
            Mutant(program, name, operator, Plant(int(start), int(end), text), label)
            for program, name, operator, start, end, text, label in csv.reader(file)
        ]


def draw(arguments: argparse.Namespace) -> None:
    rows = csv.writer(sys.stdout, lineterminator="\n")
    for program in checkouts(arguments.folder, arguments.programs):
        for each in drawn(program, arguments.count, arguments.seed, arguments.host):
            rows.writerow([each.program, each.path, each.operator, *each.plant, each.label])


def score(arguments: argparse.Namespace) -> None:
    mutants = [each for each in read(arguments.mutants) if each.label in (arguments.labels or [each.label])]
    collect_rarely()
    results = []
    for program in checkouts(arguments.folder, arguments.programs):
        for mutant, place, alarm in outcomes(program, [m for m in mutants if m.program == program.name]):
            print(f"{place}: {mutant.operator} {mutant.label}: {alarm or 'missed'}", flush=True)
            results.append((mutant, bool(alarm)))
    for column in ("program", "operator", "label"):
        due = Counter(getattr(mutant, column) for mutant, _ in results)
        found = Counter(getattr(mutant, column) for mutant, is_found in results if is_found)
        print(f"\n| {column} | mutants | found | share |\n|---|---|---|---|")
        for name, count in sorted(due.items()):
            print(f"| {name or 'none'} | {count} | {found[name]} | {found[name] / count:.0%} |")
    print(f"\nfound {sum(is_found for _, is_found in results)} of {len(results)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {action: commands.add_parser(action.__name__) for action in (draw, score)}
    for action, each in parsers.items():
        each.add_argument("folder", type=Path)
        each.add_argument("--programs", nargs="+", metavar="NAME", help="only these")
        each.set_defaults(action=action)
    parsers[draw].add_argument("--count", type=int, default=24, help="for each program")
    parsers[draw].add_argument("--seed", type=int, default=0)
    parsers[draw].add_argument("--host", action="store_true", help="also in grids and allocations")
    parsers[score].add_argument("mutants", type=Path)
    parsers[score].add_argument("--labels", nargs="+", metavar="LABEL", help="only the mutants with these")
    arguments = parser.parse_args()
    arguments.action(arguments)


if __name__ == "__main__":
    main()
