"""Following both sides of a condition that cannot be decided, and joining them again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, NamedTuple, Protocol, TypeVar

from cuda_ls.project.builds.doubts import Fork, Sides
from cuda_ls.project.builds.traced import TooComplex
from cuda_ls.project.view import View

Snapshot = TypeVar("Snapshot")
Signal = str | None
"""`return`, `break` or `continue`, if one of those ended a run of statements."""


class Memory(Protocol[Snapshot]):
    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...

    def merge(self, fork: Fork, side: bool, snapshot: Snapshot) -> None:
        """Join the present state with the one on that side of the fork."""


class _Exit(NamedTuple, Generic[Snapshot]):
    signal: str
    fork: Fork
    side: bool
    snapshot: Snapshot


class Flow(Generic[Snapshot]):
    def __init__(self, memory: Memory[Snapshot], view: View) -> None:
        self.has_failed = False
        """A fatal error was met. Only on one side of a fork does that count: nothing is built there."""
        self._memory = memory
        self._sides: dict[Fork, bool] = {}
        self._exits: list[_Exit[Snapshot]] = []
        self._view = view

    @property
    def sides(self) -> Sides:
        """The side of each fork that is being followed now."""
        return frozenset(self._sides.items())

    def step(self) -> None:
        if not self._view.allowance.take_step():
            raise TooComplex

    def branch(self, answer: bool | Fork, run: Callable[[bool], Signal]) -> Signal:
        if isinstance(answer, bool):
            return run(answer)
        fork, memory, had_failed = answer, self._memory, self.has_failed
        before = memory.snapshot()
        self._sides[fork], self.has_failed = True, False
        first, first_failed, taken = run(True), self.has_failed, memory.snapshot()
        memory.restore(before)
        self._sides[fork], self.has_failed = False, False
        second, second_failed = run(False), self.has_failed
        del self._sides[fork]
        self.has_failed = had_failed or (first_failed and second_failed)
        if first_failed != second_failed:
            if second_failed:
                memory.restore(taken)
            return first if second_failed else second
        if first == second:
            memory.merge(fork, True, taken)
        elif first:
            self._exits.append(_Exit(first, fork, True, taken))
            self._sides[fork] = False
        elif second:
            self._exits.append(_Exit(second, fork, False, memory.snapshot()))
            memory.restore(taken)
            self._sides[fork] = True
            return None
        return second

    @contextmanager
    def ending(self, signal: Signal) -> Iterator[None]:
        """Where the paths that left early with this signal meet the rest again."""
        known = len(self._exits)
        yield
        ours = [early for early in self._exits[known:] if early.signal == signal]
        self._exits[known:] = [early for early in self._exits[known:] if early.signal != signal]
        for early in reversed(ours):
            self._sides.pop(early.fork, None)
            self._memory.merge(early.fork, early.side, early.snapshot)

    def loop(self, rounds: Iterator[None], body: Callable[[], Signal]) -> Signal:
        with self.ending("break"):
            for _ in rounds:
                self.step()
                with self.ending("continue"):
                    signal = body()
                if signal in ("break", "return"):
                    return None if signal == "break" else signal
        return None
