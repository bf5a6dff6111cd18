"""From the syntax of a type to the type."""

from cuda_ls.sema.classes import class_type
from cuda_ls.sema.context import Context
from cuda_ls.sema.data_models import builtin_type
from cuda_ls.sema.declarations import tag
from cuda_ls.sema.deduction import deduce_auto
from cuda_ls.sema.entities import Class, Declared, Field, Overloads, Variable
from cuda_ls.sema.library_types import library_instance
from cuda_ls.sema.lookup import enum_type, lookup, resolve
from cuda_ls.sema.overloads import instances_named
from cuda_ls.sema.scopes import Entity, LibraryScope, Scope
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.traits import trait_type, trait_value
from cuda_ls.sema.types import (
    INVALID,
    UNKNOWN,
    Address,
    Argument,
    Pack,
    Signature,
    Type,
    TypeKind,
    array_of,
    opaque,
    pointer_to,
    reference_to,
)
from cuda_ls.syntax import tree
from cuda_ls.syntax.tree import Derivation

TYPE_NODES = (tree.Builtin, tree.Derived, tree.Decltype, tree.Record, tree.Enum)
"""With `Name`, which may be a type too."""


def type_of(context: Context, node: tree.Node) -> Type:
    if isinstance(node, tree.Builtin):
        type = _builtin(context, node)
    elif isinstance(node, tree.Name):
        type = _named(context, node, lookup(context, node))
    elif isinstance(node, tree.Derived):
        type = _derived(context, node)
    elif isinstance(node, tree.Decltype):
        type = _decltype(context, node.operand)
    elif isinstance(node, tree.Record):
        type = _defined_class(context, node)
    elif isinstance(node, tree.Enum):
        type = _defined_enum(context, node)
    else:
        return UNKNOWN
    return type.qualified(node.qualifiers) if node.qualifiers and type is not INVALID else type


def _builtin(context: Context, node: tree.Builtin) -> Type:
    type = builtin_type(node.name, context.item)
    if type is None:
        deduced = context.scope.names.get(node.name)  # `auto`, while it is being deduced.
        return deduced if isinstance(deduced, Type) else UNKNOWN
    if type.is_real:
        site = context.site(node)
        type = type.at(site, site)
        context.listener.on_builtin_type(node, type)
    return type


def _named(context: Context, node: tree.Name, found: Entity | None) -> Type:
    if isinstance(found, Type):
        return found if found.kind is TypeKind.UNKNOWN else found.at(context.site(node))
    if found is not None:
        return UNKNOWN
    if computed := trait_type(context, node):
        return computed
    site = context.site(node)
    if known := library_instance(context, node):
        type = known.at(site, site if known.mentions_double and node.arguments is None else None)
    else:
        # Another library's vector must not pass for the standard one.
        name = node.qualified if node.name == "vector" else node.name
        type = opaque(name, arguments_of(context, node)).at(site)
    context.listener.on_builtin_type(node, type)
    return type


def _derived(context: Context, node: tree.Derived) -> Type:
    if node.kind is Derivation.ELABORATED and isinstance(node.inner, tree.Name) and node.inner.scope is None:
        return _named(
            context, node.inner, resolve(context, context.scope.find(tag(node.inner.name)), node.inner)
        )
    inner = type_of(context, node.inner)
    if inner is INVALID or node.kind is Derivation.ELABORATED:
        return inner
    if node.kind is Derivation.POINTER:
        return pointer_to(inner)
    if node.kind is Derivation.REFERENCE:
        return reference_to(inner, node.is_rvalue)
    if node.kind is Derivation.FUNCTION:
        return _function(context.elsewhere(context.item, context.scope), inner, node)
    length = context.integer(node.length) if node.length else None
    return array_of(
        inner,
        length if length is None or length >= 0 else None,
        context.site(node.length) if node.length else None,
    )


def _function(context: Context, returns: Type, node: tree.Derived) -> Type:
    def signature() -> Signature:
        parameters = node.parameters() if node.parameters else []
        return Signature(returns, [context.type_of(parameter).decayed for parameter in parameters])

    type = opaque("function")
    type.signature = signature
    return type


def _decltype(context: Context, operand: tree.Node) -> Type:
    if isinstance(operand, tree.Name) and isinstance(variable := lookup(context, operand), Variable):
        return variable.type
    typed = context.typed(operand)
    is_name = isinstance(operand, (tree.Name, tree.Member))
    return (
        reference_to(typed.type)
        if typed.is_lvalue and not is_name and typed.type is not UNKNOWN
        else typed.type
    )


