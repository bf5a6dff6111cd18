"""Declarations of local variables."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import POINTER, UINT64, Space
from cuda_ls.lower import code, places, storage, unseen
from cuda_ls.lower.conversions import convert
from cuda_ls.lower.deduced_types import completed
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import default_initialize, initialize, referred, sole
from cuda_ls.lower.layouts import is_object
from cuda_ls.lower.operands import (
    Braced,
    Operand,
    Unsupported,
    address_of,
    effects_of,
    in_memory,
    load,
    new_variable,
)
from cuda_ls.sema.classes import anonymous_fields
from cuda_ls.sema.entities import Class, Initializer, Variable
from cuda_ls.sema.lookup import find, variable_of
from cuda_ls.sema.type_names import declared_type
from cuda_ls.sema.types import SIZE_T, UNKNOWN, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def local(frame: Frame, node: tree.VariableDecl) -> list[ir.Node]:
    context = frame.context
    if "extern" in node.attributes and storage.space_of(node) is None:
        outer = context.scope.outermost.member(node.name)
        frame.declare(node.name, outer or variable_of(context, node, is_local=False))
        return []
    if _deduces_class(frame, node.type):
        variable = Variable(UNKNOWN, context.site(node), node)
        frame.declare(node.name, variable)
        return _not_understood(frame, variable, node, "the arguments of a class template are not deduced")
    variable = Variable(declared_type(context, node, deduces_auto=False), context.site(node), node)
    earlier = context.scope.names.get(node.name) if frame.is_doubtful else None
    if isinstance(earlier, Variable) and earlier in frame.places and _is_same(earlier.type, variable.type):
        return (
            initialize(frame, frame.places[earlier], frame.expression(node.initial)) if node.initial else []
        )
    frame.declare(node.name, variable)
    variable.scope = context.scope
    variable.is_evaluated = frame.is_doubtful  # Another `#if` branch may give it another value.
    if node.initial:
        variable.initializer = Initializer(node.initial, context.item, context.scope)
    if isinstance(earlier, Variable) and not _is_same(earlier.type, variable.type):
        variable.type = UNKNOWN
    if "static" in node.attributes or storage.space_of(node) is not None:
        return _static(frame, variable, node)
    try:
        statements = _automatic(frame, variable, node)
    except Unsupported as error:
        statements = _not_understood(frame, variable, node, str(error))
    _declare_anonymous_members(frame, variable, node)
    return statements


def _is_same(first: Type, second: Type) -> bool:
    return first.key == second.key and first.kind is not TypeKind.REFERENCE


def _automatic(frame: Frame, variable: Variable, node: tree.VariableDecl) -> list[ir.Node]:
    initial, type = node.initial, variable.type
    if initial is None:
        return define(frame, variable, None)
    may_name_itself = node.name in frame.context.site(initial).expanded and type.size is not None
    if (
        not may_name_itself
        or type.kind is TypeKind.REFERENCE
        or tree.has_auto(node.type)
        or variable not in unseen.variables_in(frame, initial)
    ):
        return define(frame, variable, frame.expression(initial))
    # As in `int *p = malloc(sizeof *p)`.
    site = frame.site(node)
    stored, frame.places[variable] = new_variable(type, node.name, site)
    return [
        ir.Declare(stored, site=site),
        *initialize(frame, frame.places[variable], frame.expression(initial)),
    ]


def _declare_anonymous_members(frame: Frame, whole: Variable, node: tree.VariableDecl) -> None:
    """Those of `union { int i; float f; };` are variables of the block."""
    for member in () if node.name else anonymous_fields(node):
        place = places.field(frame.places[whole], member.name, frame.site(member))
        variable = Variable(place.type, frame.context.site(member), member)
        frame.declare(member.name, variable)
        frame.places[variable] = place


def _deduces_class(frame: Frame, written: tree.Node) -> bool:
    """It is a class template whose arguments are left to be deduced, which we do not do."""
    is_bare = isinstance(written, tree.Name) and written.arguments is None
    named = find(frame.context, written) if isinstance(written, tree.Name) and is_bare else None
    parameters = named.node.template if isinstance(named, Class) and not named.injected else None
    return bool(parameters and not parameters[0].default)


def _not_understood(frame: Frame, variable: Variable, node: tree.VariableDecl, reason: str) -> list[ir.Node]:
    frame.places.pop(variable, None)
    effects = effects_of(unseen.not_understood(frame, node, reason))
    site = frame.site(node)
    made = unseen.Unseen(reason, site).result(variable.type.value_type)
    variable.type = made.type
    return effects + define(frame, variable, made)


def _static(frame: Frame, variable: Variable, node: tree.VariableDecl) -> list[ir.Node]:
    if tree.has_auto(node.type) and node.initial:
        variable.type = completed(frame, variable, frame.expression(node.initial))
    is_computed = node.initial is not None and any(
        isinstance(inner, (tree.Call, tree.New)) for inner in unseen.nodes_in(node.initial)
    )
    mentioned = unseen.variables_in(frame, node.initial) if node.initial else {}
    is_computed |= any(each in frame.places for each in mentioned)
    is_computed &= "constexpr" not in node.attributes and not frame.on_device
    place = storage.static_place(frame, variable, is_initialized=not is_computed)
    return storage.once(frame, variable, place, frame.site(node)) if is_computed else []


def define(frame: Frame, variable: Variable, source: Operand | None) -> list[ir.Node]:
    """Gives a local its storage and its first value."""
    if source:
        variable.type = completed(frame, variable, source)
    type, name = variable.type, variable.node.name if variable.node and not frame.in_prelude else ""
    site = frame.site(variable.node) if variable.node else None
    if type.kind is TypeKind.REFERENCE:
        if source is None:
            raise Unsupported("a reference has no initialiser")
        return _reference(frame, variable, referred(frame, sole(source), type.value_type), name, site)
    if type.kind is TypeKind.ARRAY and type.bound and source is None:
        return _variable_length(frame, variable, name, site)
    if source and source.variable and is_object(type) and source.type.key == type.key:
        # The temporary becomes the variable, which saves a copy as C++ does.
        source.variable.name, source.variable.site = name, site
        frame.places[variable] = in_memory(type, ir.Address(POINTER, source.variable, site=site), site)
        return effects_of(source)
    stored, place = new_variable(type, name, site)
    frame.places[variable] = place
    if is_object(type):
        first = initialize(frame, place, source) if source else default_initialize(frame, place)
        return [ir.Declare(stored, site=site), *first]
    if type.is_unseen and source is None:
        source = Braced(UNKNOWN, site, elements=[])
    return [ir.Declare(stored, convert(frame, source, type) if source else None, site=site)]


def _reference(
    frame: Frame, variable: Variable, bound: Operand, name: str, site: Site | None
) -> list[ir.Node]:
    type = variable.type.value_type
    if bound.variable and bound.value:
        frame.places[variable] = Operand(type, site, bound.value, bound.address, True, bound.variable)
        return []
    pointer = ir.Variable(name, POINTER, POINTER.size, site)
    frame.places[variable] = in_memory(type, code.read(pointer, site), site)
    return [ir.Declare(pointer, address_of(bound), site=site)]


def _variable_length(frame: Frame, variable: Variable, name: str, site: Site | None) -> list[ir.Node]:
    type, written = variable.type, variable.node.type if variable.node else None
    stride = (type.inner or UNKNOWN).size
    address: ir.Expression = ir.Opaque(POINTER, f"the length of `{name}` is unknown", [], [], site=site)
    if isinstance(written, tree.Derived) and written.length and stride and not frame.on_device:
        size = code.times(convert(frame, frame.expression(written.length), SIZE_T), stride, site)
        address = ir.Intrinsic(
            POINTER, Primitive.ALLOCATE, [size, code.constant(UINT64, Space.HOST)], site=site
        )
    return _reference(frame, variable, in_memory(type, address, site), name, site)


def loaded_once(place: Operand, name: str) -> tuple[ir.Node, Operand]:
    """A scalar in memory that does not change, as a register."""
    stored, register = new_variable(place.type, name, place.site)
    return ir.Declare(stored, load(place), site=place.site), register
