"""Findings as plain data: the JSON format, which the text format is also made from."""

import os
from typing import TypedDict

from cuda_ls.lint.finding import Finding
from cuda_ls.text.source import Source, Span, readable
from cuda_ls.workspace.workspace import Report, Workspace


class Place(TypedDict):
    path: str
    line: int
    column: int
    end_line: int
    end_column: int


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


def shown(path: str) -> str:
    """Relative, if it is under the current folder."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def record(workspace: Workspace, report: Report, finding: Finding) -> Record:
    def place(span: Span) -> Place:
        source = report.sources.get(span.path) or workspace.files.read(span.path) or Source(span.path, "")
        (line, column), (end_line, end_column) = source.position(span.start), source.position(span.end)
        return Place(
            path=shown(span.path),
            line=line + 1,
            column=column + 1,
            end_line=end_line + 1,
            end_column=end_column + 1,
        )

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
            for fix in workspace.fixes(finding, report)
        ],
    )
