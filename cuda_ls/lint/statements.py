"""Edits that wrap or add a statement, in the file's own layout."""

import re

from cuda_ls.model import Site
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span

_BRACELESS_HEAD = re.compile(r"(?:\)|\belse|\bdo)\s*\Z")
_LOOK_BACK = 2000


def is_braceless_body(statement: Site) -> bool:
    """Of an `if`, `else` or loop."""
    text = statement.item.parsed.expansion.text
    return _BRACELESS_HEAD.search(text, max(statement.start - _LOOK_BACK, 0), statement.start) is not None


def whole_statement(statement: Site) -> Span | None:
    """Its text with its `;`, unless it is part of a macro's body or of a `for`'s head."""
    span, text = statement.spelled, statement.item.parsed.expansion.text
    if span is None or text[: statement.start].rstrip().endswith("(") or statement.item.parsed.has_error:
        return None
    return span if statement.source.text[span.end - 1] == ";" else None


def add_after(statement: Site, span: Span, addition: str) -> list[Edit]:
    source, code = statement.source, statement.item.file.scan.code
    indent, end = source.indent_at(span.start), source.line_end(span.end)
    starts_line = not code[source.line_start(span.start) : span.start].strip()
    in_comment = any(first < end < last for first, last in statement.item.file.scan.comments)
    ends_line = not code[span.end : end].strip() and not in_comment and not source.text[:end].endswith("\\")
    if starts_line and ends_line:
        added = insert(span.path, end, f"{source.newline}{indent}{addition}")
    else:
        added = insert(span.path, span.end, f" {addition}")
    if not is_braceless_body(statement):
        return [added]
    opening, closing = _braces(statement, span, starts_line and ends_line)
    return [opening, Edit(added.span, added.text + closing)]


def enclose(statement: Site, span: Span) -> tuple[list[Edit], list[Edit]]:
    """Braces to put before and after a braceless body that is to become more than one statement."""
    if not is_braceless_body(statement):
        return [], []
    return [insert(span.path, span.start, "{ ")], [insert(span.path, span.end, " }")]


def _braces(statement: Site, span: Span, on_own_lines: bool) -> tuple[Edit, str]:
    source, scan = statement.source, statement.item.file.scan
    head_end = statement.item.start + len(scan.code[statement.item.start : span.start].rstrip())
    has_directive = any(head_end <= each.start < span.start for each in scan.directives)
    if not on_own_lines or has_directive:
        return insert(span.path, span.start, "{ "), " }"
    # The head may span lines: its first one has the indentation that the brace needs.
    line, own = source.line_of(head_end), len(source.indent_at(span.start))
    while line > 0 and len(source.indent_at(source.line_starts[line])) > own:
        line -= 1
    return insert(
        span.path, head_end, " {"
    ), f"{source.newline}{source.indent_at(source.line_starts[line])}}}"
