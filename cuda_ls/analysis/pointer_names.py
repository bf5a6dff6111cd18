"""The part of an expression that names a pointer, for messages and fixes."""

from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.cuda import api
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def pointer_expression(site: Site) -> Cursor | None:
    """An argument without its casts and its `&`. For `malloc` or `new`, what receives the result."""
    cursor = cursor_at(site)
    if cursor is None:
        return None
    if _is_allocation(cursor):
        return _receiver(cursor) or cursor
    operand = cursor.without_address()
    # `&a[i]` is a pointer into `a`, and `a[i]` would be an element.
    return cursor.without_casts() if isinstance(operand.node, tree.Index) else operand


def pointer_name(site: Site) -> str:
    return _text(pointer_expression(site), site)


def accessed_name(site: Site) -> str:
    """The `p` of `p[i]`, `*p`, `p->x`, `p + i` or `atomicAdd(&p[i], 1)`."""
    cursor = pointer_expression(site)
    while cursor and (base := _base(cursor)):
        cursor = base
    return _text(cursor, site)


def leftmost_name(cursor: Cursor) -> Cursor | None:
    """The `a` of `a.b[i]->c()`."""
    return next((inner for inner in cursor.walk() if isinstance(inner.node, tree.Name)), None)


def _text(cursor: Cursor | None, whole: Site) -> str:
    """Where the pointer is hidden in a macro, users know it by the macro's name."""
    return cursor.site.text if cursor and (cursor.site.spelled or not whole.spelled) else whole.text


def _is_allocation(cursor: Cursor) -> bool:
    callee = cursor.callee
    function = api.lookup(callee.node.qualified) if callee and isinstance(callee.node, tree.Name) else None
    return isinstance(cursor.node, tree.New) or bool(function and function.effect is api.Effect.ALLOCATES)


def _receiver(allocation: Cursor) -> Cursor | None:
    holder = allocation.enclosing(tree.Assign, tree.VariableDecl, tree.Block)
    if holder and isinstance(holder.node, tree.Assign):
        return holder.child(holder.node.target)
    return holder if holder and isinstance(holder.node, tree.VariableDecl) else None


def _base(cursor: Cursor) -> Cursor | None:
    """One step from an access towards the pointer that it goes through."""
    match cursor.node:
        case tree.Index(base=base) | tree.Unary(operand=base) | tree.Cast(operand=base):
            return cursor.child(base)
        case tree.Binary(operator="+" | "-", left=base):
            return cursor.child(base)
        case tree.Member(owner=owner, through_pointer=is_arrow):
            is_subscripted = cursor.parent is not None and isinstance(cursor.parent.node, tree.Index)
            is_of_element = isinstance(owner, tree.Index | tree.Unary)
            return cursor.child(owner) if is_of_element or (is_arrow and not is_subscripted) else None
        case tree.Call(callee=tree.Name(name=name), arguments=[address, *_]) if name.startswith("atomic"):
            return cursor.child(address)
    return None
