"""Expressions that name something: variables, members, elements and what a pointer leads to."""

from zlib import crc32

from cuda_ls.cuda.statuses import family_of_constant
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import INT32, POINTER, UINT32
from cuda_ls.lower import code, storage, unseen
from cuda_ls.lower.conversions import as_index, as_scalar
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import constructed
from cuda_ls.lower.layouts import field_of, is_number
from cuda_ls.lower.operands import (
    Named,
    Operand,
    Unsupported,
    address_of,
    after,
    effects_of,
    in_memory,
    load,
    number,
    part_of,
    rvalue,
    unseen_value,
)
from cuda_ls.lower.parameters import this_object
from cuda_ls.lower.pointers import moved, somewhere_in
from cuda_ls.sema.calls import member_named, methods_for
from cuda_ls.sema.constexpr import Interpreter
from cuda_ls.sema.entities import Field, Instance, Overloads, Variable
from cuda_ls.sema.expressions import field_name
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.overloads import instances_named
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.templates import parameter_types
from cuda_ls.sema.types import (
    BOOL,
    INT,
    UNKNOWN,
    UNSIGNED,
    VOID,
    Address,
    Constant,
    Signature,
    TypeKind,
    opaque,
    pointer_to,
)
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_THREAD_VARIABLES = {
    "threadIdx": Primitive.THREAD_INDEX,
    "blockIdx": Primitive.BLOCK_INDEX,
    "blockDim": Primitive.BLOCK_SIZE,
    "gridDim": Primitive.GRID_SIZE,
}
_PREDEFINED_TEXTS = ("__FILE__", "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")
_KEYWORDS = {
    "true": (BOOL, 1),
    "false": (BOOL, 0),
    "nullptr": (pointer_to(VOID), 0),
    "NULL": (pointer_to(VOID), 0),
}
"""They are names where the grammar took `T x(n, false);` for a function."""
_AXES = ("x", "y", "z")


class Misparsed(Exception):
    """The grammar read `a < b && c >= d` as a template with arguments. The whole expression is read again."""

    def __init__(self, frame: Frame, name: tree.Name) -> None:
        end = name.arguments[0].start if name.arguments else name.end
        self.offset = frame.context.item.parsed.expansion.text.rindex("<", name.start, end)


def name(frame: Frame, node: tree.Name) -> Operand:
    entity = frame.context.lookup(node)
    if node.arguments and _takes_no_arguments(entity):
        raise Misparsed(frame, node)
    if isinstance(entity, Variable):
        return variable(frame, entity, frame.site(node))
    return _undeclared(frame, node) if entity is None else _entity(frame, entity, node, frame.site(node))


def _takes_no_arguments(entity: Entity | None) -> bool:
    if isinstance(entity, Variable):
        return entity.node is None or not entity.node.template
    return isinstance(entity, (Field, Constant))


def _entity(frame: Frame, entity: Entity | None, node: tree.Name, site: Site | None) -> Operand:
    if isinstance(entity, Variable):
        return variable(frame, entity, site)
    if isinstance(entity, Address) and isinstance(entity.function, Instance):
        return _function(frame, [entity.function], site)
    if isinstance(entity, Constant):
        return _constant(entity, node.name, site)
    if isinstance(entity, Overloads):
        return _function(frame, instances_named(frame.context, entity, node), site)
    if isinstance(entity, Field) and (this := this_object(frame)):
        return field(this, node.name, site)
    unknown = unseen_value(f"`{node.name}` is unseen", site)
    unknown.is_lvalue = True
    return unknown


def _constant(constant: Constant, name: str, site: Site | None) -> Operand:
    type = constant.type if is_number(constant.type) else UNKNOWN
    if isinstance(constant.value, (int, float)) and type is not UNKNOWN:
        return number(type, constant.value, site)
    return unseen_value(f"the value of `{name}` is unknown", site, type.unqualified)


def variable(frame: Frame, entity: Variable, site: Site | None) -> Operand:
    place = frame.places.get(entity)
    may_be_constant = entity.initializer and entity.type.qualifiers and entity.type.is_arithmetic
    if place and not may_be_constant:
        return place.at(site)
    known = Interpreter(frame.context).value_of(entity) if may_be_constant else None
    if place is None and (entity in frame.side.shared.statics or not entity.is_local):
        place = storage.static_place(frame, entity)
    if known and isinstance(known.value, (int, float)):
        value = number(entity.type, known.value, site).value
        return Operand(entity.type, site, value, place.address if place else None, is_lvalue=True)
    if place is None:
        raise Unsupported(f"`{entity.site.text}` is out of reach")
    return place.at(site)


def _undeclared(frame: Frame, node: tree.Name) -> Operand:
    site = frame.site(node)
    if node.name in _THREAD_VARIABLES:
        axes = [_thread_variable(node.name, axis, site) for axis in range(len(_AXES))]
        return constructed(frame, library_type("dim3") or UNKNOWN, axes, site)
    if node.name in _KEYWORDS:
        return number(*_KEYWORDS[node.name], site)
    if node.name == "__LINE__":
        span = frame.context.site(node).span
        return number(INT, frame.context.item.file.source.line_of(span.start) + 1, site)
    if node.name in _PREDEFINED_TEXTS:
        return storage.text(frame, node.name, None, site)
    if known := frame.context.evaluate(node):
        return _constant(known, node.name, site)
    if family := family_of_constant(node.name):
        # All that code can rely on is that errors differ from success, and from each other.
        return number(
            library_type(family.types[0]) or UNKNOWN, crc32(node.name.encode()) >> 2 | 1 << 20, site
        )
    return unseen_value(f"`{node.name}` is unseen", site)


