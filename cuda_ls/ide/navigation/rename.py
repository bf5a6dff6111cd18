"""Renames a thing only if every place where its name is written is understood."""

import re

from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.subject import Subject, subject_at
from cuda_ls.ide.index.words import KEYWORDS
from cuda_ls.ide.navigation.references import Search
from cuda_ls.ide.navigation.rename_clashes import is_librarys, why_taken
from cuda_ls.ide.navigation.rename_doubts import why_unsure
from cuda_ls.sema.entities import Function
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Span

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CALLED_BY_THE_LANGUAGE = ("main", "begin", "end", "get", "swap", "lock", "unlock")


def renamable(library: Library, path: str, offset: int) -> Span:
    """The name at a place. Raises `InputError` if a quick look shows that it cannot be renamed."""
    return _start(library, path, offset).subject.span


def rename(library: Library, path: str, offset: int, new_name: str) -> list[Edit]:
    """Raises `InputError` with the reason for a refusal."""
    if not _NAME.fullmatch(new_name) or new_name in KEYWORDS:
        raise InputError(f"`{new_name}` is not a valid name.")
    library.refresh()  # Files may have changed with no word from the editor.
    search = _start(library, path, offset)
    if new_name == search.name:
        return []
    search.everywhere()
    if reason := why_unsure(search) or why_taken(search, new_name):
        raise InputError(f"`{search.name}` is not renamed: {reason}.")
    return [Edit(use.span, new_name) for use in search.uses]


def _start(library: Library, path: str, offset: int) -> Search:
    analysis = library.analysis(path)
    subject = subject_at(analysis, offset) if analysis else None
    if analysis is None or subject is None or subject.name in KEYWORDS:
        raise InputError("There is no name here to rename.")
    search = Search(library, analysis, subject, thorough=True)
    if reason := _why_it_stays(search, analysis, subject):
        raise InputError(f"`{subject.name}` is not renamed: {reason}.")
    return search


def _why_it_stays(search: Search, analysis: Analysis, subject: Subject) -> str | None:
    name = subject.name
    if subject.macro:
        histories = [unit.macros.history.get(name, ()) for unit in analysis.compilation.readings]
        if any(
            definition.macro and not definition.body_span for history in histories for definition in history
        ):
            return "the build or the compiler defines it"
        return "a system header may test it" if name.startswith("_") or is_librarys(name) else None
    if any(
        start <= subject.span.start < end for start, end in analysis.reading_at(subject.span.start).skipped
    ):
        return "this branch is not compiled for the target"
    if not search.declarations:
        return "no declaration of it was found in the project"
    first = search.declarations[0]
    if first.function and name in _CALLED_BY_THE_LANGUAGE:
        return "C++ or its library calls it by that name"
    if "virtual" in first.attributes or (first.function and _may_override(first.function)):
        return "it is or may be virtual, so other classes may have it too"
    if first.kind in ("function", "alias", "struct") and is_librarys(name):
        return "a library has that name too, and its uses cannot be told from these"
    if first.is_local and not first.is_defined and "__shared__" not in first.attributes:
        return "it is declared `extern` here, and defined elsewhere"
    return None


def _may_override(method: Function) -> bool:
    record = method.owner.record if method.owner else None
    if record is None or record.scope is None:
        return False
    return record.has_unseen_base or any(base.member(method.name) for base in record.scope.used)
