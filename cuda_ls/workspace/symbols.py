"""What a file declares, read from its syntax alone."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cuda_ls.cuda.predefined import compiler_macros
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.macros import Macro, parse_definition
from cuda_ls.syntax.preprocess import Inclusion, Preprocessor
from cuda_ls.syntax.reader import Reader
from cuda_ls.syntax.scan import Scan, scan
from cuda_ls.text.source import Source

_LAUNCHED = re.compile(r"\b(\w+)\s*(?:<[^;{}]{0,400}?>\s*)?<< ?<")
_SPACES = ("__global__", "__host__", "__device__", "__constant__", "__shared__", "__managed__")


class Symbol(NamedTuple):
    name: str
    kind: str
    """kernel, function, method, variable, field, struct, enum, enumerator, alias or macro."""
    container: tuple[str, ...]
    start: int
    end: int
    """Of its name."""
    first: int
    last: int
    """Of the whole declaration."""
    is_defined: bool = True
    space: str = ""
    """CUDA's qualifiers."""


class Outline(NamedTuple):
    symbols: list[Symbol]
    launched: list[str]
    """The names that stand before `<<<`."""


class _NoHeaders:
    def scan(self, source: Source) -> Scan:
        return scan(source.text)

    def find(self, name: str, includer: str, quoted: bool) -> None:
        return None


def outline_alone(source: Source) -> Outline:
    """Without headers or settings, so that it changes only with the file. Any macro may then be defined."""
    predefined = [Macro(name, None, body) for name, body in compiler_macros(None, True).items()]
    preprocessor = Preprocessor(_NoHeaders(), predefined)
    preprocessor.macros.complete = False
    file = preprocessor.read(source)
    symbols = symbols_of(file, Reader().items(file, preprocessor.macros))
    texts = [file.scan.code, *(each.argument for each in file.scan.directives)]
    return Outline(
        symbols, sorted({name for text in texts if "<<" in text for name in _LAUNCHED.findall(text)})
    )


def symbols_of(file: Inclusion, items: Iterable[Item]) -> list[Symbol]:
    """In the order of the text."""
    found = [
        each for item in items for each in _declared(item, item.parsed.declarations, item.namespace, False)
    ]
    for directive in file.scan.directives:
        parsed = parse_definition(directive.argument) if directive.kind == "define" else None
        if parsed and parsed[0].name != file.guard:
            name, start = parsed[0].name, directive.argument_start
            found.append(Symbol(name, "macro", (), start, start + len(name), directive.start, directive.end))
    return sorted(dict.fromkeys(found), key=lambda each: each.start)


def _declared(
    item: Item, nodes: list[tree.Node], container: tuple[str, ...], is_member: bool
) -> Iterator[Symbol]:
    text = item.parsed.expansion.text

    def symbol(name: str, kind: str, after: int, whole: tree.Node | None = None) -> Symbol:
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)").search(text, after)
        _, start, end = Site(item, *(word.span() if word else (after, after + 1))).span
        _, first, last = Site(item, whole.start, whole.end).span if whole else ("", start, end)
        if whole and len(nodes) == 1 and not is_member:  # With `template` and the qualifiers before it.
            first = item.start
        return Symbol(name, kind, container, start, end, min(first, start), max(last, end))

    for node in nodes:
        if isinstance(node, tree.Maybe):
            yield from _declared(item, [node.statement], container, is_member)
        elif isinstance(node, tree.Namespace):
            yield from _declared(item, node.members, (*container, *node.names), False)
        elif isinstance(node, tree.FunctionDecl):
            scope = node.name.scope
            kind = "kernel" if "__global__" in node.attributes else "method" if is_member else "function"
            yield symbol(node.name.name, kind, scope.end if scope else node.name.start, node)._replace(
                container=(*container, *(scope.qualified.split("::") if scope and scope.name else ())),
                is_defined=node.body is not None,
                space=_space(node.attributes),
            )
        elif isinstance(node, tree.VariableDecl) and node.name:
            yield symbol(node.name, "field" if is_member else "variable", node.start)._replace(
                is_defined="extern" not in node.attributes, space=_space(node.attributes)
            )
        elif isinstance(node, tree.Alias):
            yield symbol(node.name, "alias", node.start)
        elif isinstance(node, tree.Record):
            if node.name:
                yield symbol(node.name.name, "struct", node.name.start, node)
            yield from _declared(
                item, node.members, (*container, node.name.name) if node.name else container, True
            )
        elif isinstance(node, tree.Enum):
            if node.name:
                yield symbol(node.name.name, "enum", node.name.start, node)
            for name, _ in node.members:
                member = symbol(name.name, "enumerator", name.start)
                yield member._replace(container=(*container, node.name.name)) if node.name else member


def _space(attributes: dict[str, str]) -> str:
    return " ".join(each for each in _SPACES if each in attributes)
