"""What the fixes of the hints edit, where the edit leaves the kernel's result as it is."""

from collections.abc import Iterator

from cuda_ls.analysis.cursor import Cursor, cursor_around, cursor_at
from cuda_ls.analysis.simulation.faults import site_of
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.witnesses import LaunchRecord, Outcome
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Span

_OF_WARPS = {
    *(Primitive.SYNC_WARP, Primitive.ACTIVE_MASK, Primitive.BALLOT, Primitive.MATCH, Primitive.SHUFFLE),
    *(Primitive.SHUFFLE_UP, Primitive.SHUFFLE_DOWN, Primitive.SHUFFLE_XOR),
}


def _nodes(kernel: ir.Function) -> Iterator[ir.Node]:
    """With those of all that it calls."""
    functions = [kernel]
    for function in functions:
        for node in ir.descendants(function.body().code):
            target = node.target if isinstance(node, ir.Address) else None
            if isinstance(target, ir.Function) and target not in functions:
                functions.append(target)
            yield node


def _function_at(site: ir.Site | None) -> Cursor | None:
    cursor = cursor_around(site_of(site)) if site else None
    return cursor and cursor.enclosing(tree.FunctionDecl)


def row_length(kernel: ir.Function, declared: Span | None) -> Cursor | None:
    """The last dimension of a shared array, if every use gives all its subscripts and takes no address."""
    targets = (node.target for node in _nodes(kernel) if isinstance(node, ir.Address))
    site = next((each.site for each in targets if each.site and each.site.span == declared), None)
    function, declaration = _function_at(site), site and cursor_at(site_of(site))
    if not function or not declaration or not isinstance(declaration.node, tree.VariableDecl):
        return None
    lengths, type = [], declaration.node.type
    while isinstance(type, tree.Derived) and type.kind is tree.Derivation.ARRAY and type.length:
        lengths.append(type.length)
        type = type.inner
    uses = [cursor for cursor in function.walk() if cursor.identifier == declaration.node.name]
    if len(lengths) < 2 or not all(_is_element(use, len(lengths)) for use in uses):
        return None
    return cursor_at(Site(declaration.item, lengths[-1].start, lengths[-1].end))


def _is_element(cursor: Cursor, dimensions: int) -> bool:
    for _ in range(dimensions):
        outer = cursor.parent
        if outer is None or not isinstance(outer.node, tree.Index) or outer.node.base is not cursor.node:
            return False
        cursor = outer
    return cursor.parent is not None and (cursor.parent.operator, len(cursor.parent.children())) != ("&", 1)


def thread_axes(record: LaunchRecord, outcome: Outcome) -> list[Site]:
    """The `x` and `y` of each `threadIdx` in a kernel, if to swap them only renumbers a block's threads.

    That takes square blocks, and no code that works by the warp or that reads the index out of sight.
    """
    kernel = _function_at(record.kernel.site)
    blocks = [other.block for other in outcome.launches if other.kernel.site == record.kernel.site]
    if kernel is None or any(x != y for x, y, _ in blocks):
        return []
    members = {
        cursor.site: cursor.node.name
        for cursor in kernel.walk()
        if isinstance(cursor.node, tree.Member) and cursor.child(cursor.node.owner).identifier == "threadIdx"
    }
    for node in _nodes(record.kernel):
        primitive = node.primitive if isinstance(node, ir.Intrinsic) else None
        is_hidden = primitive is Primitive.THREAD_INDEX and node.site not in members
        if is_hidden or primitive in _OF_WARPS or isinstance(node, ir.Opaque):
            return []
    return [Site(kernel.item, name.start, name.end) for name in members.values() if name.name in ("x", "y")]
