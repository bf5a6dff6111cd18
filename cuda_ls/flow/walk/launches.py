"""Kernel launches."""

from cuda_ls.cuda.api import ApiRole
from cuda_ls.cuda.features import LAUNCH
from cuda_ls.flow.events import Launch
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import number
from cuda_ls.flow.values import Closure, Operand, Value, unknown_value
from cuda_ls.flow.walk.conversions import convert
from cuda_ls.flow.walk.core import NOTHING, Walk
from cuda_ls.flow.walk.functions import walk_deferred
from cuda_ls.flow.walk.invocation import pass_arguments
from cuda_ls.flow.walk.memory import dereference, element_address, forget_pointee, load
from cuda_ls.flow.walk.names import choose, lookup
from cuda_ls.sema import types
from cuda_ls.sema.entities import Instance, Overloads
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.templates import arguments_of, parameter_types
from cuda_ls.sema.types import UNKNOWN
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def walk_launch(walk: Walk, node: tree.Call, configuration: list[tree.Node]) -> Value:
    statement = (
        walk.statement
        if isinstance(walk.statement, tree.Expression) and walk.statement.value is node
        else None
    )
    settings = [walk.operand(setting) for setting in configuration]

    arguments = [walk.operand(argument) for argument in node.arguments]
    callee, kernel = node.callee, None
    entity = lookup(walk, callee) if isinstance(callee, tree.Name) else None
    if isinstance(entity, Overloads) and isinstance(callee, tree.Name):
        candidates = choose(walk, entity, arguments_of(walk.sema, callee), arguments)
        functions = [candidate.function for candidate in candidates]
        for observer in walk.observers:
            observer.on_launch(walk, functions, walk.site(callee))
        walk.summary.referenced += candidates[1:]
        kernel = candidates[0] if len(candidates) == 1 and not candidates[0].function.is_ambiguous else None
    elif isinstance(meaning := walk.evaluate(callee).meaning, Instance):
        kernel = meaning
    for argument in arguments:
        if isinstance(argument.value.meaning, Closure):
            walk_deferred(walk, argument.value.meaning)
    given_types = tuple(argument.value.type for argument in arguments)
    if kernel:
        passed = pass_arguments(walk, kernel, arguments)
        arguments = [Operand(passed.get(index, value), site) for index, (value, site) in enumerate(arguments)]
    name = callee.name if isinstance(callee, tree.Name) else "the kernel"
    launch = _record(walk, name, walk.site(callee), walk.site(node), kernel, settings, arguments)
    for value, _ in arguments:
        if value.pointer:
            forget_pointee(walk, value.pointer)
    launch.given_types = given_types
    launch.statement = walk.site(statement) if statement else None
    walk.emit(launch)
    return NOTHING


def launch_by_call(walk: Walk, call: CallSite) -> None:
    """`cudaLaunchKernel(kernel, grid, block, arguments, shared, stream)`, which returns its own status."""
    assert call.api
    roles = dict(zip(call.api.roles, call.arguments, strict=False))
    if ApiRole.KERNEL not in roles or not isinstance(kernel := roles[ApiRole.KERNEL].value.meaning, Instance):
        return
    if config := roles.get(ApiRole.CONFIG):
        fields = dereference(walk, config.value)
        dim3 = library_type("dim3") or UNKNOWN
        names = {"gridDim": dim3, "blockDim": dim3, "dynamicSmemBytes": types.SIZE_T, "stream": UNKNOWN}
        settings = [Operand(fields.field(name, type), config.site) for name, type in names.items()]
        passed = pass_arguments(walk, kernel, call.arguments[2:])
        arguments = [
            Operand(value, argument.site)
            for value, argument in zip(passed.values(), call.arguments[2:], strict=False)
        ]
    elif ApiRole.TABLE in roles:
        table, site = roles[ApiRole.TABLE]
        settings, arguments = [*call.arguments[1:3], *call.arguments[4:]], []
        for index, type in enumerate(parameter_types(walk.sema, kernel)):
            address = dereference(walk, element_address(walk, table, site, number(index), site)).pointer
            place = address.pointee if address else None
            arguments.append(Operand(load(walk, place, type) if place else unknown_value(type), site))
    else:
        return
    _record(
        walk, kernel.function.name, call.name_site, call.site, kernel, settings, arguments
    ).has_status = True


def _held(walk: Walk, argument: Value) -> Value | None:
    pointer, type = argument.pointer, argument.type.inner
    is_known = pointer and type and type.record and pointer.target.root in walk.state.store
    return dereference(walk, argument) if is_known else None


def _record(
    walk: Walk,
    name: str,
    name_site: Site,
    site: Site,
    kernel: Instance | None,
    settings: list[Operand],
    arguments: list[Operand],
) -> Launch:
    dim3 = library_type("dim3") or UNKNOWN
    shape = [Operand(convert(walk, value, dim3, at), at) for value, at in settings[:2]]
    launch = Launch(
        name, name_site, site, kernel, shape + settings[2:], arguments, walk.frame.context, walk.state.guards
    )
    launch.block_is_number = len(settings) > 1 and settings[1].value.type.is_integer
    walk.note_use(UseKind.KEYWORD, LAUNCH, name_site)
    launch.region, launch.held = walk.region, tuple(_held(walk, argument.value) for argument in arguments)
    walk.summary.events.append(launch)
    walk.summary.launches.append(launch)
    return launch
