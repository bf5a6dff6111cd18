"""A kernel under one launch, with numbers for its indices.

The rules about threads look for a witness: they compute an address or a test for every thread of a block.
What the host leaves open gets a large prime, so that two addresses meet only if they do so for any value.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress

from cuda_ls.analysis.extents import launch_binding
from cuda_ls.analysis.kernels.dependence import BLOCK, DATA, INPUT, ROUND, THREAD, UNKNOWN, Dependence
from cuda_ls.analysis.kernels.evaluation import Numbers, UnsureError, evaluate
from cuda_ls.flow.events import Launch
from cuda_ls.flow.regions import Region
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import ONE, THREAD_SYMBOLS, Guards, Operation, Symbol, SymInt, number, of
from cuda_ls.sema.types import UNSIGNED, TypeKind

Round = dict[Symbol, Numbers]
"""The values of the built-ins and of the loops' counters."""
Shape = tuple[int, int, int]

_SAMPLES = (100_003, 110_017, 120_011, 130_003, 140_009, 150_001, 160_001, 170_003, 180_001, 190_027, 200_003)
_SMALL_GRID = 8
_MAX_ROUNDS = 12


def extents(launch: Launch, index: int) -> list[SymInt | None]:
    """Of the grid (0) or the block (1)."""
    shape = launch.configuration[index].value if len(launch.configuration) > 1 else None
    return [shape.field(axis, UNSIGNED).integer if shape else None for axis in "xyz"]


def builtin(name: str, axis: str) -> Symbol:
    return THREAD_SYMBOLS[name].child(axis)


def symbols(size: SymInt | None) -> set[Symbol]:
    return set(size.symbols) if size else set()


