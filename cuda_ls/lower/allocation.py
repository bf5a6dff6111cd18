"""`new` and `delete`."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import BOOL, POINTER, Space
from cuda_ls.lower import code, unseen
from cuda_ls.lower.conversions import as_scalar, convert
from cuda_ls.lower.destruction import destroy_pointee
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import (
    default_initialize,
    initialize,
    needs_construction,
    value_initialize,
)
from cuda_ls.lower.operands import (
    Braced,
    Operand,
    after,
    in_memory,
    load,
    rvalue,
    unseen_value,
)
from cuda_ls.lower.pointers import moved, unsized
from cuda_ls.sema.types import SIZE_T, VOID, Type, array_of, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def new(frame: Frame, node: tree.New) -> Operand:
    type, site = frame.context.type_of(node.type), frame.site(node)
    count = convert(frame, frame.expression(node.length), SIZE_T) if node.length else None
    source = frame.expression(node.arguments) if node.arguments else None
    stride = type.size
    if stride is None and (count or not type.record):
        given = [rvalue(SIZE_T, count, site)] if count else []
        return unseen.operation(unsized(type), given + ([source] if source else []), pointer_to(type), site)
    setup: list[ir.Node] = []
    count = count and code.reusable(count, setup)
    if node.place and type.members and type.members.member("operatornew"):
        made = load(unseen.operation("`operator new` is not followed", [], pointer_to(type), site))
    elif node.place:
        made = convert(frame, frame.expression(node.place()), pointer_to(VOID))
    else:
        space = code.size(Space.GLOBAL if frame.on_device else Space.HOST)
        size = load(unseen_value(unsized(type), site, SIZE_T))
        size = code.times(count or code.size(1), stride, site) if stride else size
        made = ir.Intrinsic(POINTER, Primitive.ALLOCATE, [size, space], site=site)
    if source is None and not needs_construction(type):
        return after(setup, rvalue(pointer_to(type), made, site))
    address = code.saved(made, setup)
    if count:
        setup += _new_array(frame, address, type, count, source, site)
    else:
        target = in_memory(type, address, site)
        setup += initialize(frame, target, source) if source else default_initialize(frame, target)
    return after(setup, rvalue(pointer_to(type), address, site))


def _new_array(
    frame: Frame,
    address: ir.Expression,
    element: Type,
    count: ir.Expression,
    source: Operand | None,
    site: Site | None,
) -> list[ir.Node]:
    if needs_construction(element):
        each = value_initialize if source else default_initialize
        statements = code.repeat(
            count, lambda at: each(frame, in_memory(element, moved(address, at, element, site), site)), site
        )
    else:
        statements = [code.zeros(address, code.times(count, element.size or 1, site), site)]
    if isinstance(source, Braced) and source.elements != []:
        listed = array_of(element, len(source.elements) if source.elements else None)
        statements += initialize(frame, in_memory(listed, address, site), source)
    return statements


def delete(frame: Frame, node: tree.Delete) -> Operand:
    site = frame.site(node)
    operand = as_scalar(frame, frame.expression(node.operand))
    setup: list[ir.Node] = []
    pointer, pointee = code.cast(load(operand), POINTER), operand.type.inner
    if pointee and pointee.record and not node.is_array:
        pointer = code.reusable(pointer, setup)
        if destructors := destroy_pointee(frame, in_memory(pointee, pointer, site), site):
            setup.append(ir.If(code.cast(pointer, BOOL), code.block(destructors), site=site))
    return after(setup, rvalue(VOID, ir.Intrinsic(None, Primitive.FREE, [pointer], site=site), site))
