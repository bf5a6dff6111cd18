"""What the project's code means where it uses a library, by our descriptions and by the installed headers."""

from collections.abc import Iterator, Mapping

from cuda_ls.cuda.catalog import Catalog, Place, Symbol
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.catalog_lookup import GLOBAL, CatalogLookup, Known, Use, derived, parsed_type
from cuda_ls.ide.index.cursor import Cursor
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.subject import access_at
from cuda_ls.ide.index.words import word_at
from cuda_ls.sema.calls import THIS, callee_of, member_named
from cuda_ls.sema.context import MAX_DEPTH, Context
from cuda_ls.sema.entities import Class, Declared, Field, Variable
from cuda_ls.sema.lookup import find
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.types import UNKNOWN, Type
from cuda_ls.syntax import tree


class LibraryNames:
    """Those that may stand at one place of a cursor's text: after `.`, `->` or `::`, or by themselves."""

    def __init__(self, library: Library, cursor: Cursor, end: int | None = None) -> None:
        end = len(cursor.text) if end is None else end
        self.access = access_at(cursor, end)
        self.project_type: Type | None = None
        """The type before the operator, where a library gives one that is not its own."""
        self._scopes: list[tuple[CatalogLookup, Use]] = []
        self._borrowed: list[tuple[CatalogLookup, Use]] = []
        item = cursor.item or next(reversed(cursor.unit.items), None)
        operand = self.access.text if self.access else ""
        scope = (cursor.look(operand) if operand else cursor.sight).scope
        probe = item and cursor.unit.reader.fragment(f"auto probed = ({operand or 0});", item)
        declared = next(iter(probe.parsed.declarations), None) if probe else None
        operator = cursor.text[:end].rstrip()[-2:]
        for catalog in library.catalogs(cursor.analysis):
            reader = _Reader(catalog, cursor.analysis)
            if self.access is None:
                owners = reader.open_scopes(scope, item.namespace if item else ())
                self._borrowed += [(reader, use) for use in reader.borrowed(scope)]
            elif probe and operand and isinstance(declared, tree.VariableDecl):
                owner = reader.meaning(Resolver(probe, scope), declared.initial)
                owner = reader.pointee(owner, "operator->") if operator == "->" else reader.type_of(owner)
                self.project_type = self.project_type or (owner if isinstance(owner, Type) else None)
                owners = reader.classes_of(owner)
            else:
                owners = [GLOBAL] if operator == "::" else []
            self._scopes += [(reader, each) for owner in owners for each in reader.scopes(owner)]

    def tables(self) -> Iterator[Mapping[str, Symbol]]:
        """A name in an earlier one hides that in a later one."""
        yield {use.symbol.name.rpartition("::")[2]: use.symbol for _, use in self._borrowed}
        for reader, scope in self._scopes:
            yield reader.catalog.members(scope.symbol.name)

    @property
    def place_of_owner(self) -> Place | None:
        """Where the headers define the class before the operator."""
        return next(filter(None, (scope.symbol.place for _, scope in self._scopes)), None)

    def symbol(self, name: str) -> Symbol | None:
        """In our words where we have them, and with its place in the headers."""
        uses = [(reader, use) for reader, use in self._borrowed if use.symbol.name.endswith(f"::{name}")]
        for reader, scope in self._scopes:
            if symbol := reader.catalog.members(scope.symbol.name).get(name):
                uses.append((reader, Use(symbol, scope)))
        found = []
        for reader, use in uses:
            target = reader.target(use).symbol
            is_renamed = target.kind == "function" or use.symbol.type.endswith(f"::{name}")
            found.append(target if is_renamed else use.symbol)
        described = next((each for each in found if each.signatures or each.documentation), None)
        place = next((each.place for each in found if each.place), None)
        return described and described._replace(place=place)


def library_symbol_at(library: Library, analysis: Analysis, offset: int) -> Symbol | None:
    word = word_at(analysis.source, offset)
    return LibraryNames(library, Cursor(analysis, word.start)).symbol(analysis.text(word))