@lru_cache(maxsize=64)
def _thread_indices(block: Shape) -> Round:
    values: Round = {}
    threads, pitch = math.prod(block), 1
    for axis, extent in zip("xyz", block, strict=True):
        values[builtin("threadIdx", axis)] = (
            [each // pitch % extent for each in range(threads)] if extent > 1 else 0
        )
        values[builtin("blockDim", axis)] = extent
        pitch *= extent
    return values


def _held_by(counter: Symbol, value: Numbers) -> Numbers:
    """A counter that is unsigned or small wraps round. One that overflows an `int` is undefined."""
    type = counter.type
    if (
        type is None
        or type.size is None
        or (type.kind is not TypeKind.UNSIGNED and (type.kind is not TypeKind.SIGNED or type.size > 2))
    ):
        return value
    values = 2 ** (8 * type.size)
    lowest = -values // 2 if type.kind is TypeKind.SIGNED else 0
    numbers = [value] if isinstance(value, int) else value
    if lowest <= min(numbers) and max(numbers) < lowest + values:
        return value
    held = [(whole - lowest) % values + lowest for whole in numbers]
    return held[0] if isinstance(value, int) else held


class Scene:
    def __init__(
        self, kernel: Summary, dependence: Dependence, launch: Launch | None, assumed: Shape
    ) -> None:
        self.kernel = kernel
        self.dependence = dependence
        self.launch = launch
        self.binding = launch_binding(launch, kernel) if launch else None
        self.samples: dict[Symbol, int] = {}
        blocks, grids = (extents(launch, index) if launch else [None] * 3 for index in (1, 0))
        self.knows_block = all(each and each.constant for each in blocks)
        self.knows_grid = all(each and each.constant for each in grids)
        for size, extent in zip(blocks, assumed, strict=True):
            if size and type(symbol := size.atom) is Symbol:
                self.samples.setdefault(symbol, extent)
        x, y, z = (self._extent(size, extent, 1024) for size, extent in zip(blocks, assumed, strict=True))
        self.block: Shape = (x, y, z)
        x, y, z = (self._extent(size, _SMALL_GRID, 2**63) for size in grids)
        self.grid: Shape = (x, y, z)
        self.threads = math.prod(self.block)
        self.grid_symbols = {symbol for size in grids for symbol in symbols(size)}
        self._arguments: dict[Symbol, SymInt] = {}
        # By identity: each size and each list of numbers is kept here, so none can take another's place.
        self._values: dict[tuple[object, ...], tuple[SymInt, Numbers]] = {}
        self._counted: dict[object, tuple[Numbers, Numbers]] = {}
        self._passing: dict[tuple[int, ...], list[int]] = {}
        self._inputs: dict[Symbol, int] = {}
        self._is_evaluated: dict[tuple[Symbol, ...], bool] = {}

    def _extent(self, size: SymInt | None, otherwise: int, limit: int) -> int:
        try:
            value = self.on_host(size) if size else otherwise
        except UnsureError:
            return otherwise
        return value if size and (size.constant is not None or 0 < value <= limit) else otherwise

    @property
    def can_run(self) -> bool:
        """Not if the launch is refused, or a test on the host rules our numbers out."""
        if not 0 < self.threads <= 1024 or min(*self.grid, *self.block) <= 0:
            return False
        try:
            guards = self.launch.guards if self.launch else ()
            return all(self.on_host(each) for each in guards if symbols(each) <= self.samples.keys())
        except UnsureError:
            return False

    def on_host(self, size: SymInt) -> int:
        """A size of the launcher's."""
        value = evaluate(size, self._sample, self.on_host)
        assert isinstance(value, int)
        return value

    def _sample(self, symbol: Symbol) -> int:
        if symbol not in self.samples:
            rank = len(self.samples)
            self.samples[symbol] = _SAMPLES[rank % len(_SAMPLES)] + 2**17 * (rank // len(_SAMPLES))
        return self.samples[symbol]

    def argument(self, symbol: Symbol) -> SymInt:
        """What the launcher gives for one of the kernel's inputs."""
        if symbol not in self._arguments:
            own = SymInt({(symbol,): 1})
            self._arguments[symbol] = (
                self.binding.size(own) if self.binding and symbol.root in self.kernel.inputs else own
            )
        return self._arguments[symbol]

    def open_symbols(self, size: SymInt | None) -> set[Symbol]:
        """Those of a size of the kernel's that only samples stand for."""
        found: set[Symbol] = set()
        for symbol in symbols(size):
            if symbol in self.dependence.counters:
                first, following = self.dependence.counters[symbol][0][1:3]
                others = (symbols(first) | symbols(following)) - self.dependence.counters.keys()
                found.update(*[self.open_symbols(SymInt({(each,): 1})) for each in others])
            elif symbol.is_input:
                found |= symbols(self.argument(symbol))
        return found

    def start(self, block: Shape = (0, 0, 0)) -> Round:
        values = dict(_thread_indices(self.block))
        for axis, count, index in zip("xyz", self.grid, block, strict=True):
            values[builtin("gridDim", axis)], values[builtin("blockIdx", axis)] = count, index
        return values

    def value(self, size: SymInt | None, at: Round) -> Numbers:
        if size is None:
            raise UnsureError
        if size.constant is not None:
            return size.constant
        given = [at[symbol] if symbol in at else self._input(symbol) for symbol in size.symbols]
        key = (id(size), *[each if type(each) is int else (id(each),) for each in given])
        known = self._values.get(key)
        if known is None:
            numbers = dict(zip(size.symbols, given, strict=True))
            value = evaluate(size, numbers.__getitem__, lambda inner: self.value(inner, at))
            known = self._values[key] = size, value
        return known[1]

    def _input(self, symbol: Symbol) -> int:
        if symbol not in self._inputs:
            if (
                self.dependence.of_symbol(symbol) - BLOCK - {ROUND} != {INPUT}
                or symbol in self.dependence.counters
            ):
                raise UnsureError
            self._inputs[symbol] = self.on_host(self.argument(symbol))
        return self._inputs[symbol]

    def each(self, size: SymInt | None, at: Round) -> list[int]:
        value = self.value(size, at)
        return [value] * self.threads if isinstance(value, int) else value

    def is_open(self, guard: SymInt) -> bool:
        """It is the same for all threads and rounds, and may well hold."""
        sources = self.dependence.of(guard)
        return not sources & (THREAD | {ROUND, DATA, UNKNOWN}) and bool(
            self.open_symbols(guard) or sources & BLOCK
        )

    def is_open_count(self, guard: SymInt) -> bool:
        """`t < n` for an index within the block. Our large `n` lets all through; the real one may not."""
        test = guard.atom
        if type(test) is not Operation or test.name != "<":
            return False
        index = self.dependence.of(test.left)
        return bool(index & THREAD and not index & BLOCK and self.open_symbols(test.right))

    def passing(self, guards: Guards, at: Round) -> list[int]:
        """The threads that may get past some guards. Data may let any through."""
        tests = []
        for guard in guards:
            is_evaluated = self._is_evaluated.get(guard.symbols)
            if is_evaluated is None:
                sources = self.dependence.of(guard)
                is_data = DATA in sources and not sources & (THREAD | {UNKNOWN})
                is_evaluated = self._is_evaluated[guard.symbols] = not (is_data or self.is_open(guard))
            holds = self.value(guard, at) if is_evaluated else 1
            if isinstance(holds, list):
                tests.append(holds)
            elif not holds:
                return []
        key = tuple(map(id, tests))
        if key not in self._passing:
            threads = list(compress(range(self.threads), tests[0]) if tests else range(self.threads))
            for holds in tests[1:]:
                threads = [each for each in threads if holds[each]]
            self._passing[key] = threads
        return self._passing[key]

    def rounds(self, loop: Region, at: Round, limit: int = _MAX_ROUNDS) -> Iterator[Round]:
        """The first few. A counter that we cannot follow is left out."""
        current = self._advance(at, {each.symbol: each.first for each in loop.counters})
        for count in range(limit):
            try:
                if count and loop.condition and not any(self.each(loop.condition, current)):
                    return
            except UnsureError:
                if count > 1:
                    return
            yield current
            current = self.next_round(loop, current)

    def leap(self, loop: Region, at: Round, rounds: int) -> Round:
        """Many rounds on, for the counters that move evenly. The others are left out."""
        strides = {each.symbol: each.stride for each in loop.counters}
        return self._advance(
            at,
            {
                symbol: of(symbol) + stride * number(rounds)
                if stride and not symbols(stride) & strides.keys()
                else None
                for symbol, stride in strides.items()
            },
        )

    def last_round(self, loop: Region, at: Round) -> Round:
        rounds = list(self.rounds(loop, at, _MAX_ROUNDS + 1))
        if any(self.each(loop.condition, self.next_round(loop, rounds[-1]))):
            raise UnsureError
        return rounds[-1]

    def next_round(self, loop: Region, at: Round) -> Round:
        return self._advance(at, {each.symbol: each.next for each in loop.counters})

    def _advance(self, at: Round, sizes: dict[Symbol, SymInt | None]) -> Round:
        following = dict(at)
        for symbol, size in sizes.items():
            try:
                following[symbol] = self._held(symbol, self.value(size, at))
            except UnsureError:
                following.pop(symbol, None)
        return following

    def _held(self, counter: Symbol, value: Numbers) -> Numbers:
        key = counter, value if isinstance(value, int) else (id(value),)
        if key not in self._counted:
            self._counted[key] = value, _held_by(counter, value)
        return self._counted[key][1]

    def nest(self, loops: list[Region], at: Round, budget: int = 2 * _MAX_ROUNDS) -> Iterator[Round]:
        """Rounds of loops within each other, the innermost given first."""
        if not loops:
            yield at
            return
        limit = min(max(round(budget ** (1 / len(loops))), 1), _MAX_ROUNDS)
        for outer in self.rounds(loops[-1], at, limit):
            yield from self.nest(loops[:-1], outer, max(budget // limit, 1))

    def first_and_last(self, loops: list[Region]) -> Iterator[Round]:
        """The first rounds, and the last index of each loop that visits all below its bound."""
        rounds = list(self.nest(loops, self.start()))
        yield from rounds
        for loop in loops:
            test = loop.condition.atom if loop.condition else None
            if type(test) is not Operation or test.name != "<" or loop.jumps:
                continue
            for counter in loop.counters:
                is_dense = counter.stride == ONE or self.dependence.of(counter.first) & THREAD
                if test.left.atom is counter.symbol and is_dense:
                    end = self.value(test.right, rounds[0])
                    if isinstance(end, int):
                        yield rounds[0] | {counter.symbol: end - 1}
