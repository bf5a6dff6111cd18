"""Edits that wrap or add a statement, in the file's own layout."""

from bisect import bisect_left

from cuda_ls.analysis.cursor import Cursor, cursor_around
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span

_CONTROL_STATEMENTS = (tree.If, tree.Loop, tree.Switch)


def _outermost(statement: Site) -> Cursor | None:
    """Its node, with those that only wrap it."""
    cursor = cursor_around(statement)
    while cursor and cursor.parent and cursor.parent.site == cursor.site:
        cursor = cursor.parent
    return cursor


def is_braceless_body(statement: Site) -> bool:
    """Of an `if`, an `else`, a loop, or a macro that stands for a loop's head."""
    cursor = _outermost(statement)
    if cursor is None or cursor.parent is None:
        return False
    outer = cursor.parent.node
    if isinstance(outer, _CONTROL_STATEMENTS):
        return cursor.node is not outer.setup
    # A macro that we cannot see may stand before it, as the head of a loop.
    return _code_before(statement, statement.span.start).endswith(")")


def whole_statement(statement: Site) -> Span | None:
    """Its text with its `;`, unless it is part of a macro's body or of a `for`'s head."""
    span, cursor = statement.spelled, _outermost(statement)
    if span is None or cursor is None or statement.item.parsed.has_error:
        return None
    outer = cursor.parent and cursor.parent.node
    is_in_head = isinstance(outer, _CONTROL_STATEMENTS) and cursor.node is outer.setup
    return span if not is_in_head and statement.source.text[span.end - 1] == ";" else None


def macro_statement(statement: Site) -> Span | None:
    """`LAUNCH(...);`, for a statement that is deep inside the macro."""
    use = next(iter(statement.enclosing_uses), None)
    if use is None or statement.macro is None or statement.item.parsed.has_error:
        return None
    end = _semicolon_at(statement, use.end)
    is_statement = _code_before(statement, use.start).endswith((";", "{", "}"))
    return Span(use.path, use.start, end) if end and is_statement else None


def _code_before(near: Site, offset: int) -> str:
    """Macros' uses are not in the tree, so the tokens around one are read from the file."""
    return near.item.file.scan.code[near.item.start : offset].rstrip()


def _semicolon_at(near: Site, offset: int) -> int | None:
    """The end of the `;` that comes next in the file, if one does."""
    code = near.item.file.scan.code
    semicolon = code.find(";", offset, near.item.end)
    return semicolon + 1 if semicolon >= 0 and not code[offset:semicolon].strip() else None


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


def _statement_around(site: Site) -> Cursor | None:
    """The statement of a block that holds a site. Blocks within a macro's use do not count."""
    cursor = None if site.item.parsed.has_error else cursor_around(site)
    while cursor and cursor.parent:
        block = cursor.parent
        if _is_statement_list(block.node) and not _uses_at_start(block):
            return cursor
        cursor = block
    return None


def _is_statement_list(node: tree.Node) -> bool:
    """The tree also has blocks for a label with its statements, and for a declaration's declarators."""
    return isinstance(node, tree.Block) and (node.is_scope or _starts_with_label(node))


def _starts_with_label(block: tree.Block) -> bool:
    return any(isinstance(first, tree.Case | tree.Label) for first in block.statements[:1])


def _uses_at_start(cursor: Cursor) -> list[Span]:
    """The uses of macros that hold its first character, outermost first."""
    return cursor.site._replace(end=cursor.node.start + 1).enclosing_uses


def statement_start(site: Site) -> int | None:
    """Where the statement that holds a site starts, with any heads of which it is the only body."""
    statement = _statement_around(site)
    if statement is None:
        return None
    uses = _uses_at_start(statement)
    start = uses[0].start if uses else statement.site.span.start
    before = _code_before(site, start)
    if before.endswith(":"):
        return None  # C allows no declaration after a label.
    # The tree leaves out what may stand in front: an attribute, or a macro that we cannot see.
    boundary = max(map(before.rfind, ";{}")) + 1
    return site.item.start + len(before) - len(front) if (front := before[boundary:].lstrip()) else start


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
    code, start, end = site.item.file.scan.code, statement_start(site), _simple_statement_end(site)
    if start is None or end is None:
        return None
    source = site.source
    if code[source.line_start(start) : start].strip() or code[end : source.line_end(end)].strip():
        return [insert(source.path, end, f" {addition}")]
    line_end = source.line_end(end)
    if _is_in_comment(site, line_end):
        return [insert(source.path, end, f" {addition}")]
    return [insert(source.path, line_end, f"{source.newline}{source.indent_at(start)}{addition}")]


def _simple_statement_end(site: Site) -> int | None:
    """Of an expression, a declaration or a macro's use. Other statements may jump or branch."""
    statement = _statement_around(site)
    while statement and isinstance(statement.node, tree.Maybe):
        statement = statement.child(statement.node.statement)
    if statement is None:
        return None
    uses = _uses_at_start(statement)
    if uses and uses[0].contains(site.span) and (end := _semicolon_at(site, uses[0].end)):
        return end
    if not isinstance(statement.node, tree.Expression | tree.Block) or _is_statement_list(statement.node):
        return None
    return _semicolon_at(site, statement.site.span.end - 1)


def add_at_end(variable: Site, addition: str) -> list[Edit] | None:
    """At the end of the block that declares a variable, but before a last `return` that does not use it."""
    declaration, source = _statement_around(variable), variable.source
    block = declaration and declaration.parent
    if not (declaration and block) or isinstance(declaration.node, _CONTROL_STATEMENTS):
        return None
    last = block.children()[-1]
    returns = isinstance(last.node, tree.Jump) and last.node.kind is tree.JumpKind.RETURN
    if returns and any(inner.identifier == variable.expanded for inner in last.walk()):
        return None
    position = last.site.span.start if returns else block.site.span.end - 1
    if not returns and source.text[position] != "}":
        return None
    if source.text[source.line_start(position) : position].strip():
        return [insert(source.path, position, f"{addition} ")]
    indent = source.indent_at(position) + ("" if returns else source.indent_unit)
    return [insert(source.path, source.line_start(position), f"{indent}{addition}{source.newline}")]


def enclose(statement: Site, span: Span) -> tuple[list[Edit], list[Edit]]:
    """Braces to put before and after a braceless body that is to become more than one statement."""
    if not is_braceless_body(statement):
        return [], []
    return [insert(span.path, span.start, "{ ")], [insert(span.path, span.end, " }")]


def _braces(statement: Site, span: Span, on_own_lines: bool) -> tuple[Edit, str]:
    source, scan = statement.source, statement.item.file.scan
    head_end = statement.item.start + len(scan.code[statement.item.start : span.start].rstrip())
    has_directive = any(head_end <= directive.start < span.start for directive in scan.directives)
    if not on_own_lines or has_directive:
        return insert(span.path, span.start, "{ "), " }"
    # The head may span lines: its first one has the indentation that the brace needs.
    line, own = source.line_of(head_end), len(source.indent_at(span.start))
    while line > 0 and len(source.indent_at(source.line_starts[line])) > own:
        line -= 1
    return insert(
        span.path, head_end, " {"
    ), f"{source.newline}{source.indent_at(source.line_starts[line])}}}"
