"""What the parts of lowering share: the text, the side table of attributes, and dispatch on a node's kind."""

from bisect import bisect_left
from collections.abc import Callable

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.bodies import BODY
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.origins import Range
from cuda_ls.syntax.parser import Parse
from cuda_ls.syntax.scan import CUDA

MAX_NESTING = 600

Handler = Callable[["Lowering", Syntax], tree.Node]
HANDLERS: dict[str, Handler] = {}


def lowers(*kinds: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


class Lowering:
    def __init__(self, text: str, parse: Parse, is_maybe: Callable[[int], bool] | None) -> None:
        self.text = text
        self.masked = parse.masked.text
        self.marks = parse.masked.marks
        self.damaged_lines: list[Range] = parse.damaged
        self.is_maybe = is_maybe
        self.changed: list[str] = []
        """Names assigned to or handed out so far, in order: a loop takes its own stretch."""
        self.unread: list[Range] = []
        """What did not parse so far, and what we do not model although it has a body or uses CUDA."""
        self.lambdas: list[tree.Lambda] = []
        """Those outside any function that no list of members has taken yet."""
        self.in_function = False
        self._depth = 0
        self._has_errors = parse.root.has_error

    def lower(self, node: Syntax) -> tree.Node:
        handler = HANDLERS.get(node.type)
        is_broken = self._has_errors and node.type.endswith("_expression") and node.has_error
        if self._depth > MAX_NESTING and not self.holds_code(node.start_byte, node.end_byte):
            return self.doubt(node.start_byte, node.end_byte)
        if handler is None or is_broken or self._depth > MAX_NESTING:
            return self.damaged(node, is_error=handler is not None or node.has_error)
        self._depth += 1
        lowered = handler(self, node)
        self._depth -= 1
        return lowered

    def field(self, node: Syntax, name: str) -> tree.Node:
        child = node.child_by_field_name(name)
        return self.lower(child) if child else self.damaged(node)

    def optional(self, node: Syntax, name: str) -> tree.Node | None:
        child = node.child_by_field_name(name)
        return self.lower(child) if child else None

    def source(self, node: Syntax | None) -> str:
        return self.text[node.start_byte : node.end_byte] if node else ""

    def damaged(self, node: Syntax, is_error: bool = True) -> tree.Damaged:
        return self.damaged_range(node.start_byte, node.end_byte, is_error)

    def damaged_range(self, start: int, end: int, is_error: bool = True) -> tree.Damaged:
        names = list(dict.fromkeys(IDENTIFIER.findall(self.text, start, end)))
        self.changed += names
        if is_error or self.holds_code(start, end):
            self.unread.append((start, end))
        return tree.Damaged(start, end, names, is_error)

    def doubt(self, start: int, end: int) -> tree.Damaged:
        """For text that parses, but may be half typed or nests too deep. It is not noted as unread."""
        names = list(dict.fromkeys(IDENTIFIER.findall(self.text, start, end)))
        self.changed += names
        return tree.Damaged(start, end, names)

    def holds_code(self, start: int, end: int) -> bool:
        """A use of CUDA, or a function's body: something that must not be passed over in silence."""
        return bool(CUDA.search(self.text, start, end) or BODY.search(self.text, start, end))

    def attributes(self, start: int, end: int) -> dict[str, str]:
        """The blanked attributes in a range, and in the white space before it."""
        if not self.marks:
            return {}
        while start > 0 and self.masked[start - 1].isspace():
            start -= 1
        found = self.marks[bisect_left(self.marks, (start,)) : bisect_left(self.marks, (end,))]
        return {mark.name: mark.arguments for mark in found}

    def note_change(self, target: tree.Node) -> None:
        """A field counts as `.name` too: it may be reached through another pointer."""
        if isinstance(target, tree.Name):
            self.changed.append(target.name)
        elif isinstance(target, tree.Member):
            self.changed.append(f".{target.name.name}")
        elif isinstance(target, (tree.Index, tree.Unary)):
            inner = target.base if isinstance(target, tree.Index) else target.operand
            self.changed.append(f"*{inner.name}" if isinstance(inner, tree.Name) else "*")
