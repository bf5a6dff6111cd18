"""Renames a thing. Where a place that spells its name is not understood, the edit is left to the user."""

import re
from typing import NamedTuple

from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.words import KEYWORDS
from cuda_ls.ide.navigation.rename_clashes import is_librarys, why_taken
from cuda_ls.ide.navigation.rename_doubts import doubts_of, why_impossible
from cuda_ls.ide.navigation.search import Search, search_at
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Span

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Renaming(NamedTuple):
    edits: list[Edit]
    doubts: dict[Span, str]
    """For those of the edits that the user should confirm: why."""


def renamable(library: Library, path: str, offset: int) -> Span:
    """The name at a place. Raises `InputError` if a quick look shows that it cannot be renamed."""
    return _start(library, path, offset).subject.span


def rename(library: Library, path: str, offset: int, new_name: str) -> Renaming:
    """Raises `InputError` with the reason for a refusal."""
    if not _NAME.fullmatch(new_name) or new_name in KEYWORDS:
        raise InputError(f"`{new_name}` is not a valid name.")
    library.refresh()  # Files may have changed with no word from the editor.
    search = _start(library, path, offset)
    if new_name == search.name:
        return Renaming([], {})
    search.everywhere()
    if reason := why_impossible(search) or why_taken(search, new_name):
        raise refusal(search.name, reason)
    doubts = doubts_of(search)
    spans = sorted({*doubts, *(use.span for use in search.uses)})
    return Renaming([Edit(span, new_name) for span in spans], doubts)


def refusal(name: str, reason: str) -> InputError:
    return InputError(f"`{name}` is not renamed: {reason}.")


def _start(library: Library, path: str, offset: int) -> Search:
    search = search_at(library, path, offset, thorough=True)
    if search is None or search.name in KEYWORDS:
        raise InputError("There is no name here to rename.")
    if reason := _why_it_stays(search):
        raise refusal(search.name, reason)
    return search


def _why_it_stays(search: Search) -> str | None:
    name = search.name
    if search.subject.macro:
        histories = [unit.macros.history.get(name, ()) for unit in search.analysis.compilation.readings]
        if any(
            definition.macro and not definition.body_span for history in histories for definition in history
        ):
            return "the build or the compiler defines it"
        return "a system header may test it" if name.startswith("_") or is_librarys(name) else None
    if not search.declarations:
        return "no declaration of it was found in the project"
    first = search.declarations[0]
    if first.kind == "function" and name == "main":
        return "C++ calls it by that name"
    if first.kind in ("function", "alias", "struct") and is_librarys(name):
        return "a library has that name too, and its uses cannot be told from these"
    if first.is_local and not first.is_defined and "__shared__" not in first.attributes:
        return "it is declared `extern` here, and defined elsewhere"
    return None
