"""Conditions that test a pointer, and so say which memory a branch is for."""

from cuda_ls.analysis.cursor import Cursor, cursor_around
from cuda_ls.analysis.function_trees import storage_name
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")


def _is_null(node: tree.Node) -> bool:
    if isinstance(node, tree.Cast):
        return _is_null(node.operand)
    return (isinstance(node, tree.Literal) and not node.value) or (
        isinstance(node, tree.Name) and node.name == "NULL"
    )


def _tested_for_null(condition: Cursor) -> Cursor | None:
    """The `p` of the conditions `p` and `p != nullptr`."""
    sides = condition.children() if condition.operator == "!=" else [condition]
    tested = [side for side in sides if not _is_null(side.node)]
    return tested[0] if len(tested) == 1 else None


def is_null_test(condition: Site, pointer: Site) -> bool:
    """The condition holds exactly when this pointer is not null."""
    test, given = cursor_around(condition), cursor_around(pointer)
    tested = test and _tested_for_null(test)
    return bool(tested and given and tested.without_casts().is_same_as(given.without_casts()))


def guards_against_null(condition: Site, use: Site) -> bool:
    """The use stands under `if (p)` or `if (p != nullptr)`, in a statement that names that `p`."""
    cursor = cursor_around(use)
    if cursor is None:
        return False
    tests = [
        cursor.child(outer.condition)
        for inner, outer in cursor.steps_out()
        if isinstance(outer, tree.If) and inner is outer.then and outer.condition.start == condition.start
    ]
    tested = _tested_for_null(tests[0]) if tests else None
    name = tested and storage_name(tested.node)
    while cursor.parent and not isinstance(cursor.parent.node, tree.Block | tree.If):
        cursor = cursor.parent
    return name is not None and any(storage_name(inner.node) == name for inner in cursor.walk())


def compares_address(condition: Site, pointer: Site) -> bool:
    """The condition compares a pointer with something other than null."""
    test, given = cursor_around(condition), cursor_around(pointer)
    name = given and storage_name(given.node)
    if test is None or name is None:
        return False
    comparisons = (inner.children() for inner in test.walk() if inner.operator in _COMPARISONS)
    return any(
        name in (storage_name(left.node), storage_name(right.node))
        and not (_is_null(left.node) or _is_null(right.node))
        for left, right in comparisons
    )
