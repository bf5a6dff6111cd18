"""Notes in a report what the check could not read or follow."""

from collections.abc import Iterator
from operator import attrgetter

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.mistakes import mistakes_in
from cuda_ls.analysis.unread import Unread, unread_code
from cuda_ls.flow import budget
from cuda_ls.flow.unit import Unit
from cuda_ls.flow.walk.core import MAX_DEPTH
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.masking import INCLUDED
from cuda_ls.syntax.scan import DEVICE_CODE
from cuda_ls.text.source import Span
from cuda_ls.workspace.report import Report
from cuda_ls.workspace.units import Compilation

_MAX_LINES_LISTED = 8


def note_unread(report: Report, compilation: Compilation) -> None:
    path, host = report.path, compilation.host
    for item in host.items:
        if item.parsed.has_error and host.is_own(item):
            report.damaged += 1
            report.unparsed.append(Span(path, item.start, item.end))
        elif item.parsed.has_error:
            report.damaged_in_headers += 1
            report.unparsed_in_headers.append(Span(item.file.source.path, item.start, item.end))
    units = list(dict.fromkeys([host, *(unit for unit, _ in compilation.devices)]))
    report.errors += dict.fromkeys(
        f"{path}:{item.file.source.line_of(item.start) + 1}: not checked, because {item.parsed.limit}"
        for unit in units
        for item in unit.items
        if item.parsed.limit and unit.is_own(item)
    )
    report.unread += dict.fromkeys(message for unit in units for message in _unread_messages(report, unit))
    report.errors += report.unread
    whole = [(0, len(report.sources[path].text))]
    skipped = [
        set(next((item.file.skipped for item in unit.items if unit.is_own(item)), whole)) for unit in units
    ]
    report.left_out = [Span(path, *branch) for branch in set.intersection(*skipped)]


def _unread_messages(report: Report, unit: Unit) -> Iterator[str]:
    """One for each function."""
    parts: dict[tuple[Item, str], list[Site]] = {}
    for site, function in _unexplained(report, unit, list(unread_code(unit))):
        if function is None:
            yield f"{_place(site)}: the function here is not checked, because cuda-ls cannot parse it"
        elif site.expanded.strip() != INCLUDED:
            parts.setdefault((site.item, function), []).append(site)
        elif _includes_cuda(site):
            yield f"{_place(site)}: `{function}` is checked without the code that is included within it"
    for (_, function), sites in parts.items():
        first, *others = sorted(set(map(_line, sites)))
        lines = "this line"
        if others:
            listed = ", ".join(map(str, others[:_MAX_LINES_LISTED]))
            lines += f" (nor {listed}{' and more' if len(others) > _MAX_LINES_LISTED else ''})"
        place = f"{report.path}:{first}"
        yield f"{place}: `{function}` is only partly checked, because cuda-ls cannot parse {lines}"


def _unexplained(report: Report, unit: Unit, unread: list[Unread]) -> list[Unread]:
    """A `syntax-error` finding speaks for the declaration that it stands in."""
    if not unread or not (report.settings and "syntax-error" in report.settings.rules):
        return unread
    places = [
        edit.span.start
        for mistake in mistakes_in(unit)
        for edit in (mistake, *(mistake.remedy.edits if mistake.remedy else ()))
    ]
    return [
        lost for lost in unread if not any(lost.site.item.start <= at <= lost.site.item.end for at in places)
    ]


def _includes_cuda(site: Site) -> bool:
    """A table of numbers loses nothing, and a file that is missing is as unseen as any other header."""
    return any(
        header.scan.holds_cuda or DEVICE_CODE.search(header.scan.code)
        for directive, header in site.item.file.includes
        if header and directive.start <= site.span.start < directive.end
    )


def note_deep_calls(report: Report, program: Program) -> None:
    """Also the functions that were given up."""
    report.errors += dict.fromkeys(
        f"{_place(summary.function.site)}: `{summary.function.name}` is not checked, "
        f"because its analysis takes more than {budget.MAX_STEPS:,} steps"
        for variant in program.variants
        for summary in variant.code
        if summary.is_over_budget
    )
    sites = [summary.too_deep for summary in program.code if summary.too_deep]
    if site := min(sites, key=attrgetter("span"), default=None):
        report.notices.append(
            f"{_place(site)}: calls nest more than {MAX_DEPTH} deep; what is deeper is not followed"
        )


def _place(site: Site) -> str:
    return f"{site.span.path}:{_line(site)}"


def _line(site: Site) -> int:
    """Of its first character that is not blank."""
    start = site.end - len(site.expanded.lstrip())
    return site.source.line_of(site._replace(start=start, end=start + 1).span.start) + 1
