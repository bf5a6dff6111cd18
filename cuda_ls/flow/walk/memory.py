"""Expressions that name storage: variables, members, elements and addresses."""

from cuda_ls.cuda import maths
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.cuda.host_library import DEFAULT_POLICIES, DEFAULT_POLICY
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind, Indexing
from cuda_ls.flow.marks import Tiny
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.summary import Local
from cuda_ls.flow.symbolic import (
    LENGTH,
    THREAD_SYMBOLS,
    TRAIT,
    ZERO,
    Buffer,
    BufferKind,
    Place,
    Pointer,
    Selector,
    Symbol,
    SymInt,
    bytes_of,
)
from cuda_ls.flow.values import UnseenConstant, Value, unknown_value
from cuda_ls.flow.walk.accesses import accessed
from cuda_ls.flow.walk.conversions import scaled
from cuda_ls.flow.walk.core import Walk, walks
from cuda_ls.flow.walk.names import lookup, value_of_constant, with_storage
from cuda_ls.sema import types
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.entities import Class, Declared, Field, Overloads
from cuda_ls.sema.expressions import field_name
from cuda_ls.sema.library_names import library_constant
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.overloads import instances_named
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.traits import trait_value
from cuda_ls.sema.types import SIZE_T, UNKNOWN, Constant, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_HOLDER_HOMES = {
    "vector": MemorySpace.HOST,
    "host_vector": MemorySpace.HOST,
    "device_vector": MemorySpace.DEVICE,
    "universal_vector": MemorySpace.MANAGED,
}


@walks(tree.Name)
def _name(walk: Walk, node: tree.Name) -> Value:
    return value_of(walk, lookup(walk, node), node)


def value_of(walk: Walk, entity: Entity | None, node: tree.Name) -> Value:
    if isinstance(entity, StoredVariable):
        return _variable(walk, entity, node)
    if isinstance(entity, Constant):
        return value_of_constant(entity)
    if isinstance(entity, Field):
        site = walk.site(node)
        return accessed(walk, member(walk, Value(entity.owner, place=walk.this), node.name, site), site)
    if isinstance(entity, Overloads):
        return _function_address(walk, entity, node)
    if entity is None:
        return _undeclared(walk, node)
    return (
        unknown_value(UNKNOWN) if entity is UNKNOWN or not isinstance(entity, Type) else Value(meaning=entity)
    )


def _variable(walk: Walk, variable: StoredVariable, node: tree.Name) -> Value:
    if walk.outside_deferred is not None:
        variable.place.root.is_shared = True
    if variable.constant:
        return variable.constant
    if (
        not variable.is_local
        and walk.on_device
        and variable.buffer
        and variable.buffer.home is not MemorySpace.HOST
    ):
        shared = variable.buffer if variable.buffer.home is MemorySpace.SHARED else None
        walk.summary.device_globals.append(
            Local(node.name, variable.type, variable.site, False, True, shared)
        )
    value = load(walk, variable.place, variable.type, variable.buffer)
    root = variable.place.root
    if not variable.is_local:
        for observer in walk.observers:
            observer.on_global(walk, variable, variable.buffer, node)
    elif (
        variable.owns_storage
        and not root.is_shared
        and not (root.storage and root.storage.home is MemorySpace.SHARED)
    ):
        return value
    return accessed(walk, value, walk.site(node))


def load(walk: Walk, place: Place, type: Type, buffer: Buffer | None = None) -> Value:
    if type.kind is TypeKind.ARRAY:
        return Value(type, pointer=Pointer(place, ZERO, buffer, type.inner), place=place)
    if type.kind is TypeKind.REAL:
        known = None if place.steps or place.root.is_shared else walk.state.store.get(place.root)
        if known is None:
            return Value(type, place=place)
        return Value(
            type, number=known.number if walk.on_device else None, place=place, meaning=known.meaning
        )
    return walk.read(place, type)


def _function_address(walk: Walk, overloads: Overloads, node: tree.Name) -> Value:
    instances = instances_named(walk.sema, overloads, node)
    walk.summary.referenced += instances
    return Value(meaning=instances[0] if len(instances) == 1 else overloads)


