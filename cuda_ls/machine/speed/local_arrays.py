"""Finds the local arrays that cannot live in registers, because a subscript varies even after unrolling."""

from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.profile import LocalArray

LEAST_BYTES = 256
_MAX_VISITS = 100_000
_GEOMETRY = (Primitive.THREAD_INDEX, Primitive.BLOCK_INDEX, Primitive.BLOCK_SIZE, Primitive.GRID_SIZE)


class _Fact(NamedTuple):
    varies: bool = False
    """The compiler certainly cannot know it. What we do not understand may be a constant."""
    array: ir.Variable | None = None
    """The large local that it points into."""


_CONSTANT, _VARYING = _Fact(), _Fact(True)
_Facts = dict[ir.Variable, _Fact]


class _TooLong(Exception):
    pass


def local_arrays(kernel: ir.Function, lowered: Container[ir.Function]) -> list[LocalArray]:
    """Calls are followed as if they were inlined, into the functions that a run has reached."""
    search = _Search(lowered)
    with suppress(_TooLong, RecursionError):
        search.call(kernel, (_VARYING,) * len(kernel.body().parameters))
    return [
        LocalArray(array.site.span, array.name, array.size or 0, subscript.span)
        for array, subscript in search.found.items()
        if array.site
    ]


class _Search:
    def __init__(self, lowered: Container[ir.Function]) -> None:
        self.found: dict[ir.Variable, ir.Site] = {}
        self._lowered = lowered
        self._results: dict[tuple[ir.Function, tuple[_Fact, ...]], _Fact] = {}
        self._visits = 0

    def call(self, function: ir.Function, arguments: tuple[_Fact, ...]) -> _Fact:
        key = function, arguments
        if key not in self._results:
            self._results[key] = _CONSTANT
            body = function.body()
            facts = dict(zip(body.parameters, arguments, strict=False))
            self._visit(body.code, facts)
            self._results[key] = facts.get(body.result, _CONSTANT) if body.result else _CONSTANT
        return self._results[key]

    def _visit(self, node: ir.Node | None, facts: _Facts) -> _Fact:
        self._visits += 1
        if self._visits > _MAX_VISITS:
            raise _TooLong
        match node:
            case None | ir.Constant():
                return _CONSTANT
            case ir.Read():
                return facts.get(node.variable, _CONSTANT)
            case ir.Write() | ir.Declare():
                facts[node.variable] = self._visit(node.value, facts)
                return facts[node.variable]
            case ir.Address(target=target):
                is_large = (
                    isinstance(target, ir.Variable) and target.name and (target.size or 0) >= LEAST_BYTES
                )
                array = target if is_large and isinstance(target, ir.Variable) else None
                return _Fact(isinstance(target, ir.Global) and not target.is_const, array)
            case ir.If():
                self._branch(node, facts)
                return _CONSTANT
            case ir.Loop():
                self._loop(node, facts)
                return _CONSTANT
        return self._combined(node, [self._visit(child, facts) for child in ir.children(node)])

    def _combined(self, node: ir.Node, parts: list[_Fact]) -> _Fact:
        match node:
            case ir.Convert() | ir.Sequence():
                return parts[-1]
            case ir.Offset():
                base, index = parts
                if base.array and index.varies and node.index.site:
                    self.found.setdefault(base.array, node.index.site)
                return _Fact(base.varies or index.varies, base.array)
            case ir.Call(callee=ir.Address(target=ir.Function() as callee)) if callee in self._lowered:
                return self.call(callee, tuple(parts[1:]))
            case ir.Intrinsic() if node.primitive in _GEOMETRY:
                return _VARYING
            case ir.Logical() | ir.Select():
                # A constant side may settle it, as in `i < 8 && i < n`.
                return _Fact(all(part.varies for part in parts[:2]) and parts[-1].varies)
        return _Fact(any(part.varies for part in parts))

    def _branch(self, node: ir.If, facts: _Facts) -> None:
        """What the arms leave different depends on the condition."""
        if isinstance(node.condition, ir.Constant):
            self._visit(node.then if node.condition.value else node.otherwise, facts)
            return
        varies, other = self._visit(node.condition, facts).varies, facts.copy()
        self._visit(node.then, facts)
        self._visit(node.otherwise, other)
        for variable in _written(node) if varies else ():
            facts[variable] = facts.get(variable, _CONSTANT)._replace(varies=True)

    def _loop(self, node: ir.Loop, facts: _Facts) -> None:
        """One that cannot be unrolled gives its variables another value in each round."""
        if self._visit(node.condition, facts).varies:
            for variable in _written(node):
                facts[variable] = facts.get(variable, _CONSTANT)._replace(varies=True)
        before = facts.copy()
        self._round(node, facts)
        if any(facts[variable] != fact for variable, fact in before.items()):
            self._round(node, facts)

    def _round(self, node: ir.Loop, facts: _Facts) -> None:
        self._visit(node.body, facts)
        self._visit(node.step, facts)


def _written(node: ir.Node) -> set[ir.Variable]:
    return {part.variable for part in ir.descendants(node) if isinstance(part, ir.Write)}
