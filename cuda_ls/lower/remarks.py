"""Turns the user's `assume` and `launch` comments into code."""

from collections.abc import Iterator

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.conversions import condition
from cuda_ls.lower.frame import Frame, Side
from cuda_ls.sema.entities import Function, Instance, Overloads
from cuda_ls.sema.overloads import instances_named
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import instantiate
from cuda_ls.sema.types import UNKNOWN, Address
from cuda_ls.syntax.expansion import closing_parenthesis
from cuda_ls.syntax.remarks import (
    ASSUME,
    LAUNCH,
    LaunchRemark,
    condition_of,
    launch_of,
    made_up,
    remarks_above,
)

_KERNEL = "the_kernel_"


def assumptions(frame: Frame, function: Function) -> list[ir.Node]:
    """For the start of its body. One that does not parse has a finding of its own."""
    found: list[ir.Node] = []
    for remark in () if frame.in_prelude else remarks_above(function.site, ASSUME):
        if parsed := condition_of(remark, function.item):
            frame.side.made_up[parsed[0]] = function.site
            inside = frame.elsewhere(parsed[0], frame.context.scope, function.site)
            inside.places = frame.places
            holds = condition(inside, inside.expression(parsed[1]))
            found.append(ir.Assume(holds, remark.text, remark.span, site=function.site))
    return found


def launchers(side: Side, kernel: Function, instances: list[Instance]) -> Iterator[Instance]:
    """A host function for each comment. It takes the kernel's parameters, so those not given stay open."""
    for remark in remarks_above(kernel.site, LAUNCH):
        if launch := launch_of(remark, kernel.name, kernel.item):
            named = instances
            if launch.kernel.arguments is not None or not kernel.template:
                named = instances_named(side.unit.resolver(launch.item), Overloads([kernel]), launch.kernel)
            yield from filter(None, (_launcher(side, launch, each) for each in named if not each.is_generic))


def _launcher(side: Side, launch: LaunchRemark, instance: Instance) -> Instance | None:
    kernel, spelled = instance.function, launch.spelled
    parameters = kernel.node.parameters
    text = kernel.item.parsed.expansion.text
    written = text[
        text.index("(", kernel.node.name.end) + 1 : (closing_parenthesis(text, kernel.node.name.end) or 0) - 1
    ]
    statements = [f"{name} = {spelled(value)};" for name, value in launch.values]
    statements += [
        f"cudaMalloc(&{name}, ({spelled(length)}) * sizeof(*{name})); __ir::CLOBBER({name});"
        for name, length in launch.lengths
    ]
    shape, arguments = (
        ", ".join(map(spelled, launch.shape)),
        ", ".join(each.name or "{}" for each in parameters),
    )
    statements.append(f"{_KERNEL}<<<{shape}>>>({arguments});")
    parsed = made_up(written, " ".join(statements), kernel.item)
    if parsed is None:
        return None
    scope = Scope(instance.scope)
    scope.names[_KERNEL] = Address(UNKNOWN, None, instance)
    side.made_up[parsed[0]] = kernel.site
    return instantiate(Function(parsed[1], parsed[0], scope), ())
