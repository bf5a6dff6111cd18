"""What is taken for an entry point's inputs, and how a test on them is made to go the other way."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cuda_ls.ir.nodes import Symbol
from cuda_ls.ir.types import INT64, Kind
from cuda_ls.machine.arithmetic import convert
from cuda_ls.machine.inputs.terms import Apply, Input, Term, evaluate, inputs_in
from cuda_ls.machine.values import Value

SIZES = (1_024, 256, 64, 16)
"""Multiples of any likely block, tile and vector. The first whose products stay within an `int` is used."""
_POWERS = [1 << exponent for exponent in range(17)]


class Test(NamedTuple):
    """A condition on chosen inputs, and how it came out."""

    term: Term
    holds: bool


class Choice(NamedTuple):
    size: int = SIZES[0]
    """All sizes get the same, in case two must agree and the code does not say so."""
    bound: frozenset[Input] = frozenset()
    """The others stay unknown, so that any check on them passes and any dispatch on them goes every way."""
    pinned: Mapping[Input, int] = {}
    """Those that cannot have their usual value."""
    held: frozenset[Input] = frozenset()
    """No test may change them."""
    linked: frozenset[Symbol] = frozenset()
    is_smaller_card: bool = False
    row_widths: Mapping[Input, int] = {}
    """In bytes, of tensors whose inner sizes the host does not read, as a run with friendly sizes showed."""

    def number(self, input: Input) -> int:
        return self.pinned.get(input, self.size if input.usual is None else input.usual)

    def value(self, input: Input) -> Value:
        return convert(self.number(input), INT64, input.type)

    def holding(self, numbers: Mapping[Input, int]) -> "Choice":
        return self._replace(pinned={**self.pinned, **numbers}, held=self.held.union(numbers))

    def resized(self, size: int) -> "Choice":
        """What was pinned to follow the old size is solved again."""
        pinned = {each: number for each, number in self.pinned.items() if number < self.size}
        return self._replace(size=size, pinned=pinned)

    def passes(self, test: Test) -> bool:
        value = evaluate(test.term, self.value)
        return isinstance(value, int | float) and bool(value) == test.holds


def flipped(choice: Choice, test: Test, kept: list[Test], settled: frozenset[Input]) -> Choice | None:
    """With one input changed. It breaks a test of `kept` only by an input that is not `settled` yet."""
    wanted, second_best = test._replace(holds=not test.holds), None
    inputs = [each for each in inputs_in(test.term) if each not in choice.held]
    # What was read last is usually checked against what was read first.
    for input in sorted(inputs, key=lambda each: (each in settled, -each.order)):
        others = [other for other in kept if other != test and input in inputs_in(other.term)]
        for number in _candidates(choice, input, test.term):
            changed = choice._replace(pinned={**choice.pinned, input: number}, bound=choice.bound | {input})
            if changed.passes(wanted):
                if all(map(changed.passes, others)):
                    return changed
                if input not in settled:
                    second_best = second_best or changed
    return second_best or _all_changed(choice, wanted, [each for each in inputs if each.usual is None])


def _all_changed(choice: Choice, wanted: Test, sizes: list[Input]) -> Choice | None:
    """A product may be too large whatever one factor is."""
    changed = (
        choice._replace(pinned={**choice.pinned, **dict.fromkeys(sizes, power)}) for power in _POWERS[::-1]
    )
    return next((each for each in changed if each.passes(wanted)), None)


def _candidates(choice: Choice, input: Input, term: Term) -> Iterator[int]:
    """Friendly numbers come first, and the nearest of them."""
    if input.allowed or input.type.kind in (Kind.BOOL, Kind.POINTER):
        yield from input.allowed or (0, 1)
        return
    current = choice.number(input)
    yield from sorted(_POWERS, key=lambda power: abs(power.bit_length() - current.bit_length()))
    sides = [evaluate(side, choice.value) for side in term.operands] if isinstance(term, Apply) else []
    numbers = [side for side in sides if isinstance(side, int)]
    for own, other in zip(numbers, reversed(numbers), strict=True):
        near = (other, current * other // (own or 1), current + other - own, other + 1, other - 1)
        yield from (each for each in near if each > 0)
    yield from (3 * current, 5 * current, 7 * current, 0, -1)
