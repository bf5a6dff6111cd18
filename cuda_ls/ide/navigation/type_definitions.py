"""Where the type of a variable, a member or a function's result is defined."""

from cuda_ls.flow.walk.memory import field_type
from cuda_ls.ide.index.branches import analysis_at
from cuda_ls.ide.index.cursor import Cursor
from cuda_ls.ide.index.declarations import Declaration, declarations_of, name_site, place_of
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.library_names import LibraryNames
from cuda_ls.ide.index.mentions import Mention
from cuda_ls.ide.index.subject import subject_at
from cuda_ls.ide.navigation.definitions import definitions, installed_spans
from cuda_ls.sema.entities import Declared, Field, Variable
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.types import UNKNOWN, Constant, Type
from cuda_ls.syntax import tree
from cuda_ls.text.source import Span


def type_definitions(library: Library, path: str, offset: int) -> list[Span]:
    """Through pointers, references and arrays. A typedef counts as a type."""
    analysis = analysis_at(library, path, offset)
    subject = subject_at(analysis, offset) if analysis else None
    if analysis is None or subject is None:
        return []
    if written := subject.declarations and _written_type(subject.declarations[0]):
        return definitions(library, written.path, written.start)
    type = type_of(subject.mention) if subject.mention else UNKNOWN
    while type.inner:
        type = type.inner
    if own := declarations_of(type):
        return [own[0].spans[0]]
    operand = Cursor(analysis, subject.span.end, ".")
    if subject.mention and subject.mention.declares:  # It is in scope from the end of its statement.
        end = analysis.reading_at(offset).scan.code.find(";", offset) + 1
        operand = Cursor(analysis, end, f"{subject.name}.")
    return installed_spans(library, LibraryNames(library, operand).place_of_owner)


def type_of(mention: Mention) -> Type:
    entity = mention.entity
    if isinstance(entity, Declared):
        entity = resolve(Resolver(entity.item, entity.scope), entity)
    if isinstance(entity, Field):
        return field_type(entity.owner, entity.name)
    return entity.type if isinstance(entity, Variable | Constant) else UNKNOWN


def _written_type(declaration: Declaration) -> Span | None:
    """Where its type is named. None for `auto`, and for the language's own types."""
    node = declaration.node
    if isinstance(node, tree.FunctionDecl):
        node = node.returns
    elif isinstance(node, tree.VariableDecl | tree.Alias):
        node = node.type
    while isinstance(node, tree.Derived):
        node = node.inner
    name = node.name if isinstance(node, tree.Record | tree.Enum) else node
    site = name_site(declaration.sites[0].item, name) if isinstance(name, tree.Name) else None
    return place_of(site) if site else None
