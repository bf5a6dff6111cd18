"""What may be typed at the cursor, the likeliest first."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from cuda_ls.cuda import reference
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.cuda.target import Target
from cuda_ls.flow.events import Enclosure
from cuda_ls.flow.symbolic import THREAD_SYMBOLS
from cuda_ls.flow.walk.memory import field_type
from cuda_ls.flow.walk.names import buffer_of
from cuda_ls.ide.completion.arguments import for_parameter
from cuda_ls.ide.completion.libraries import of_libraries
from cuda_ls.ide.completion.signatures import callee_at
from cuda_ls.ide.completion.snippets import snippets
from cuda_ls.ide.completion.suggestion import MAX_SUGGESTIONS, Details, Rank, Suggestion, commonness, of_entry
from cuda_ls.ide.display import manual
from cuda_ls.ide.display.macro_text import written_body
from cuda_ls.ide.display.spelling import shortened, signature, variable, with_literals
from cuda_ls.ide.index.cursor import Cursor, cursor_at
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.library_names import LibraryNames
from cuda_ls.ide.index.subject import Access
from cuda_ls.ide.index.words import KEYWORDS, letters_in_order, word_at
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.entities import Class, Declared, Field, Overloads, Variable, is_constant
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.types import UNKNOWN, ClassScope, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.macros import Definition
from cuda_ls.text.source import Span

_MAX_BASES = 8
_KEYWORDS = [Suggestion(keyword, "keyword", Rank.KEYWORD) for keyword in KEYWORDS]


class Completion(NamedTuple):
    span: Span
    """What has been typed of the word."""
    suggestions: list[Suggestion]
    is_cut: bool


def complete(library: Library, path: str, offset: int) -> Completion | None:
    source = library.index(path).read(path)
    if source is None:
        return None
    span = word_at(source, offset)._replace(end=offset)
    typed = source.text[span.start : offset]
    cursor = None if typed[:1].isdigit() else cursor_at(library, source, span.start)
    if cursor is None:
        return None
    names = LibraryNames(library, cursor)
    access = names.access
    if not access and not typed and cursor.text.endswith((">", ":")):  # Half of a `->` or `::`.
        return None
    if access and access.type.is_unseen and access.scope is None and (type := names.project_type):
        access = Access(type, type.members, access.text)
    offered = list(_members(library, cursor, access) if access else _names(library, cursor))
    written = _written(source.text, typed) - {typed}
    if not library.cuda_only:
        context = cursor.look(access.text).context if access and access.text else cursor.sight.context
        wants_types = not access or cursor.text.rstrip().endswith("::")
        offered += of_libraries(names, typed, context, written, wants_types)
    chosen = _closest(offered, typed, written, keeps_order=access is not None)
    return Completion(span, chosen[:MAX_SUGGESTIONS], len(chosen) > MAX_SUGGESTIONS)


def _written(text: str, typed: str) -> set[str]:
    """The file's words that start with the typed text."""
    return set(re.findall(rf"{re.escape(typed)}(?<!\w{re.escape(typed)})\w*", text)) if typed else set()


def _closest(offered: list[Suggestion], typed: str, written: set[str], keeps_order: bool) -> list[Suggestion]:
    """Ranks names that start with the typed text, then those that contain it, then fuzzy matches."""
    letters, lowered = letters_in_order(typed).match, typed.lower()
    ignored = "" if typed.startswith("_") else "_"
    left = [(suggestion.label.lower(), suggestion) for suggestion in offered]
    found = {
        suggestion.label: suggestion
        for suggestion in offered
        if suggestion.rank is Rank.EXPECTED and letters(suggestion.label)
    }

    def order(suggestion: Suggestion) -> tuple[object, ...]:
        label, rank = suggestion.label, suggestion.rank
        if rank is Rank.CUDA and label in written:  # It is as likely as the project's own names.
            rank = Rank.PROJECT
        is_other_case = rank > Rank.FITTING and label.lower().startswith(lowered) != label.startswith(typed)
        first = rank >= Rank.DOUBTFUL, is_other_case, rank
        if suggestion.rank >= Rank.CUDA:
            return *first, *commonness(label, written)
        return first if keeps_order else (*first, label not in written, 0, len(label) if typed else 0, label)

    for closeness in range(3):
        if closeness == 0:
            group = [suggestion for label, suggestion in left if label.lstrip(ignored).startswith(lowered)]
        elif closeness == 1:
            group = [suggestion for label, suggestion in left if lowered in label]
        else:
            group = [suggestion for label, suggestion in left if letters(label)]
        for suggestion in sorted(group, key=order):
            found.setdefault(suggestion.label, suggestion)
        if len(found) > MAX_SUGGESTIONS:
            break
    return list(found.values())


def _members(library: Library, cursor: Cursor, access: Access) -> Iterator[Suggestion]:
    type = access.type
    if access.scope is None and type.record and (access.text in THREAD_SYMBOLS or not library.cuda_only):
        for name in type.record.fields:
            yield Suggestion(name, "field", Rank.LOCAL, partial(Details, str(field_type(type, name))))
    if library.cuda_only:
        return
    if access.scope:
        wants_types = cursor.text.rstrip().endswith("::")
        for suggestion in _of_entities(_held_by(access.scope), cursor.sight.context):
            if wants_types or suggestion.kind not in ("struct", "alias", "enum"):
                yield suggestion


