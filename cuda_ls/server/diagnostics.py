"""Findings as LSP diagnostics."""

from functools import cache
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path

from lsprotocol import types as lsp

from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.server.documents import range_of, uri_of
from cuda_ls.server.session import Session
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
    try:
        installed = files("cuda-ls") or []
    except PackageNotFoundError:
        return {}
    return {
        each.stem: Path(str(each.locate())).resolve().as_uri()
        for each in installed
        if each.match("rules/*.md")
    }


def location(session: Session, span: Span, encoding: Encoding) -> lsp.Location:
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
    if path not in session.documents:
        return []
    return [diagnostic(session, finding, encoding) for finding, _ in session.findings(path)]
