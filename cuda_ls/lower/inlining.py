"""Expands the prelude's short functions where they are called, so that `v[i]` is as plain as `p[i]`."""

from collections import Counter
from functools import cache
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.lower import code, operands
from cuda_ls.lower.conversions import convert
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import materialize, referred
from cuda_ls.lower.invocation import all_parameter_types, object_for, takes_object, with_defaults
from cuda_ls.lower.layouts import is_object
from cuda_ls.lower.operands import Operand, address_of, after, effects_of, new_variable, rvalue, void
from cuda_ls.lower.parameters import bind_parameters, bind_this, constructor_prologue
from cuda_ls.lower.unseen import names_in, nodes_in
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


class Plan(NamedTuple):
    statements: list[tree.Node]
    returned: tree.Node | None
    in_place: frozenset[str]
    """The names that are evaluated just once and at the start, so that an argument can stand for them."""
    changed: set[str]


@cache
def plan_for(node: tree.FunctionDecl) -> Plan | None:
    """None if it has no body, a loop, or an early `return`."""
    body = node.body() if node.body else None
    if body is None or not isinstance(body.block, tree.Block):
        return None
    statements = body.block.statements
    last = statements[-1] if statements else None
    if any(isinstance(inner, (tree.Loop, tree.Jump)) and inner is not last for inner in nodes_in(body.block)):
        return None
    if isinstance(last, tree.Loop):
        return None
    counts = Counter(names_in(body.block) + names_in(body.initializers))
    is_straight = (
        statements and not body.initializers.fields and not any(map(_branches, nodes_in(statements[0])))
    )
    in_place = frozenset(
        name for name in (names_in(statements[0]) if is_straight else ()) if counts[name] == 1
    )
    if isinstance(last, tree.Jump):
        return Plan(statements[:-1], last.value, in_place, body.changed)
    return Plan(statements, None, in_place, body.changed)


def _branches(node: tree.Node) -> bool:
    is_logical = isinstance(node, tree.Binary) and node.operator in ("&&", "||")
    return is_logical or isinstance(node, (tree.If, tree.Conditional, tree.SizeOf, tree.Decltype))


def expand(
    frame: Frame,
    instance: Instance,
    plan: Plan,
    this: Operand | None,
    arguments: list[Operand],
    site: Site | None,
) -> Operand:
    function = instance.function
    inside = frame.elsewhere(function.item, instance.scope, site)
    statements: list[ir.Node] = []
    if takes_object(function):
        bind_this(inside, function, code.reusable(address_of(object_for(function, this)), statements))
    elif this:
        statements += effects_of(this)
    types = all_parameter_types(frame, instance)
    arguments = with_defaults(frame, instance, arguments, site)
    names = [parameter.name for parameter in function.node.parameters]
    names += [""] * (len(types) - len(names))
    arguments = _before_changes(arguments, types, statements) if plan.statements else arguments
    places = [
        _argument(frame, argument, type, name, plan, statements)
        for argument, type, name in zip(arguments, types, names, strict=False)
    ]
    for extra in arguments[len(types) :]:
        statements += effects_of(extra)
    bind_parameters(inside, function, types, places)
    statements += constructor_prologue(inside, function)
    for statement in plan.statements:
        statements += inside.statement(statement)
    if plan.returned is None:
        return void(statements, site)
    return after(statements, _result(inside, inside.expression(plan.returned), instance).at(site))


def _before_changes(arguments: list[Operand], types: list[Type], setup: list[ir.Node]) -> list[Operand]:
    """A variable that is passed by value and by reference too is read before the body can change it."""
    pairs = list(zip(arguments, types, strict=False))
    changed = {argument.variable for argument, type in pairs if type.kind is TypeKind.REFERENCE}
    values = [
        rvalue(argument.type, code.saved(argument.value, setup), argument.site)
        if argument.value
        and argument.variable
        and argument.variable in changed
        and type.kind is not TypeKind.REFERENCE
        else argument
        for argument, type in pairs
    ]
    return values + arguments[len(values) :]


def _argument(
    frame: Frame, argument: Operand, type: Type, name: str, plan: Plan, setup: list[ir.Node]
) -> Operand:
    if type.kind is TypeKind.REFERENCE or is_object(type):
        is_reference = type.kind is TypeKind.REFERENCE
        bound = (
            referred(frame, argument, type.value_type) if is_reference else materialize(frame, argument, type)
        )
        if bound.address:
            place = bound if name in plan.in_place and bound.is_lvalue else operands.reusable(bound, setup)
            return place if place.is_lvalue else operands.in_memory(place.type, address_of(place), place.site)
        argument, type = bound, type.value_type
    value = convert(frame, argument, type)
    if name in plan.changed:
        variable, place = new_variable(type, "", argument.site)
        setup.append(ir.Declare(variable, value, site=argument.site))
        return place
    return rvalue(type, value if name in plan.in_place else code.reusable(value, setup), argument.site)


def _result(inside: Frame, returned: Operand, instance: Instance) -> Operand:
    written = instance.function.node.returns
    type = (
        returned.type.decayed
        if isinstance(written, tree.Builtin) and written.name == "auto"
        else inside.return_type(instance)
    )
    if type.kind is TypeKind.REFERENCE:
        return referred(inside, returned, type.value_type)
    if is_object(type):
        return materialize(inside, returned, type)
    if type.kind is TypeKind.VOID:
        return void(effects_of(returned), returned.site)
    return rvalue(type, convert(inside, returned, type), returned.site)
