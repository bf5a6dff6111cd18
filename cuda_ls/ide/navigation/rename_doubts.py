"""Why the uses that a search has found may not be all, or not be all that relies on the name."""

import os
import re
from collections import defaultdict

from cuda_ls.ide.index.declarations import overridden
from cuda_ls.ide.index.words import directive_at, spellings
from cuda_ls.ide.navigation.search import Search, Use
from cuda_ls.ide.navigation.type_definitions import type_of
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.paths import is_within
from cuda_ls.text.source import Source, Span

_CALLED_BY_THE_LANGUAGE = ("begin", "end", "get", "swap", "lock", "unlock")
_CALL = re.compile(r"\s*\(")


def why_impossible(search: Search) -> str | None:
    """Why no choice of edits would do."""
    uses, root = search.uses, search.analysis.settings.root
    mine = {use.span for use in uses}
    if search.subject.span not in mine and search.subject.span not in _must_be_understood(search):
        return "this use is not understood"
    for use in uses:
        if use.is_pasted:
            return f"a macro pastes the name together at {search.where(use.span)}"
        if not is_within(use.span.path, root) and use.span.path != search.subject.span.path:
            return f"{search.where(use.span)} is outside the project"
    for use in search.seen:
        if use.span in mine and use.meanings and not search.is_mine(use):
            return f"at {search.where(use.span)} the name also stands for something else"
    return "its definition is not in the project" if _is_defined_elsewhere(search) else None


def doubts_of(search: Search) -> dict[Span, str]:
    """The places that may or may not have to change, each with the reason."""
    by_span: dict[Span, list[Use]] = defaultdict(list)
    for use in search.seen:
        by_span[use.span].append(use)
    doubts = {
        span: reason
        for span in _must_be_understood(search)
        if (reason := _why_unclear(search, span, by_span[span]))
    }
    doubts |= {
        span: f"the string at {search.where(span)} may look it up by name" for span in _strings(search)
    }
    if reason := _why_needed_outside(search):
        return dict.fromkeys((use.span for use in search.uses), reason) | doubts
    return doubts


def _must_be_understood(search: Search) -> list[Span]:
    library, name = search.library, search.name
    if search.is_local:
        return search.near_local(name)
    found: list[Span] = []
    mine = {use.span.path for use in search.uses}
    declaring = {use.span.path for use in search.seen if use.meanings}
    for path in sorted(search.read):
        scanned = library.scanned(path)
        # A file that cannot see the declaration is skipped if it belongs to another program, or has
        # its own declaration of the name.
        if scanned and (
            path in search.reach or path in mine or not (_serves_others(search, path) or path in declaring)
        ):
            found += spellings(*scanned, name)
    return found


def _serves_others(search: Search, path: str) -> bool:
    index = search.library.index(path)
    return any(
        not index.includers(includer) for includer in index.with_includers([path]) - search.reach - {path}
    )


def _why_unclear(search: Search, span: Span, seen: list[Use]) -> str | None:
    where = search.where(span)
    known = [use for use in seen if use.meanings]
    mine = [use for use in known if search.is_mine(use)]
    scanned = search.library.scanned(span.path)
    assert scanned
    source, scan = scanned
    if mine:
        is_in_macro = directive_at(scan, span.start) is not None and not search.subject.macro
        if is_in_macro and len(mine) < len(seen):
            return f"at {where} the name may also stand for something else"
        if any(use.is_guess for use in mine) and not search.is_local:
            return f"the code at {where} is not understood"
        is_shared = (
            span.path != search.subject.span.path
            if search.is_local
            else span.path not in search.reach and _serves_others(search, span.path)
        )
        return (
            f"other files use the code at {where} too, and may mean something else by it"
            if is_shared
            else None
        )
    if known or _cannot_be_it(search, source, span, seen):
        return None
    if seen:
        return f"what it stands for at {where} is not known"
    return f"it is also written at {where}, {_kind_of_place(scan, span)}"


def _cannot_be_it(search: Search, source: Source, span: Span, seen: list[Use]) -> bool:
    if search.subject.macro:
        return False
    before = source.text[max(span.start - 40, 0) : span.start].rstrip()
    first = search.declarations[0]
    is_access = (
        before.endswith((".", "->")) and not before.endswith("...") and first.kind not in ("struct", "alias")
    )
    if first.kind not in ("field", "method") and not (
        first.kind == "variable" and "static" in first.attributes
    ):
        return is_access or (first.is_local and before.endswith("::")) or before.endswith("std::")
    if is_access and _CALL.match(source.text, span.end) and _holds_a_number(search):
        return True
    # A type that is unknown in a header may be the project's own after all.
    own = {name for span in search.declared for name in search.library.symbols.entry(span.path).names.split()}
    return bool(seen) and all(use.foreign_owner and use.foreign_owner not in own for use in seen)


def _holds_a_number(search: Search) -> bool:
    """Then it cannot be what is called."""
    mention = search.subject.mention
    return bool(mention and not search.declarations[0].function and type_of(mention).is_arithmetic)


def _kind_of_place(scan: Scan, span: Span) -> str:
    if directive := directive_at(scan, span.start):
        return "in a macro whose uses are not known" if directive.kind == "define" else "in a directive"
    return "in code that is not understood"


def _why_needed_outside(search: Search) -> str | None:
    """Why code outside the project may depend on this exact name."""
    library, name = search.library, search.name
    if search.subject.macro:
        tested = re.compile(
            rf"#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]*){re.escape(name)}\b[^#]*#\s*define\s+{re.escape(name)}\s+[^\s/]"
        )
        for path in {span.path for span in search.declared}:
            if (scanned := library.scanned(path)) and tested.search(scanned[0].text):
                return "it has a default, so a build may set it with `-D`"
        return (
            None
            if len(search.uses) > len(search.declared)
            else "nothing in the project uses it, so it may be meant for a library"
        )
    first = search.declarations[0]
    if first.function and name in _CALLED_BY_THE_LANGUAGE:
        return "C++ or its library may call it by that name"
    record = first.function.owner.record if first.function and first.function.owner else None
    if record and record.has_unseen_base and not overridden(first):
        return "it may override a method of a base class that was not found"
    return None


def _is_defined_elsewhere(search: Search) -> bool:
    linked = [each for each in search.declarations if each.is_external or each.kind == "kernel"]
    symbols = search.library.symbols.named(search.name, {span.path for span in search.declared})
    return (
        bool(linked)
        and not any(declaration.is_defined for declaration in linked)
        and not any(symbol.is_defined for _, symbol in symbols)
    )


def _strings(search: Search) -> list[Span]:
    """Those that hold just the name of a symbol, as `cuModuleGetFunction` and `dlsym` take it."""
    library, name, own = search.library, search.name, search.subject.span.path
    if not any(each.is_external for each in search.declarations) or not _has_c_linkage(search):
        return []
    return [
        Span(path, found.start() + 1, found.end() - 1)
        for path in [own, *library.index(own).mentioning(name, own)]
        if (path in search.reach or os.path.dirname(path) == os.path.dirname(own))
        and (scanned := library.scanned(path))
        for found in re.finditer(f'"{re.escape(name)}"', scanned[1].code)
    ]


def _has_c_linkage(search: Search) -> bool:
    scans = [search.library.scanned(span.path) for span in search.declared]
    is_symbol = any(declaration.kind == "variable" for declaration in search.declarations)
    return is_symbol or any(
        scanned and (scanned[0].path.endswith(".c") or 'extern "C"' in scanned[1].code) for scanned in scans
    )
