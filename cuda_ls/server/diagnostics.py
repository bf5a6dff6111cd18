"""Findings as LSP diagnostics."""

import os
import sys
from functools import cache
from pathlib import Path

from lsprotocol import types as lsp

from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.server.documents import range_of, uri_of
from cuda_ls.server.session import Session
from cuda_ls.text.notebooks import is_notebook
from cuda_ls.text.source import Encoding, Source, Span, readable

# Editors draw a Hint as three faint dots, which nobody notices.
_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
    Severity.HINT: lsp.DiagnosticSeverity.Information,
}


@cache
def _pages() -> dict[str, str]:
    """The URI of each rule's installed page."""
    # An installer puts them under the prefix that it puts the package under, unless that is editable.
    folders = (prefix / "share/cuda-ls/rules" for prefix in (*Path(__file__).parents, Path(sys.prefix)))
    pages = next(filter(Path.is_dir, folders), None)
    return {file.stem: file.as_uri() for file in pages.resolve().glob("*.md")} if pages else {}


def location(session: Session, span: Span, encoding: Encoding) -> lsp.Location:
    if (document := session.documents.get(span.path)) and document.cells:
        return document.location(span, encoding)
    source = session.source(span.path) or Source(span.path, "")
    return lsp.Location(uri_of(span.path, session.documents), range_of(source, span, encoding))


def diagnostic(session: Session, finding: Finding, encoding: Encoding) -> lsp.Diagnostic:
    page = _pages().get(finding.rule)
    return lsp.Diagnostic(
        range=location(session, finding.span, encoding).range,
        message=readable(finding.message),
        severity=_SEVERITIES[finding.severity or Severity.WARNING],
        code=finding.rule,
        code_description=lsp.CodeDescription(page) if page else None,
        source="cuda-ls",
        related_information=[
            lsp.DiagnosticRelatedInformation(location(session, span, encoding), readable(message))
            for span, message in finding.related
        ],
    )


def diagnostics(session: Session, path: str, encoding: Encoding) -> list[lsp.Diagnostic]:
    if path not in session.documents or is_notebook(path):
        return []
    found = [diagnostic(session, finding, encoding) for finding, _ in session.findings(path)]
    return found + _from_nvcc(session, path, encoding)


def cell_diagnostics(session: Session, path: str, encoding: Encoding) -> dict[str, list[lsp.Diagnostic]]:
    """By the URI of each cell that has any."""
    found: dict[str, list[lsp.Diagnostic]] = {}
    for finding, _ in session.findings(path) if session.documents[path].cells else ():
        uri = location(session, finding.span, encoding).uri
        found.setdefault(uri, []).append(diagnostic(session, finding, encoding))
    return found


def _from_nvcc(session: Session, path: str, encoding: Encoding) -> list[lsp.Diagnostic]:
    """They last until the text changes. What concerns a header that is not open stands on the first line."""
    compiled, source = session.compiled.get(path), session.documents[path].source
    if compiled is None or path not in compiled.sources or compiled.sources[path].text != source.text:
        return []
    found = []
    for message in compiled.report.messages:
        if message.path == path or message.severity == "error":
            start = source.offset(max(message.line - 1, 0) if message.path == path else 0, 0)
            column = (
                message.column - 1
                if message.column and message.path == path
                else len(source.indent_at(start))
            )
            end = source.line_end(start)
            place = "" if message.path == path else f"{os.path.basename(message.path)}:{message.line}: "
            found.append(
                lsp.Diagnostic(
                    range_of(source, Span(path, min(start + column, end), end), encoding),
                    readable(place + message.text),
                    _SEVERITIES[Severity(message.severity)],
                    source="nvcc",
                )
            )
    return found
