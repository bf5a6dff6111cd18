"""Renames a thing only if every place where its name is written is understood."""

import os
import re
from collections import defaultdict

from cuda_ls.cuda import api, maths, reference
from cuda_ls.ide.analysis import Analysis
from cuda_ls.ide.library import Library
from cuda_ls.ide.references import Search, Use
from cuda_ls.ide.resolver import members_of
from cuda_ls.ide.subject import Subject, subject_at
from cuda_ls.ide.words import KEYWORDS, directive_at, spellings
from cuda_ls.model.scopes import Field
from cuda_ls.model.types import library_type
from cuda_ls.project.view import is_within
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source, Span

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CALLED_BY_THE_LANGUAGE = ("main", "begin", "end", "get", "swap", "lock", "unlock")
_STANDARD_MACROS = (
    "NULL",
    "EOF",
    "assert",
    "errno",
    "stdin",
    "stdout",
    "stderr",
    "linux",
    "unix",
    "NAN",
    "INFINITY",
    "offsetof",
)


def _is_librarys(name: str) -> bool:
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
        or any(name in each for each in tables)
    )


def renamable(library: Library, path: str, offset: int) -> Span:
    """The name at a place. Raises `InputError` with the reason if it is plain at once that it must stay."""
    return _start(library, path, offset).subject.span


def _start(library: Library, path: str, offset: int) -> Search:
    analysis = library.analysis(path)
    subject = subject_at(analysis, offset) if analysis else None
    if analysis is None or subject is None or subject.name in KEYWORDS:
        raise InputError("There is no name here to rename.")
    search = Search(library, analysis, subject, thorough=True)
    if reason := _why_fixed(search, analysis, subject):
        raise InputError(f"`{subject.name}` is not renamed: {reason}.")
    return search


def _why_fixed(search: Search, analysis: Analysis, subject: Subject) -> str | None:
    name = subject.name
    if subject.macro:
        histories = [unit.macros.history.get(name, ()) for unit in analysis.compilation.readings]
        if any(each.macro and not each.body_span for history in histories for each in history):
            return "the build or the compiler defines it"
        return "a system header may test it" if name.startswith("_") or _is_librarys(name) else None
    if not search.declarations:
        return "no declaration of it was found in the project"
    first = search.declarations[0]
    if first.function and name in _CALLED_BY_THE_LANGUAGE:
        return "C++ or its library calls it by that name"
    if "virtual" in first.attributes:
        return "it is virtual, so other classes may override it"
    if first.kind in ("function", "alias", "struct") and _is_librarys(name):
        return "a library has that name too, and its uses cannot be told from these"
    return (
        "it is declared `extern` here, and defined elsewhere"
        if first.is_local and not first.is_defined and "__shared__" not in first.attributes
        else None
    )


def rename(library: Library, path: str, offset: int, new_name: str) -> list[Edit]:
    """Raises `InputError` with the reason for a refusal."""
    if not _NAME.fullmatch(new_name) or new_name in KEYWORDS:
        raise InputError(f"`{new_name}` is not a valid name.")
    library.refresh()  # Files may have changed with no word from the editor.
    search = _start(library, path, offset)
    if new_name == search.name:
        return []
    search.everywhere()
    if reason := _why_unsure(search) or _why_taken(search, new_name):
        raise InputError(f"`{search.name}` is not renamed: {reason}.")
    return [Edit(each.span, new_name) for each in search.uses]


def _where(search: Search, span: Span) -> str:
    scanned = search.library.scanned(span.path)
    return f"{os.path.basename(span.path)}:{scanned[0].line_of(span.start) + 1 if scanned else 1}"


def _why_unsure(search: Search) -> str | None:
    uses, root = search.uses, search.analysis.settings.root
    if search.subject.span not in {each.span for each in uses}:
        return "this use is in code that is not compiled, or not understood"
    for use in uses:
        if use.is_pasted:
            return f"a macro pastes the name together at {_where(search, use.span)}"
        if not is_within(use.span.path, root) and use.span.path != search.subject.span.path:
            return f"{_where(search, use.span)} is outside the project"
    by_span: dict[Span, list[Use]] = defaultdict(list)
    for use in search.seen:
        by_span[use.span].append(use)
    for span in _must_be_understood(search):
        if reason := _why_unclear(search, span, by_span[span]):
            return reason
    return _why_needed_outside(search)


def _must_be_understood(search: Search) -> list[Span]:
    library, name = search.library, search.name
    if search.is_local:
        return _within_reach_of_local(search, name)
    found: list[Span] = []
    mine = {each.span.path for each in search.uses}
    declaring = {each.span.path for each in search.seen if each.meanings}
    for path in sorted(search.read):
        scanned = library.scanned(path)
        # What is also built without it cannot depend on it, unless it has found no other thing of the name.
        if scanned and (
            path in search.reach or path in mine or not (_serves_others(search, path) or path in declaring)
        ):
            found += spellings(*scanned, name)
    return found


def _serves_others(search: Search, path: str) -> bool:
    index = search.library.index(path)
    return any(not index.includers(each) for each in index.with_includers([path]) - search.reach - {path})


def _within_reach_of_local(search: Search, name: str) -> list[Span]:
    """In its top-level declaration, and in the macros that are used there, under any condition."""
    analysis = search.analysis
    item = search.declarations[0].sites[0].item
    scans = {
        path: scanned for path in analysis.compilation.sources if (scanned := search.library.scanned(path))
    }
    source, scan = item.file.source, item.file.scan
    used = {*IDENTIFIER.findall(scan.code, item.start, item.end), *item.parsed.expansion.names}
    found = [each for each in spellings(source, scan, name) if item.start <= each.start < item.end]
    for source, scan in scans.values():
        for each in spellings(source, scan, name):
            directive = directive_at(scan, each.start)
            macro = IDENTIFIER.match(directive.argument) if directive and directive.kind == "define" else None
            found += [each] * bool(macro and macro[0] in used)
    return found


