"""Plants one mistake at a time in real projects, and reports the share that cuda-ls catches.

Mistakes are planted in memory: the checkouts are never changed. The projects take turns to give a site, so
that the largest does not decide the result. recall_plants.py says what counts as a site.
"""

import argparse
import random
import sys
from collections import Counter, defaultdict
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from precision import checkouts
from recall_plants import KINDS, Plant, planted

from cuda_ls.cli.collector import collect_rarely, sweeping
from cuda_ls.lint.registry import RULES
from cuda_ls.project.options import Options
from cuda_ls.syntax.scan import scan
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import may_hold_cuda, sources_under
from cuda_ls.workspace.workspace import Workspace


class Site(NamedTuple):
    kind: str
    project: Path
    source: Source
    plant: Plant

    def __str__(self) -> str:
        path = Path(self.source.path).relative_to(self.project.parent)
        return f"{path}:{self.source.line_of(self.plant.start) + 1}"


def draw(projects: list[Path], kinds: list[str], count: int, seed: int) -> tuple[list[Site], Counter[str]]:
    """The sample, and how many sites each kind has in all."""
    files = Files()
    sites: dict[str, dict[Path, list[Site]]] = {kind: defaultdict(list) for kind in kinds}
    for project in projects:
        for path in filter(may_hold_cuda, sources_under(str(project))):
            try:
                source = files.read(path)
            except InputError:
                continue
            code = scan(source.text).code if source else ""
            for kind in kinds:
                plants = sorted(set(KINDS[kind].plants(code)))
                sites[kind][project] += [Site(kind, project, source, plant) for plant in plants]
    sample, totals = [], Counter()
    for kind in kinds:
        for project, found in sites[kind].items():
            random.Random(f"{seed} {kind} {project.name}").shuffle(found)
            totals[kind] += len(found)
        sample += islice(filter(None, chain.from_iterable(zip_longest(*sites[kind].values()))), count)
    return sample, totals


def _findings(workspace: Workspace, path: str) -> Counter[object]:
    """A second `double` on a line joins the finding of the first, so the related places count too."""
    report = workspace.check(path)
    for error in report.errors:
        print(error, file=sys.stderr)
    return Counter(
        (each.rule, source.path, source.line_of(each.span.start), each.message, len(each.related))
        for each in report.findings
        if (source := report.sources.get(each.span.path))
    )


def misses(project: Path, sites: list[Site]) -> dict[Site, bool]:
    """With each, whether it is in an `#if` branch that the build leaves out."""
    workspace, missed = Workspace(), {}
    workspace.project.folders, workspace.selection.uses_baseline = [str(project)], False
    before: dict[tuple[str, str], Counter[object]] = {}

    def is_caught(site: Site, path: str) -> bool:
        if (site.kind, path) not in before:
            before[site.kind, path] = _findings(workspace, path)
        with workspace.assuming({site.source.path: planted(site.source, site.plant)}):
            return bool(_findings(workspace, path) - before[site.kind, path])

    for site in sweeping(sorted(sites, key=lambda each: (each.source.path, each.kind, each.plant))):
        workspace.project.overrides = Options(select=KINDS[site.kind].rules)
        paths = filter(None, (site.source.path, workspace.includer(site.source.path)))
        if not any(is_caught(site, path) for path in paths):
            left_out = workspace.check(site.source.path).left_out
            missed[site] = any(span.start <= site.plant.start < span.end for span in left_out)
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, help="a folder with one project in each of its folders")
    parser.add_argument("--projects", nargs="+", metavar="NAME", help="only these checkouts")
    parser.add_argument("--kinds", nargs="+", type=lambda text: text.split(","), help=", ".join(KINDS))
    parser.add_argument("--count", type=int, default=100, help="mistakes of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="list the mistakes that were not caught")
    arguments = parser.parse_args()
    kinds = list(dict.fromkeys(chain.from_iterable(arguments.kinds or [KINDS])))
    for kind in kinds:
        if kind not in KINDS:
            parser.error(f"unknown kind `{kind}`; the kinds are {', '.join(KINDS)}")
        if absent := set(KINDS[kind].rules) - RULES.keys():
            parser.error(f"the kind `{kind}` needs the rule {', '.join(sorted(absent))}")
    projects = checkouts(arguments.checkouts, arguments.projects)
    sample, totals = draw(projects, kinds, arguments.count, arguments.seed)
    collect_rarely()
    missed = {}
    for project in projects:
        missed |= misses(project, [site for site in sample if site.project == project])
    print("| kind | sites | planted | caught | share | misses that the build leaves out |")
    print("|---|---|---|---|---|---|")
    for kind in kinds:
        count = sum(site.kind == kind for site in sample)
        caught = count - sum(site.kind == kind for site in missed)
        share = f"{caught / count:.0%}" if count else "-"
        left_out = sum(is_left_out for site, is_left_out in missed.items() if site.kind == kind)
        print(f"| {kind} | {totals[kind]:,} | {count} | {caught} | {share} | {left_out} |")
    for site in sorted(missed, key=lambda each: each.kind) if arguments.misses else ():
        print(f"{site}: missed {site.kind}{', in code that the build leaves out' * missed[site]}")


if __name__ == "__main__":
    main()
