"""Where the value of an expression goes. Fixes ask this before they change the expression."""

from cuda_ls.analysis.cursor import Cursor, cursor_around, cursor_at
from cuda_ls.analysis.surroundings import is_short_circuited
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def consumer(site: Site) -> Cursor | None:
    """What takes an lvalue, past the operators that keep it one."""
    cursor = cursor_around(site)
    while cursor and cursor.parent and _keeps_lvalue(cursor.node, cursor.parent.node):
        cursor = cursor.parent
    return cursor and cursor.parent


def _keeps_lvalue(inner: tree.Node, outer: tree.Node) -> bool:
    match outer:
        case tree.Conditional():
            return inner is not outer.condition
        case (
            tree.Member(through_pointer=False) | tree.Cast(type=tree.Derived(kind=tree.Derivation.REFERENCE))
        ):
            return True
    return False


def is_discarded(expression: Cursor) -> bool:
    """It is a statement by itself."""
    return expression.parent is not None and isinstance(expression.parent.node, tree.Expression)


def is_only_computed_with(part: Site, whole: Site) -> bool:
    """Only operators and casts stand between the two, so no overload depends on the part's type."""
    cursor = cursor_around(part)
    return cursor is not None and all(
        isinstance(outer.node, tree.Binary | tree.Unary | tree.Cast)
        for outer in cursor.ancestors()
        if whole.contains(outer.site)
    )


def initialized_variable(site: Site) -> Cursor | None:
    """The declaration of the variable whose initialiser holds a site."""
    cursor = cursor_around(site)
    holder = cursor and cursor.enclosing(tree.VariableDecl, tree.Block)
    return holder if holder and isinstance(holder.node, tree.VariableDecl) else None


def holder_of(site: Site) -> Cursor | None:
    """The variable or member that a value is stored in, by a declaration or an assignment."""
    cursor = cursor_around(site)
    holder = cursor and cursor.enclosing(tree.VariableDecl, tree.Assign, tree.Initializers, tree.Block)
    match holder and holder.node:
        case tree.VariableDecl():
            return holder
        case tree.Assign(target=tree.Member(name=name)) | tree.Assign(target=tree.Name() as name) if holder:
            return holder.child(name)
        case tree.Initializers(fields=fields) if holder:
            return holder.child([name for name, _ in fields if name.start < site.start][-1])
    return None


def is_local(variable: Cursor) -> bool:
    """It is a declaration within a function."""
    owner = variable.enclosing(tree.FunctionDecl, tree.Record)
    return isinstance(variable.node, tree.VariableDecl) and bool(
        owner and isinstance(owner.node, tree.FunctionDecl)
    )


def is_sole_declarator(variable: Cursor) -> bool:
    """Its declaration declares nothing else, so a change to its type affects no other variable."""
    outer = variable.parent and variable.parent.node
    return not isinstance(outer, tree.Block) or len(outer.statements) == 1


def always_initializes_local(site: Site) -> bool:
    """It is evaluated exactly once whenever a statement that declares one local variable runs."""
    variable = initialized_variable(site)
    statement = variable and variable.parent
    return (
        bool(variable and is_local(variable) and is_sole_declarator(variable))
        and bool(
            statement and statement.parent and isinstance(statement.parent.node, tree.Block | tree.Maybe)
        )
        and not is_short_circuited(site)
    )


def names_storage(expression: Cursor) -> bool:
    """Its address can be taken, as that of `p`, `s->p` and `rows[i]`."""
    return (
        isinstance(expression.node, tree.Name | tree.Member | tree.Index) and expression.identifier != "NULL"
    )


def is_variable_or_its_start(site: Site, name: str) -> bool:
    """It is `name`, `&name` or `&name[0]`, under any casts."""
    cursor = cursor_at(site)
    match cursor and cursor.without_casts().node:
        case tree.Unary(operator="&", operand=tree.Index(base=named, index=tree.Literal(value=0))):
            pass
        case tree.Unary(operator="&", operand=named) | (tree.Name() as named):
            pass
        case _:
            return False
    return isinstance(named, tree.Name) and named.qualified == name
