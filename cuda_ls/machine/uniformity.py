"""What each expression of a kernel may depend on, and so over which threads it is the same.

A run cannot say that of a value which it does not know. This analysis ignores the order of statements, and
joins all calls of a function.
"""

from collections import defaultdict

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Kind, Space

# A set of sources is an integer of these bits.
THREAD = 1
BLOCK_AXES = (2, 4, 8)
BLOCK = sum(BLOCK_AXES)
BLOCK_SIZE = 16
GRID_SIZE = 32
SIZE = 64
"""An integer argument, or one that all threads load from one place."""
ROUND = 128
DATA = 256
"""Loaded from global memory, at an address of the thread's own."""
OPAQUE = 512
"""Given by unseen code or by other threads. It may differ between threads, or not."""
VARYING = THREAD | DATA | OPAQUE

# The higher bits say where a pointer may lead. Each local in memory has one.
_GLOBAL, _SHARED, _FIRST_LOCAL = 1024, 2048, 4096
_SOURCES = _GLOBAL - 1

_PURE = (Primitive.MATHS, Primitive.BIT_CAST, Primitive.UNKNOWN)
_OF_SHAPES = {
    Primitive.THREAD_INDEX: THREAD,
    Primitive.BLOCK_SIZE: BLOCK_SIZE,
    Primitive.GRID_SIZE: GRID_SIZE,
}


