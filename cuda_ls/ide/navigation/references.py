"""References and highlights."""

from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.branches import analysis_at, variants
from cuda_ls.ide.index.declarations import place_of
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.subject import Subject, subject_at
from cuda_ls.ide.index.words import spellings
from cuda_ls.ide.navigation.search import Search, Use, search_at


def references(library: Library, path: str, offset: int) -> list[Use]:
    search = search_at(library, path, offset)
    if search is None:
        return []
    return search.uses if search.everywhere().declared else _alike(library, search.analysis, search.subject)


def highlights(library: Library, path: str, offset: int) -> list[Use]:
    analysis, compiling = library.analysis(path), analysis_at(library, path, offset)
    subject = subject_at(compiling, offset) if compiling else None
    if analysis is None or subject is None:
        return []
    if not subject.declarations and not subject.macro:
        return _alike(library, analysis, subject)
    return [use for use in Search(library, analysis, subject).in_this_file().uses if use.span.path == path]


def _alike(library: Library, analysis: Analysis, subject: Subject) -> list[Use]:
    """For a library's name: its other uses in this file."""
    if subject.mention is None:
        return []
    owner = subject.mention.owner and subject.mention.owner.key
    written = spellings(analysis.source, analysis.reading_at(0).scan, subject.name)
    spans = {
        place_of(mention.site)
        for each, near in [(analysis, None), *variants(library, analysis, written)]
        for mention in each.mentions(subject.name, near=near)
        if not mention.declarations and (mention.owner and mention.owner.key) == owner
    }
    return [Use(span, ()) for span in sorted(spans) if span.path == subject.span.path]
