"""A file as other configurations would compile it, for the names in branches that no target does."""

import os
from collections.abc import Iterable, Iterator

from cuda_ls.ide.index.analysis import Analysis, left_out_from
from cuda_ls.ide.index.library import Library
from cuda_ls.syntax.assumptions import Assumptions, assumptions_for
from cuda_ls.text.source import Span

_MAX_VARIANTS = 24
"""Of one file, for one name."""
_MAX_STEPS = 4
"""Conditional includes that lead to a branch, and the branch itself."""


def analysis_at(library: Library, path: str, offset: int) -> Analysis | None:
    """One that compiles the text at an offset, if any can."""
    analysis = library.analysis(path)
    return analysis and (_compiling(library, analysis, Span(path, offset, offset)) or analysis)


def variants(
    library: Library, analysis: Analysis, spans: Iterable[Span]
) -> Iterator[tuple[Analysis, list[Span]]]:
    """A few analyses that compile those of the spans that this one does not, each with its share."""
    pending = [span for span in dict.fromkeys(spans) if not analysis.compiles(span)]
    for _ in range(_MAX_VARIANTS):
        if not pending:
            return
        variant = _compiling(library, analysis, pending[0])
        share = [span for span in pending if variant and variant.compiles(span)]
        pending = [span for span in pending[1:] if span not in share]
        if variant:
            yield variant, share


def _compiling(library: Library, analysis: Analysis, span: Span) -> Analysis | None:
    variant = analysis
    for _ in range(_MAX_STEPS):
        if variant.compiles(span):
            return variant
        more = _assumptions(library, variant, span)
        if not more:
            return None
        variant = _assuming(library, analysis, variant.assumed | more)
    return None


def _assumptions(library: Library, analysis: Analysis, span: Span) -> Assumptions:
    place = span if analysis.readings_of(span.path) else _skipped_include(library, analysis, span.path)
    if place is None:
        return {}
    file = analysis.readings_of(place.path)[0][0]
    return assumptions_for(place.path, file.scan, left_out_from(file, place.start) or 0, place.start)


def _skipped_include(library: Library, analysis: Analysis, header: str) -> Span | None:
    """One that may lead to a header."""
    names = {os.path.basename(path) for path in library.index(header).with_includers([header])}
    includes = (
        Span(path, directive.start, directive.end)
        for path, source in analysis.compilation.sources.items()
        if analysis.readings_of(path)
        for directive in library.workspace.compiler.scan(source).directives
        if directive.kind == "include" and os.path.basename(directive.argument[1:-1]) in names
    )
    return next((include for include in includes if not analysis.compiles(include)), None)


def _assuming(library: Library, analysis: Analysis, assumed: Assumptions) -> Analysis:
    key, source, workspace = frozenset(assumed.items()), analysis.source, library.workspace
    if key not in analysis.variants:
        library.checkpoint()
        compilation = workspace.compiler.compile(
            source, analysis.settings, library.index(source.path), None, host_only=True, assumed=assumed
        )
        variant = Analysis(
            source, analysis.settings, compilation, workspace.neighbours, None, library.checkpoint
        )
        variant.assumed = assumed
        analysis.variants = dict([*analysis.variants.items()][1 - _MAX_VARIANTS :]) | {key: variant}
    return analysis.variants[key]
