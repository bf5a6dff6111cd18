"""Findings as plain data: the JSON format, which the other formats are made from."""

import os
import re
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.text.notebooks import Notebook
from cuda_ls.text.paths import absolute, ancestors, shortened, working_folder
from cuda_ls.text.source import Source, Span, readable

if TYPE_CHECKING:
    from cuda_ls.workspace.baseline import Entry
    from cuda_ls.workspace.workspace import Report, Workspace

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


class Place(TypedDict):
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    cell: NotRequired[int]
    """In a notebook. The lines are then those of the cell."""
    file_line: NotRequired[int]
    """In a notebook: the line of its JSON."""


class RelatedRecord(Place):
    message: str


class EditRecord(Place):
    text: str


class FixRecord(TypedDict):
    title: str
    safe: bool
    edits: list[EditRecord]


class Record(Place):
    rule: str
    severity: str
    message: str
    related: list[RelatedRecord]
    fixes: list[FixRecord]


class Found(NamedTuple):
    record: Record
    line: str
    """Its line of source."""
    checked: str
    """The file whose check revealed it."""
    entry: "Entry | None"

    @property
    def key(self) -> tuple[str, int, int, int, str]:
        record = self.record
        return record["path"], record.get("cell", 0), record["line"], record["column"], record["rule"]


class Outcome(NamedTuple):
    """Of a whole run."""

    paths: list[str]
    found: list[Found]
    """Sorted, and each only once."""
    accepted: int
    errors: list[str]
    notices: list[str]
    applied: int = 0
    kernels: int = 0
    simulated: int = 0
    """The kernels that the check of at least one file has run."""

    @property
    def records(self) -> list[Record]:
        return [each.record for each in self.found]

    def fingerprints(self) -> list[str]:
        """A different one for each finding. They do not depend on lines, or on where the checkout is."""
        from hashlib import sha256

        counts: Counter[str] = Counter()
        found = []
        for record, _, _, entry in self.found:
            assert entry
            name = f"{in_repository(record['path'])} {entry.rule} {entry.fingerprint.code}"
            counts[name] += 1
            found.append(sha256(os.fsencode(f"{name} {counts[name]}")).hexdigest()[:32])
        return found


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return _CONTROL.sub(" ", readable(text))


def position(place: Place) -> str:
    """What follows the path and its colon."""
    cell = f"cell {place['cell']}:" if "cell" in place else ""
    return f"{cell}{place['line']}:{place['column']}"


def in_repository(path: str) -> str:
    """As CI services name a file: from the top of the repository, whichever folder the job runs in."""
    return shortened(absolute(working_folder(), path), _top(working_folder()))


@cache
def _top(folder: str) -> str:
    tops = (each for each in ancestors(folder) if os.path.exists(os.path.join(each, ".git")))
    return next(tops, folder)


def shown(path: str) -> str:
    """Relative, if it is under the current folder."""
    return shortened(path, working_folder())


def place_in(source: Source, span: Span) -> Place:
    (line, column), (end_line, end_column) = source.position(span.start), source.position(span.end)
    found = Place(
        path=shown(span.path),
        line=line + 1,
        column=column + 1,
        end_line=end_line + 1,
        end_column=end_column + 1,
    )
    if isinstance(source, Notebook):
        above = line - source.line_in_cell(span.start)
        found["line"], found["end_line"] = line - above + 1, end_line - above + 1
        found["cell"], found["file_line"] = (
            source.cell_at(span.start) + 1,
            source.line_in_file(span.start) + 1,
        )
    return found


def record(workspace: "Workspace", report: "Report", finding: Finding, fixes: list[Fix]) -> Record:
    def place(span: Span) -> Place:
        source = report.sources.get(span.path) or workspace.files.read(span.path) or Source(span.path, "")
        return place_in(source, span)

    return Record(
        **place(finding.span),
        rule=finding.rule,
        severity=str(finding.severity),
        message=readable(finding.message),
        related=[
            RelatedRecord(**place(span), message=readable(message)) for span, message in finding.related
        ],
        fixes=[
            FixRecord(
                title=fix.title,
                safe=fix.safe,
                edits=[EditRecord(**place(span), text=text) for span, text in fix.edits],
            )
            for fix in fixes
        ],
    )