def _why_unclear(search: Search, span: Span, seen: list[Use]) -> str | None:
    where = _where(search, span)
    known = [each for each in seen if each.meanings]
    mine = [each for each in known if search.is_mine(each)]
    scanned = search.library.scanned(span.path)
    assert scanned
    source, scan = scanned
    if mine:
        is_in_macro = directive_at(scan, span.start) is not None and not search.subject.macro
        if len(mine) < len(seen if is_in_macro else known):
            return f"at {where} the name also stands for something else"
        if any(each.is_guess for each in mine) and not search.is_local:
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
    return f"it is also written at {where}, {_kind_of_place(search, scan, span)}"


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
    # A type that is unknown in a header may be the project's own after all.
    own = {name for each in search.declared for name in search.library.symbols.entry(each.path).names.split()}
    return bool(seen) and all(each.foreign_owner and each.foreign_owner not in own for each in seen)


def _kind_of_place(search: Search, scan: Scan, span: Span) -> str:
    if directive := directive_at(scan, span.start):
        return "in a macro whose uses are not known" if directive.kind == "define" else "in a directive"
    analysis = search.library.analysis(span.path)
    skipped = analysis.reading_at(span.start).skipped if analysis else []
    is_skipped = any(start <= span.start < end for start, end in skipped)
    return "in a branch that is not compiled" if is_skipped else "in code that is not understood"


def _why_needed_outside(search: Search) -> str | None:
    """The name itself may be what something else relies on."""
    library, name = search.library, search.name
    if search.subject.macro:
        tested = re.compile(
            rf"#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]*){re.escape(name)}\b[^#]*#\s*define\s+{re.escape(name)}\s+[^\s/]"
        )
        for path in {each.path for each in search.declared}:
            if (scanned := library.scanned(path)) and tested.search(scanned[0].text):
                return "it has a default, so a build may set it with `-D`"
        return (
            None
            if len(search.uses) > len(search.declared)
            else "nothing in the project uses it, so it may be meant for a library"
        )
    linked = [each for each in search.declarations if each.is_external or each.kind == "kernel"]
    if not linked:
        return None
    defined = (
        each
        for path in {span.path for span in search.declared}
        for _, each in library.symbols.named(name, [path])
    )
    if not any(each.is_defined for each in linked) and not any(each.is_defined for each in defined):
        return "its definition is not in the project"
    own = search.subject.span.path
    for path in [own, *library.index(own).mentioning(name, own)]:
        scanned = library.scanned(path)
        is_near = path in search.reach or os.path.dirname(path) == os.path.dirname(own)
        if scanned and is_near and (at := scanned[1].code.find(f'"{name}"')) >= 0 and _has_c_linkage(search):
            return f"the string at {_where(search, Span(path, at, at))} may look it up by name"
    return None


def _has_c_linkage(search: Search) -> bool:
    scans = [search.library.scanned(each.path) for each in search.declared]
    is_symbol = any(each.kind == "variable" for each in search.declarations)
    return is_symbol or any(
        each and (each[0].path.endswith(".c") or 'extern "C"' in each[1].code) for each in scans
    )


def _why_taken(search: Search, new_name: str) -> str | None:
    library, analysis = search.library, search.analysis
    first = search.declarations[0] if search.declarations else None
    is_member = first is not None and first.kind in ("field", "method")
    if new_name in _STANDARD_MACROS or (_is_librarys(new_name) and not is_member and not search.is_local):
        return f"`{new_name}` is a library's name"
    if search.is_local:
        taken = _within_reach_of_local(search, new_name)
        analyses = [analysis]
    else:
        analyses = list(
            filter(
                None,
                map(
                    library.analysis,
                    sorted({each.span.path for each in search.uses} | (search.reach & search.read)),
                ),
            )
        )
        paths = {path for each in analyses for path in each.compilation.sources}
        own = search.subject.span.path
        if first and first.is_external:
            paths |= {
                each
                for each in library.index(own).mentioning(new_name, own)
                if os.path.dirname(each) == os.path.dirname(own)
            }
        taken = [
            each
            for path in sorted(paths)
            if (scanned := library.scanned(path))
            for each in spellings(*scanned, new_name)
        ]
    if any(new_name in unit.macros.history for each in analyses for unit in each.compilation.readings):
        return f"`{new_name}` is a macro"
    if first and is_member:
        taken = _clashes_of_member(search, analyses, taken, new_name)
    elif not search.subject.macro:
        taken = [each for each in taken if not _follows_dot(library, each)]
    return f"`{new_name}` is already used at {_where(search, taken[0])}" if taken else None


def _follows_dot(library: Library, span: Span) -> bool:
    scanned = library.scanned(span.path)
    return bool(scanned and scanned[0].text.endswith((".", "->"), 0, span.start))


def _clashes_of_member(
    search: Search, analyses: list[Analysis], taken: list[Span], new_name: str
) -> list[Span]:
    """Where the class has the name already, or one of its methods uses it."""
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
        for each in analyses
        for item in each.compilation.host.items
        if item.parsed is first.sites[0].item.parsed
        or class_name.search(item.parsed.expansion.text.partition("{")[0] + "{")
    }
    return [each for each in taken if any(item.contains(each) for item in items)]