def _undeclared(walk: Walk, node: tree.Name) -> Value:
    name = node.name
    if name in THREAD_SYMBOLS:
        if not walk.on_device:
            walk.note_library_name(node)
        return Value(library_type("dim3") or UNKNOWN, identity=THREAD_SYMBOLS[name])
    if name == THIS:  # We cannot see its class.
        return Value(types.pointer_to(UNKNOWN))
    if constant := library_constant(name):
        return _library_constant(walk, constant, node)
    if node.scope is None and (library := library_type(name, walk.item.macros.platform)):
        return Value(meaning=library)
    walk.summary.free_names.add(name)
    if node.scope and node.qualified in DEFAULT_POLICIES:
        return Value(meaning=UnseenConstant(DEFAULT_POLICY))
    if node.scope or node.arguments:
        walk.note_library_name(node)
        return _trait(walk, node)
    if name not in walk.cache.unseen_constants:
        walk.cache.unseen_constants[name] = Symbol(name, is_input=True)
    value = walk.read(Place(walk.cache.unseen_constants[name]), UNKNOWN)
    value.meaning = UnseenConstant(name)
    return value


def _library_constant(walk: Walk, constant: Constant, node: tree.Name) -> Value:
    value, site = value_of_constant(constant), walk.site(node)
    if node.name in maths.SMALLEST:
        value.meaning = Tiny(site, constant.type.name)
    if constant.type.is_double:
        value.type = constant.type.at(None, site)
        walk.note_double_name(site)
    return value


def _trait(walk: Walk, node: tree.Name) -> Value:
    """`std::is_same<T, float>::value`, or some other constant of a library."""
    if known := trait_value(walk.sema, node):
        return value_of_constant(known)
    trait = node.scope if node.scope and node.name == "value" else node
    return unknown_value(UNKNOWN, Symbol(TRAIT if trait.arguments else ""))


@walks(tree.Member)
def _member(walk: Walk, node: tree.Member) -> Value:
    owner = owner_of(walk, node)
    record, name = owner.type.record, field_name(owner.type, node.name)
    bases = record.bases if record and name not in record.fields else ()
    if any(type.name == "cudaDeviceProp" for type in (owner.type, *bases)):
        walk.note_use(UseKind.FIELD, f"cudaDeviceProp::{node.name.name}", walk.site(node.name))
    scope = owner.type.record.scope if owner.type.record else None
    entity = scope.member(node.name.name) if scope else None
    if isinstance(entity, (Declared, Class)):
        return value_of(walk, with_storage(walk, resolve(walk.sema, entity, node.name)), node.name)
    return member(walk, owner, name, walk.site(node))


def owner_of(walk: Walk, node: tree.Member) -> Value:
    owner = walk.evaluate(node.owner)
    if not node.through_pointer:
        return owner
    return dereference(walk, elements_of(owner, walk.site(node.owner)), walk.site(node))


def member(walk: Walk, owner: Value, name: str, site: Site) -> Value:
    type = field_type(owner.type, name).value_type
    if owner.place is None:
        value = owner.field(name, type)
        return (
            value
            if value.type is type or type is UNKNOWN or value.type is not UNKNOWN
            else unknown_value(type)
        )
    if owner.type.record and owner.type.record.is_union:
        walk.state.forget(owner.place)
    # An array of one at a struct's end stands for an array of any length.
    is_bounded = type.kind is TypeKind.ARRAY and (type.bound is not None or (type.length or 0) > 1)
    place = owner.place.then(name)
    value = load(
        walk,
        place,
        type,
        Buffer(bytes_of(type), MemorySpace.UNKNOWN, site, BufferKind.ARRAY) if is_bounded else None,
    )
    if access := owner.access:
        access.place, access.type, access.site = place, type, site
        if type.kind is TypeKind.ARRAY:
            access.mode = AccessMode.ADDRESS
        else:
            value = value.copy()
            value.access = access
    return value


def field_type(owner: Type, name: str) -> Type:
    return (owner.record and owner.record.field_type(name)) or UNKNOWN


def elements_of(value: Value, site: Site) -> Value:
    """A pointer to the elements of a container or smart pointer; any other value itself."""
    element = value.type.contained
    if element is None:
        return value
    data = value.field("data", types.pointer_to(element))
    if data.pointer is None:
        return unknown_value(types.pointer_to(element))
    buffer = data.pointer.buffer
    if value.type.is_sequence:
        count = value.field(LENGTH, SIZE_T).integer
        buffer = Buffer(
            count.plain * bytes_of(element) if count else None,
            home_of_holder(value.type),
            site,
            BufferKind.CONTAINER,
        )
        data.pointer.target.root.storage = data.pointer.target.root.storage or buffer
        name_holder(value, data.pointer)
    type = types.proxy_to(element) if value.type.name.startswith("device_") else types.pointer_to(element)
    return Value(type, pointer=data.pointer._replace(buffer=buffer, element=element))


