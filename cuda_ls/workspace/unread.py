"""Notes in a report what the check could not read or follow."""

from operator import attrgetter

from cuda_ls.model.program import Program
from cuda_ls.model.walk.names import MAX_DEPTH
from cuda_ls.text.source import Span
from cuda_ls.workspace.report import Report
from cuda_ls.workspace.units import Compilation


def note_unread(report: Report, compilation: Compilation) -> None:
    path, host = report.path, compilation.host
    for item in host.items:
        if item.parsed.has_error and host.is_own(item):
            report.damaged += 1
            report.unparsed.append(Span(path, item.start, item.end))
            if item.parsed.limit:
                line = item.file.source.line_of(item.start) + 1
                report.errors.append(f"{path}:{line}: not checked, because {item.parsed.limit}")
        elif item.parsed.has_error:
            report.damaged_in_headers += 1
    units = [host, *(unit for unit, _ in compilation.devices)]
    whole = [(0, len(report.sources[path].text))]
    skipped = [
        set(next((each.file.skipped for each in unit.items if unit.is_own(each)), whole)) for unit in units
    ]
    report.left_out = [Span(path, *each) for each in set.intersection(*skipped)]


def note_deep_calls(report: Report, program: Program) -> None:
    sites = [each.too_deep for each in program.code if each.too_deep]
    if site := min(sites, key=attrgetter("span"), default=None):
        place = f"{site.span.path}:{site.source.line_of(site.span.start) + 1}"
        report.notices.append(
            f"{place}: calls nest more than {MAX_DEPTH} deep; what is deeper is not followed"
        )
