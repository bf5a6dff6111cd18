"""What `sema` says of names, types and calls, with storage for the variables."""

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.symbolic import Buffer, BufferKind, Place, Symbol, bytes_of, length_of
from cuda_ls.flow.values import Operand, UnseenConstant, Value, integer, unknown_value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema import overloads, type_names
from cuda_ls.sema.arithmetic import converted
from cuda_ls.sema.context import MAX_DEPTH, Typed
from cuda_ls.sema.entities import Instance, Overloads, Variable, is_constant
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.types import UNKNOWN, Argument, Constant, Type, TypeKind, array_of
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE

_HOMES = {
    "__shared__": MemorySpace.SHARED,
    "__constant__": MemorySpace.CONSTANT,
    "__managed__": MemorySpace.MANAGED,
    "__device__": MemorySpace.DEVICE,
}


def lookup(walk: Walk, name: tree.Name) -> Entity | None:
    return with_storage(walk, walk.sema.lookup(name))


def with_storage(walk: Walk, entity: Entity | None) -> Entity | None:
    """A global becomes a `StoredVariable`, as the locals are."""
    if type(entity) is not Variable:
        return entity
    if entity not in walk.cache.globals:
        _add_global(walk, entity)
    return walk.cache.globals[entity]


def _add_global(walk: Walk, declared: Variable) -> None:
    node, type, site = declared.node, declared.type, declared.site
    symbol = Symbol(node.name if node else "", is_input=True)
    variable = walk.cache.globals[declared] = StoredVariable(type, site, node, False, place=Place(symbol))
    variable.buffer = symbol.storage = buffer_of(node, type, site) if node else None
    if not node or not declared.initializer or walk.depth > MAX_DEPTH:
        return
    initial, item, scope = declared.initializer
    there = walk.elsewhere(item, scope)
    if isinstance(initial, tree.Name) and type.kind is TypeKind.OPAQUE and is_constant(node):
        named = there.evaluate(initial)  # Perhaps an enumerator that we cannot see.
        variable.constant = named if isinstance(named.meaning, UnseenConstant) else None
    elif type.is_arithmetic or type is UNKNOWN:
        value = there.evaluate(tree.Cast(node.start, node.end, node.type, initial))
        variable.type = value.type if type is UNKNOWN else type
        if is_constant(node):
            is_known = value.real is not None or (value.integer and value.integer.sizeofs)
            variable.constant = value if is_known else _of_constant(there.sema.evaluate(initial), type)
        elif value.constant is not None and variable.buffer and variable.buffer.home is MemorySpace.HOST:
            symbol.initial = value.integer


def _of_constant(constant: Constant | None, type: Type) -> Value | None:
    constant = converted(constant, type)
    return value_of_constant(constant) if constant else None


def value_of_constant(constant: Constant) -> Value:
    if isinstance(constant.value, float):
        return Value(constant.type, number=constant.value, fixed=True)
    return (
        unknown_value(constant.type) if constant.integer is None else integer(constant.integer, constant.type)
    )


def buffer_of(
    node: tree.VariableDecl, type: Type, site: Site, default_home: MemorySpace = MemorySpace.HOST
) -> Buffer:
    if UNSEEN_ATTRIBUTE in node.attributes:  # It may stand for `__managed__`.
        default_home = MemorySpace.UNKNOWN
    home = next((home for attribute, home in _HOMES.items() if attribute in node.attributes), default_home)
    if type.kind is not TypeKind.ARRAY:
        return Buffer(bytes_of(type), home, site, BufferKind.OBJECT)
    if home is MemorySpace.SHARED and "extern" in node.attributes:
        return Buffer(None, home, site, BufferKind.DYNAMIC)
    return Buffer(bytes_of(type) if length_of(type) else None, home, site, BufferKind.ARRAY)


def declared_type(walk: Walk, node: tree.VariableDecl) -> Type:
    """`auto` is left for the walk, which may also know the length of an array that is no constant's."""
    type = type_names.declared_type(walk.sema, node, deduces_auto=False)
    if type.bound and type.inner and isinstance(node.type, tree.Derived) and node.type.length:
        length = walk.unevaluated(node.type.length).constant
        return type if length is None or type.kind is not TypeKind.ARRAY else array_of(type.inner, length)
    return type


def typed(value: Value) -> Typed:
    return Typed(value.type, value.place is not None, value.fixed and value.constant == 0)


def choose(
    walk: Walk,
    functions: Overloads,
    given: tuple[Argument, ...],
    arguments: list[Operand],
    this: Value | None = None,
) -> list[Instance]:
    """The best candidates: none if no overload fits, several if we cannot tell."""
    types = [typed(argument.value) for argument in arguments]
    chosen = overloads.choose(walk.sema, functions, given, types, typed(this) if this else None)
    if not walk.on_device:
        return chosen
    # A host function in a doubtful branch is another build's, such as a stand-in for `atomicAdd`.
    return [
        instance
        for instance in chosen
        if not instance.function.item.uncertain
        or instance.function.may_run_on_device
        or instance.function.is_kernel
    ]
