"""Where a name is defined, in whichever file."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from cuda_ls.cuda import reference
from cuda_ls.cuda.catalog import Place
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.branches import analysis_at, variants
from cuda_ls.ide.index.declarations import Declaration, place_of
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.library_names import library_symbol_at
from cuda_ls.ide.index.subject import Subject, subject_at
from cuda_ls.ide.index.words import KEYWORDS, macro_name_span, word_at
from cuda_ls.ide.navigation.structure import include_links
from cuda_ls.syntax.macros import Definition
from cuda_ls.text.source import Span
from cuda_ls.workspace.index import nearness
from cuda_ls.workspace.symbols import Symbol

_UNINDEXED_FILES = 60
"""How many files one search may read while the index is still being built."""
_LINKED = ("kernel", "function", "method", "variable")


def definitions(library: Library, path: str, offset: int) -> list[Span]:
    return _places(library, path, offset, partial(defining_spans, library))


def declarations(library: Library, path: str, offset: int) -> list[Span]:
    """The prototypes, or else the definition."""
    return _places(library, path, offset, lambda found: found.spans[found.is_defined :] or found.spans)


def defining_spans(library: Library, declaration: Declaration) -> list[Span]:
    return (not declaration.is_defined and linked_definitions(library, declaration)) or declaration.spans[:1]


def _places(library: Library, path: str, offset: int, of: Callable[[Declaration], list[Span]]) -> list[Span]:
    analysis = analysis_at(library, path, offset)
    if analysis is None:
        return []
    for link, header in include_links(library, path):
        if link.start <= offset <= link.end:
            return [Span(header, 0, 0)]
    subject = subject_at(analysis, offset)
    if subject is None or subject.name in KEYWORDS:
        return []
    if own := subject.macro and macro_span(library, subject.macro):
        return [own]
    found = [
        span
        for declaration in subject.declarations or declarations_through_includer(library, subject)
        for span in of(declaration)
    ]
    if found:
        return list(dict.fromkeys(found))
    if symbol := library_symbol_at(library, analysis, offset):
        return installed_spans(library, symbol.place)
    return [] if subject.macro else _by_name(library, analysis, subject)


def installed_spans(library: Library, place: Place | None) -> list[Span]:
    source = library.index(place.path).read(place.path) if place else None
    return [word_at(source, source.offset(place.line, place.column))] if source and place else []


def macro_span(library: Library, definition: Definition) -> Span | None:
    scanned = library.scanned(definition.body_span.path) if definition.body_span else None
    return macro_name_span(scanned[1], definition) if scanned else None


def declarations_through_includer(library: Library, subject: Subject) -> tuple[Declaration, ...]:
    """A header may rely on what its includer has declared."""
    path = subject.span.path
    includer = None if reference.lookup(subject.name) else library.index(path).includer(path)
    analysis = library.analysis(includer) if includer else None
    if analysis:
        analysis = next((variant for variant, _ in variants(library, analysis, [subject.span])), analysis)
    mentions = analysis.mentions(subject.name, {path}) if analysis else []
    return next((mention.declarations for mention in mentions if place_of(mention.site) == subject.span), ())


def _nearest_first(
    library: Library, name: str, path: str, kinds: tuple[str, ...] | None
) -> list[list[tuple[Span, Symbol]]]:
    """The definitions of a name, grouped by how near they are."""
    mentioning = [path, *library.index(path).mentioning(name, path)]
    unindexed = [other for other in mentioning if other not in library.symbols.entries][_UNINDEXED_FILES:]
    found = []
    for other in mentioning:
        library.checkpoint()
        if other not in unindexed:
            found += [
                (Span(other, symbol.start, symbol.end), symbol)
                for _, symbol in library.symbols.named(name, [other])
                if symbol.is_defined and (kinds is None or symbol.kind in kinds)
            ]
    return [list(group) for _, group in groupby(found, lambda pair: nearness(pair[0].path, path))]


def linked_definitions(library: Library, declaration: Declaration) -> list[Span]:
    """Finds what defines a prototype or an `extern`. Of several programs, the nearest one counts."""
    spans = set(declaration.spans)
    for group in _nearest_first(library, declaration.name, declaration.spans[0].path, _LINKED):
        by_header, by_linker, unseen = [], [], []
        for span, _ in group:
            analysis = analysis_at(library, span.path, span.start)
            mention = analysis.mention_at(span) if analysis else None
            for other in mention.declarations if mention else ():
                if not spans.isdisjoint(other.spans):
                    by_header.append(span)
                elif may_link(declaration, other):
                    by_linker.append(span)
            unseen += [span] * (mention is None)
        if found := by_header or by_linker or unseen:
            return found
    return []


def may_link(first: Declaration, second: Declaration) -> bool:
    def identity(declaration: Declaration) -> object:
        function = declaration.function
        shape = function and (len(function.node.parameters), function.owner and function.owner.name)
        return declaration.name, declaration.sites[0].item.namespace, shape

    is_one_unit = first.sites[0].item.macros is second.sites[0].item.macros
    is_visible = is_one_unit or all(
        declaration.is_external or declaration.kind == "method" for declaration in (first, second)
    )
    return is_visible and identity(first) == identity(second)


def _by_name(library: Library, analysis: Analysis, subject: Subject) -> list[Span]:
    """Searches by name alone, for when a header is missing or a type is a template's parameter."""
    owner = subject.mention.owner if subject.mention else None
    before = analysis.source.text[max(subject.span.start - 16, 0) : subject.span.start].rstrip()
    if (owner and owner.record) or (not owner and reference.lookup(subject.name)) or before.endswith("std::"):
        return []
    is_member = before.endswith((".", "->"))
    for group in _nearest_first(library, subject.name, subject.span.path, None):
        fitting = [
            span
            for span, symbol in group
            if (symbol.kind in ("field", "method")) == is_member or before.endswith("::")
        ]
        if fitting:
            return fitting
    return []