def name_holder(holder: Value, data: Pointer) -> None:
    """Keep the type of a container whose memory space is unknown: the settings may list it as pinned."""
    root = data.target.root
    if root.storage and root.storage.home is MemorySpace.UNKNOWN:
        variable = holder.place.root if holder.place else None
        is_local = (
            variable
            and variable.storage
            and variable.storage.kind is BufferKind.OBJECT
            and not variable.is_input
        )
        root.storage.allocator, root.storage.kind = (
            holder.type.key,
            BufferKind.SCOPED if is_local else BufferKind.CONTAINER,
        )


def home_of_holder(type: Type) -> MemorySpace:
    """An allocator of the user's own may put the elements anywhere."""
    return (
        _HOLDER_HOMES.get(type.name, MemorySpace.UNKNOWN) if len(type.arguments) == 1 else MemorySpace.UNKNOWN
    )


def dereference(walk: Walk, value: Value, site: Site | None = None) -> Value:
    """What a pointer points to. Pass a site if the program reads it there, so that this is recorded."""
    type, pointer = value.type.inner or UNKNOWN, value.pointer
    place = pointer.pointee if pointer else None
    if pointer is None or place is None:
        return unknown_value(type)
    if type.kind is TypeKind.ARRAY:  # A row stays within the whole array's bounds.
        return Value(type, pointer=pointer._replace(element=type.inner), place=place)
    loaded = load(walk, place, type)
    if site and value.type.name == types.PROXY and not walk.on_device:
        walk.act(ActionKind.WAITS, "", site)  # Thrust copies the element.
        walk.keep(value)
        return loaded
    return accessed(walk, loaded, site) if site and value.constant != 0 else loaded


def element_address(walk: Walk, base: Value, base_site: Site, index: SymInt | None, site: Site) -> Value:
    base = elements_of(base, base_site)
    if base.pointer is None:
        return unknown_value(base.type.decayed if base.type.inner else UNKNOWN)
    guards, buffer = walk.state.guards, base.pointer.buffer
    if (buffer and buffer.home is MemorySpace.SHARED) or (
        index and any(index == guard.bounded for guard in guards)
    ):
        walk.summary.indexings.append(Indexing(base.pointer, index, site, guards))
    return Value(base.type.decayed, pointer=scaled(base.pointer, base.type.inner, index))


def address_of(walk: Walk, node: tree.Node) -> Value:
    if isinstance(node, tree.Index):
        base = walk.evaluate(node.base)
        if not base.type.record:
            return element_address(
                walk, base, walk.site(node.base), walk.evaluate(node.index).integer, walk.site(node)
            )
    buffer = None
    if isinstance(node, tree.Name) and isinstance(variable := lookup(walk, node), StoredVariable):
        buffer = variable.buffer
        value = _variable(walk, variable, node)
        walk.consume(value)
        value = Value(variable.type, place=variable.place) if variable.constant else value
    else:
        value = walk.evaluate(node)
    if value.place is None:
        return Value(types.pointer_to(value.type), meaning=value.meaning)
    value.place.root.is_shared = True
    return pointer_at(value, buffer)


def pointer_at(value: Value, buffer: Buffer | None = None) -> Value:
    """The address of a value that has a place."""
    assert value.place
    root, steps = value.place
    if value.access:
        value.access.mode = AccessMode.ADDRESS
    if value.type.kind is TypeKind.ARRAY and value.pointer:
        return Value(types.pointer_to(value.type), pointer=value.pointer._replace(element=value.type))
    last: Selector | None = steps[-1] if steps else None
    if isinstance(last, SymInt):
        pointer = Pointer(Place(root, steps[:-1]), last, buffer, value.type)
    else:
        pointer = Pointer(value.place, ZERO, buffer, value.type, is_object=True)
    return Value(types.pointer_to(value.type), pointer=pointer)


def forget_pointee(walk: Walk, pointer: Pointer) -> None:
    """Its memory may be overwritten. Plain data is not tracked until something stores into it."""
    element = pointer.element.element if pointer.element else UNKNOWN
    if element.kind is not TypeKind.REAL:
        walk.state.forget(pointer.target)
