"""The comments that give a run its facts: `// cuda-ls: assume ...` and `// cuda-ls: launch ...`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.syntax.reader import Reader
from cuda_ls.text.source import Source, Span

ASSUME, LAUNCH = "assume", "launch"
_REMARK = re.compile(r"cuda[-_]ls[ \t]*:[ \t]*(?P<verb>[a-z_-]+)(?P<text>[^\r\n]*)", re.IGNORECASE)
_SPLIT = re.compile(r"(?P<arguments>.*?)<< ?<(?P<shape>.*)>> ?>(?P<values>.*)")


class Remark(NamedTuple):
    verb: str
    text: str
    span: Span
    """From the verb on."""


class LaunchRemark(NamedTuple):
    """`<float, 32> <<<8, 256>>> n = 2000, x[n]`"""

    item: Item
    """Of the made-up text that the nodes stand in."""
    kernel: tree.Name
    shape: list[tree.Node]
    values: list[tuple[str, tree.Node]]
    lengths: list[tuple[str, tree.Node]]
    """Of the arrays that pointers lead to."""

    def spelled(self, node: tree.Node) -> str:
        return Site(self.item, node.start, node.end).expanded


_FOUND: WeakKeyDictionary[Source, list[Remark]] = WeakKeyDictionary()


def remarks_in(file: Inclusion) -> list[Remark]:
    """Each starts a line of a comment."""
    source = file.source
    if source not in _FOUND:
        text, remarks = source.text, []
        for start, end in file.scan.comments if _REMARK.search(text) else ():
            for found in _REMARK.finditer(text, start, end):
                if not text[max(start, source.line_start(found.start())) : found.start()].strip("/*! \t"):
                    words = found["text"].partition("//")[0].removesuffix("*/").rstrip("; \t")
                    span = Span(source.path, found.start("verb"), found.start("text") + len(words))
                    remarks.append(Remark(found["verb"].lower(), words.strip(), span))
        _FOUND[source] = remarks
    return _FOUND[source]


def remarks_above(name: Site, verb: str) -> Iterator[Remark]:
    """Those between a function's name and the end of whatever precedes it."""
    file = name.item.file
    for remark in remarks_in(file):
        between = file.scan.code[remark.span.end : name.span.start] if remark.verb == verb else ";"
        if remark.span.end <= name.span.start and not any(end in between for end in ";{}"):
            yield remark


@cache
def _reader() -> Reader:
    return Reader()


def made_up(parameters: str, body: str, near: Item) -> tuple[Item, tree.FunctionDecl] | None:
    """A function, as if it stood before an item. None if it does not parse."""
    item = _reader().fragment(f"void made_up({parameters}) {{ {body} }}", near)
    node = item.parsed.declarations[0] if len(item.parsed.declarations) == 1 else None
    return (item, node) if isinstance(node, tree.FunctionDecl) and not item.parsed.has_error else None


def _expression(text: str, near: Item) -> tuple[Item, tree.Node] | None:
    item, function = made_up("", f"return ({text});", near) or (near, None)
    block = function.body().block if function and function.body else None
    only = block.statements[0] if isinstance(block, tree.Block) and len(block.statements) == 1 else None
    return (item, only.value) if isinstance(only, tree.Jump) and only.value else None


def condition_of(remark: Remark, near: Item) -> tuple[Item, tree.Node] | None:
    return _expression(remark.text, near)


def launch_of(remark: Remark, kernel: str, near: Item) -> LaunchRemark | None:
    parts = _SPLIT.fullmatch(remark.text)
    if parts is None:
        return None
    call = f"{kernel}{parts['arguments']}<<<{parts['shape']}>>>({parts['values']})"
    item, launch = _expression(call, near) or (near, None)
    if not (isinstance(launch, tree.Call) and isinstance(launch.callee, tree.Name) and launch.launch):
        return None
    found = LaunchRemark(item, launch.callee, launch.launch, [], [])
    for value in launch.arguments:
        if isinstance(value, tree.Assign) and isinstance(value.target, tree.Name) and not value.operator:
            found.values.append((value.target.name, value.value))
        elif isinstance(value, tree.Index) and isinstance(value.base, tree.Name):
            found.lengths.append((value.base.name, value.index))
        else:
            return None
    return found if 2 <= len(found.shape) <= 3 else None