class Uniformity:
    def __init__(self, kernel: ir.Function) -> None:
        self._nodes: dict[ir.Node, int] = {}
        self._held: dict[object, int] = defaultdict(int)
        """The sources of a variable's values, and of the conditions that lead to a label or a function."""
        self._locals: dict[ir.Variable, int] = {}
        self._by_bit: dict[int, ir.Variable] = {}
        self._depths: dict[object, int] = {}
        self._control: list[int] = []
        """The sources of the conditions around the node at hand, within its function."""
        self._own: set[ir.Variable] = set()
        self._function = kernel
        for parameter in kernel.body().parameters:
            self._held[parameter] = _from_outside(parameter)
        self._has_changed = True
        while self._has_changed:
            self._has_changed, self._visited = False, {kernel}
            self._visit(kernel.body().code)

    def of(self, node: ir.Node) -> int:
        return self._nodes.get(node, OPAQUE) & _SOURCES

    def _add(self, holder: object, sources: int) -> None:
        if sources & ~self._held[holder]:
            self._held[holder] |= sources
            self._has_changed = True

    def _deciding(self, since: object) -> int:
        """Of the conditions that were met after a declaration, or after the start of a block."""
        sources = 0
        for own in self._control[self._depths.get(since, 0) :]:
            sources |= own
        return sources & (VARYING | ROUND)

    def _visit(self, node: ir.Node | None) -> int:
        if node is None:
            return 0
        self._nodes[node] = sources = self._sources(node)
        return sources

    def _under(self, control: int, *nodes: ir.Node | None) -> int:
        self._control.append(control)
        for node in nodes:
            control |= self._visit(node)
        self._control.pop()
        return control

    def _sources(self, node: ir.Node) -> int:
        match node:
            case ir.Read():
                return self._held[node.variable]
            case ir.Constant():
                return 0
            case ir.Binary():
                return self._visit(node.left) | self._visit(node.right)
            case ir.Declare():
                self._depths[node.variable] = len(self._control)
                self._own.add(node.variable)
                self._add(node.variable, self._visit(node.value))
                return 0
            case ir.Write():
                self._add(node.variable, self._visit(node.value) | self._deciding(node.variable))
                return self._held[node.variable]
            case ir.Address():
                return self._address(node.target)
            case ir.Load() | ir.Store() | ir.Update() | ir.Copy():
                return self._access(node)
            case ir.Call():
                return self._call(node)
            case ir.Intrinsic() | ir.Opaque():
                return self._operation(node)
        return self._control_flow(node)

    def _control_flow(self, node: ir.Node) -> int:
        match node:
            case ir.If() | ir.Select() | ir.Logical() | ir.Switch():
                test, *arms = ir.children(node)
                return self._under(self._visit(test) & _SOURCES, *arms)
            case ir.Loop():
                return self._under(self._under(ROUND, node.condition), node.body, node.step)
            case ir.Block(label=ir.Label() as label):
                self._depths[label] = len(self._control)
                return self._under(self._held[label], *node.statements)
            case ir.Leave():
                self._add(node.label, self._deciding(node.label) & VARYING)
                return 0
            case ir.Sequence():
                self._under(0, *node.statements)
                return self._visit(node.value)
        return self._under(0, *ir.children(node))

    def _address(self, target: ir.Variable | ir.Global | ir.Function) -> int:
        if not isinstance(target, ir.Variable):
            return _SHARED if isinstance(target, ir.Global) and target.space is Space.SHARED else _GLOBAL
        bit = self._locals.setdefault(target, _FIRST_LOCAL << len(self._locals))
        self._by_bit[bit] = target
        return bit

    def _pointees(self, address: int) -> list[ir.Variable]:
        bits, found = address & -_FIRST_LOCAL, []
        while bits:
            found.append(self._by_bit[bits & -bits])
            bits &= bits - 1
        return found

    def _access(self, node: ir.Load | ir.Store | ir.Update | ir.Copy) -> int:
        if isinstance(node, ir.Copy):
            return self._store(self._visit(node.target), self._load(self._visit(node.source), SIZE | _GLOBAL))
        address = self._visit(node.address)
        if isinstance(node, ir.Store):
            return self._store(address, self._visit(node.value))
        old = self._load(address, _from_outside(node))
        return old if isinstance(node, ir.Load) else self._store(address, old | self._visit(node.operand))

    def _load(self, address: int, uniform: int) -> int:
        """`uniform` are the sources of what all threads load from one place."""
        sources = 0
        for local in self._pointees(address):
            sources |= self._held[local] | (address & _SOURCES)
        if not address & (_GLOBAL | _SHARED | OPAQUE):
            return sources
        if not address & VARYING:
            return sources | uniform | (address & (BLOCK | ROUND))
        return sources | (uniform & _GLOBAL) | (OPAQUE if address & (_SHARED | OPAQUE) else DATA)

    def _store(self, address: int, value: int) -> int:
        for local in self._pointees(address):
            control = self._deciding(local if local in self._own else None)
            callers = 0 if local in self._own else self._held[self._function]
            self._add(local, value | (address & VARYING) | control | callers)
        return value

    def _call(self, node: ir.Call) -> int:
        arguments = [self._visit(argument) for argument in node.arguments]
        callee = node.callee.target if isinstance(node.callee, ir.Address) else None
        if not isinstance(callee, ir.Function):
            return self._unseen(arguments)
        body = callee.body()
        for parameter, sources in zip(body.parameters, arguments, strict=False):
            self._add(parameter, sources)
        self._add(callee, self._deciding(None) | self._held[self._function])
        if callee not in self._visited:
            self._visited.add(callee)
            caller = self._function, self._control, self._own
            self._function, self._control, self._own = callee, [], set(body.parameters)
            self._visit(body.code)
            self._function, self._control, self._own = caller
        return self._held[body.result]

    def _operation(self, node: ir.Intrinsic | ir.Opaque) -> int:
        if isinstance(node, ir.Opaque):
            self._under(0, *node.inputs)
            return self._unseen([self._visit(output) for output in node.outputs])
        if node.primitive in _OF_SHAPES:
            return _OF_SHAPES[node.primitive]
        if node.primitive is Primitive.BLOCK_INDEX and isinstance(axis := node.arguments[0], ir.Constant):
            return BLOCK_AXES[int(axis.value)]
        if node.primitive in _PURE and node.arguments:
            return self._under(0, *node.arguments) & _SOURCES
        return self._unseen([self._visit(argument) for argument in node.arguments])

    def _unseen(self, operands: list[int]) -> int:
        for operand in operands:
            self._store(operand, OPAQUE)
        return OPAQUE


def _from_outside(value: ir.Variable | ir.Expression) -> int:
    kind = value.type and value.type.kind
    return _GLOBAL if kind is Kind.POINTER else SIZE if kind in (Kind.SIGNED, Kind.UNSIGNED) else 0
