"""The file's own code that no walk gets to: each body in its text is under a root, or is listed here."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from cuda_ls.flow.unit import Unit
from cuda_ls.syntax import tree
from cuda_ls.syntax.bodies import body_starts
from cuda_ls.syntax.items import Item, Parsed, Site


class Unread(NamedTuple):
    site: Site
    function: str | None
    """The function of which it is a part. None if it is a whole body."""


def unread_code(unit: Unit) -> Iterator[Unread]:
    read: dict[Item, dict[tree.FunctionDecl, None]] = defaultdict(dict)
    for root in unit.roots():
        read[root.function.item][root.function.node] = None
    for item in unit.items:
        if unit.is_own(item) and not item.parsed.limit:
            parsed, functions = item.parsed, list(read[item])
            if parsed.unread is None or parsed.unread[0] != functions:
                parsed.unread = functions, list(_unread_in(parsed, functions))
            for start, end, function in parsed.unread[1]:
                yield Unread(Site(item, start, end), function)


def _unread_in(parsed: Parsed, functions: list[tree.FunctionDecl]) -> Iterator[tuple[int, int, str | None]]:
    text, done = parsed.expansion.text, 0
    gaps = []
    for function in sorted(functions, key=attrgetter("start")):
        if function.body:
            gaps.append((done, function.start))
            done = max(done, function.end)
            for start, end in function.body().unread:
                yield start, end, function.name.name
    for start, end in (*gaps, (done, len(text))):
        braces = body_starts(text, start, end) if start < end else []
        if lost := braces and sorted(set(braces) - set(_suite_starts(parsed.declarations, text))):
            yield lost[0], lost[0] + 1, None


def _suite_starts(nodes: list[tree.Node], text: str) -> Iterator[int]:
    """`SUITE(name) {` looks like a body, and is read as a namespace."""
    for node in nodes:
        if isinstance(node, tree.Namespace):
            yield text.find("{", node.start)
            yield from _suite_starts(node.members, text)
