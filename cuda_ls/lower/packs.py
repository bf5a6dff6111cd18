"""Parameter packs, and the patterns that expand them."""

from collections.abc import Callable

from cuda_ls.lower.frame import Frame, ParameterPack
from cuda_ls.lower.operands import Operand, Unsupported
from cuda_ls.lower.unseen import names_in
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.templates import instantiate
from cuda_ls.sema.types import UNKNOWN, Pack, Type
from cuda_ls.syntax import tree


def with_empty_packs(instance: Instance, count: int) -> Instance:
    """Deduction leaves a pack unknown if a call of `count` arguments has none for it."""
    function = instance.function
    if function.node.pack is None or count > len(function.node.parameters):
        return instance
    pairs = zip(function.template, instance.arguments, strict=False)
    return instantiate(
        function, tuple(Pack(()) if own.is_pack and given is UNKNOWN else given for own, given in pairs)
    )


def pack_types(instance: Instance) -> list[Type]:
    """Of the parameters that the function's pack stands for."""
    pack = instance.function.node.pack
    if pack is None:
        return []
    expansion = tree.PackExpansion(pack.start, pack.end, pack.type, names_in(pack.type))
    expanded = Resolver(instance.function.item, instance.scope).template_argument(expansion)
    if not isinstance(expanded, Pack):
        raise Unsupported(f"the types of `{pack.name}` are unknown")
    return [each.decayed if isinstance(each, Type) else UNKNOWN for each in expanded.arguments]


def packs_in(frame: Frame, pattern: tree.Node) -> dict[str, list[Entity]]:
    found = {name: frame.context.scope.find(name) for name in names_in(pattern)}
    return {
        name: [*pack.variables] if isinstance(pack, ParameterPack) else [*pack.arguments]
        for name, pack in found.items()
        if isinstance(pack, Pack)
    }


def expand(frame: Frame, pattern: tree.Node) -> list[Operand]:
    packs = packs_in(frame, pattern)
    if len({len(elements) for elements in packs.values()}) != 1:
        raise Unsupported("the length of a pack is unknown")
    expanded = []
    for elements in zip(*packs.values(), strict=True):
        with frame.inner_scope():
            frame.context.scope.names.update(zip(packs, elements, strict=True))
            expanded.append(frame.expression(pattern))
    return expanded


def exact_form(node: tree.Node) -> tree.Node:
    """The fold or the expansion that the tree has only a stand-in for."""
    if not isinstance(node, (tree.Damaged, tree.Conditional)):
        return node
    marked = node.condition if isinstance(node, tree.Conditional) and _is_stand_in(node) else node
    return marked.exactly() if isinstance(marked, tree.Damaged) and marked.exactly else node


def _is_stand_in(node: tree.Conditional) -> bool:
    return node.condition is node.other


def spread(frame: Frame, nodes: list[tree.Node]) -> list[Operand]:
    """The arguments of a call, or the elements of a list."""
    found: list[Operand] = []
    for node in map(exact_form, nodes):
        found += (
            expand(frame, node.pattern) if isinstance(node, tree.PackExpansion) else [frame.expression(node)]
        )
    return found


def fold(frame: Frame, node: tree.Fold, combine: Callable[[Operand, Operand], Operand]) -> Operand | None:
    """None if there is nothing to fold."""
    from_right = node.left is not None and bool(packs_in(frame, node.left))
    pattern, initial = (node.left, node.right) if from_right else (node.right, node.left)
    if pattern is None:
        raise Unsupported("the length of a pack is unknown")
    elements = expand(frame, pattern)[:: -1 if from_right else 1]
    result = frame.expression(initial) if initial else None
    for element in elements:
        pair = (element, result) if from_right else (result, element)
        result = combine(pair[0], pair[1]) if pair[0] and pair[1] else element
    return result
