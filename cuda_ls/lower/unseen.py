"""What stands in for code that is not seen or not understood, with all that it may do."""

from collections.abc import Iterator

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import POINTER, Layout
from cuda_ls.lower import code
from cuda_ls.lower.frame import Frame, ParameterPack
from cuda_ls.lower.layouts import holds_pointer, is_object, scalar_of, scalars_of
from cuda_ls.lower.operands import (
    Braced,
    Named,
    Operand,
    Unsupported,
    address_of,
    after,
    effects_of,
    in_memory,
    load,
    new_variable,
    rvalue,
    temporary,
)
from cuda_ls.lower.prelude import is_prelude
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.entities import Class, Declared, Field, Overloads, Variable, is_constant
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.types import UNKNOWN, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

FAULT = "cuda-ls failed"


class Unseen:
    """One opaque operation, which is handed its operands one by one."""

    def __init__(self, reason: str, site: Site | None, effects: ir.Effect = ir.Effect.NONE) -> None:
        self._site = site
        self._node = ir.Opaque(None, reason, [], [], effects, site=site)
        self._setup: list[ir.Node] = []
        self._assigned: list[ir.Variable] = []
        self.keeps_pointers = False
        """What it is given may be written later too, through the object that it makes or belongs to."""

    def reads(self, operand: Operand) -> None:
        """Nothing is written, not even through a pointer."""
        if isinstance(operand, Braced):
            for element in operand.elements or ():
                self.reads(element)
        elif operand.type.kind is TypeKind.VOID or not (operand.value or operand.address):
            self._setup += effects_of(operand)
        else:
            self._node.inputs.append(address_of(operand) if is_object(operand.type) else load(operand))

    def takes(self, operand: Operand, by_reference: bool) -> None:
        type = operand.type
        is_changed = by_reference and operand.is_lvalue and not type.is_const
        if _may_hold_escaped(operand):
            self._node.effects |= ir.Effect.ESCAPED
        if isinstance(operand, Braced):
            for element in operand.elements or ():
                self.takes(element, by_reference=False)
        elif isinstance(operand, Named) or _is_callable(type):
            self._calls_back(operand)
        elif type.is_unseen:
            self.reads(operand)
        elif is_changed and operand.variable and operand.value:
            self._assigned.append(operand.variable)
            self.takes(operand, by_reference=False)
        elif not is_changed and type.record and (layout := scalars_of(type)) and holds_pointer(type):
            self._writes_through(operand, layout)
        elif (is_changed and operand.address) or (type.record and holds_pointer(type)):
            self.writes(operand.address or address_of(operand))
        elif holds_pointer(type.decayed):
            self.writes(load(operand))
        else:
            self.reads(operand)

    def _writes_through(self, struct: Operand, layout: Layout) -> None:
        """The struct stays as it is, and what it points to may not."""
        address = code.reusable(address_of(struct), self._setup)
        for offset, scalar in layout:
            if scalar == POINTER:
                self.writes(ir.Load(POINTER, code.displaced(address, offset, self._site), site=self._site))

    def _calls_back(self, function: Operand) -> None:
        if not _is_self_contained(function.type):
            self._node.effects |= ir.Effect.GLOBALS
        if function.address and holds_pointer(function.type):
            self.writes(function.address)
        else:
            self.reads(function)

    def writes(self, pointer: ir.Expression) -> None:
        if self.keeps_pointers:
            pointer = code.reusable(pointer, self._setup)
            self._setup.append(ir.Intrinsic(None, Primitive.ESCAPE, [pointer], site=self._site))
        self._node.outputs.append(pointer)

    def result(self, type: Type) -> Operand:
        """A status of CUDA's is left to the caller."""
        node, site = self._node, self._site
        later: list[ir.Node] = [
            ir.Write(
                variable.type, variable, ir.Opaque(variable.type, node.reason, [], [], site=site), site=site
            )
            for variable in self._assigned
        ]
        if is_object(type):
            variable, place = new_variable(type, "", site)
            node.outputs.append(address_of(place))
            return temporary(type, variable, [*self._setup, node, *later], site)
        node.type = scalar_of(type)
        statements = list(self._setup)
        value: ir.Expression = node
        if later and node.type:
            value = code.saved(node, statements)
        elif later:
            statements.append(node)
            value = ir.Sequence(None, [], code.NOTHING)
        is_reference = type.kind is TypeKind.REFERENCE
        given = in_memory(type.value_type, value, site) if is_reference else rvalue(type, value, site)
        return after(statements + later, given)


