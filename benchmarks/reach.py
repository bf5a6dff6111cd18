"""The share of each project's launches that are reached with numbers and run, and what stops the rest.

    python benchmarks/reach.py PROJECT... [--list]

A launch is a `<<<` in the project's sources, wherever it is written: one in a macro counts once.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cuda_ls.analysis.simulation.faults import site_of
from cuda_ls.analysis.simulation.run import simulate
from cuda_ls.ir import nodes as ir
from cuda_ls.machine.witnesses import Outcome
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import is_header, sources_under
from cuda_ls.workspace.stack import in_one_chunk
from cuda_ls.workspace.workspace import Workspace

Line = tuple[str, int]
_CHEVRONS = re.compile(r"<< ?<")
_RUN = ""


def written(workspace: Workspace, source: Source) -> dict[Line, str]:
    scan = workspace.compiler.scan(source)
    offsets = [found.start() for found in _CHEVRONS.finditer(scan.code)]
    for directive in scan.directives:
        offsets += [
            found.start() for found in _CHEVRONS.finditer(source.text, directive.start, directive.end)
        ]
    return {(source.path, source.line_of(offset)): "no run gets there" for offset in offsets}


def line_of(workspace: Workspace, site: ir.Site | None) -> Line | None:
    call = site_of(site) if site else None
    chevrons = _CHEVRONS.search(call.expanded) if call else None
    if not (call and chevrons):
        return None
    start = call.start + chevrons.start()
    span = Site(call.item, start, start + 1).written or call.span
    source = workspace.files.read(span.path)
    return (span.path, source.line_of(span.start)) if source else None


def verdicts(outcome: Outcome) -> Iterator[tuple[ir.Site | None, str]]:
    """The more telling ones come later."""
    launched = [record for record in outcome.launches if record.node]
    for record in sorted(launched, key=lambda each: not each.is_explored):
        has_run = record.blocks_run and (not record.obstacle or record.is_unfinished or record.has_fault)
        verdict = "its numbers stay unknown" if record.is_explored else _RUN if has_run else record.obstacle
        yield record.node and record.node.site, verdict


def survey(project: Path) -> dict[Line, str]:
    workspace, launches = Workspace(), {}
    paths = sorted(sources_under(str(project)), key=lambda path: (is_header(path), path))
    for path in paths:
        if source := workspace.files.read(path):
            launches |= written(workspace, source)
    for path in paths:
        if not is_header(path) or any(own == path and verdict for (own, _), verdict in launches.items()):
            for line, verdict in run(workspace, path):
                if launches.get(line):
                    launches[line] = verdict
    return launches


def run(workspace: Workspace, path: str) -> list[tuple[Line, str]]:
    with workspace.recorder.moment():
        due = workspace.check_without_run(path).due_run
        outcome = in_one_chunk(lambda: simulate(due.program)) if due else Outcome()
    return [(line, verdict) for site, verdict in verdicts(outcome) if (line := line_of(workspace, site))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--list", action="store_true", help="name each launch that is not run")
    options = parser.parse_args()
    for project in options.projects:
        start = time.process_time()
        launches = survey(project.resolve())
        reasons = Counter(re.sub(r"`[^`]*`", "`...`", verdict) for verdict in launches.values())
        share, seconds = reasons[_RUN] / max(len(launches), 1), time.process_time() - start
        print(f"{project.name}: {reasons.pop(_RUN, 0)} of {len(launches)} ({share:.0%}), in {seconds:.0f} s")
        for reason, count in reasons.most_common():
            print(f"  {count:4} {reason}")
        for (path, line), verdict in sorted(launches.items()) if options.list else ():
            if verdict:
                print(f"    {path}:{line + 1}: {verdict}")


if __name__ == "__main__":
    main()
