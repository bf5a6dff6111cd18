"""Kernel launches."""

from cuda_ls.cuda.features import LAUNCH
from cuda_ls.model import types
from cuda_ls.model.effects import Call, Launch, Operand
from cuda_ls.model.instances import Instance
from cuda_ls.model.scopes import Overloads
from cuda_ls.model.sizes import number
from cuda_ls.model.types import UNKNOWN
from cuda_ls.model.values import Value, unknown_value
from cuda_ls.model.walk.conversions import convert
from cuda_ls.model.walk.core import NOTHING, Closure, Walk
from cuda_ls.model.walk.functions import parameter_types, walk_deferred
from cuda_ls.model.walk.invocation import pass_arguments
from cuda_ls.model.walk.memory import dereference, element_address, forget_pointee, load
from cuda_ls.model.walk.names import (
    lookup,
    template_arguments,
)
from cuda_ls.model.walk.overloads import choose
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def walk_launch(walk: Walk, node: tree.Call, configuration: list[tree.Node]) -> Value:
    statement = (
        walk.statement
        if isinstance(walk.statement, tree.Expression) and walk.statement.value is node
        else None
    )
    settings = [walk.operand(each) for each in configuration]

    arguments = [walk.operand(each) for each in node.arguments]
    callee, kernel = node.callee, None
    entity = lookup(walk, callee) if isinstance(callee, tree.Name) else None
    if isinstance(entity, Overloads) and isinstance(callee, tree.Name):
        candidates = choose(walk, entity, template_arguments(walk, callee), arguments)
        walk.summary.referenced += candidates[1:]
        kernel = candidates[0] if len(candidates) == 1 and not candidates[0].function.is_ambiguous else None
    elif isinstance(meaning := walk.evaluate(callee).meaning, Instance):
        kernel = meaning
    for argument in arguments:
        if isinstance(argument.value.meaning, Closure):
            walk_deferred(walk, argument.value.meaning)
    if kernel:
        passed = pass_arguments(walk, kernel, arguments)
        arguments = [Operand(passed.get(index, value), site) for index, (value, site) in enumerate(arguments)]
    for value, _ in arguments:
        if value.pointer:
            forget_pointee(walk, value.pointer)
    name = callee.name if isinstance(callee, tree.Name) else "the kernel"
    launch = _record(walk, name, walk.site(callee), walk.site(node), kernel, settings, arguments)
    launch.statement = walk.site(statement) if statement else None
    walk.emit(launch)
    return NOTHING


def launch_by_call(walk: Walk, call: Call) -> None:
    """`cudaLaunchKernel(kernel, grid, block, arguments, shared, stream)`, which returns its own status."""
    if len(call.arguments) < 5 or not isinstance(kernel := call.arguments[0].value.meaning, Instance):
        return
    table, site = call.arguments[3]
    arguments = []
    for index, type in enumerate(parameter_types(kernel, walk.depth)):
        address = dereference(walk, element_address(walk, table, site, number(index), site)).pointer
        place = address.pointee if address else None
        arguments.append(Operand(load(walk, place, type) if place else unknown_value(type), site))
    settings = [*call.arguments[1:3], *call.arguments[4:]]
    _record(
        walk, kernel.function.name, call.name_site, call.site, kernel, settings, arguments
    ).has_status = True


def _record(
    walk: Walk,
    name: str,
    name_site: Site,
    site: Site,
    kernel: Instance | None,
    settings: list[Operand],
    arguments: list[Operand],
) -> Launch:
    dim3 = types.library_type("dim3") or UNKNOWN
    shape = [Operand(convert(walk, value, dim3, at), at) for value, at in settings[:2]]
    launch = Launch(
        name, name_site, site, kernel, shape + settings[2:], arguments, walk.frame.context, walk.state.guards
    )
    launch.block_is_number = len(settings) > 1 and settings[1].value.type.is_integer
    walk.note_use("keyword", LAUNCH, name_site)
    walk.summary.launches.append(launch)
    return launch