def _held_by(scope: Scope, depth: int = 0) -> dict[str, Entity]:
    """Its own names, and those that it gets from bases, `using namespace` and anonymous members."""
    found = dict(scope.names)
    for used in (*scope.used, *_anonymous_scopes(scope)) if depth < _MAX_BASES else ():
        found |= {name: entity for name, entity in _held_by(used, depth + 1).items() if name not in found}
    return found


def _anonymous_scopes(scope: Scope) -> list[Scope]:
    record = scope.owner.record if isinstance(scope, ClassScope) and scope.owner else None
    anonymous = [type for name, type in record.fields.items() if not name.isidentifier()] if record else []
    return [type.members for type in anonymous if type.members]


def _visible(scope: Scope | None) -> dict[str, Entity]:
    return _visible(scope.parent) | _held_by(scope) if scope else {}


def _names(library: Library, cursor: Cursor) -> Iterator[Suggestion]:
    context, visible = cursor.sight.context, _visible(cursor.sight.scope)
    target = cursor.analysis.settings.target
    if cursor.brackets and (callee := callee_at(library, cursor, cursor.brackets[-1])):
        yield from for_parameter(library, cursor, callee)
    for suggestion in _of_entities(visible, context):
        if suggestion.kind == "kernel" or not library.cuda_only:
            yield suggestion
    if not library.cuda_only:
        for name, history in cursor.unit.macros.history.items():
            if (
                history[-1].macro
                and history[-1].body_span
                and (history[-1].macro.body != "" or cursor.directive)
            ):
                yield Suggestion(name, "macro", Rank.PROJECT, partial(_macro, library, history[-1]))
    if (
        not cursor.directive
        and cursor.text.rstrip()[-1:] in ";{}"
        and all(bracket.is_block for bracket in cursor.brackets[-1:])
    ):
        yield from snippets(library, cursor, visible)
    is_anywhere = context.function is None
    yield from _of_cuda(
        context.on_host or is_anywhere,
        context.on_device or is_anywhere,
        is_anywhere,
        target,
    )
    if not library.cuda_only:
        yield from _KEYWORDS


def _macro(library: Library, definition: Definition) -> Details:
    body = definition.macro.body if definition.macro else None
    return Details(shortened(with_literals(body or "", written_body(library, definition))))


@lru_cache(8)
def _of_cuda(on_host: bool, on_device: bool, is_anywhere: bool, target: Target) -> list[Suggestion]:
    found = []
    for entry in reference.entries():
        sides = entry.side != "device" and on_host, entry.side != "host" and on_device
        if any(sides) or entry.kind in ("qualifier", "type"):
            is_partial = entry.kind in ("function", "builtin") and (
                is_anywhere or sides != (on_host, on_device)
            )
            is_lacking = on_device and bool(manual.archs_lacking(entry, target))
            standing = manual.standing(entry.name, target)
            rank = Rank.DOUBTFUL if is_partial or is_lacking else Rank.CUDA
            if standing != "removed":
                found.append(of_entry(entry, target, Rank.DEPRECATED if standing == "deprecated" else rank))
    return found


def _of_entities(entities: dict[str, Entity], context: Enclosure) -> Iterator[Suggestion]:
    for name, entity in entities.items():
        if name.isidentifier() and name != THIS and (suggestion := _of_entity(name, entity, context)):
            yield suggestion


def _of_entity(name: str, entity: Entity, context: Enclosure) -> Suggestion | None:
    if isinstance(entity, Variable):
        return Suggestion(name, "local", Rank.LOCAL, lambda: Details(str(entity.type)))
    if isinstance(entity, Field):
        return Suggestion(name, "field", Rank.LOCAL, lambda: Details(str(field_type(entity.owner, name))))
    if isinstance(entity, Overloads):
        return _of_functions(name, entity, context)
    if isinstance(entity, Declared) and isinstance(node := entity.node, tree.VariableDecl):
        home = buffer_of(node, UNKNOWN, Site(entity.item, node.start, node.end)).home
        if home is MemorySpace.HOST and not context.on_host and not is_constant(node):
            return None
        return Suggestion(name, "variable", Rank.PROJECT, lambda: Details(variable(entity.item, node)))
    if isinstance(entity, Declared):
        kind = (
            "enumerator"
            if entity.enumerator is not None
            else "enum"
            if isinstance(entity.node, tree.Enum)
            else "alias"
        )
    else:
        kind = (
            "namespace"
            if isinstance(entity, Scope)
            else "struct"
            if isinstance(entity, Class | Type)
            else "constant"
        )
    return Suggestion(name, kind, Rank.PROJECT)


def _of_functions(name: str, overloads: Overloads, context: Enclosure) -> Suggestion | None:
    for function in overloads.functions:
        on_host = context.on_host and (function.runs_on_host or function.is_kernel)
        on_device = context.on_device and function.may_run_on_device
        if on_host or on_device or context.function is None:
            is_partial = (on_host, on_device) != (context.on_host, context.on_device) or (
                function.is_kernel and on_device
            )
            return Suggestion(
                name,
                "kernel" if function.is_kernel else "method" if function.owner else "function",
                Rank.DOUBTFUL if is_partial and context.function else Rank.PROJECT,
                lambda: Details(signature(function).label),  # noqa: B023  The loop ends here.
            )
    return None
