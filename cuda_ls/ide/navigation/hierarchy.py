"""Who calls a function, and what it calls. A kernel counts as launched wherever a function names it."""

from collections import defaultdict
from typing import NamedTuple

from cuda_ls.ide.index.branches import variants
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.navigation.definitions import defining_spans, definitions
from cuda_ls.ide.navigation.search import search_at
from cuda_ls.text.source import Span
from cuda_ls.workspace.symbols import Symbol

_CALLABLE = ("kernel", "function", "method")


class Routine(NamedTuple):
    path: str
    symbol: Symbol


Calls = dict[Routine, list[Span]]
"""Each with the places of its calls, which are in the caller's file."""


def routines_at(library: Library, path: str, offset: int) -> list[Routine]:
    found = ((_routine_around(library, span), span) for span in definitions(library, path, offset))
    return [routine for routine, span in found if routine and routine.symbol.start == span.start]


def incoming_calls(library: Library, path: str, offset: int) -> Calls:
    search = search_at(library, path, offset)
    if search is None:
        return {}
    calls: Calls = defaultdict(list)
    for span in sorted(
        {use.shown for use in search.everywhere().seen if use.is_call and search.is_mine(use)}
    ):
        if caller := _routine_around(library, span):
            calls[caller].append(span)
    return calls


def outgoing_calls(library: Library, path: str, offset: int) -> Calls:
    """Of the project's own functions, in every `#if` branch."""
    analysis, caller = library.analysis(path), _routine_around(library, Span(path, offset, offset))
    if analysis is None or caller is None:
        return {}
    whole = Span(path, caller.symbol.first, caller.symbol.last)
    directives = analysis.reading_at(offset).scan.directives
    branches = (Span(path, directive.end, directive.end) for directive in directives)
    hidden = variants(library, analysis, filter(whole.contains, (Span(path, offset, offset), *branches)))
    calls: dict[Span, set[Span]] = defaultdict(set)
    defined: dict[Span, list[Span]] = {}
    for each in (analysis, *(variant for variant, _ in hidden)):
        for mention in each.mentions("", {path}, [whole]):
            for callee in (
                mention.declarations if mention.is_call and whole.contains(mention.site.span) else ()
            ):
                if callee.spans[0] not in defined:
                    defined[callee.spans[0]] = defining_spans(library, callee)
                for span in defined[callee.spans[0]]:
                    calls[span].add(mention.site.span)
    found = ((_routine_around(library, span), sorted(places)) for span, places in calls.items())
    return {routine: places for routine, places in found if routine}


def _routine_around(library: Library, span: Span) -> Routine | None:
    around = (
        symbol
        for symbol in reversed(library.symbols.entry(span.path).symbols)
        if symbol.kind in _CALLABLE and symbol.first <= span.start < symbol.last
    )
    return next((Routine(span.path, symbol) for symbol in around), None)
