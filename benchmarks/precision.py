"""Measures how many findings on real projects are true, and what a change to cuda-ls gains and loses.

python benchmarks/precision.py run CHECKOUTS new.json      # CHECKOUTS has one project in each folder
python benchmarks/precision.py diff old.json new.json
python benchmarks/precision.py sample new.json             # rows to judge, and to add to verdicts.csv
python benchmarks/precision.py score new.json
"""

import argparse
import csv
import json
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

VERDICTS = Path(__file__).with_name("verdicts.csv")
_COLUMNS = ["project", "commit", "path", "line", "rule", "verdict"]
_LINE = re.compile(r"(.+?):(\d+):\d+: \w+: (.*) \[([\w-]+)\]")


class Place(NamedTuple):
    """What a verdict is about. Findings of one rule on one line count as one."""

    project: str
    commit: str
    path: str
    line: int
    rule: str

    def __str__(self) -> str:
        return f"{self.project}/{self.path}:{self.line}"


def checkouts(folder: Path, only: list[str] | None) -> list[Path]:
    found = sorted(each for each in folder.resolve().glob("[!.]*") if each.is_dir())
    if missing := set(only or ()) - {each.name for each in found}:
        sys.exit(f"{folder} has no {', '.join(sorted(missing))}")
    if not found:
        sys.exit(f"{folder} has no checkouts")
    return [each for each in found if not only or each.name in only]


def _commit(project: Path) -> str:
    if not (project / ".git").exists():
        return ""
    git = subprocess.run(["git", "rev-parse", "HEAD"], cwd=project, capture_output=True, text=True)
    return git.stdout.strip() if git.returncode == 0 else ""


def run(arguments: argparse.Namespace) -> None:
    flags = ["--format", "concise", "--no-baseline", "--select", arguments.select]
    flags += ["--jobs", arguments.jobs] if arguments.jobs else []
    saved = {}
    for project in checkouts(arguments.checkouts, arguments.projects):
        # `-P`: a checkout's own Python files must not be imported in place of ours.
        command = [sys.executable, "-P", "-X", "utf8", "-m", "cuda_ls", "check", "--no-cache", *flags]
        check = subprocess.run(command, cwd=project, stdout=subprocess.PIPE, encoding="utf-8")
        if check.returncode not in (0, 1) and not check.stdout:
            sys.exit(f"cuda-ls could not check {project}")
        lines = map(_LINE.fullmatch, check.stdout.splitlines())
        findings = [[each[1], int(each[2]), each[4], each[3]] for each in lines if each]
        saved[project.name] = {"commit": _commit(project), "findings": findings}
        print(f"{project.name}: {len(findings):,} findings{', incomplete' * (check.returncode > 1)}")
    arguments.run.write_text(json.dumps(saved), "utf-8")


def _load(path: Path) -> tuple[dict[str, str], dict[Place, str]]:
    """Each project's commit, and each finding's message."""
    saved = json.loads(path.read_text("utf-8"))
    return {name: each["commit"] for name, each in saved.items()}, {
        Place(name, each["commit"], file, line, rule): message
        for name, each in saved.items()
        for file, line, rule, message in each["findings"]
    }


def _verdicts(path: Path) -> dict[Place, bool]:
    """A row whose verdict is still empty is left out."""
    verdicts = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for number, row in enumerate(csv.reader(file), 1):
            cells = [cell.strip() for cell in row]
            if not any(cells) or [cell.lower() for cell in cells] == _COLUMNS:
                continue
            if len(cells) != 6 or not cells[3].isdigit() or cells[5].lower() not in ("true", "false", ""):
                sys.exit(f"{path}:{number}: expected {','.join(_COLUMNS)}, with `true` or `false` at the end")
            if cells[5]:
                verdicts[Place(*cells[:3], int(cells[3]), cells[4])] = cells[5].lower() == "true"
    return verdicts


def _by_rule(places: set[Place]) -> dict[str, list[Place]]:
    table = defaultdict(list)
    for place in sorted(places):
        table[place.rule].append(place)
    return dict(sorted(table.items()))


def diff(arguments: argparse.Namespace) -> None:
    (old_commits, old), (new_commits, new) = _load(arguments.earlier), _load(arguments.run)
    shared = {name for name, _ in old_commits.items() & new_commits.items()}
    for name in sorted((old_commits.keys() | new_commits.keys()) - shared):
        print(f"{name} is left out: the two runs do not have it at the same commit.")
    before, after = ({each for each in found if each.project in shared} for found in (old, new))
    counts = [Counter(each.rule for each in part) for part in (before, after, after - before, before - after)]
    print("| rule | before | after | gained | lost |\n|---|---|---|---|---|")
    for rule in _by_rule(before | after):
        print(f"| {rule} | {' | '.join(str(each[rule]) for each in counts)} |")
    verdicts = _verdicts(arguments.verdicts)
    for rule, places in _by_rule(before ^ after).items():
        print(f"\n{rule}")
        for place in places:
            judged = f" (judged {str(verdicts[place]).lower()})" if place in verdicts else ""
            print(f"{'+' if place in after else '-'} {place}{judged}: {new.get(place) or old[place]}")


def sample(arguments: argparse.Namespace) -> None:
    """Each finding draws its own lot, so a later run keeps most of the sample, and of its verdicts."""
    found, verdicts = _load(arguments.run)[1], _verdicts(arguments.verdicts)
    rows = csv.writer(sys.stdout, lineterminator="\n")
    for places in _by_rule(set(found)).values():
        places.sort(key=lambda place: random.Random(f"{arguments.seed} {place} {place.rule}").random())
        for place in sorted(set(places[: arguments.count]) - verdicts.keys()):
            rows.writerow([*place, ""])
            print(f"{place}: {found[place]}", file=sys.stderr)


def score(arguments: argparse.Namespace) -> None:
    verdicts = _verdicts(arguments.verdicts)
    print("| rule | findings | judged (model-labelled) | true | share true |\n|---|---|---|---|---|")
    for rule, places in _by_rule(set(_load(arguments.run)[1])).items():
        judged = [verdicts[place] for place in places if place in verdicts]
        share = f"{sum(judged) / len(judged):.0%}" if judged else "-"
        print(f"| {rule} | {len(places):,} | {len(judged)} | {sum(judged)} | {share} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {action: commands.add_parser(action.__name__) for action in (run, diff, sample, score)}
    parsers[run].add_argument("checkouts", type=Path)
    parsers[run].add_argument("--projects", nargs="+", metavar="NAME", help="only these checkouts")
    parsers[run].add_argument("--select", default="all", metavar="RULES")
    parsers[run].add_argument("--jobs", "-j")
    parsers[diff].add_argument("earlier", type=Path)
    parsers[sample].add_argument("--count", type=int, default=30, help="for each rule")
    parsers[sample].add_argument("--seed", type=int, default=0)
    for action, each in parsers.items():
        each.add_argument("run", type=Path)
        each.set_defaults(action=action)
        if action is not run:
            each.add_argument("--verdicts", type=Path, default=VERDICTS)
    arguments = parser.parse_args()
    try:
        arguments.action(arguments)
    except (OSError, json.JSONDecodeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
