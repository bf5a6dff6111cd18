"""An index of a function's tree, for questions about where a variable or a value is used."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.sema.entities import Function
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


class FunctionTree:
    """All its lists are in the order of the text."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.variables: dict[str, list[Cursor]] = defaultdict(list)
        """The declarations of its locals, by name. Parameters are not among them."""
        self.uses: dict[str, list[Cursor]] = defaultdict(list)
        """The expressions that name some storage, by `storage_name`."""
        self.jumps: list[tree.Jump] = []
        self._cursors: dict[Site, Cursor] = {}
        self._calls = {call.site: call for call in summary.calls}
        for cursor in body_of(summary.function):
            self._add(cursor)

    def _add(self, cursor: Cursor) -> None:
        node = cursor.node
        if isinstance(node, tree.VariableDecl):
            self.variables[node.name].append(cursor)
        elif isinstance(node, tree.Call):
            self._cursors[cursor.site] = cursor
        elif isinstance(node, tree.Jump):
            self.jumps.append(node)
        elif not isinstance(node, tree.Cast) and (name := storage_name(node)):
            self.uses[name].append(cursor)

    def cursor_of(self, step: CallSite | Launch) -> Cursor | None:
        """None for a call that is not written out, such as that of a destructor."""
        return self._cursors.get(step.site)

    def call_of(self, cursor: Cursor) -> CallSite | None:
        """None for what the walk does not record as a call, such as `printf` or a launch."""
        return self._calls.get(cursor.site)

    def uses_from(self, name: str | None, offset: int) -> list[Cursor]:
        """Those that start at this offset or later."""
        uses = self.uses.get(name or "", [])
        return uses[bisect_left(uses, offset, key=lambda use: use.node.start) :]


def body_of(function: Function) -> Iterator[Cursor]:
    """Every node of a function's body, starting with its outermost block."""
    if body := function.node.body:
        yield from Cursor(function.item, body().block).walk()


def first_statement(function: Function) -> Site | None:
    block = next(body_of(function), None)
    return next((statement.site for statement in block.children()), None) if block else None


def names_in(function: Function) -> set[str]:
    """The identifiers that a function's body uses. Words in strings and comments are none."""
    names: set[str] = set()
    for cursor in body_of(function):
        if isinstance(cursor.node, tree.Name):
            names.add(cursor.node.name)
        elif isinstance(cursor.node, tree.Damaged):
            names.update(cursor.node.names)
    return names


def has_operator(expression: Site, *operators: str) -> bool:
    """One of these operators stands in an expression. `+` also means `+=`."""
    cursor = cursor_at(expression)
    return any(
        isinstance(part.node, tree.Unary | tree.Binary | tree.Assign) and part.node.operator in operators
        for part in (cursor.walk() if cursor else ())
    )


def is_same_expression(first: Site, second: Site) -> bool:
    """They are written alike, once macros are expanded."""
    return "".join(first.expanded.split()) == "".join(second.expanded.split())


def function_trees(program: Program) -> Callable[[Summary], FunctionTree]:
    return cache(FunctionTree)


def storage_name(node: tree.Node) -> str | None:
    """`p` for `p` and `a.p`, and `p[]` for `*p` and `p[i]`. Equal names may be the same storage."""
    match node:
        case tree.Name():
            return node.name
        case tree.Member():
            return node.name.name
        case tree.Cast():
            return storage_name(node.operand)
        case tree.Index(base=base) | tree.Unary(operator="*", operand=base):
            return (name := storage_name(base)) and f"{name}[]"
    return None
