"""Declarations within a function."""

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.cuda.host_library import DEVICE_GUARD
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.symbolic import BufferKind
from cuda_ls.flow.values import Braced, Operand, Value, unknown_value
from cuda_ls.flow.walk.conversions import null
from cuda_ls.flow.walk.core import Walk, walks
from cuda_ls.flow.walk.expressions import note_stored
from cuda_ls.flow.walk.functions import add_variable
from cuda_ls.flow.walk.invocation import construct, initialize
from cuda_ls.flow.walk.names import buffer_of, declared_type, typed
from cuda_ls.flow.walk.tensors import note_kept
from cuda_ls.sema.declarations import declare
from cuda_ls.sema.deduction import deduce_auto
from cuda_ls.sema.definitions import definitions, generic_instance, methods_of
from cuda_ls.sema.entities import Class, Initializer, is_constant
from cuda_ls.sema.scopes import AMBIGUOUS
from cuda_ls.sema.type_names import is_deduced
from cuda_ls.sema.types import UNKNOWN, Constant, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def _declaration(walk: Walk, node: tree.Node) -> None:
    declare(node, walk.item, walk.scope)


for _kind in (tree.Alias, tree.Enum, tree.Using):
    walks(_kind)(_declaration)


@walks(tree.Record)
def _local_class(walk: Walk, node: tree.Record) -> None:
    """Its methods are checked with the function, whether or not we see them called."""
    declared = declare(node, walk.item, walk.scope)
    methods = list(methods_of(declared)) if isinstance(declared, Class) else []
    methods += definitions([node], walk.item, walk.scope, {method.node for method in methods})
    walk.summary.referenced += [
        generic_instance(method)
        for method in methods
        if method.node.body and (method.runs_on_device if walk.on_device else method.runs_on_host)
    ]


@walks(tree.VariableDecl)
def _variable(walk: Walk, node: tree.VariableDecl) -> None:
    type, site = declared_type(walk, node), walk.site(node)
    statement = walk.statement
    source = walk.forwarded(node.initial) if node.initial else None
    walk.statement = statement
    if (
        source
        and isinstance(braced := source.value.meaning, Braced)
        and is_deduced(type)
        and len(braced.operands) == 1
    ):
        source = braced.operands[0]
    is_auto = type is UNKNOWN
    if source and is_deduced(type):
        type = _deduced(walk, node, type, source.value)
    if DEVICE_GUARD.fullmatch(type.name):
        walk.act(ActionKind.GUARDS_DEVICE, type.name, site)
    elif walk.on_device and isinstance(node.type, tree.Name):
        walk.note_library_name(node.type)
    if type.kind is TypeKind.REFERENCE:
        _bind_reference(walk, node, type.value_type, source)
        return
    value = _initial_value(walk, type, source, site)
    earlier = walk.scope.names.get(node.name)
    if isinstance(earlier, StoredVariable) and earlier.type.key == type.key:  # Two `#if` branches declare it.
        earlier.constant = None
        walk.write(earlier.place, value)
        return
    variable = add_variable(
        walk,
        node,
        type,
        buffer_of(node, type, site, MemorySpace.UNKNOWN if walk.on_device else MemorySpace.HOST),
    )
    if node.initial and is_constant(node):
        variable.initializer = Initializer(node.initial, walk.item, walk.scope)
        walk.summary.scopes_with_constants.add(walk.scope)
    _note_declaration(walk, node, variable, value, source)
    if is_auto and source and source.value.operation and not source.value.operation.has_double_input:
        variable.type = UNKNOWN  # The author never asked for a double.
    if earlier is not None:
        walk.consume(value)
        walk.scope.names[node.name] = AMBIGUOUS
    else:
        _store(walk, node, variable, type, value)


def _initial_value(walk: Walk, type: Type, source: Operand | None, site: Site) -> Value:
    if source and isinstance(braced := source.value.meaning, Braced) and braced.in_parentheses:
        return construct(walk, type, braced.operands, source.site)
    if source:
        return initialize(walk, source, type)
    if type.kind is TypeKind.POINTER:
        return null(type)
    return construct(walk, type, [], site) if type.record or type.is_sequence else unknown_value(type)


def _note_declaration(
    walk: Walk, node: tree.VariableDecl, variable: StoredVariable, value: Value, source: Operand | None
) -> None:
    type, site, statement = variable.type, variable.site, walk.statement
    if source:
        note_kept(walk, value, source)
        declared = Operand(Value(type, place=variable.place), site)
        for observer in walk.observers:
            observer.on_initialization(walk, declared, value)
    if type.contained and type.name != "vector" and type.name.endswith("vector"):
        walk.act(ActionKind.OWNS_DEVICE_MEMORY, type.name, site)
    if walk.on_device and type.is_integer and statement:
        locals = walk.summary.locals
        locals[-1] = locals[-1]._replace(initial=value.integer, statement=walk.site(statement))
    if any("maybe_unused" in name or "unused" in text for name, text in node.attributes.items()):
        walk.consume(value)


def _store(walk: Walk, node: tree.VariableDecl, variable: StoredVariable, type: Type, value: Value) -> None:
    """Give a new variable its first value."""
    site = variable.site
    if is_constant(node) and value.fixed and value.real is not None:
        variable.constant = Value(
            type, value.integer, value.number, fixed=True, statuses=value.statuses, meaning=value.meaning
        )
        variable.value = Constant(type, value.number if value.constant is None else value.constant)
        variable.is_evaluated = True
    elif "static" in node.attributes and not is_constant(node):  # It keeps its value from the last call.
        variable.place.root.is_shared = True
        walk.consume(value)
        if (
            variable.buffer
            and variable.buffer.kind is BufferKind.OBJECT
            and variable.buffer.home is MemorySpace.HOST
        ):
            variable.buffer.kind = BufferKind.STATIC
    elif type.kind is TypeKind.REAL:
        variable.place.root.is_shared = "volatile" in node.attributes or "__shared__" in node.attributes
        walk.write_real(variable.place, value)
    else:
        note_stored(walk, value, Operand(value, site))
        walk.write(variable.place, value)
        if type.record and type.record.scope:
            walk.to_destroy.append(variable)


def _deduced(walk: Walk, node: tree.VariableDecl, declared: Type, value: Value) -> Type:
    """The walk may know an initialiser's type where `sema` does not, so it passes that on."""
    return declared if declared.kind is TypeKind.ARRAY else deduce_auto(walk.sema, node.type, typed(value))


def _bind_reference(walk: Walk, node: tree.VariableDecl, type: Type, source: Operand | None) -> None:
    variable = add_variable(walk, node, type, None)
    if source is None:
        return
    walk.tie(type, source.value.type)
    if source.value.place and (source.value.type.key == type.key or type.kind is TypeKind.OPAQUE):
        variable.place, variable.owns_storage = source.value.place, False
        if source.value.access:
            source.value.access.mode = AccessMode.ADDRESS
        variable.buffer = (
            source.value.pointer.buffer if type.kind is TypeKind.ARRAY and source.value.pointer else None
        )
    else:
        walk.write(variable.place, initialize(walk, source, type))
