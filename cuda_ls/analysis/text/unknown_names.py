"""Names that nothing declares, and that are near misses of names that something does."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.bindings import Bound, bound_items, is_certainly_compiled, searched
from cuda_ls.analysis.text.hidden_declarations import is_included, may_declare_name
from cuda_ls.analysis.text.spelling import has_other_number, listed_near_misses, may_be_variant, near_misses
from cuda_ls.cuda import declared_names
from cuda_ls.cuda.declared_names import CUDA, KEYWORDS, STD, STRUCTS, SYSTEM, Reach, is_global, sections
from cuda_ls.sema.binder import Reference, Role
from cuda_ls.sema.entities import Overloads, Variable
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.lookup import members_of
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.types import ClassScope, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Span

_DISTINCTIVE = 8
"""No header would declare a near miss of one of CUDA's names that is so long."""
_MAX_STRANGERS = 1
"""Unknown names that are near no other. A file with more relies on something that we do not see."""
_MAX_WORDS = 40
_MAX_CHOICES = 3


class UnknownName(NamedTuple):
    word: str
    uses: list[Span]
    names: list[str]
    """What may be meant, the likeliest first."""
    owner: Type | None
    """If it is a member's."""
    declaration: Span | None
    """That of the likeliest name, where nothing else uses it and so it may be the one that is misspelt."""
    is_certain: bool


def unknown_names(program: Program) -> Iterator[UnknownName]:
    words = [
        _Word(bound, uses) for bound in program.result(bound_items) for uses in bound.once(_unknown_uses)
    ]
    closed = [word for word in words if not word.owner and not word.qualifier and word.is_closed]
    strangers = {word.text for word in closed[:_MAX_WORDS] if not word.names()}
    if len(strangers) > _MAX_STRANGERS or len(closed) > _MAX_WORDS:
        for word in words:
            word.is_closed = False
    for word in words:
        if (names := word.names()) and (found := word.judged(program, names)):
            yield found


def _unknown_uses(bound: Bound) -> list[list[Reference]]:
    """For each word."""
    words: dict[tuple[str, str], list[Reference]] = defaultdict(list)
    for reference in bound.bindings.references:
        if reference.entity is None and _is_unknown(reference):
            words[reference.node.name, reference.owner.key if reference.owner else ""].append(reference)
    return list(words.values())


def _is_unknown(reference: Reference) -> bool:
    node, owner = reference.node, reference.owner
    if not isinstance(node, tree.Name) or not node.name.isidentifier() or reference.role is Role.DECLARATION:
        return False
    if owner is not None:
        if owner.record is None:
            return owner.name in STRUCTS and not declared_names.is_member(owner.name, node.name)
        return _is_complete(owner) and not owner.record.field_type(node.name)
    if node.scope and node.scope.name:
        return node.scope.qualified != STD or node.name not in sections()[STD]
    is_of_std = node.name in sections()[STD] and (
        reference.call is not None or reference.scope.uses_unseen(STD)  # A call finds it by its arguments.
    )
    return not (is_global(node.name) or is_of_std or reference.candidates)


def _is_complete(type: Type) -> bool:
    """We see all of its members."""
    record = type.record
    if record is None or record.scope is None:
        return record is not None and library_type(type.name) is not None
    return all(map(_is_complete, record.bases))


