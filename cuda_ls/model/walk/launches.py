"""Kernel launches."""

from cuda_ls.cuda.features import LAUNCH
from cuda_ls.model import types
from cuda_ls.model.effects import Launch, Operand
from cuda_ls.model.instances import Instance
from cuda_ls.model.scopes import Overloads
from cuda_ls.model.types import UNKNOWN
from cuda_ls.model.values import Value
from cuda_ls.model.walk.conversions import convert
from cuda_ls.model.walk.core import NOTHING, Closure, Walk
from cuda_ls.model.walk.functions import walk_deferred
from cuda_ls.model.walk.invocation import pass_arguments
from cuda_ls.model.walk.memory import forget_pointee
from cuda_ls.model.walk.names import (
    lookup,
    template_arguments,
)
from cuda_ls.model.walk.overloads import choose
from cuda_ls.syntax import tree


def walk_launch(walk: Walk, node: tree.Call, configuration: list[tree.Node]) -> Value:
    statement = (
        walk.statement
        if isinstance(walk.statement, tree.Expression) and walk.statement.value is node
        else None
    )
    settings = [walk.operand(each) for each in configuration]
    block_is_number = len(settings) > 1 and settings[1].value.type.is_integer
    settings[:2] = [
        Operand(convert(walk, value, types.library_type("dim3") or UNKNOWN, site), site)
        for value, site in settings[:2]
    ]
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
    name_site = walk.site(callee)
    name = callee.name if isinstance(callee, tree.Name) else "the kernel"
    launch = Launch(
        name,
        name_site,
        walk.site(node),
        kernel,
        settings,
        arguments,
        walk.frame.context,
        walk.state.guards,
        walk.site(statement) if statement else None,
    )
    launch.block_is_number = block_is_number
    walk.note_use("keyword", LAUNCH, name_site)
    walk.summary.launches.append(launch)
    walk.emit(launch)
    return NOTHING
