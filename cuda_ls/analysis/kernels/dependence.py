"""What an integer of device code depends on, and so over which threads it is the same."""

from cuda_ls.flow.events import Event
from cuda_ls.flow.regions import Counter, Region
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import POINTEE, Place, Symbol, SymInt, is_builtin

THREAD = frozenset({"threadIdx.x", "threadIdx.y", "threadIdx.z"})
BLOCK = frozenset({"blockIdx.x", "blockIdx.y", "blockIdx.z"})
DATA = "data"
"""Loaded from an address that depends on the thread."""
INPUT = "input"
"""The same for the whole block: an argument, or loaded from an address that is."""
ROUND = "round"
UNKNOWN = "unknown"
Sources = frozenset[str]
"""These, and built-ins such as `blockDim.x`."""


def load_offsets(symbol: Symbol) -> list[SymInt]:
    """Those of the loads that gave a value."""
    offsets = [symbol.depends] if symbol.depends else []
    while symbol.parent:
        offsets += [symbol.step] if isinstance(symbol.step, SymInt) else []
        symbol = symbol.parent
    return offsets


class Dependence:
    def __init__(self, summary: Summary, events: list[Event]) -> None:
        self.summary = summary
        self.counters: dict[Symbol, tuple[Counter, Region]] = {}
        for region in {each.region for each in events}:
            for loop in region.loops:
                self.counters.update((counter.symbol, (counter, loop)) for counter in loop.counters)
        self._known: dict[Symbol, Sources] = {}
        self._sizes: dict[tuple[Symbol, ...], Sources] = {}
        self._depth = 0

    def of(self, size: SymInt | None) -> Sources:
        if size is None:
            return frozenset({UNKNOWN})
        known = self._sizes.get(size.symbols)
        if known is None:
            known = frozenset().union(*map(self.of_symbol, size.symbols))
            if not self._depth:  # Within a counter's own definition the answer is partial.
                self._sizes[size.symbols] = known
        return known

    def of_place(self, place: Place) -> Sources:
        root = place.root
        own = self.of_symbol(root.parent) - {INPUT} if root.step == POINTEE and root.parent else frozenset()
        return own.union(*[self.of(step) for step in place.steps if isinstance(step, SymInt)])

    def of_symbol(self, symbol: Symbol) -> Sources:
        if symbol not in self._known:
            self._known[symbol] = frozenset({ROUND})  # What a counter's next value sees of it.
            self._depth += 1
            self._known[symbol] = self._look_up(symbol)
            self._depth -= 1
        return self._known[symbol]

    def _look_up(self, symbol: Symbol) -> Sources:
        if is_builtin(symbol):
            return frozenset({f"{symbol.name}.{symbol.step}"})
        if symbol in self.counters:
            counter = self.counters[symbol][0]
            return self.of(counter.first) | self.of(counter.next) | {ROUND}
        address: Sources = frozenset().union(*map(self.of, load_offsets(symbol)))
        top = symbol.root
        if UNKNOWN in address:
            return frozenset({UNKNOWN})
        if DATA in address or address & THREAD:
            return frozenset({DATA})
        # A device function's arguments may differ from thread to thread.
        is_uniform = top.is_input and (self.summary.function.is_kernel or top not in self.summary.inputs)
        return frozenset({INPUT, *(address & (BLOCK | {ROUND}))} if is_uniform else {UNKNOWN})
