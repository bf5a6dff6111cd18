"""Edits to expressions, made through the tree. Those that add statements are in `statements`.

Each function takes a site or a cursor. It gives None where the text cannot be edited, as when it is only
a part of what a macro expands to; `combined` and `offer` pass that on.
"""

from cuda_ls.analysis.cursor import Cursor, Precedence, cursor_at
from cuda_ls.syntax.items import Site
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span

Edits = list[Edit] | None
Target = Site | Cursor


def combined(*parts: Edits) -> Edits:
    """All of these edits, or None if one of them could not be made."""
    return None if None in parts else [edit for part in parts for edit in part or ()]


def as_operand(target: Target, needed: Precedence = Precedence.PREFIX) -> str:
    """Its text, in parentheses if it binds less tightly than its new place needs."""
    text = _written(target).text
    return f"({text})" if _binds_less(target, needed) else text


def replace(target: Target, text: str, precedence: Precedence = Precedence.POSTFIX) -> Edits:
    """`precedence` is that of the new text, which gets parentheses if its place needs them."""
    span = _written(target).spelled
    return span and [Edit(span, f"({text})" if _needs_parentheses(target, precedence) else text)]


def wrap(target: Target, before: str, after: str, precedence: Precedence | None = None) -> Edits:
    """Put text around an expression, and leave the expression as it is written.

    `precedence` is that of the operator that this applies to it: `MULTIPLICATIVE` for `" * 4"`, `PREFIX`
    for `"&"` or a cast. Parentheses are added inside and outside as needed. A call needs none.
    """
    span = _written(target).spelled
    if span is None:
        return None
    if precedence is not None:
        is_right_operand = bool(before) and precedence < Precedence.PREFIX
        if _binds_less(target, Precedence(precedence + is_right_operand)):
            before, after = f"{before}(", f"){after}"
        if _needs_parentheses(target, precedence):
            before, after = f"({before}", f"{after})"
    edits = insert(span.path, span.start, before), insert(span.path, span.end, after)
    return [edit for edit in edits if edit.text]


def swap(first: Target, second: Target) -> Edits:
    """Exchange two arguments, or two other expressions whose places need no parentheses."""
    one, other, text = _written(first).spelled, _written(second).spelled, _site(first).source.text
    if one is None or other is None:
        return None
    return [Edit(one, text[other.start : other.end]), Edit(other, text[one.start : one.end])]


def add_argument_before(argument: Target, text: str) -> Edits:
    span = _whole(argument)
    return span and [insert(span.path, span.start, f"{text}, ")]


def add_argument_after(argument: Target, text: str) -> Edits:
    """This also extends a launch's configuration."""
    span = _whole(argument)
    return span and [insert(span.path, span.end, f", {text}")]


def drop_argument(call: Cursor, position: int) -> Edits:
    """Remove an argument with its comma."""
    arguments = call.arguments
    dropped = _whole(arguments[position])
    if dropped is None or len(arguments) == 1:
        return dropped and [Edit(dropped, "")]
    neighbour = _whole(arguments[position - 1 if position else 1])
    if neighbour is None:
        return None
    start, end = (neighbour.end, dropped.end) if position else (dropped.start, neighbour.start)
    return [Edit(Span(dropped.path, start, end), "")]


def drop_factor(factor: Cursor) -> Edits:
    """Remove one side of a product with its `*`."""
    product = factor.parent
    if product is None or product.operator != "*" or len(sides := product.children()) != 2:
        return None
    left, right = map(_whole, sides)
    if left is None or right is None:
        return None
    start, end = (left.start, right.start) if factor == sides[0] else (left.end, right.end)
    return [Edit(Span(left.path, start, end), "")]


def _site(target: Target) -> Site:
    return target.site if isinstance(target, Cursor) else target


def _cursor(target: Target) -> Cursor | None:
    return target if isinstance(target, Cursor) else cursor_at(target)


def _written(target: Target) -> Site:
    """With `#define N (a + b)`, the user's `N` stands for the sum together with its parentheses."""
    site = _site(target)
    cursor = None if site.spelled else _cursor(target)
    return cursor.with_parentheses if cursor and cursor.with_parentheses.spelled else site


def _whole(argument: Target) -> Span | None:
    """With any parentheses around it. Those that a macro adds, as `#define N (8)` does, count too."""
    cursor = _cursor(argument)
    return (cursor.with_parentheses if cursor else _site(argument)).spelled


def _binds_less(target: Target, needed: Precedence) -> bool:
    cursor = _cursor(target)
    return cursor is None or (cursor.precedence < needed and _written(cursor) == cursor.site)


def _needs_parentheses(target: Target, precedence: Precedence) -> bool:
    if precedence is Precedence.POSTFIX:
        return False
    cursor = _cursor(target)
    return cursor is None or precedence < cursor.needed_precedence
