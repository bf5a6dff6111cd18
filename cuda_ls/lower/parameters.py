"""What a function's body starts with: its parameters, `this`, and a constructor's initialisers."""

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.frame import Frame, ParameterPack
from cuda_ls.lower.initialization import construct, initialize_members
from cuda_ls.lower.invocation import is_constructor
from cuda_ls.lower.layouts import field_of
from cuda_ls.lower.operands import Braced, Operand, in_memory, load, rvalue
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.entities import Function, Variable
from cuda_ls.sema.types import UNKNOWN, Type, pointer_to


def bind_this(frame: Frame, function: Function, address: ir.Expression) -> None:
    owner = (function.owner or UNKNOWN).with_qualifiers(function.node.qualifiers)
    this = Variable(pointer_to(owner), function.site)
    frame.context.scope.names[THIS] = this
    frame.places[this] = rvalue(this.type, address, None)


def this_object(frame: Frame) -> Operand | None:
    this = frame.context.scope.find(THIS)
    pointer = frame.places.get(this) if isinstance(this, Variable) else None
    return in_memory(pointer.type.inner or UNKNOWN, load(pointer), None) if pointer else None


def bind_parameters(frame: Frame, function: Function, types: list[Type], places: list[Operand]) -> None:
    declared, pack = function.node.parameters, function.node.pack
    nodes = [*declared, *[pack] * (len(types) - len(declared))] if pack else declared
    variables = [
        Variable(type, frame.context.site(node), node) for type, node in zip(types, nodes, strict=True)
    ]
    frame.places.update(zip(variables, places, strict=True))
    names = frame.context.scope.names
    names.update((node.name, variable) for node, variable in zip(declared, variables, strict=False))
    if pack:
        names[pack.name] = ParameterPack(tuple(types[len(declared) :]), variables[len(declared) :])


def constructor_prologue(frame: Frame, function: Function) -> list[ir.Node]:
    target = this_object(frame) if is_constructor(function) else None
    if target is None or function.node.body is None:
        return []
    target = target.at(frame.site(function.node.name))
    given: dict[str, Braced] = {}
    for name, node in function.node.body().initializers.fields:
        is_field = name.scope is None and field_of(target.type, name.name)
        arguments = frame.expression(node)
        key = name.name if is_field else frame.context.type_of(name).key
        listed = (
            arguments
            if isinstance(arguments, Braced)
            else Braced(UNKNOWN, arguments.site, elements=[arguments])
        )
        if key == target.type.key:  # It delegates to another constructor.
            return construct(frame, target, listed.elements or [])
        given[key] = listed
    return initialize_members(frame, target, given)
