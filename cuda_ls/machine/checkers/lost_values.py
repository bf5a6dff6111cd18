"""Finds values that are computed and certainly lost. The code alone shows them, so this watches no run."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.loop_facts import loop_facts, unconditional_writes, unconverted
from cuda_ls.machine.witnesses import Loss, LostValue, Place


def lost_values(body: ir.Body, is_kernel: bool) -> Iterator[LostValue]:
    nodes = list(ir.descendants(body.code))
    for node in nodes:
        if isinstance(node, ir.Discard):
            yield LostValue(Place(node.site), Loss.UNCALLED if node.is_function else Loss.DISCARDED)
    if is_kernel:
        in_memory: set[object] = {node.target for node in nodes if isinstance(node, ir.Address)}
        loops = [node for node in nodes if isinstance(node, ir.Loop)]
        yield from _overwritten_sums(nodes, loops, in_memory)
        yield from _unused_sums(nodes, loops, in_memory)
        yield from _unread_tiles(nodes)


def _reads(node: ir.Node, variable: ir.Variable) -> list[ir.Read]:
    return [part for part in ir.descendants(node) if isinstance(part, ir.Read) and part.variable is variable]


def _overwritten_sums(
    nodes: list[ir.Node], loops: list[ir.Loop], in_memory: set[object]
) -> Iterator[LostValue]:
    """It starts at zero, and each round assigns it a new term that nothing reads before the next does."""
    zeros = {node.variable for node in nodes if isinstance(node, ir.Declare) and _is_zero(node.value)}
    for loop in loops:
        facts = loop_facts(loop)
        for write in unconditional_writes(loop.body) if facts.inductions and not facts.has_exit else ():
            variable, parts = write.variable, list(ir.descendants(write.value))
            is_term = any(isinstance(part, ir.Load) for part in parts) and any(
                isinstance(part, ir.Read) and part.variable in {*facts.inductions, *facts.declared}
                for part in parts
            )
            is_outer = variable in zeros and variable in facts.assigned and variable not in in_memory
            if is_term and is_outer and not _reads(loop, variable):
                yield LostValue(Place(write.site), Loss.OVERWRITTEN, variable.name)


def _is_zero(value: ir.Expression | None) -> bool:
    constant = value and unconverted(value)
    return isinstance(constant, ir.Constant) and constant.value == 0


def _unused_sums(nodes: list[ir.Node], loops: list[ir.Loop], in_memory: set[object]) -> Iterator[LostValue]:
    """A loop gathers data into it, and nothing else reads it."""
    statements = {
        part for node in nodes if isinstance(node, ir.Block | ir.If | ir.Loop) for part in _statements(node)
    }
    in_loops = {part for loop in loops for part in ir.descendants(loop.body)}
    uses: dict[ir.Variable, list[ir.Read | ir.Write]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, ir.Read | ir.Write) and node.variable.name and node.variable not in in_memory:
            uses[node.variable].append(node)
    for variable, own in uses.items():
        writes = [node for node in own if isinstance(node, ir.Write)]
        feedback = {read for write in writes for read in _reads(write, variable)}
        sums = [write for write in writes if write in in_loops and _reads(write, variable) and _loads(write)]
        if sums and statements.issuperset(writes) and len(feedback) + len(writes) == len(own):
            sites = [node.site for node in writes if node.site]
            yield LostValue(Place(sums[0].site), Loss.UNUSED, variable.name, variable.site, sites)


def _statements(node: ir.Block | ir.If | ir.Loop) -> list[ir.Node]:
    return [child for child in ir.children(node) if isinstance(node, ir.Block) or child is not node.condition]


def _loads(node: ir.Node) -> bool:
    return any(isinstance(part, ir.Load) for part in ir.descendants(node))


def _unread_tiles(nodes: list[ir.Node]) -> Iterator[LostValue]:
    stores: dict[object, list[ir.Store]] = defaultdict(list)
    for node in nodes:
        if (
            isinstance(node, ir.Store)
            and not node.is_volatile
            and isinstance(root := _root(node.address), ir.Address)
        ):
            stores[root.target].append(node)
    uses = Counter(node.target for node in nodes if isinstance(node, ir.Address))
    for tile, count in uses.items():
        # Dynamic shared memory may be read under another name.
        if (
            isinstance(tile, ir.Global)
            and tile.space is Space.SHARED
            and tile.size
            and count == len(stores[tile])
        ):
            sites = [store.site for store in stores[tile] if store.site]
            yield LostValue(Place(sites[0] if sites else None), Loss.UNREAD, tile.name, tile.site, sites)


def _root(address: ir.Expression) -> ir.Expression:
    while isinstance(address, ir.Offset):
        address = address.base
    return address
