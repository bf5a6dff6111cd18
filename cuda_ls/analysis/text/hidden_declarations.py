"""Whether code that we misread or left out may declare a name. Only the text can tell."""

import os
import re

from cuda_ls.analysis.cursor import cursor_around
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.bindings import Bound, inclusions
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.text.source import Span


def may_declare_name(bound: Bound, word: str, uses: list[Site]) -> bool:
    """The word stands somewhere other than in these uses and in other functions."""
    unit, own, pattern = bound.unit, bound.item, re.compile(rf"(?<![\w.]){word}\b")
    starts = {found.start() for found in pattern.finditer(own.parsed.expansion.text)}
    if (
        starts - {use.start for use in uses}
        or word in unit.macros.history
        or any(map(_may_be_declarator, uses))
    ):
        return True
    others = (item for item in unit.items if item is not own and word in item.parsed.expansion.text)
    if any(pattern.search(_exported_text(item)) for item in others):
        return True
    written = [use.written for use in uses]
    for file in inclusions(own.file):
        source, ranges = (
            file.source,
            [*file.skipped, *((each.start, each.end) for each in file.scan.directives)],
        )
        # A comment may say how to compile the file.
        if word in source.text and re.search(rf"-D ?{word}\b", source.text):
            return True
        places = (found for start, end in ranges for found in pattern.finditer(source.text, start, end))
        if word in source.text and any(Span(source.path, *found.span()) not in written for found in places):
            return True
    return False


def _exported_text(item: Item) -> str:
    """What a function declares within itself is no one else's."""
    match item.parsed.declarations:
        case [tree.FunctionDecl(name=name)] if not item.parsed.has_error:
            return item.parsed.expansion.text[: name.end]
    return item.parsed.expansion.text


def _may_be_declarator(use: Site) -> bool:
    """With an unseen type, `tile<32> t = x;` reads as two comparisons, and `T *p;` as a product."""
    cursor, follows_type = cursor_around(use), False
    for inner, outer in cursor.steps_out() if cursor else ():
        match outer:
            case tree.Binary(operator=">" | ">>" | "*" | "&" | "&&" | ",", right=right):
                follows_type |= inner is right
            case tree.Assign(target=first) | tree.Index(base=first) | tree.Call(callee=first):
                if inner is not first:
                    return False
            case tree.Unary(operator="*" | "&") | tree.Binary(operator="<"):
                pass
            case _:
                return follows_type and isinstance(outer, tree.Expression)
    return False


def may_declare_function(bound: Bound, name: str) -> bool:
    """Another overload, or a default argument."""
    unread = [item.parsed.expansion.text for item in bound.unit.items if item.parsed.has_error]
    unread += [
        file.scan.code[start:end] for file in inclusions(bound.item.file) for start, end in file.skipped
    ]
    declaration = re.compile(rf"[\w*&>]\s*\b{re.escape(name)}\s*\(")
    return name in bound.unit.macros.history or any(
        declaration.search(text) for text in unread if name in text
    )


def is_included(program: Program) -> bool:
    """By another file of the project, as a source file sometimes is."""
    name, sources = os.path.basename(program.path), program.sources
    directive = re.compile(rf'include\s*["<][^">\n]*\b{re.escape(name)}')
    return any(directive.search(sources.text(other)) for other in sources.mentioning(name, program.path))