class _Word:
    """With its uses in one declaration."""

    def __init__(self, bound: Bound, uses: list[Reference]) -> None:
        self.bound, self.uses, self.first = bound, uses, uses[0]
        node = self.first.node
        self.text, self.owner = node.name, self.first.owner
        self.qualifier = (
            node.scope if isinstance(node, tree.Name) and node.scope and node.scope.name else None
        )
        self.is_closed = bound.reach is not Reach.ANYTHING and self._is_out_of_reach()
        """No code that we do not see can declare it."""

    def _is_out_of_reach(self) -> bool:
        bound, scopes, call = self.bound, searched(self.first.scope), self.first.call
        if any(name.rpartition("::")[2] == self.text for scope in scopes for name in scope.borrowed):
            return False
        if any(name != STD for scope in scopes for name in scope.unseen):
            return False
        if not all(_is_complete(scope.owner) for scope in scopes if isinstance(scope, ClassScope)):
            return False
        if bound.reach is Reach.PREFIXED:
            # A call also finds the functions in the namespaces of its arguments.
            types = [bound.bindings.types.get(argument) for argument in (call.arguments if call else ())]
            is_in_library = any(map(declared_names.is_reserved, bound.item.namespace))
            if is_in_library or any(not each or (each.type.inner or each.type).is_unseen for each in types):
                return False
        return self.first.node.start < bound.once(_first_unseen_declarer)

    def names(self) -> list[str]:
        """Its near misses."""
        word = self.text
        if self.owner:
            return _near_members(word, self.owner)
        if self.qualifier and self.qualifier.qualified == STD:
            return [name for name in listed_near_misses(word, STD) if not may_be_variant(word, name)]
        if self.qualifier:
            home = members_of(Resolver(self.bound.item, self.first.scope).lookup(self.qualifier))
            scopes = searched(home, outwards=False) if home and self.is_closed else []
            is_open = declared_names.is_reserved(self.qualifier.name) or any(each.unseen for each in scopes)
            return [] if is_open else near_misses(word, (name for each in scopes for name in each.names))
        of_cuda = listed_near_misses(word, CUDA)
        if not self.is_closed:
            return [name for name in of_cuda if len(name) >= _DISTINCTIVE and not may_be_variant(word, name)]
        own = near_misses(word, [*self._visible(), *self.bound.unit.macros.history])
        others = [*near_misses(word, KEYWORDS), *listed_near_misses(word, SYSTEM)]
        others += listed_near_misses(word, STD) if self.first.scope.uses_unseen(STD) else ()
        # The system has so many short names that one is near any other, and each toolkit brings new numbers.
        return own + [
            name for name in (*of_cuda, *others) if len(word) > 2 and not has_other_number(word, name)
        ]

    def _visible(self) -> Iterator[str]:
        for scope in searched(self.first.scope):
            for name, entity in scope.names.items():
                site = entity.site if isinstance(entity, Variable) else None
                if not (site and site.item is self.bound.item and site.start > self.first.node.start):
                    yield name

    def judged(self, program: Program, names: list[str]) -> UnknownName | None:
        bound, word, sites = self.bound, self.text, [self._site(use) for use in self.uses]
        spans = [span for site in sites if is_certainly_compiled(site) and (span := site.written)]
        is_of_library = self.owner is not None and self.owner.members is None
        if not spans or (not is_of_library and may_declare_name(bound, word, sites)):
            return None
        is_certain = self.owner is not None or (self.is_closed and bound.is_in_source)
        if not self.owner:
            # Another file may include this one, or be the header that we did not find.
            is_shared = not is_certain or is_included(program)
            if is_shared and program.sources.mentioning(word, program.path):
                return None
            if word.isupper() and self._may_be_flag(program, sites[0]):
                return None
        names = sorted(dict.fromkeys(names), key=lambda name: self._rank(name, program))[:_MAX_CHOICES]
        declaration = self._unused_local(names[0]) if len(sites) > 1 else None
        is_certain &= self.owner is not None or not word.isupper()
        return UnknownName(word, list(dict.fromkeys(spans)), names, self.owner, declaration, is_certain)

    def _may_be_flag(self, program: Program, use: Site) -> bool:
        """A build that we do not see may define it. The code then names it again, or gives it a variable."""
        text = use.item.parsed.expansion.text
        is_whole_value = text[: use.start].rstrip().endswith("=") and text[use.end :].lstrip().startswith(";")
        return is_whole_value or program.mentions(self.text) > 1

    def _site(self, reference: Reference) -> Site:
        """Of the last part of the name, without template arguments."""
        node, item = reference.node, self.bound.item
        after = node.scope.end if isinstance(node, tree.Name) and node.scope else node.start
        start = max(item.parsed.expansion.text.find(node.name, after, node.end), node.start)
        return Site(item, start, start + len(node.name))

    def _rank(self, name: str, program: Program) -> tuple[bool, bool, bool, bool, int]:
        """First what fits the use, then what the code around it names."""
        use, item = self.first, self.bound.item
        text, entity = item.parsed.expansion.text, None if self.owner else use.scope.find(name)
        following = text[use.node.end :].lstrip()[:1]
        is_misused = isinstance(entity, Overloads) and use.call is None and following != "<"
        if isinstance(entity, Variable) and not (entity.type.record or entity.type.is_unseen):
            is_misused = use.call is not None or (following == "[" and not entity.type.inner)
        is_unused = self._unused_local(name) is not None
        at = self._site(use).span.start
        places = re.finditer(rf"\b{re.escape(name)}\b", item.file.scan.code)
        distance = min((abs(place.start() - at) for place in places), default=len(item.file.scan.code))
        is_foreign = entity is None and not program.mentions(name)
        return is_misused, is_foreign, not is_unused, name.lower() != self.text.lower(), distance

    def _unused_local(self, name: str) -> Span | None:
        entity, item = None if self.owner else self.first.scope.find(name), self.bound.item
        if not isinstance(entity, Variable) or entity.site.item is not item:
            return None
        return (
            entity.site.spelled if IDENTIFIER.findall(item.parsed.expansion.text).count(name) == 1 else None
        )


def _near_members(word: str, owner: Type) -> list[str]:
    if owner.record is None:
        return list(listed_near_misses(word, owner.name))
    scopes = searched(owner.record.scope, outwards=False) if owner.record.scope else []
    return near_misses(word, [*owner.record.fields, *(name for scope in scopes for name in scope.names)])


def _first_unseen_declarer(bound: Bound) -> int:
    """Where a macro with several definitions stands, or the name of a class that we do not see."""
    for reference in bound.bindings.references:
        node = reference.node
        if reference.entity is None and isinstance(node, tree.Name):
            is_method = reference.role is Role.DECLARATION and node.scope is not None
            if is_method or (reference.call is not None and node.name in bound.item.macros.history):
                return node.start
    return len(bound.item.parsed.expansion.text)
