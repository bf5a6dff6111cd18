"""What the code of a kernel says, with all that it calls. Each fact is worked out when it is first needed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Space
from cuda_ls.machine.code_facts import call_tree
from cuda_ls.machine.loop_facts import unconverted
from cuda_ls.machine.process import Session
from cuda_ls.machine.state import Machine
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.uniformity import THREAD, Uniformity

Update = ir.Update | ir.Store

_WARP_NUMBERS = ((ir.Operator.DIVIDE, WARP_SIZE), (ir.Operator.SHIFT_RIGHT, WARP_SIZE.bit_length() - 1))
_LINEAR = (ir.Operator.ADD, ir.Operator.MULTIPLY)
_IDEMPOTENT = (ir.Operator.OR, ir.Operator.AND)


class KernelCode:
    def __init__(self, key: tuple[Session, ir.Function]) -> None:
        session, self.kernel = key
        bodies = [facts.body for facts in call_tree(session, [self.kernel])]
        self.nodes = [node for body in bodies for node in ir.descendants(body.code)]

    @cached_property
    def _uniformity(self) -> Uniformity:
        return Uniformity(self.kernel)

    def sources(self, node: ir.Node) -> int:
        return self._uniformity.of(node)

    @cached_property
    def addressing(self) -> int:
        """The sources of all its addresses."""
        found = 0
        for node in self.nodes:
            if isinstance(node, ir.Offset):
                found |= self.sources(node.index)
        return found

    @cached_property
    def index_terms(self) -> set[ir.Node]:
        """The sums and products that make up its indices. What is masked or divided may be a hash."""
        pending = [self.defined(node.index) for node in self.nodes if isinstance(node, ir.Offset)]
        found: set[ir.Node] = set()
        for node in pending:
            if isinstance(node, ir.Binary) and node.operator in _LINEAR and node not in found:
                found.add(node)
                pending += [self.defined(node.left), self.defined(node.right)]
        return found

    def axes(self, index: Primitive) -> set[int]:
        """Those along which it asks for the thread's or the block's index."""
        asked: dict[ir.Site | None, set[int]] = defaultdict(set)
        for node in self.uses(index):
            asked[node.site] |= {int(axis.value) for axis in node.arguments if isinstance(axis, ir.Constant)}
        # A library call asks for all three at once, to work out a rank.
        return {min(axes, default=0) for axes in asked.values()}

    def uses(self, primitive: Primitive) -> Iterator[ir.Intrinsic]:
        return (node for node in self.nodes if isinstance(node, ir.Intrinsic) and node.primitive is primitive)

    @cached_property
    def has_barrier(self) -> bool:
        return any(self.uses(Primitive.SYNC_BLOCK))

    @cached_property
    def cooperates(self) -> bool:
        """It has shared memory or a barrier."""
        targets = (node.target for node in self.nodes if isinstance(node, ir.Address))
        return self.has_barrier or any(
            isinstance(target, ir.Global) and target.space is Space.SHARED for target in targets
        )

    @cached_property
    def tells_warps_apart(self) -> bool:
        return any(
            isinstance(node, ir.Binary)
            and (node.operator, self.constant(node.right)) in _WARP_NUMBERS
            and self.sources(node.left) & THREAD
            for node in self.nodes
        )

    @cached_property
    def _definitions(self) -> dict[ir.Variable, ir.Expression | None]:
        found = {node.variable: node.value for node in self.nodes if isinstance(node, ir.Declare)}
        return found | {node.variable: None for node in self.nodes if isinstance(node, ir.Write)}

    def is_set_once(self, variable: ir.Variable) -> bool:
        return self._definitions.get(variable) is not None

    def defined(self, node: ir.Expression) -> ir.Expression:
        """The expression that gave it its value, through conversions and variables that never change."""
        node = unconverted(node)
        if isinstance(node, ir.Sequence):
            return self.defined(node.value)
        value = self._definitions.get(node.variable) if isinstance(node, ir.Read) else None
        return self.defined(value) if value and node not in ir.descendants(value) else node

    def constant(self, node: ir.Expression) -> int | None:
        node = self.defined(node)
        return node.value if isinstance(node, ir.Constant) and isinstance(node.value, int) else None

    @cached_property
    def updates(self) -> dict[ir.Node, Update]:
        """For the addresses in `a[i] += x` and in `a[i] = f(a[i])`, that assignment."""
        found: dict[ir.Node, Update] = {}
        for node in self.nodes:
            if isinstance(node, ir.Update):
                found[node.address] = node
            elif isinstance(node, ir.Store):
                for load in _loads_of_target(node):
                    found[node.address] = found[load.address] = node
        return found

    def only_sets_bits(self, address: ir.Node) -> bool:
        """Of an update. If all threads set or clear the same bits, it does not matter which of them wins."""
        update = self.updates.get(address)
        if not isinstance(update, ir.Store):
            return update is not None and update.operator in _IDEMPOTENT
        value, own = unconverted(update.value), _loads_of_target(update)
        return (
            isinstance(value, ir.Binary)
            and value.operator in _IDEMPOTENT
            and any(unconverted(side) in own for side in (value.left, value.right))
        )


def _loads_of_target(store: ir.Store) -> list[ir.Load]:
    """Those that its value is computed from. In `a[0] = next[a[0]]`, the old value only picks the new one."""
    parts: list[ir.Node] = [store.value]
    for part in parts:
        parts += () if isinstance(part, ir.Load) else ir.children(part)
    return [part for part in parts if isinstance(part, ir.Load) and is_same_code(part.address, store.address)]


def is_same_code(first: ir.Node, second: ir.Node) -> bool:
    match first, second:
        case ir.Read(variable=one), ir.Read(variable=other):
            return one is other
        case ir.Address(target=mine), ir.Address(target=theirs):
            return mine is theirs
        case ir.Constant(value=number), ir.Constant(value=another):
            return number == another
    details = ("operator", "stride", "primitive")
    if type(first) is not type(second) or any(
        getattr(first, key, 0) != getattr(second, key, 0) for key in details
    ):
        return False
    own, others = ir.children(first), ir.children(second)
    return len(own) == len(others) and all(map(is_same_code, own, others))


def kernel_code(session: Session, kernel: ir.Function) -> KernelCode:
    return session.fact(KernelCode, (session, kernel))


def running_code(machine: Machine) -> KernelCode:
    assert machine.launch
    return kernel_code(machine.process.session, machine.launch.kernel)
