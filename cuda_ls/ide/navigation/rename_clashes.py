"""Why a new name cannot be given: something has it already."""

import os
import re

from cuda_ls.cuda import api, maths, reference
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.words import spellings
from cuda_ls.ide.navigation.search import Search
from cuda_ls.sema.entities import Field
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.lookup import members_of
from cuda_ls.text.source import Span

_STANDARD_MACROS = "NULL EOF NAN INFINITY assert errno offsetof stdin stdout stderr linux unix".split()  # noqa: SIM905


def is_librarys(name: str) -> bool:
    tables = (
        maths.OVERLOADED,
        maths.KEEP_INTEGERS,
        maths.DOUBLE_CONSTANTS,
        maths.FLOAT_CONSTANTS,
        maths.INTEGER_CONSTANTS,
        _STANDARD_MACROS,
    )
    return bool(
        reference.lookup(name)
        or api.lookup(name)
        or library_type(name)
        or any(name in table for table in tables)
    )


def why_taken(search: Search, new_name: str) -> str | None:
    first = search.declarations[0] if search.declarations else None
    is_member = first is not None and first.kind in ("field", "method")
    if new_name in _STANDARD_MACROS or (is_librarys(new_name) and not is_member and not search.is_local):
        return f"`{new_name}` is a library's name"
    paths = {use.span.path for use in search.uses} | (search.reach & search.read)
    analyses = [analysis for path in sorted(paths) if (analysis := search.library.analysis(path))]
    if any(
        new_name in unit.macros.history for analysis in analyses for unit in analysis.compilation.readings
    ):
        return f"`{new_name}` is a macro"
    taken = search.near_local(new_name) if search.is_local else _written_in(search, analyses, new_name)
    if is_member:
        taken = _clashes_of_member(search, analyses, taken, new_name)
    elif not search.subject.macro:
        taken = [span for span in taken if not _follows_dot(search.library, span)]
    return f"`{new_name}` is already used at {search.where(taken[0])}" if taken else None


def _written_in(search: Search, analyses: list[Analysis], name: str) -> list[Span]:
    """Finds a name in those files and their headers and, for a linked symbol, in the whole folder."""
    library, own = search.library, search.subject.span.path
    paths = {path for analysis in analyses for path in analysis.compilation.sources}
    if any(declaration.is_external for declaration in search.declarations):
        mentioning = library.index(own).mentioning(name, own)
        paths.update(other for other in mentioning if os.path.dirname(other) == os.path.dirname(own))
    scans = filter(None, map(library.scanned, sorted(paths)))
    return [span for source, scan in scans for span in spellings(source, scan, name)]


def _follows_dot(library: Library, span: Span) -> bool:
    scanned = library.scanned(span.path)
    return bool(scanned and scanned[0].text.endswith((".", "->"), 0, span.start))


def _clashes_of_member(
    search: Search, analyses: list[Analysis], taken: list[Span], new_name: str
) -> list[Span]:
    """Where the class, or one that overrides the method, has the name already or uses it."""
    first, entity = search.declarations[0], search.subject.mention and search.subject.mention.entity
    owner = first.function.owner if first.function else entity.owner if isinstance(entity, Field) else None
    scope = members_of(owner)
    if scope is None or scope.member(new_name):
        return taken
    class_name = re.compile(
        rf"(?:\b{owner.name if owner else ''}\s*(?:<[^;{{}}]*>\s*)?(?:::|[{{:,]|final\b))"
    )
    items = {
        Span(item.file.source.path, item.start, item.end)
        for analysis in analyses
        for item in analysis.compilation.host.items
        if any(Span(item.file.source.path, item.start, item.end).contains(span) for span in search.declared)
        or class_name.search(item.parsed.expansion.text.partition("{")[0] + "{")
    }
    return [span for span in taken if any(item.contains(span) for item in items)]