def _thread_variable(name: str, axis: int, site: Site | None) -> Operand:
    value = ir.Intrinsic(UINT32, _THREAD_VARIABLES[name], [ir.Constant(INT32, axis)], site=site)
    return rvalue(UNSIGNED, value, site)


def _function(frame: Frame, instances: list[Instance], site: Site | None) -> Operand:
    defined = [each for each in instances if UNKNOWN not in each.arguments] or instances
    type = opaque("function")
    if len(defined) != 1 or UNKNOWN in defined[0].arguments:
        return Named(pointer_to(type), site, instances=defined)
    (only,) = defined
    type.signature = lambda: Signature(frame.return_type(only), parameter_types(frame.context, only))
    return Named(
        pointer_to(type), site, ir.Address(POINTER, frame.function(only), site=site), instances=defined
    )


def owner_of(frame: Frame, node: tree.Member) -> Operand:
    """What stands before the `.`, or what the pointer before the `->` leads to."""
    owner = frame.expression(node.owner)
    if not node.through_pointer:
        return owner
    for _ in range(4):
        if arrows := methods_for(frame.context, owner.typed, "operator->", (), []):
            owner = frame.invoke(arrows[0], owner, [], owner.site)
    return dereference(frame, owner, owner.site)


def member(frame: Frame, node: tree.Member) -> Operand:
    site, base = frame.site(node), node.owner
    is_built_in = isinstance(base, tree.Name) and base.name in _THREAD_VARIABLES
    if (
        isinstance(base, tree.Name)
        and is_built_in
        and node.name.name in _AXES
        and not frame.context.lookup(base)
    ):
        if node.name.arguments:
            raise Misparsed(frame, node.name)
        return _thread_variable(base.name, _AXES.index(node.name.name), site)
    return member_of(frame, owner_of(frame, node), node.name, site)


def member_of(frame: Frame, owner: Operand, name: tree.Name, site: Site | None) -> Operand:
    if owner.type.kind is TypeKind.ARRAY and name.name.isdecimal():  # A structured binding.
        return subscript(frame, owner, number(UNSIGNED, int(name.name), site), site)
    own = field_name(owner.type, name)
    entity = member_named(owner.type, own)
    if name.arguments and field_of(owner.type, own):
        raise Misparsed(frame, name)
    if entity is None or isinstance(entity, Field):
        return field(owner, own, site)
    return after(effects_of(owner), _entity(frame, resolve(frame.context, entity, name), name, site))


def field(owner: Operand, name: str, site: Site | None) -> Operand:
    part = field_of(owner.type, name)
    if part is None:
        reason = unseen.why_unknown(owner) if owner.type.is_unseen else f"`{owner.type}::{name}` is unseen"
        unknown = unseen.Unseen(reason, site)
        unknown.reads(owner)
        result = unknown.result(UNKNOWN)
        result.is_lvalue = True
        return result
    found = part_of(owner, part, site)
    if part.type.kind is TypeKind.REFERENCE:
        return in_memory(part.type.value_type, load(found), site)
    declared = member_named(owner.type, name)
    if isinstance(declared, Field) and "mutable" in declared.node.attributes:
        found.type = part.type
    return found


def dereference(frame: Frame, pointer: Operand, site: Site | None) -> Operand:
    pointer = as_scalar(frame, pointer)
    element = pointer.type.inner
    if element is None:
        return _within_unseen([pointer], site)
    if element.signature or isinstance(pointer, Named):
        return pointer
    address = load(pointer)
    if element.is_unseen:
        address = somewhere_in(address, [], element, site)
    return in_memory(element, address, site)


def _within_unseen(operands: list[Operand], site: Site | None) -> Operand:
    """An element of what may be a pointer or a container, so it may be in any memory that has escaped."""
    if not operands[0].type.is_unseen:
        raise Unsupported(f"`{operands[0].type}` is no pointer")
    access = unseen.Unseen(unseen.why_unknown(operands[0]), site, ir.Effect.ESCAPED)
    for operand in operands:
        access.reads(operand)
    result = access.result(UNKNOWN)
    result.is_lvalue = True
    return result


def subscript(frame: Frame, base: Operand, index: Operand, site: Site | None) -> Operand:
    if base.type.is_integer and index.type.inner:
        base, index = index, base
    extent = base.type.length if base.type.kind is TypeKind.ARRAY else None
    base = as_scalar(frame, base)
    element = base.type.inner
    if element is None:
        return _within_unseen([base, index], site)
    return in_memory(element, moved(load(base), as_index(frame, index), element, site, extent=extent), site)


def address(operand: Operand, site: Site | None) -> Operand:
    """`&operand`"""
    if isinstance(operand, Named):
        return operand
    return rvalue(pointer_to(operand.type), code.cast(address_of(operand), POINTER), site)
