"""What the word under the cursor is."""

import re
from typing import NamedTuple

from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.cursor import Cursor
from cuda_ls.ide.index.declarations import Declaration, declarations_of
from cuda_ls.ide.index.mentions import Mention, Seen
from cuda_ls.ide.index.words import KEYWORDS, is_code, macro_at, macro_parameters, word_at
from cuda_ls.sema.calls import member_named
from cuda_ls.sema.lookup import members_of
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.types import UNKNOWN, Type
from cuda_ls.syntax.macros import Definition
from cuda_ls.text.source import Span

_ACCESS = re.compile(r"(\.|->|::)\s*\Z")


class Subject(NamedTuple):
    name: str
    span: Span
    macro: Definition | None = None
    mention: Mention | None = None
    """None where no walk goes: in a branch that is not compiled, an attribute, or an unused macro."""
    declarations: tuple[Declaration, ...] = ()


class Access(NamedTuple):
    """What stands before `.`, `->` or `::`."""

    type: Type
    scope: Scope | None
    text: str


def subject_at(analysis: Analysis, offset: int) -> Subject | None:
    source, word = analysis.source, word_at(analysis.source, offset)
    name, file = analysis.text(word), analysis.reading_at(offset)
    if not name.isidentifier() or not is_code(source, file.scan, word.start):
        return None
    if name in macro_parameters(file.scan, offset):
        return None
    if macro := macro_at(file, analysis.unit_at(offset).macros, word):
        return Subject(name, word, macro)
    if mention := analysis.mention_at(word):
        return Subject(name, word, None, mention, mention.declarations)
    if name in KEYWORDS:
        return Subject(name, word)
    entity = entity_named(Cursor(analysis, word.start), name)
    # A local of the made-up function has no place in the file.
    own = [
        found
        for found in (declarations_of(entity) if entity else ())
        if found.sites[0].item.start != found.sites[0].item.end
    ]
    if entity and not own and (observation := analysis.observation_at(offset)):
        earlier = [
            found
            for found in observation.mentions
            if found.name == name and found.declares and found.site.span < word
        ]
        own = list(earlier[-1].declarations) if earlier else []
    return Subject(name, word, declarations=tuple(own))


def access_at(cursor: Cursor, end: int) -> Access | None:
    """None if no such operator ends at that place of the cursor's text."""
    operator = _ACCESS.search(cursor.text, max(end - 80, 0), end)
    if operator is None:
        return None
    operand = cursor.operand_before(operator.start())
    if not operand or operand[0].isdigit():
        return Access(UNKNOWN, cursor.unit.scope if operator[1] == "::" else None, "")
    type, entity, _, pointee = next(iter(cursor.look(operand).operands), Seen(UNKNOWN))
    if operator[1] == "::":
        return Access(entity if isinstance(entity, Type) else UNKNOWN, members_of(entity), operand)
    if operator[1] == "->":
        type = pointee
    return Access(type, type.record.scope if type.record else None, operand)


def entity_named(cursor: Cursor, name: str, end: int | None = None) -> Entity | None:
    """What a name would mean if it stood at the cursor, or at an earlier place of its text."""
    access = access_at(cursor, len(cursor.text) if end is None else end)
    if access is None:
        return cursor.sight.scope.find(name)
    return member_named(access.type, name) or (access.scope.member(name) if access.scope else None)
