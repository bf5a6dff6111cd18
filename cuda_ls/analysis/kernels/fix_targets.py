"""The parts of a kernel's tree that fixes edit. Each search gives None for code of any other shape."""

from collections.abc import Iterable
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.function_trees import is_same_expression, storage_name
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_INCREMENTS = ("++", "x++")
_STEPS = (*_INCREMENTS, "--", "x--")


class Addition(NamedTuple):
    """A statement that adds to some memory."""

    target: Cursor
    addend: Site | None
    """None for `++`."""


def addition_at(site: Site) -> Addition | None:
    """`x += a`, `x = x + a` or `x++`, whose value is not used."""
    cursor = cursor_at(site)
    if cursor is None or cursor.parent is None or not isinstance(cursor.parent.node, tree.Expression):
        return None
    match cursor.node:
        case tree.Unary(operator=operator, operand=target) if operator in _INCREMENTS:
            return Addition(cursor.child(target), None)
        case tree.Assign(operator="+", target=target, value=value):
            return Addition(cursor.child(target), cursor.child(value).with_parentheses)
        case tree.Assign(operator="", target=target, value=value):
            addend = _added_to(cursor.child(target), cursor.child(value))
            return addend and Addition(cursor.child(target), addend)
    return None


def _added_to(target: Cursor, total: Cursor) -> Site | None:
    """The `a - b` of `target + a - b`."""
    first = total
    while isinstance(first.node, tree.Binary) and first.operator in ("+", "-"):
        left, right = first.children()
        if first.operator == "+" and is_same_expression(left.site, target.site):
            return right.with_parentheses._replace(end=total.node.end)
        if left.with_parentheses != left.site:
            return None
        first = left
    return None


def subscripts_like(access: Site, loop: Site) -> list[Cursor] | None:
    """For an access `x[i]`, each `i` that is a whole subscript in a loop."""
    cursor, statement = cursor_at(access), cursor_at(loop)
    subscript = cursor and _subscript(cursor)
    if statement is None or subscript is None or subscript.identifier is None:
        return None
    subscripts = filter(None, map(_subscript, statement.walk()))
    return [other for other in subscripts if other.identifier == subscript.identifier]


def _subscript(cursor: Cursor) -> Cursor | None:
    return cursor.child(cursor.node.index) if isinstance(cursor.node, tree.Index) else None


def stride_in(step: Site, counter: str) -> Cursor | None:
    """The `stride` of `counter += stride`."""
    cursor = cursor_at(step)
    match cursor and cursor.node:
        case tree.Assign(operator="+", target=tree.Name(name=name), value=value) if (
            cursor and name == counter
        ):
            return cursor.child(value)
    return None


class Declaration(NamedTuple):
    type: Site
    first_factor: Cursor | None
    """The `blockIdx.x` or `blockDim.x` with which a product in its initialiser starts."""

    def retyped(self, name: str) -> str:
        """The text for `type` that names another type, with any qualifiers that stand within it."""
        return " ".join(
            [name, *(word for word in self.type.expanded.split() if word in ("const", "volatile"))]
        )


def sole_declaration(use: Site) -> Declaration | None:
    """The declaration of a local that has an initialiser, and shares its type with no other variable."""
    cursor = cursor_at(use)
    variable = cursor and _local_named_by(cursor)
    if variable is None or variable.parent is None or not isinstance(variable.node, tree.VariableDecl):
        return None
    type, initial = variable.node.type, variable.node.initial
    siblings = [other.node for other in variable.parent.children() if other.node is not variable.node]
    is_shared = any(
        isinstance(other, tree.VariableDecl) and other.type.start == type.start for other in siblings
    )
    if initial is None or is_shared or not isinstance(type, tree.Builtin | tree.Name):
        return None
    return Declaration(variable.child(type).site, _first_block_factor(variable.child(initial)))


def _local_named_by(use: Cursor) -> Cursor | None:
    for scope in use.ancestors():
        for variable in _declared_in(scope.children()):
            node = variable.node
            if (
                isinstance(node, tree.VariableDecl)
                and node.name == use.identifier
                and node.end <= use.node.start
            ):
                return variable
    return None


def _declared_in(statements: Iterable[Cursor]) -> list[Cursor]:
    """The variables that these statements add to their scope."""
    found = []
    for statement in statements:
        if isinstance(statement.node, tree.VariableDecl):
            found.append(statement)
        elif isinstance(statement.node, tree.Block) and not statement.node.is_scope:
            found += _declared_in(statement.children())
    return found


def _first_block_factor(value: Cursor) -> Cursor | None:
    while isinstance(value.node, tree.Binary):
        match value.node:
            case tree.Binary(operator="*", left=tree.Member(owner=tree.Name(name="blockIdx" | "blockDim"))):
                return value.child(value.node.left)
        value = value.child(value.node.left)
    return None


def barrier_place(later: Site, earlier: Site | None) -> Site:
    """The outermost statement that holds the later of two accesses, and not the earlier.

    If the earlier stands further down, it is from the round before, and the barrier stays inside that loop.
    """
    cursor = cursor_at(later)
    for outer in cursor.ancestors() if cursor else ():
        holds_both = isinstance(outer.node, tree.Loop) if earlier is None else outer.site.contains(earlier)
        if holds_both or isinstance(outer.node, tree.FunctionDecl | tree.Lambda):
            break
        if isinstance(outer.node, tree.If | tree.Loop | tree.Switch):
            later = outer.site
    return later


class Split(NamedTuple):
    """An `if` whose block can be ended before a barrier, and opened again after it."""

    branch: Site
    test: Site
    barrier: Site
    """Its whole statement."""
    is_last: bool


def split_at(barrier: Site) -> Split | None:
    """`barrier` is the name of a call without arguments, which must stand directly in the `if`'s block."""
    name = cursor_at(barrier)
    call = name and name.call
    if call is None or call == name or call.arguments:
        return None
    around = [*call.ancestors()][:4]
    match around, [outer.node for outer in around]:
        case (
            [statement, block, branch, _],
            [tree.Expression(), tree.Block(), tree.If(setup=None, otherwise=None) as test, tree.Block()],
        ):
            statements = block.children()
            position = statements.index(statement)
            before, after = statements[:position], statements[position + 1 :]
            if _gives_the_same_after(branch.child(test.condition), before) and _needs_none_of(after, before):
                return Split(branch.site, branch.child(test.condition).site, statement.site, not after)
    return None


def _gives_the_same_after(condition: Cursor, statements: list[Cursor]) -> bool:
    if any(isinstance(part.node, tree.Call) or _written_by(part.node) for part in condition.walk()):
        return False
    written = (_written_by(part.node) for statement in statements for part in statement.walk())
    names = {(storage_name(target) or "").partition("[")[0] for target in written if target}
    return names.isdisjoint(_names_used([condition]))


def _written_by(node: tree.Node) -> tree.Node | None:
    if isinstance(node, tree.Assign):
        return node.target
    return node.operand if isinstance(node, tree.Unary) and node.operator in (*_STEPS, "&") else None


def _needs_none_of(later: list[Cursor], earlier: list[Cursor]) -> bool:
    nodes = [variable.node for variable in _declared_in(earlier)]
    return _names_used(later).isdisjoint(node.name for node in nodes if isinstance(node, tree.VariableDecl))


def _names_used(cursors: list[Cursor]) -> set[str]:
    return {
        part.node.name for cursor in cursors for part in cursor.walk() if isinstance(part.node, tree.Name)
    }
