"""Name lookup, and the resolution of what it finds."""

from cuda_ls.cuda import cooperation
from cuda_ls.sema.arithmetic import converted
from cuda_ls.sema.classes import class_type
from cuda_ls.sema.context import MAX_DEPTH, Context
from cuda_ls.sema.entities import Class, Declared, Initializer, Variable
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.templates import arguments_of, bind, by_parameter, with_defaults
from cuda_ls.sema.types import INT, UNKNOWN, Constant, Enumeration, Type, TypeKind, argument_key
from cuda_ls.syntax import tree

_MAX_INSTANCES = 256
_LIBRARY_NAMESPACES = (cooperation.NAMESPACE, "wmma")


def find(context: Context, name: tree.Name) -> Entity | None:
    """The declaration that a name refers to, through any `using`. `UNKNOWN` within an unseen type."""
    found = _find_as_written(context, name)
    if isinstance(found, Declared) and isinstance(found.node, tree.Using):
        inside = context.elsewhere(found.item, found.scope)
        return find(inside, found.node.target) if context.depth < MAX_DEPTH else UNKNOWN
    return found


def _find_as_written(context: Context, name: tree.Name) -> Entity | None:
    if name.scope is None:
        return context.scope.find(name.name)
    if not name.scope.name:
        return context.scope.outermost.member(name.name)
    owner = lookup(context, name.scope)
    if scope := members_of(owner):
        return scope.member(name.name)
    is_library = isinstance(owner, Type) and owner.name in _LIBRARY_NAMESPACES  # Through an alias.
    return None if owner is None or is_library else UNKNOWN


def members_of(entity: Entity | None) -> Scope | None:
    if isinstance(entity, Type):
        return entity.members
    return entity if isinstance(entity, Scope) else None


def lookup(context: Context, name: tree.Name) -> Entity | None:
    found = context.scope.find(name.name) if name.scope is None else _find_as_written(context, name)
    if type(found) is not Declared and type(found) is not Class:
        return found
    if isinstance(found, Declared) and isinstance(found.node, tree.Using):
        return resolve(context, find(context, name), name)
    return resolve(context, found, name)


def resolve(context: Context, entity: Entity | None, name: tree.Name | None = None) -> Entity | None:
    """A class or a typedef becomes a type, an enumerator a constant, and a global a variable.

    `name` is the use, for its template arguments.
    """
    if not isinstance(entity, (Declared, Class)):
        return entity
    if context.depth > MAX_DEPTH:
        return UNKNOWN
    written = arguments_of(context, name) if name and name.arguments is not None else None
    if isinstance(entity, Class):
        return (
            entity.injected if entity.injected and written is None else class_type(context, entity, written)
        )
    node = entity.node
    if isinstance(node, (tree.Alias, tree.VariableDecl)) and node.template:
        given = by_parameter(node.template, written or ())
        arguments = with_defaults(context, node.template, given, entity.item, entity.scope)
        key = tuple(map(argument_key, arguments))
        instances = entity.instances = entity.instances or {}
        if key not in instances and len(instances) < _MAX_INSTANCES:
            instances[key] = UNKNOWN
            scope = bind(node.template, arguments, entity.scope)
            instances[key] = _resolve(context.elsewhere(entity.item, scope), entity)
        return instances.get(key, UNKNOWN)
    if entity.resolved is None:
        entity.resolved = UNKNOWN  # What a definition that refers to itself sees.
        entity.resolved = _resolve(context.elsewhere(entity.item, entity.scope), entity)
    return entity.resolved


def _resolve(context: Context, entity: Declared) -> Entity:
    node = entity.node
    if isinstance(node, tree.Alias):
        target = lookup(context, node.type) if isinstance(node.type, tree.Name) else None
        if isinstance(target, Scope):
            return target
        # `typedef something::unseen half;` means the library's type of that name.
        return (
            context.type_of(node.type)
            if target is not UNKNOWN
            else library_type(node.name, context.item.macros.platform) or UNKNOWN
        )
    if isinstance(node, tree.VariableDecl):
        return variable_of(context, node, is_local=False)
    if isinstance(node, tree.Using):
        return lookup(context, node.target) or UNKNOWN
    if entity.enumerator is None:
        return enum_type(context, node, entity)
    return _enumerator(context, node, entity.enumerator, entity.enum)


def variable_of(context: Context, node: tree.VariableDecl, is_local: bool = True) -> Variable:
    initializer = Initializer(node.initial, context.item, context.scope) if node.initial else None
    type = context.declared_type(node)
    return Variable(type, context.site(node), node, is_local, initializer, scope=context.scope)


def enum_type(context: Context, node: tree.Enum, declared: Declared | None = None) -> Type:
    underlying = context.type_of(node.base) if node.base else INT if node.is_scoped else None
    name = node.name.name if node.name else "enum"
    type = Type(TypeKind.ENUM, name, underlying.size if underlying else 4, key=f"{name}@{id(node)}")
    scope = Scope(context.scope)
    for position, (enumerator, _) in enumerate(node.members):
        scope.names[enumerator.name] = Declared(node, context.item, scope, position, declared)
    type.enumeration = Enumeration(scope, underlying, node.is_scoped)
    return type


def _enumerator(context: Context, node: tree.Enum, position: int, enum: Declared | None) -> Constant:
    """It counts on from the nearest one before it that has an initialiser."""
    type = resolve(context, enum)
    type = type if isinstance(type, Type) and type.enumeration else INT
    for earlier in range(position, -1, -1):
        if initial := node.members[earlier][1]:
            first = context.integer(initial)
            value = None if first is None else first + position - earlier
            return converted(Constant(type, value), type) or Constant(type, None)
    return Constant(type, position)
