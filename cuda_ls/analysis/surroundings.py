"""Whether and when an expression runs, judging by the code around it. Asked only of would-be findings."""

import re

from cuda_ls.analysis.cursor import Cursor, cursor_around, roots
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_declared
from cuda_ls.cuda.host_library import CHECKING_MACRO
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.masking import MACRO_NAME, UNSEEN_ATTRIBUTE

_MACRO = re.compile(MACRO_NAME)
_EXPECTS_FAILURE = re.compile(r"(?:EXPECT|ASSERT|CHECK|REQUIRE)_(?:(?:ANY_)?THROWS?|DEATH)")
"""The macros of GoogleTest, Catch2 and doctest."""
_PROVOKED_STATUSES = ("cudaErrorInvalidValue", "cudaErrorInvalidConfiguration")


def _path(site: Site) -> list[Cursor]:
    """The smallest node that holds a site, and those around it."""
    cursor = cursor_around(site)
    return [cursor, *cursor.ancestors()] if cursor else []


def declaration(name: Site) -> tree.VariableDecl | None:
    """Of the variable that is declared at a site."""
    nodes = (cursor.node for cursor in _path(name)[:2])
    return next((node for node in nodes if isinstance(node, tree.VariableDecl)), None)


def is_evaluated_in_place(site: Site, program: Program) -> bool:
    """A macro that we cannot see may put off its arguments, leave them out or give them to the device."""
    for cursor in _path(site):
        is_marked = isinstance(cursor.node, tree.Lambda) and UNSEEN_ATTRIBUTE in cursor.node.attributes
        if is_marked or _is_argument_of_macro(program, cursor) or _is_body_of_macro(cursor):
            return False
    return True


def _macro_name(call: tree.Node) -> str | None:
    """Of a call that is spelled like a macro's use. The macros that we can see are expanded by now."""
    callee = call.callee if isinstance(call, tree.Call) else None
    return callee.name if isinstance(callee, tree.Name) and _MACRO.fullmatch(callee.name) else None


def _is_argument_of_macro(program: Program, cursor: Cursor) -> bool:
    """The first argument of a check does not count, because a check evaluates it at once."""
    call = cursor.parent
    name = call and _macro_name(call.node)
    if not (call and name and call.callee) or cursor not in call.arguments:
        return False
    is_checked = cursor == call.arguments[0] and CHECKING_MACRO.search(name)
    return not is_checked and not is_declared(program, call.callee.site)


def _is_body_of_macro(statement: Cursor) -> bool:
    """`FORALL(i, n) { ... }` is read as a loop. Without the braces, it is read as two statements."""
    outer, text = statement.parent and statement.parent.node, statement.item.parsed.expansion.text
    if isinstance(outer, tree.Loop):
        return statement.node is outer.body and _MACRO.match(text, outer.start) is not None
    position = outer.statements.index(statement.node) if isinstance(outer, tree.Block) else 0
    head = outer.statements[position - 1] if isinstance(outer, tree.Block) and position else None
    name = _macro_name(head.value) if isinstance(head, tree.Expression) else None
    return bool(
        head
        and name
        and not CHECKING_MACRO.search(name)
        and ";" not in text[head.start : statement.node.start]
    )


def is_short_circuited(site: Site) -> bool:
    """In an arm of `?:`, or to the right of `&&` or `||`."""
    cursor = cursor_around(site)
    return cursor is not None and any(
        (isinstance(outer, tree.Conditional) and inner is not outer.condition)
        or (isinstance(outer, tree.Binary) and outer.operator in ("&&", "||") and inner is outer.right)
        for inner, outer in cursor.steps_out()
    )


def expects_failure(site: Site) -> bool:
    """A test provokes it: the call is to throw, or the function compares a status with such a failure."""
    path = _path(site)
    if any(_EXPECTS_FAILURE.match(_macro_name(cursor.node) or "") for cursor in path):
        return True
    if not any(status in site.item.parsed.expansion.text for status in _PROVOKED_STATUSES):
        return False  # Saves the walk below.
    functions = [cursor for cursor in path if isinstance(cursor.node, tree.FunctionDecl)]
    return any(
        cursor.identifier in _PROVOKED_STATUSES
        and cursor.parent is not None
        and isinstance(cursor.parent.node, tree.Binary | tree.Call)
        for function in functions[-1:] or roots(site.item)
        for cursor in function.walk()
    )


def is_in_template(site: Site) -> bool:
    """A generic lambda is one too."""
    return any(
        (isinstance(node, tree.FunctionDecl | tree.Record) and node.template)
        or (isinstance(node, tree.Lambda) and any(tree.has_auto(given.type) for given in node.parameters))
        for _, node, _ in _path(site)
    )


def has_conditional_text(item: Item) -> bool:
    """Another configuration may compile this declaration differently."""
    return any(
        directive.kind.startswith("if") and item.start <= directive.start < item.end
        for directive in item.file.scan.directives
    )


def may_be_offloaded(site: Site) -> bool:
    """An OpenACC or OpenMP directive before it may move it to the device."""
    pragmas = (
        directive.argument.split()
        for directive in site.item.file.scan.directives
        if directive.kind == "pragma" and site.item.start <= directive.start < site.span.start
    )
    return any(words[:1] == ["acc"] or words[:2] == ["omp", "target"] for words in pragmas)
