"""`kernel<<<grid, block, bytes, stream>>>(arguments)`, and the runtime's functions that do the same."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, UINT32
from cuda_ls.lower import code, unseen
from cuda_ls.lower.calls import candidates_for
from cuda_ls.lower.conversions import convert
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import referred
from cuda_ls.lower.invocation import all_parameter_types, pass_all, with_defaults
from cuda_ls.lower.operands import (
    Braced,
    Operand,
    address_of,
    after,
    load,
    number,
    void,
)
from cuda_ls.lower.packs import spread, with_empty_packs
from cuda_ls.sema.entities import Overloads
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.types import SIZE_T, UNKNOWN, UNSIGNED, VOID, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_LAUNCHERS = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel")


def launch(frame: Frame, node: tree.Call) -> Operand:
    if node.launch is None:
        return _by_api(frame, node)
    site = frame.site(node)
    configuration = [frame.expression(part) for part in node.launch]
    arguments = spread(frame, node.arguments)
    resolved = _kernel(frame, node.callee, arguments, site) if len(configuration) > 1 else None
    if resolved is None:
        name = frame.context.site(node.callee).text
        call = unseen.Unseen(f"the kernel `{name}` is unseen", site, ir.Effect.GLOBALS)
        for part in configuration:
            call.reads(part)
        for argument in arguments:
            call.takes(argument, by_reference=False)
        return call.result(VOID)
    launched = _launched(frame, resolved[0], configuration, resolved[1], site)
    launched.may_cooperate = frame.in_prelude
    return void([launched], site)


def is_launch(frame: Frame, node: tree.Call) -> bool:
    callee = node.callee
    is_by_api = (
        isinstance(callee, tree.Name) and callee.name in _LAUNCHERS and not frame.context.lookup(callee)
    )
    return node.launch is not None or (is_by_api and len(node.arguments) > 3)


def _by_api(frame: Frame, node: tree.Call) -> Operand:
    """`cudaLaunchKernel(kernel, grid, block, arguments, bytes, stream)`, with an array of their addresses."""
    site = frame.site(node)
    kernel, grid, block, table, *rest = spread(frame, node.arguments)
    address, start = (convert(frame, operand, pointer_to(VOID)) for operand in (kernel, table))
    launched = _launched(frame, address, [grid, block, *rest], [start], site)
    launched.has_table = True
    return after([launched], number(library_type("cudaError_t") or UNKNOWN, 0, site))


def _launched(
    frame: Frame,
    kernel: ir.Expression,
    configuration: list[Operand],
    values: list[ir.Expression],
    site: Site | None,
) -> ir.Launch:
    grid, block, *rest = configuration
    shared = convert(frame, rest[0], SIZE_T) if rest else code.size(0)
    stream = convert(frame, rest[1], pointer_to(VOID)) if rest[1:] else None
    shapes = dimensions(frame, grid), dimensions(frame, block)
    return ir.Launch(kernel, *shapes, shared, values, grid.site, stream, site=site)


def _kernel(
    frame: Frame, callee: tree.Node, arguments: list[Operand], site: Site | None
) -> tuple[ir.Expression, list[ir.Expression]] | None:
    """Its address, and the values that it is passed."""
    found = frame.context.lookup(callee) if isinstance(callee, tree.Name) else None
    if isinstance(callee, tree.Name) and isinstance(found, Overloads):
        candidates = candidates_for(frame, callee, found, arguments)
        if len(candidates) != 1:
            return None
        instance = with_empty_packs(candidates[0], len(arguments))
        complete = with_defaults(frame, instance, arguments, site)
        address = ir.Address(POINTER, frame.function(instance), site=frame.site(callee))
        return address, pass_all(frame, complete, all_parameter_types(frame, instance))
    pointer = frame.expression(callee)
    signature = (pointer.type.inner or pointer.type).signature
    if signature is None:
        return None
    types = signature().parameters
    if len(types) != len(arguments) or any(type.is_unseen for type in types):  # As in `void (*)(Types...)`.
        types = [argument.type.decayed.unqualified for argument in arguments]
    return code.cast(load(pointer), POINTER), pass_all(frame, arguments, types)


def dimensions(frame: Frame, shape: Operand) -> list[ir.Expression]:
    one = ir.Constant(UINT32, 1)
    if shape.type.is_arithmetic:
        return [convert(frame, shape, UNSIGNED), one, one]
    if (
        isinstance(shape, Braced)
        and shape.elements
        and all(each.type.is_arithmetic for each in shape.elements)
    ):
        return [*(convert(frame, element, UNSIGNED) for element in shape.elements), one, one][:3]
    setup: list[ir.Node] = []
    address = code.reusable(address_of(referred(frame, shape, library_type("dim3") or UNKNOWN)), setup)
    x, y, z = (
        ir.Load(UINT32, code.displaced(address, 4 * axis, shape.site), site=shape.site) for axis in range(3)
    )
    return [code.after(setup, x), y, z]