def _defined_class(context: Context, node: tree.Record) -> Type:
    """As in `struct S { ... } s;`. All declarators of an anonymous one must get one type."""
    name = tag(node.name.name if node.name else f"at {node.start} of {id(context.item)}")
    known = context.scope.find(name)
    if not (isinstance(known, Class) and known.node is node):
        known = Class(node, context.item, context.scope)
        if node.name is None:
            context.scope.names[name] = known
    return class_type(context, known, None)


def _defined_enum(context: Context, node: tree.Enum) -> Type:
    known = context.scope.find(node.name.name) if node.name else None
    type = resolve(context, known) if isinstance(known, Declared) and known.node is node else None
    return type if isinstance(type, Type) else enum_type(context, node)


def is_deduced(type: Type) -> bool:
    """It is, or may be, `auto` in some form."""
    return type is UNKNOWN or type.inner is UNKNOWN


def declared_type(context: Context, node: tree.VariableDecl, deduces_auto: bool = True) -> Type:
    """An array without a length takes it from its initialiser."""
    type, initial = type_of(context, node.type), node.initial
    if initial and deduces_auto and is_deduced(type):
        is_one = isinstance(initial, tree.Braces) and len(initial.elements) == 1
        single = initial.elements[0] if isinstance(initial, tree.Braces) and is_one else initial
        type = deduce_auto(context, node.type, context.typed(single))
    elif type.inner and type.kind is TypeKind.ARRAY and type.length is None and type.bound is None:
        type = array_of(type.inner, _count(type.inner, initial))
    return type.qualified(tree.CONST) if "constexpr" in node.attributes else type


def _count(element: Type, initial: tree.Node | None) -> int | None:
    if not isinstance(initial, tree.Braces):
        return None
    # Braces may be left out around elements that are aggregates.
    if element.kind in (TypeKind.RECORD, TypeKind.ARRAY, TypeKind.OPAQUE):
        is_braced = initial.elements and all(isinstance(inner, tree.Braces) for inner in initial.elements)
        return initial.length if is_braced else None
    return initial.length or None


def template_argument(context: Context, node: tree.Node) -> Argument:
    if isinstance(node, TYPE_NODES):
        return type_of(context, node)
    if isinstance(node, tree.PackExpansion):
        return _expanded(context, node)
    if isinstance(node, tree.Name):
        found = lookup(context, node)
        if isinstance(found, Pack):
            return found
        if isinstance(found, Type) or (found is None and not trait_value(context, node)):
            constant = context.evaluate(node) if found is None else None
            type = constant or _named(context, node, found)
            return type.qualified(node.qualifiers) if isinstance(type, Type) and type is not INVALID else type
    constant = context.evaluate(node)
    return constant if constant and constant.integer is not None else _function_argument(context, node)


def _function_argument(context: Context, node: tree.Node) -> Argument:
    """Only code that is run gets an instance for each function."""
    name = node.operand if isinstance(node, tree.Unary) and node.operator == "&" else node
    if not isinstance(name, tree.Name) or not isinstance(context.scope.outermost, LibraryScope):
        return UNKNOWN
    found = lookup(context, name)
    instances = instances_named(context, found, name) if isinstance(found, Overloads) else []
    if len(instances) == 1:
        return Address(UNKNOWN, None, instances[0])
    return found if isinstance(found, Address) else UNKNOWN


def _expanded(context: Context, node: tree.PackExpansion) -> Argument:
    """`T*...`: the pattern once for each element of the packs that it names."""
    packs = {name: pack for name in node.names if isinstance(pack := context.scope.find(name), Pack)}
    if len({len(pack.arguments) for pack in packs.values()}) != 1:
        return UNKNOWN
    arguments = []
    for elements in zip(*(pack.arguments for pack in packs.values()), strict=True):
        scope = Scope(context.scope)
        scope.names.update(zip(packs, elements, strict=True))
        arguments.append(template_argument(context.elsewhere(context.item, scope), node.pattern))
    return Pack(tuple(arguments))


def names_type(context: Context, node: tree.Node) -> bool:
    """Whether an operand that may be either, as of `sizeof`, is a type. An undeclared name counts as one."""
    if isinstance(node, tree.Name):
        entity = lookup(context, node)
        return isinstance(entity, Type) or (entity is None and node.name != "this")
    if isinstance(node, tree.Derived) and node.kind is Derivation.ARRAY:
        inner = node.inner
        if isinstance(inner, tree.Name):
            return not isinstance(lookup(context, inner), (Variable, Field))
        return names_type(context, inner)
    return isinstance(node, TYPE_NODES)
