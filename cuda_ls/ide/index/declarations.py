"""What a name refers to, in the terms that an editor needs: its kind, and where it is declared."""

import re
from typing import Literal

from cuda_ls.sema.declarations import declare
from cuda_ls.sema.entities import Class, Declared, Field, Function, Overloads
from cuda_ls.sema.item_binder import class_of
from cuda_ls.sema.scopes import AMBIGUOUS, Entity, Scope
from cuda_ls.sema.translation_unit import TranslationUnit
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.text.source import Span
from cuda_ls.text.structs import struct

Kind = Literal[
    "kernel",
    "function",
    "method",
    "variable",
    "local",
    "parameter",
    "field",
    "struct",
    "enum",
    "alias",
    "enumerator",
    "template parameter",
]


@struct
class Declaration:
    kind: Kind
    name: str
    sites: tuple[Site, ...]
    """Of its name: the definition first, then the prototypes."""
    node: tree.Node | None = None
    function: Function | None = None

    @property
    def spans(self) -> list[Span]:
        """Two declarations that share one are the same thing, whichever file was compiled to find them."""
        return [place_of(site) for site in self.sites]

    @property
    def is_local(self) -> bool:
        return self.kind in ("local", "parameter", "template parameter")

    @property
    def attributes(self) -> dict[str, str]:
        if self.function:
            return self.function.attributes
        return self.node.attributes if isinstance(self.node, tree.VariableDecl) else {}

    @property
    def is_defined(self) -> bool:
        return self.function.node.body is not None if self.function else "extern" not in self.attributes

    @property
    def is_external(self) -> bool:
        """A file may declare it for itself, and leave the rest to the linker."""
        return self.kind in ("kernel", "function", "variable") and "static" not in self.attributes


def place_of(site: Site) -> Span:
    """Where the characters stand or, for a name that a macro pastes together, the macro's use."""
    return site.written or site.span


def word_site(item: Item, word: str, start: int, end: int) -> Site | None:
    """The first place in a range of expanded text at which an identifier stands."""
    text = item.parsed.expansion.text
    at = text.find(word, start, end)
    while at >= 0 and word and (_WORD.match(text, at + len(word)) or (at and _WORD.match(text, at - 1))):
        at = text.find(word, at + 1, end)
    return Site(item, at, at + len(word)) if at >= 0 and word else None


_WORD = re.compile(r"\w")


def name_site(item: Item, name: tree.Name) -> Site | None:
    """Without its scope, its template arguments and a destructor's `~`."""
    return word_site(item, name.name.lstrip("~"), name.scope.end if name.scope else name.start, name.end)


def of_function(function: Function) -> Declaration:
    sites = [
        name_site(item, node.name) or Site(item, node.name.start, node.name.end)
        for node, item in ((function.node, function.item), *function.prototypes)
    ]
    kind: Kind = "kernel" if function.is_kernel else "method" if function.owner else "function"
    return Declaration(kind, function.name, tuple(sites), function.node, function)


def of_class(declared: Class) -> Declaration | None:
    name = declared.node.name
    site = name_site(declared.item, name) if name else None
    return Declaration("struct", name.name, (site,), declared.node) if name and site else None


def of_declared(declared: Declared) -> Declaration | None:
    node, item = declared.node, declared.item
    if isinstance(node, tree.Alias | tree.VariableDecl):
        kind: Kind = "alias" if isinstance(node, tree.Alias) else "variable"
        return Declaration(kind, node.name, (Site(item, node.start, node.end),), node)
    if isinstance(node, tree.Using):
        return None
    name = node.name if declared.enumerator is None else node.members[declared.enumerator][0]
    kind = "enum" if declared.enumerator is None else "enumerator"
    return Declaration(kind, name.name, (Site(item, name.start, name.end),), node) if name else None


def declarations_of(entity: Entity) -> tuple[Declaration, ...]:
    """Of anything but a local or a template's parameter."""
    if isinstance(entity, Overloads):
        return tuple(map(of_function, entity.functions))
    if isinstance(entity, Field):
        node = entity.node
        return (Declaration("field", node.name, (Site(entity.item, node.start, node.end),), node),)
    declared = class_of(entity) if isinstance(entity, Type) else entity
    found = of_class(declared) if isinstance(declared, Class) else None
    found = of_declared(declared) if isinstance(declared, Declared) else found
    return (found,) if found else ()


def alternatives(unit: TranslationUnit, name: str) -> tuple[Declaration, ...]:
    """Of a name that several branches declare, each of which may be compiled."""
    found: dict[tuple[str, ...], list[Declaration]] = {}
    for item in (item for item in unit.items if name in item.parsed.expansion.text):
        if unit.scope.namespace(item.namespace).names.get(name) is AMBIGUOUS:
            alone = Scope()
            for node in item.parsed.declarations:
                declare(node, item, alone)
            if entity := alone.names.get(name):
                found.setdefault(item.namespace, []).extend(declarations_of(entity))
    return tuple(found.popitem()[1]) if len(found) == 1 else ()


def full_name(declaration: Declaration) -> tuple[str, ...] | None:
    """With its namespaces and classes. None for what is declared within a function."""
    site, function = declaration.sites[0], declaration.function
    if function and function.owner:
        return (*site.item.namespace, function.owner.name, declaration.name)
    path, nodes = site.item.namespace, site.item.parsed.declarations
    while node := next((node for node in nodes if node.start <= site.start < node.end), None):
        if isinstance(node, tree.FunctionDecl) and node is not declaration.node:
            return None
        is_around = isinstance(node, tree.Record) and node is not declaration.node
        path += (node.name.name,) if isinstance(node, tree.Record) and is_around and node.name else ()
        nodes = node.members if isinstance(node, tree.Record) and is_around else []
    return (*path, declaration.name)


def overridden(declaration: Declaration) -> list[Declaration]:
    """The virtual methods of its bases that a method may override."""
    method = declaration.function
    scope = method.owner.members if method and method.owner else None
    inherited = (base.member(declaration.name) for base in (scope.used if scope else ()))
    found = [
        of_function(each)
        for entity in inherited
        if isinstance(entity, Overloads)
        for each in entity.functions
    ]
    return [each for each in found if "virtual" in each.attributes or overridden(each)]
