"""A node of the tree together with the nodes around it, as libclang's cursors have them.

`cursor_at` leads from a site to its node. Passes then match on `Cursor.node`. Rules, which may not import
the tree, ask the cursor, and hand it to `lint.rewrite`.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from cuda_ls.syntax import operators, tree
from cuda_ls.syntax.items import Item, Site

_STATEMENTS = (tree.If, tree.Loop, tree.Switch, tree.Try, tree.Expression, tree.Jump)
_POSTFIX = (tree.Name, tree.Literal, tree.Call, tree.Member, tree.Index, tree.Braces, tree.Lambda)
_PREFIX = (tree.SizeOf, tree.AlignOf, tree.SizeOfPack, tree.New, tree.Delete)


class Precedence(IntEnum):
    """How tightly an operator binds, from the loosest to the tightest."""

    COMMA = -2
    ASSIGNMENT = -1
    """Also that of `?:`, and the least that an argument needs."""
    LOGICAL_OR = 0
    LOGICAL_AND = 1
    BITWISE_OR = 2
    BITWISE_XOR = 3
    BITWISE_AND = 4
    EQUALITY = 5
    RELATIONAL = 6
    SHIFT = 7
    ADDITIVE = 8
    MULTIPLICATIVE = 9
    PREFIX = 10
    POSTFIX = 11
    """Also that of names, literals and anything in parentheses."""


class Cursor(NamedTuple):
    """The tree has no node for parentheses: those around a node belong to its parent's text."""

    item: Item
    node: tree.Node
    parent: Cursor | None = None

    @property
    def site(self) -> Site:
        """Of a variable's declaration, this is only its name."""
        return Site(self.item, self.node.start, self.node.end)

    def child(self, node: tree.Node) -> Cursor:
        return Cursor(self.item, node, self)

    def children(self) -> list[Cursor]:
        """In the order of the text. A function's body is among them."""
        nodes = tree.children(self.node)
        if isinstance(self.node, tree.FunctionDecl) and self.node.body:
            body = self.node.body()
            nodes += [body.initializers, body.block]
        return [self.child(node) for node in nodes]

    def walk(self) -> Iterator[Cursor]:
        """Itself and everything in it, in the order of the text."""
        pending = [self]
        while pending:
            yield (cursor := pending.pop())
            pending += reversed(cursor.children())

    def ancestors(self) -> Iterator[Cursor]:
        """From its parent outwards."""
        cursor = self.parent
        while cursor:
            yield cursor
            cursor = cursor.parent

    def steps_out(self) -> Iterator[tuple[tree.Node, tree.Node]]:
        """Its node with that node's parent, then the parent with the grandparent, and so on."""
        inner = self.node
        for outer in self.ancestors():
            yield inner, outer.node
            inner = outer.node

    def enclosing(self, *kinds: type[tree.Node]) -> Cursor | None:
        """The nearest node of one of these kinds, which may be this one."""
        return next((cursor for cursor in (self, *self.ancestors()) if isinstance(cursor.node, kinds)), None)

    # Expressions

    @property
    def identifier(self) -> str | None:
        """If it is a name without a scope or template arguments."""
        node = self.node
        is_plain = isinstance(node, tree.Name) and node.scope is None and node.arguments is None
        return node.name if is_plain and isinstance(node, tree.Name) else None

    @property
    def operator(self) -> str | None:
        """Of a unary or binary operation."""
        return self.node.operator if isinstance(self.node, tree.Unary | tree.Binary) else None

    @property
    def call(self) -> Cursor | None:
        """Itself if it is a call, or else the call whose callee it is."""
        if isinstance(self.node, tree.Call):
            return self
        outer = self.parent
        return (
            outer if outer and isinstance(outer.node, tree.Call) and outer.node.callee is self.node else None
        )

    @property
    def callee(self) -> Cursor | None:
        return self.child(self.node.callee) if isinstance(self.node, tree.Call) else None

    @property
    def arguments(self) -> list[Cursor]:
        """Of a call. A launch's configuration is not among them."""
        return [*map(self.child, self.node.arguments)] if isinstance(self.node, tree.Call) else []

    @property
    def declared_type(self) -> Cursor | None:
        """Of a variable's declaration."""
        return self.child(self.node.type) if isinstance(self.node, tree.VariableDecl) else None

    def is_same_as(self, other: Cursor) -> bool:
        """The two expand to the same text, apart from white space."""
        return "".join(self.site.expanded.split()) == "".join(other.site.expanded.split())

    def without_casts(self) -> Cursor:
        cursor = self
        while isinstance(cursor.node, tree.Cast):
            cursor = cursor.child(cursor.node.operand)
        return cursor

    def without_address(self) -> Cursor:
        """The `p` of `(void **)&p`, or of `(void *)p`."""
        cursor = self.without_casts()
        if isinstance(cursor.node, tree.Unary) and cursor.node.operator == "&":
            return cursor.child(cursor.node.operand).without_casts()
        return cursor

    # Precedence

    @property
    def precedence(self) -> Precedence:
        """Of its outermost operator, once macros are expanded."""
        match self.node:
            case tree.Binary(operator=operator):
                return _binary_precedence(operator)
            case tree.Assign() | tree.Conditional():
                return Precedence.ASSIGNMENT
            case tree.Unary(operator=operator):
                return Precedence.POSTFIX if operator in ("x++", "x--") else Precedence.PREFIX
            case tree.Cast():
                return Precedence.PREFIX if self.site.expanded.startswith("(") else Precedence.POSTFIX
        if isinstance(self.node, _PREFIX):
            return Precedence.PREFIX
        return Precedence.POSTFIX if isinstance(self.node, _POSTFIX) else Precedence.COMMA

    @property
    def needed_precedence(self) -> Precedence:
        """The least that an expression must have to stand here without parentheses of its own."""
        if self.parent is None or self._parentheses():
            return Precedence.ASSIGNMENT
        match self.parent.node:
            case tree.Binary(left=left):
                return Precedence(self.parent.precedence + (self.node is not left))
            case tree.Assign(target=operand) | tree.Conditional(condition=operand) if self.node is operand:
                return Precedence.LOGICAL_OR
            case tree.Member(owner=operand) | tree.Index(base=operand) | tree.Call(callee=operand):
                return Precedence.POSTFIX if self.node is operand else Precedence.ASSIGNMENT
            case tree.Unary() | tree.Cast() | tree.SizeOf() | tree.Delete():
                return self.parent.precedence
        return Precedence.ASSIGNMENT

    @property
    def with_parentheses(self) -> Site:
        """Its site with the parentheses that only group it, so not with those of `f(x)` or `if (x)`."""
        pairs = self._parentheses()
        if self._is_in_parentheses_of_parent():
            del pairs[-1:]
        return Site(self.item, *pairs[-1]) if pairs else self.site

    def _is_in_parentheses_of_parent(self) -> bool:
        match self.parent and self.parent.node:
            case tree.Call(arguments=[only]) | tree.If(setup=None, condition=only):
                return self.node is only
            case tree.Switch(setup=None, value=only) | tree.Loop(setup=None, step=None, condition=only):
                return self.node is only
            case tree.Cast() if self.parent:
                return self.parent.precedence is Precedence.POSTFIX
            case tree.SizeOf() | tree.AlignOf() | tree.Decltype() | tree.Braces(elements=[_]):
                return True
        return False

    def _parentheses(self) -> list[tuple[int, int]]:
        """The ranges of the pairs that hold nothing but this node, the innermost first."""
        text, start, end = self.item.parsed.expansion.text, self.node.start, self.node.end
        pairs: list[tuple[int, int]] = []
        while True:
            while start > 0 and text[start - 1].isspace():
                start -= 1
            while end < len(text) and text[end].isspace():
                end += 1
            if not (text.endswith("(", 0, start) and text.startswith(")", end)):
                return pairs
            start, end = start - 1, end + 1
            pairs.append((start, end))