class _Reader(CatalogLookup):
    """Follows the project's declarations as they are written, since `sema` keeps no library's namespace."""

    def __init__(self, catalog: Catalog, analysis: Analysis) -> None:
        super().__init__(catalog)
        self._unit = analysis.compilation.host

    def _path(self, path: str, within: list[Use]) -> Use | None:
        first, *rest = path.split("::")
        found = next(filter(None, (self.member(scope, first) for scope in within)), None)
        for name in rest:
            found = self.member(found, name)
        return found

    def open_scopes(self, scope: Scope, namespace: tuple[str, ...]) -> list[Use]:
        """What encloses the code or is used by it, the innermost first. Their members need no prefix."""
        opened = [GLOBAL]
        paths = ["::".join(namespace[: count + 1]) for count in range(len(namespace))]
        for path in (*paths, *(path for each in _inwards(scope) for path in each.unseen)):
            if isinstance(used := self.type_of(self._path(path, opened)), Use):
                opened.insert(0, used)
        this = scope.find(THIS)
        return (self.classes_of(this.type.inner) if isinstance(this, Variable) else []) + opened

    def borrowed(self, scope: Scope) -> Iterator[Use]:
        paths = (path for each in _inwards(scope) for path in each.borrowed)
        return filter(None, (self._path(path, [GLOBAL]) for path in paths))

    def classes_of(self, known: Known, depth: int = 0) -> list[Use]:
        """The library's classes that a type is, or derives from."""
        if isinstance(known, Type):
            bases = known.record.bases if known.record and depth < MAX_DEPTH else ()
            return [use for base in bases for use in self.classes_of(self._of_type(base, depth), depth + 1)]
        return [known] if known else []

    def pointee(self, known: Known, operator: str) -> Known:
        known = self.type_of(known)
        if isinstance(known, Type):
            return self._of_type(known.inner or UNKNOWN, 0)
        if known and known.pointers:
            return known._replace(pointers=known.pointers - 1)
        result = self.type_of(self.member(known, operator))
        if operator == "operator->" and (result.pointers if isinstance(result, Use) else result):
            return self.pointee(result, operator)
        return result

    def meaning(self, context: Context, node: tree.Node | None) -> Known:
        """Of a type, a namespace or an expression."""
        if node is None or context.depth > MAX_DEPTH:
            return None
        if isinstance(node, tree.Name):
            return self._name(context, node)
        if isinstance(node, tree.Derived):
            return derived(self.type_of(self.meaning(context, node.inner)), node)
        if isinstance(node, tree.Cast | tree.Decltype):
            return self.meaning(context, node.type if isinstance(node, tree.Cast) else node.operand)
        if isinstance(node, tree.Braces) and len(node.elements) == 1:
            return self.meaning(context, node.elements[0])
        return self._operation(context, node) or self._of_type(context.typed(node).type, context.depth)

    def _operation(self, context: Context, node: tree.Node) -> Known:
        if isinstance(node, tree.Member):
            return self._member(context, node)
        if isinstance(node, tree.Call):
            return self._call(context, node)
        if isinstance(node, tree.Index):
            return self.pointee(self.meaning(context, node.base), "operator[]")
        if isinstance(node, tree.Unary) and node.operator == "*":
            return self.pointee(self.meaning(context, node.operand), "operator*")
        return self.meaning(context, node.chosen) if isinstance(node, tree.Conditional) else None

    def _call(self, context: Context, node: tree.Call) -> Known:
        if called := callee_of(context, node, [context.typed(each) for each in node.arguments]).candidates:
            function = called[0].function
            return self.meaning(context.elsewhere(function.item, called[0].scope), function.node.returns)
        return self.meaning(context, node.callee)

    def _member(self, context: Context, node: tree.Member) -> Known:
        owner = self.meaning(context, node.owner)
        owner = self.pointee(owner, "operator->") if node.through_pointer else self.type_of(owner)
        if isinstance(owner, Type) and (entity := member_named(owner, node.name.name)):
            return self._entity(context, entity, node.name)
        return self._among(context, self.classes_of(owner), node.name)

    def _among(self, context: Context, scopes: list[Use], name: tree.Name) -> Known:
        found = next(filter(None, (self.member(scope, name.name) for scope in scopes)), None)
        return self._with_arguments(context, found, name)

    def _with_arguments(self, context: Context, found: Use | None, name: tree.Name) -> Known:
        arguments = (self.type_of(self.meaning(context, each)) for each in name.arguments or ())
        return found and found._replace(arguments=tuple(arguments))

    def _name(self, context: Context, node: tree.Name) -> Known:
        entity = find(context, node)
        if entity and entity is not UNKNOWN and not isinstance(entity, Scope):
            return self._entity(context, entity, node)
        if node.scope:
            owner = self.type_of(self.meaning(context, node.scope)) if node.scope.name else GLOBAL
            return self._among(context, self.classes_of(owner), node)
        for use in self.borrowed(context.scope):
            if use.symbol.name.endswith(f"::{node.name}"):
                return self._with_arguments(context, use, node)
        return self._among(context, self.open_scopes(context.scope, context.item.namespace), node)

    def _entity(self, context: Context, entity: Entity, name: tree.Name) -> Known:
        if isinstance(entity, Variable):
            inside = context.elsewhere(entity.site.item, entity.scope or context.scope)
            known = entity.node and self._declared(inside, entity.node)
            return known or self._of_type(entity.type, context.depth)
        if isinstance(entity, Field):
            inside = context.elsewhere(entity.item, entity.owner.members or context.scope)
            return self._declared(inside, entity.node)
        if isinstance(entity, Declared) and isinstance(entity.node, tree.Alias | tree.VariableDecl):
            known = self._declared(context.elsewhere(entity.item, entity.scope), entity.node)
            return known or self._of_type(context.type_of(name), context.depth)
        type = context.type_of(name) if isinstance(entity, Class) else entity
        return self._of_type(type, context.depth) if isinstance(type, Type) else None

    def _declared(self, context: Context, node: tree.VariableDecl | tree.Alias) -> Known:
        is_deduced = isinstance(node, tree.VariableDecl) and tree.has_auto(node.type)
        written = node.initial if isinstance(node, tree.VariableDecl) and is_deduced else node.type
        return self.type_of(self.meaning(context, written))

    def _of_type(self, type: Type, depth: int) -> Known:
        type = type.value_type
        if type.inner or type.members or type.spelled is None or depth > MAX_DEPTH:
            return None if type.is_unseen else type
        item = type.spelled.item
        context = Resolver(item, self._unit.resolver(item).scope, depth=depth + 1)
        written = parsed_type(type.spelled.expanded)
        plain = tree.Name(0, 0, written.name, written.scope) if isinstance(written, tree.Name) else None
        found = self.type_of(self.meaning(context, plain))
        if isinstance(found, Use) and not found.arguments:
            types = (each if isinstance(each, Type) else UNKNOWN for each in type.arguments)
            return found._replace(arguments=tuple(self._of_type(each, depth + 1) for each in types))
        return found or (None if type.is_unseen else type)


def _inwards(scope: Scope | None) -> list[Scope]:
    """The scopes around a place, and the project's namespaces that they use."""
    return [*_inwards(scope.parent), *scope.used, scope] if scope else []