def _may_hold_escaped(operand: Operand) -> bool:
    """A pointer that is stored in an object of an unseen type escapes, and whoever gets the object has it."""
    type = operand.type
    if type.is_unseen:
        return operand.is_lvalue
    held = type.inner or type
    return held.size is None and held.kind is not TypeKind.VOID and not held.signature


def _is_self_contained(functor: Type) -> bool:
    """Its call operator names no global variable, and no function of the project's."""
    found = functor.members.member("operator()") if functor.members else None
    if not isinstance(found, Overloads) or not all(function.node.body for function in found.functions):
        return False
    named = [
        function.scope.find(name)
        for function in found.functions
        for name in (names_in(function.node.body().block) if function.node.body else ())
    ]
    return not any(_may_reach_globals(entity) for entity in named)


def _may_reach_globals(entity: Entity | None) -> bool:
    if isinstance(entity, Overloads):
        return not all(is_prelude(function.item) for function in entity.functions)
    if isinstance(entity, Declared):
        return isinstance(entity.node, tree.VariableDecl) and (
            not is_constant(entity.node) or isinstance(entity.node.type, tree.Derived)
        )
    if isinstance(entity, Variable):
        return _is_callable(entity.type.value_type) or (
            entity.node is not None and "static" in entity.node.attributes
        )
    return isinstance(entity, Class) and not is_prelude(entity.item)


def _is_callable(type: Type) -> bool:
    members = type.record.scope if type.record else None
    is_functor = members is not None and isinstance(members.member("operator()"), Overloads)
    return is_functor or bool(type.inner and type.inner.signature)


def reason_of(error: Exception, name: str) -> str:
    """Why a whole definition was not lowered. A fault of our own costs no more than that."""
    if isinstance(error, Unsupported):
        return str(error)
    return (
        f"`{name}` nests too deep" if isinstance(error, RecursionError) else f"{FAULT} in `{name}`: {error!r}"
    )


def why_unknown(operand: Operand) -> str:
    """For an operand of an unseen type: the first thing that was not seen."""
    evaluated = operand.value or operand.address
    while isinstance(evaluated, ir.Sequence):
        evaluated = evaluated.value
    if isinstance(evaluated, ir.Opaque):
        return evaluated.reason
    if operand.type.kind is TypeKind.OPAQUE:
        return f"the type `{operand.type}` is unseen"
    return f"the type of `{operand.site.text}` is unknown" if operand.site else "a type is unknown"


def anything(frame: Frame) -> ir.Effect:
    """What the project's own code may do where we do not see it."""
    return ir.Effect.GLOBALS | ir.Effect.BARRIER if frame.on_device else ir.Effect.GLOBALS


def operation(reason: str, operands: list[Operand], type: Type, site: Site | None) -> Operand:
    """An operator or a conversion on a type that we do not see."""
    unseen = Unseen(reason, site)
    unseen.keeps_pointers = True
    for operand in operands:
        if operand.type.is_unseen and not isinstance(operand, Braced):
            unseen.reads(operand)
        else:
            unseen.takes(operand, by_reference=False)
    return unseen.result(type)


def nodes_in(node: tree.Node) -> Iterator[tree.Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(tree.children(node))


def names_in(node: tree.Node) -> list[str]:
    """A member's name after `.` is among them, which does no harm."""
    names: list[str] = []
    for inner in nodes_in(node):
        if isinstance(inner, tree.Name):
            names.append(inner.name)
        elif isinstance(inner, tree.Damaged):
            names += inner.names
    return names


def variables_in(frame: Frame, node: tree.Node) -> dict[Variable, None]:
    """Those that it mentions, with `this` for a member."""
    scope = frame.context.scope
    found: dict[Variable, None] = {}
    for name in dict.fromkeys(names_in(node)):
        entity = scope.find(name)
        is_method = isinstance(entity, Overloads) and any(each.owner for each in entity.functions)
        entity = scope.find(THIS) if is_method or isinstance(entity, Field) else entity
        for variable in entity.variables if isinstance(entity, ParameterPack) else [entity]:
            if isinstance(variable, Variable):
                found[variable] = None
    return found


def not_understood(frame: Frame, node: tree.Node, reason: str, effects: ir.Effect | None = None) -> Operand:
    """It may change every variable that it mentions, and whatever they lead to."""
    site = frame.site(node)
    unseen = Unseen(reason, site, anything(frame) | (effects or ir.Effect.NONE))
    unseen.keeps_pointers = True
    for variable in variables_in(frame, node):
        if place := frame.places.get(variable) or frame.side.shared.statics.get(variable):
            unseen.takes(place.at(site), by_reference=True)
    return unseen.result(UNKNOWN)
