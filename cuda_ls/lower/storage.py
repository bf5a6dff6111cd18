"""Objects that outlive a call: globals, static locals, shared variables and strings."""

from functools import cache

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, Space
from cuda_ls.lower.deduced_types import completed, lacks_length
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import default_initialize, initialize, needs_construction, referred, sole
from cuda_ls.lower.layouts import alignment_of
from cuda_ls.lower.operands import Operand, Text, address_of, in_memory, store
from cuda_ls.lower.spelling import literals_at
from cuda_ls.lower.symbols import linked_name
from cuda_ls.lower.unseen import reason_of
from cuda_ls.sema.classes import requested_alignment
from cuda_ls.sema.entities import Variable
from cuda_ls.sema.expressions import STRING
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.types import ClassScope, TypeKind, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.literals import parse_string

_SPACES = {
    "__shared__": Space.SHARED,
    "__constant__": Space.CONSTANT,
    "__managed__": Space.MANAGED,
    "__device__": Space.GLOBAL,
}
_WIDEST_ACCESS = 16


def space_of(node: tree.VariableDecl) -> Space | None:
    return next((space for word, space in _SPACES.items() if word in node.attributes), None)


def static_place(frame: Frame, variable: Variable, is_initialized: bool = True) -> Operand:
    """Without `is_initialized`, giving it its first value is left to the caller."""
    statics, variable = frame.side.shared.statics, _defined_outside(frame, variable)
    if variable not in statics and variable.initializer and lacks_length(variable.type):
        node, item, scope = variable.initializer
        variable.type = completed(frame, variable, frame.elsewhere(item, scope, None).expression(node))
    if variable not in statics or _has_copy_on_each_side(variable):
        stored = _global(frame, variable, is_initialized)
        type = variable.type
        address: ir.Expression = ir.Address(POINTER, stored)
        if stored.size is None and stored.space is Space.SHARED and not _is_extern(variable):
            address = ir.Opaque(POINTER, f"the size of `{stored.name}` is unknown", [], [], site=stored.site)
        if type.kind is TypeKind.REFERENCE:
            address = ir.Load(POINTER, address)
        statics[variable] = in_memory(type.value_type, address, None)
    return statics[variable]


def _is_extern(variable: Variable) -> bool:
    return variable.node is not None and "extern" in variable.node.attributes


def _has_copy_on_each_side(variable: Variable) -> bool:
    """Device code may use a constant of the host's."""
    return variable.type.is_const and variable.node is not None and space_of(variable.node) is None


def _global(frame: Frame, variable: Variable, is_initialized: bool) -> ir.Global:
    node, type, site = variable.node, variable.type, variable.site
    assert node
    on_device = frame.on_device and (variable.is_local or _has_copy_on_each_side(variable))
    written = space_of(node)
    space = written if written is not None else Space.GLOBAL if on_device else Space.HOST
    is_template = bool(node.template) or ("static" in node.attributes and _is_member(variable))
    key = (variable if variable.is_local or is_template else site.span, node.name, space)
    known = frame.side.shared.globals
    if key not in known:
        is_dynamic = space is Space.SHARED and _is_extern(variable)
        alignment = max(alignment_of(type), _requested_alignment(frame, variable, node))
        size = None if is_dynamic else type.size
        stored = known[key] = ir.Global(node.name, space, size, alignment, site, is_const=type.is_const)
        stored.linked_as = "" if space is Space.SHARED else linked_name(variable)
        stored.is_defined = bool(node.initial) or not (_is_extern(variable) or _is_member(variable))
        stored.is_defined &= not site.item.uncertain or not node.initial
        if is_initialized and space is not Space.SHARED and (node.initial or needs_construction(type)):
            stored.initializer = ir.Function(
                node.name, site, cache(lambda: _initializer(frame, variable, stored))
            )
    return known[key]


def _requested_alignment(frame: Frame, variable: Variable, node: tree.VariableDecl) -> int:
    context = frame.context.elsewhere(variable.site.item, variable.scope or frame.context.scope)
    return requested_alignment(context, node.attributes) or _WIDEST_ACCESS


def _defined_outside(frame: Frame, member: Variable) -> Variable:
    """A static member's definition, such as `int Counter::count = 0;`, if there is one."""
    scope = member.scope
    if not (isinstance(scope, ClassScope) and member.node and not member.initializer):
        return member
    found = resolve(frame.context, scope.find(f"{scope.owner.name}::{member.node.name}"))
    return found if isinstance(found, Variable) and found.type.key == member.type.key else member


def _is_member(variable: Variable) -> bool:
    return isinstance(variable.scope, ClassScope)


def _initializer(frame: Frame, variable: Variable, stored: ir.Global) -> ir.Body:
    site, address = variable.site, ir.Address(POINTER, stored)
    inside = frame.elsewhere(site.item, variable.scope or frame.side.unit.scope, None)
    try:
        return ir.Body([], ir.Block(first_value(inside, variable, address)))
    except MemoryError:
        raise
    except Exception as error:
        return ir.Body([], ir.Opaque(None, reason_of(error, stored.name), [], [address], site=site))


def first_value(frame: Frame, variable: Variable, address: ir.Expression) -> list[ir.Node]:
    type, site = variable.type, variable.site
    if variable.initializer is None:
        return default_initialize(frame, in_memory(type, address, site))
    source = frame.expression(variable.initializer.node)
    if type.kind is TypeKind.REFERENCE:
        bound = address_of(referred(frame, sole(source), type.value_type))
        return [store(in_memory(pointer_to(type.value_type), address, site), bound, site)]
    return initialize(frame, in_memory(type, address, site), source)


def string(frame: Frame, node: tree.Literal) -> Operand:
    own, site = frame.context.site(node), frame.site(node)
    literals = literals_at(own, frame.side.sources)
    return text(frame, literals or own.expanded, parse_string(literals) if literals else None, site)


def text(frame: Frame, spelled: str, content: bytes | None, site: Site | None) -> Operand:
    """Without `content`, its characters are unknown."""
    space = Space.CONSTANT if frame.on_device else Space.HOST
    known, key = frame.side.shared.globals, (spelled, content, space)
    if key not in known:
        size = len(content) if content else None
        known[key] = ir.Global(
            spelled, space, size, 1, site, text=content or b"", is_defined=bool(content), is_const=True
        )
    return Text(STRING, site, ir.Address(POINTER, known[key], site=site), content=content)


def once(frame: Frame, variable: Variable, place: Operand, site: Site | None) -> list[ir.Node]:
    """A static local whose first value is computed when control first passes it."""
    address = address_of(place)
    address = address.address if isinstance(address, ir.Load) else address
    if isinstance(address, ir.Address) and isinstance(address.target, ir.Global):
        address.target.is_defined = False
    return [ir.Once(ir.Block(first_value(frame, variable, address)), site=site)]
