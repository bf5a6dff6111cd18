"""What a kernel's subscripts depend on, which one run cannot tell."""

import enum
from collections.abc import Container
from contextlib import suppress
from functools import reduce
from itertools import permutations
from operator import or_
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.machine.profile import LocalArray

_LEAST_BYTES = 256
_MAX_VISITS = 100_000
_SCALING = (ir.Operator.MULTIPLY, ir.Operator.DIVIDE, ir.Operator.SHIFT_LEFT, ir.Operator.SHIFT_RIGHT)
_OF_BLOCKS = (Primitive.BLOCK_INDEX, Primitive.BLOCK_SIZE, Primitive.GRID_SIZE)


class _Depends(enum.Flag):
    """What we do not understand depends on nothing, since it may be a constant."""

    NOTHING = 0
    RUN = enum.auto()
    """The compiler certainly cannot know it."""
    LANE = enum.auto()
    ARGUMENT = enum.auto()
    STRIDE = enum.auto()
    """An argument decides how far apart the lanes' values are."""


class _Fact(NamedTuple):
    depends: _Depends = _Depends.NOTHING
    array: ir.Variable | None = None
    """The large local that it points into."""

    @property
    def varies(self) -> bool:
        return _Depends.RUN in self.depends


_CONSTANT = _Fact()
_Facts = dict[ir.Variable, _Fact]


class Subscripts(NamedTuple):
    local_arrays: list[LocalArray]
    """Those with a subscript that varies even after unrolling."""
    open_strides: set[ir.Site]
    """The accesses whose lanes are as far apart as an argument says."""


class _TooLong(Exception):
    pass


def subscripts(kernel: ir.Function, lowered: Container[ir.Function]) -> Subscripts:
    """Calls are followed as if they were inlined, into the functions that a run has reached."""
    search, argument = _Search(lowered), _Fact(_Depends.RUN | _Depends.ARGUMENT)
    with suppress(_TooLong, RecursionError):
        search.call(kernel, (argument,) * len(kernel.body().parameters))
    arrays = [
        LocalArray(array.site.span, array.name, array.size or 0, subscript.span)
        for array, subscript in search.arrays.items()
        if array.site
    ]
    return Subscripts(arrays, search.open_strides)


class _Search:
    def __init__(self, lowered: Container[ir.Function]) -> None:
        self.arrays: dict[ir.Variable, ir.Site] = {}
        self.open_strides: set[ir.Site] = set()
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
            case ir.Address(target=ir.Variable() as local):
                return _Fact(array=local if local.name and (local.size or 0) >= _LEAST_BYTES else None)
            case ir.Address(target=ir.Global(is_const=False)):
                return _Fact(_Depends.RUN | _Depends.ARGUMENT)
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
                    self.arrays.setdefault(base.array, node.index.site)
                return _Fact(base.depends | index.depends, base.array)
            case ir.Call(callee=ir.Address(target=ir.Function() as callee)) if callee in self._lowered:
                return self.call(callee, tuple(parts[1:]))
            case ir.Load() | ir.Store() | ir.Update() | ir.Intrinsic() if parts:
                self._note(node.site, parts[0])
            case ir.Copy():
                self._note(node.site, parts[0])
                self._note(node.source_site or node.site, parts[1])
        return _Fact(_computed(node, [part.depends for part in parts]))

    def _note(self, site: ir.Site | None, address: _Fact) -> None:
        if site and _Depends.STRIDE in address.depends:
            self.open_strides.add(site)

    def _branch(self, node: ir.If, facts: _Facts) -> None:
        """What the arms leave different depends on the condition."""
        if isinstance(node.condition, ir.Constant):
            self._visit(node.then if node.condition.value else node.otherwise, facts)
            return
        varies, other = self._visit(node.condition, facts).varies, facts.copy()
        self._visit(node.then, facts)
        self._visit(node.otherwise, other)
        if varies:
            _make_vary(node, facts)

    def _loop(self, node: ir.Loop, facts: _Facts) -> None:
        """One that cannot be unrolled gives its variables another value in each round."""
        if self._visit(node.condition, facts).varies:
            _make_vary(node, facts)
        before = facts.copy()
        self._round(node, facts)
        if any(facts[variable] != fact for variable, fact in before.items()):
            self._round(node, facts)

    def _round(self, node: ir.Loop, facts: _Facts) -> None:
        self._visit(node.body, facts)
        self._visit(node.step, facts)


def _computed(node: ir.Node, operands: list[_Depends]) -> _Depends:
    depends = reduce(or_, operands, _Depends.NOTHING)
    match node:
        case ir.Intrinsic(primitive=Primitive.THREAD_INDEX):
            return _Depends.RUN | _Depends.LANE
        case ir.Intrinsic() if node.primitive in _OF_BLOCKS:
            return _Depends.RUN
        case ir.Binary() if node.operator in _SCALING:
            if any(
                _Depends.LANE in one and _Depends.ARGUMENT in other for one, other in permutations(operands)
            ):
                return depends | _Depends.STRIDE
        case ir.Logical() | ir.Select() if not all(_Depends.RUN in operand for operand in operands):
            return depends & ~_Depends.RUN  # A constant side may settle it, as in `i < 8 && i < n`.
    return depends


def _make_vary(node: ir.Node, facts: _Facts) -> None:
    for variable in {part.variable for part in ir.descendants(node) if isinstance(part, ir.Write)}:
        depends, array = facts.get(variable, _CONSTANT)
        facts[variable] = _Fact(depends | _Depends.RUN, array)