def _binary_precedence(operator: str) -> Precedence:
    return Precedence(operators.PRECEDENCE.get(operator, Precedence.COMMA))


def roots(item: Item) -> list[Cursor]:
    """The declarations of an item."""
    return [Cursor(item, node) for node in item.parsed.declarations]


def cursor_around(site: Site) -> Cursor | None:
    """The smallest node that holds a site. Of nodes with the same text, the innermost."""
    best: Cursor | None = None
    pending = roots(site.item)
    while pending:
        cursor = pending.pop()
        node = cursor.node
        holds_site = node.start <= site.start and site.end <= node.end
        if holds_site and (best is None or node.end - node.start <= best.node.end - best.node.start):
            best = cursor
        if isinstance(node, tree.Block) and node.is_scope:
            # Of a long function's statements, only those next to the site can hold it.
            after = bisect_right(node.statements, site.start, key=lambda statement: statement.start)
            pending += map(cursor.child, node.statements[max(after - 2, 0) : after + 1])
        # Other nodes may have children outside their own text, as a variable has its initialiser.
        elif holds_site or not isinstance(node, (*_STATEMENTS, tree.FunctionDecl)):
            pending += cursor.children()
        elif isinstance(node, tree.FunctionDecl):
            pending += map(cursor.child, tree.children(node))
    return best


def cursor_at(site: Site) -> Cursor | None:
    """The node whose text is exactly a site's."""
    cursor = cursor_around(site)
    return cursor if cursor and cursor.site == site else None
