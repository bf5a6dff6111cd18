"""All that is known of each kernel of a project, gathered from the checks of its files."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cuda_ls.analysis.simulation.kernel_runs import KernelRun, best_runs
from cuda_ls.cuda.target import Target
from cuda_ls.ide.display.kernels import LaunchSite, Shared, launch_sites, shared_memory
from cuda_ls.syntax.items import Site
from cuda_ls.text.paths import real
from cuda_ls.text.source import Span
from cuda_ls.workspace.host_reports import HostReport
from cuda_ls.workspace.report import Report


class Listed(NamedTuple):
    name: str
    whole: Span
    checked: str
    """The file whose check ran it, and through which nvcc compiles it."""
    target: Target
    shared: Shared | None
    run: KernelRun
    launches: tuple[LaunchSite, ...] = ()


def listed_in(report: Report) -> list[Listed | LaunchSite]:
    """The kernels that one check met, and its launches, which may be of another file's kernels."""
    runs, found = best_runs(report.runs or ()), list[Listed | LaunchSite]()
    parts = (
        [report.own, *(part.first for part in report.parts)] if isinstance(report, HostReport) else [report]
    )
    for program in (program for part in parts for program in part.programs):
        found += program.result(launch_sites)
        for summary in program.kernels:
            function = summary.function
            if run := runs.pop(function.site.span, None):
                whole = Site(function.item, function.node.start, function.node.end).span
                shared = shared_memory(program, summary)
                found.append(Listed(function.name, whole, program.path, program.target, shared, run))
    return found


def merged(parts: Iterable[Listed | LaunchSite]) -> list[Listed]:
    """Each kernel once, in the order of the files, with its best run and all its launches."""
    versions: dict[Span, list[Listed]] = defaultdict(list)
    launches: dict[str, dict[Span, LaunchSite]] = defaultdict(dict)
    for part in parts:
        if isinstance(part, Listed):
            versions[part.run.span._replace(path=real(part.run.span.path))].append(part)
        else:
            launches[part.kernel][part.span] = part
    # A template in a header has no instance until a source includes it.
    kernels = [
        max(own, key=lambda kernel: (kernel.run.rank, kernel.checked != kernel.run.span.path))
        for _, own in sorted(versions.items())
    ]
    namesakes: dict[str, int] = defaultdict(int)
    for kernel in kernels:
        namesakes[kernel.name] += 1

    def launches_of(kernel: Listed) -> tuple[LaunchSite, ...]:
        meant = [kernel.run.span, *([None] if namesakes[kernel.name] == 1 else [])]
        return tuple(site for _, site in sorted(launches[kernel.name].items()) if site.definition in meant)

    return [kernel._replace(launches=launches_of(kernel)) for kernel in kernels]
