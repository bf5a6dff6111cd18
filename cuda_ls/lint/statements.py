"""Edits that wrap or add a statement, in the file's own layout."""

import re
from bisect import bisect_left

from cuda_ls.syntax.items import Site
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span

_BRACELESS_HEAD = re.compile(r"(?:\)|\belse|\bdo)\s*\Z")
_OPEN_FOR = re.compile(r"\bfor\s*\([^{};]*;(?:[^{};]*;)?\Z")
_OPENS_INITIALISER = re.compile(r"(?:[=,(]|\b(?!else\b|do\b|try\b|const\b)\w+)\s*\{\Z")
_CONTINUES = re.compile(r"(?:else|case|default)\b|\w+\s*:(?!:)|[,)]")
_ENDS_STATEMENT = re.compile(r"\s*;(?!\s*else\b)")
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


def macro_statement(statement: Site) -> Span | None:
    """`LAUNCH(...);`, for a statement that is deep inside the macro."""
    use = next(iter(statement.enclosing_uses), None)
    code = statement.item.file.scan.code
    if use is None or statement.macro is None or statement.item.parsed.has_error:
        return None
    before = code[max(use.start - _LOOK_BACK, statement.item.start) : use.start]
    semicolon = _ENDS_STATEMENT.match(code, use.end)
    is_statement = before.rstrip().endswith((";", "{", "}"))
    return Span(use.path, use.start, semicolon.end()) if semicolon and is_statement else None


def add_after(statement: Site, span: Span, addition: str) -> list[Edit]:
    source, code = statement.source, statement.item.file.scan.code
    indent, end = source.indent_at(span.start), source.line_end(span.end)
    starts_line = not code[source.line_start(span.start) : span.start].strip()
    in_comment = _is_in_comment(statement, end)
    ends_line = not code[span.end : end].strip() and not in_comment and not source.text.endswith("\\", 0, end)
    if starts_line and ends_line:
        added = insert(span.path, end, f"{source.newline}{indent}{addition}")
    else:
        added = insert(span.path, span.end, f" {addition}")
    if not is_braceless_body(statement):
        return [added]
    opening, closing = _braces(statement, span, starts_line and ends_line)
    return [opening, Edit(added.span, added.text + closing)]


def _is_in_comment(near: Site, offset: int) -> bool:
    comments = near.item.file.scan.comments
    index = bisect_left(comments, (offset,))
    return index > 0 and offset < comments[index - 1][1]


def statement_start(site: Site) -> int | None:
    """Where the statement that holds a site starts, with any heads of which it is the only body."""
    code, position = site.item.file.scan.code, site.span.start
    uses = site.enclosing_uses
    position = min(position, uses[0].start) if uses else position
    depth = 0
    while position > site.item.start:
        position -= 1
        character = code[position]
        depth += (character == ")") - (character == "(" and depth > 0)
        if depth == 0 and character in ";{}":
            break
    text = code[position + 1 : site.span.end]
    start = position + 1 + len(text) - len(text.lstrip())
    head = code[site.item.start : position + 1]
    is_in_head = head.count("(") > head.count(")") and code[position] == ";" and _OPEN_FOR.search(head)
    is_initialiser = _OPENS_INITIALISER.search(head, max(len(head) - _LOOK_BACK, 0))
    if is_in_head or is_initialiser or site.item.parsed.has_error or _CONTINUES.match(code, start):
        return None
    return start if position > site.item.start else None


def add_before(site: Site, addition: str) -> list[Edit] | None:
    """A statement before the one that holds a site, and before that one's `#pragma`."""
    start, source = statement_start(site), site.source
    if start is None:
        return None
    line = source.line_start(start)
    if source.text[line:start].strip():
        return [insert(source.path, start, f"{addition} ")]
    while line and source.text[source.line_start(line - 1) : line].lstrip().startswith("#pragma"):
        line = source.line_start(line - 1)
    return [insert(source.path, line, f"{source.indent_at(start)}{addition}{source.newline}")]


def add_following(site: Site, addition: str) -> list[Edit] | None:
    """A statement after the simple one that holds a site."""
    code, start = site.item.file.scan.code, statement_start(site)
    end = code.find(";", site.span.end, site.item.end) + 1
    if start is None or not end or re.search(r"[{}]|\b(?:if|for|while|return)\b", code[start:end]):
        return None
    source = site.source
    if code[source.line_start(start) : start].strip() or code[end : source.line_end(end)].strip():
        return [insert(source.path, end, f" {addition}")]
    line_end = source.line_end(end)
    if _is_in_comment(site, line_end):
        return [insert(source.path, end, f" {addition}")]
    return [insert(source.path, line_end, f"{source.newline}{source.indent_at(start)}{addition}")]


def add_at_end(site: Site, addition: str, name: str) -> list[Edit] | None:
    """At the end of the block that declares a name, but before a last `return` that does not use it."""
    code, source = site.item.file.scan.code, site.source
    declared = re.compile(rf"[*\w]\s*\b{re.escape(name)}\s*[,;={{]").search(
        code, site.item.start, site.span.start
    )
    depth, end = 0, None
    for brace in re.compile("[{}]").finditer(
        code, declared.start() if declared else site.item.end, site.item.end
    ):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            end = brace.start()
            break
    if end is None or end < site.span.end or site.item.parsed.has_error:
        return None
    last = re.compile(r"(?<=[;}])\s*(return\b[^;]*;)\s*\Z").search(code, site.span.end, end)
    if last and re.search(rf"\b{re.escape(name)}\b", last[1]):
        return None
    position = last.start(1) if last else end
    if source.text[source.line_start(position) : position].strip():
        return [insert(source.path, position, f"{addition} ")]
    indent = source.indent_at(position) + ("" if last else source.indent_unit)
    return [insert(source.path, source.line_start(position), f"{indent}{addition}{source.newline}")]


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
