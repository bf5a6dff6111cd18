"""Lambdas. Each is a struct of its captures with a call operator, as C++ defines it."""

from dataclasses import replace

from cuda_ls.ir import nodes as ir
from cuda_ls.lower import places, unseen
from cuda_ls.lower.conversions import PLAIN_LAMBDA
from cuda_ls.lower.frame import Capture, Frame
from cuda_ls.lower.initialization import initialize
from cuda_ls.lower.layouts import is_object, parts_of
from cuda_ls.lower.operands import (
    Operand,
    address_of,
    in_memory,
    load,
    new_variable,
    part_of,
    store,
    temporary,
)
from cuda_ls.lower.variables import loaded_once
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.declarations import add_function
from cuda_ls.sema.entities import Function, Variable
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.types import ClassScope, DataMember, Definition, Record, Type, TypeKind, reference_to
from cuda_ls.syntax import tree

_Captured = dict[Variable, tuple[Type, Operand]]
"""The type of the closure's member, and what it is initialised with."""


def closure(frame: Frame, node: tree.Lambda) -> Operand:
    site, scope = frame.site(node), Scope(frame.context.scope)
    captured = _captured(frame, node, scope)
    members = {f"capture{index}": DataMember(type) for index, (type, _) in enumerate(captured.values())}
    own = ClassScope(scope)
    type = own.owner = Type(TypeKind.RECORD, "lambda", key=f"lambda@{id(own)}")
    type.record = Record(lambda: Definition(members), own)
    function = add_function(_call_operator(node), frame.context.item, own, scope, type)
    frame.side.shared.closures[function] = [
        Capture(variable, member, variable.node is not None and variable.node.name in node.changed)
        for variable, member in zip(captured, members, strict=True)
    ]
    if not captured:
        plain = replace(function.node, name=tree.Name(node.start, node.start + 1, PLAIN_LAMBDA, arguments=[]))
        add_function(plain, frame.context.item, own, scope, None)
    variable, place = new_variable(type, "", site)
    statements: list[ir.Node] = []
    for part, (_, source) in zip(parts_of(type), captured.values(), strict=True):
        member = part_of(place, part, site)
        is_reference = part.type.kind is TypeKind.REFERENCE
        statements += (
            [store(member, address_of(source), site)] if is_reference else initialize(frame, member, source)
        )
    return temporary(type, variable, statements, site)


def _captured(frame: Frame, node: tree.Lambda, scope: Scope) -> _Captured:
    """It declares in `scope` those that have an initialiser."""
    found: _Captured = {}
    modes = {capture.name.name: capture.by_reference for capture in node.captures}
    for capture in node.captures:
        if capture.initial:
            source = frame.expression(capture.initial)
            type = reference_to(source.type) if capture.by_reference else source.type.decayed.unqualified
            declared = scope.names[capture.name.name] = Variable(type, frame.context.site(capture.name))
            found[declared] = type, source
    this = frame.context.scope.find(THIS)
    for variable in unseen.variables_in(frame, node.body):
        name = variable.node.name if variable.node else variable.site.expanded
        if variable in frame.places and name not in scope.names:
            source = places.variable(frame, variable, frame.site(node))
            is_fixed = variable is this or (variable.type.is_const and not is_object(variable.type))
            by_reference = (
                modes.get(name, not node.captures_by_copy) and not is_fixed and not source.type.is_unseen
            )
            if not source.constant:
                found[variable] = reference_to(source.type) if by_reference else source.type, source
    return found


def _call_operator(node: tree.Lambda) -> tree.FunctionDecl:
    """Each `auto` among the parameters becomes a parameter of a template."""
    start, end = node.start, node.end
    template: list[tree.TemplateParameter] = []

    def named(type: tree.Node, is_pack: bool) -> tree.Node:
        if isinstance(type, tree.Derived):
            return replace(type, inner=named(type.inner, is_pack))
        if not (isinstance(type, tree.Builtin) and type.name == "auto"):
            return type
        template.append(tree.TemplateParameter(f"auto {len(template)}", True, None, is_pack))
        return tree.Name(type.start, type.end, template[-1].name, qualifiers=type.qualifiers)

    parameters = [replace(each, type=named(each.type, "..." in each.attributes)) for each in node.parameters]
    pack = parameters.pop() if parameters and "..." in parameters[-1].attributes else None
    body = tree.Body(tree.Initializers(start, start, []), node.body, node.changed, node.unread)
    return tree.FunctionDecl(
        start,
        end,
        tree.Name(start, start + 1, "operator()", arguments=[]),
        node.returns() if node.returns else tree.Builtin(start, start, "auto"),
        parameters,
        pack is not None,
        node.attributes,
        node.body.start,
        lambda: body,
        template,
        pack,
        tree.CONST,
    )


def bind_captures(frame: Frame, function: Function, closure: Operand) -> list[ir.Node]:
    """At the start of the call operator."""
    statements: list[ir.Node] = []
    for capture, part in zip(frame.side.shared.closures[function], parts_of(closure.type), strict=True):
        place = part_of(closure, part, closure.site)
        is_reference = part.type.kind is TypeKind.REFERENCE
        if is_reference or not (is_object(part.type) or capture.is_changed):
            declaration, place = loaded_once(
                place, capture.variable.node.name if capture.variable.node else ""
            )
            statements.append(declaration)
        frame.places[capture.variable] = (
            in_memory(part.type.value_type, load(place), None) if is_reference else place
        )
    return statements
