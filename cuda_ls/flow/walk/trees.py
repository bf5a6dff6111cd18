"""Questions about the shape of code, which need neither types nor values."""

from collections.abc import Iterator

from cuda_ls.syntax import tree


def descendants(node: tree.Node) -> Iterator[tree.Node]:
    """The node and everything in it."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += tree.children(node)


def free_names(node: tree.Node) -> list[tree.Name]:
    """The names in it that are looked up: not a member's after `.`, nor the parts of a qualified name."""
    names: list[tree.Name] = []
    parts: set[tree.Node | None] = set()
    for inner in descendants(node):
        if isinstance(inner, tree.Member):
            parts.add(inner.name)
        elif isinstance(inner, tree.Name):
            parts.add(inner.scope)
            names += [] if inner in parts else [inner]
        elif isinstance(inner, tree.Damaged | tree.PackExpansion):
            names += [tree.Name(inner.start, inner.end, name) for name in inner.names]
    return names


def outermost_scope(name: tree.Name) -> str:
    """`std` for `std::chrono::now`. It is empty for a name without a scope."""
    scope = name.scope
    while scope and scope.scope and scope.scope.name:
        scope = scope.scope
    return scope.name if scope else ""


def takes_address(node: tree.Node) -> bool:
    return any(isinstance(inner, tree.Unary) and inner.operator == "&" for inner in descendants(node))


def is_same_expression(first: tree.Node, second: tree.Node) -> bool:
    """They apply the same operators to the same names and numbers."""
    ours, theirs = tree.children(first), tree.children(second)
    return (
        type(first) is type(second)
        and _label(first) == _label(second)
        and len(ours) == len(theirs)
        and all(map(is_same_expression, ours, theirs))
    )


def _label(node: tree.Node) -> str | float | None:
    """What tells a node from others of its kind, apart from its children."""
    if isinstance(node, tree.Name | tree.Builtin):
        return node.name
    if isinstance(node, tree.Unary | tree.Binary | tree.Assign):
        return node.operator
    return node.value if isinstance(node, tree.Literal) else None


def compared(test: tree.Node) -> tuple[tree.Node, tree.Node] | None:
    """Of `a > b` or `b <= a`: the side that is larger if the test holds, and the other side."""
    if not isinstance(test, tree.Binary) or test.operator not in ("<", "<=", ">", ">="):
        return None
    return (test.left, test.right) if test.operator[0] == ">" else (test.right, test.left)


def chooses_larger(node: tree.Conditional) -> bool:
    """It is `a > b ? a : b`, or `b < a ? a : b`."""
    sides = compared(node.condition)
    return sides is not None and all(map(is_same_expression, sides, (node.chosen, node.other)))


def chooses_magnitude(node: tree.Conditional) -> bool:
    """It is `a > 0 ? a : -a`, or `a < 0 ? -a : a`."""
    sides = compared(node.condition)
    if sides is None:
        return False
    larger, smaller = sides
    tested, zero, plain, negated = (
        (smaller, larger, node.other, node.chosen)
        if isinstance(larger, tree.Literal)
        else (larger, smaller, node.chosen, node.other)
    )
    return (
        isinstance(zero, tree.Literal)
        and zero.value == 0
        and isinstance(negated, tree.Unary)
        and negated.operator == "-"
        and all(is_same_expression(tested, arm) for arm in (plain, negated.operand))
    )
