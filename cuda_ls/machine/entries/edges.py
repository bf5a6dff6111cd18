"""After a clean run with friendly sizes: the other sizes that a launch's own code shows it is meant for."""

from cuda_ls.machine.entries.confirming import Trial, overruns_array
from cuda_ls.machine.entries.search import Run
from cuda_ls.machine.inputs.choices import SIZES, Choice
from cuda_ls.machine.inputs.sizes import divisions, free_sizes, is_whole, limits
from cuda_ls.machine.inputs.terms import Chosen, Input, Term, evaluate, in_order
from cuda_ls.machine.inputs.witnesses import EmptyGrid
from cuda_ls.machine.kernel_code import kernel_code
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.witnesses import OutOfBounds, Uncovered, Witness, WrappedIndex

_RAGGED, _RAGGED_BY_VECTORS = 3, 8
"""Less than a friendly size. The second is still a multiple of the widest vector."""
_HUGE = (1 << 32) + (1 << 20)
_MAX_DOUBLINGS = 12
_CHEAP_STEPS = 4_000
"""Most kernels with a 64-bit count never meet a huge one, so only a cheap run is repeated for it."""


class Edges:
    def __init__(self, trial: Trial, friendly: Run) -> None:
        arrival = friendly.trace.arrival
        assert arrival
        self.trial, self.friendly, self.arrival = trial, friendly, arrival
        self.choice = friendly.choice._replace(row_widths=arrival.row_widths)
        self.divided = divisions(self.choice, arrival.grid)
        counts = in_order({own for each in self.divided for own in free_sizes(self.choice, each.total)})
        self.counts = [each for each in counts if not each.is_lost and self._leaves_block(each)]

    def _leaves_block(self, input: Input) -> bool:
        """The block's own size is divided by too, and is no count."""
        halved = self.choice.holding({input: self.choice.number(input) // 2})
        traced = [extent for extent in self.arrival.block if isinstance(extent, Chosen)]
        return all(evaluate(extent.term, halved.value) == extent for extent in traced)

    def first_fault(self) -> Run | None:
        return (
            self._ragged()
            or self._at_limits()
            or self._less_than_a_block()
            or self._past_caps()
            or self._huge()
        )

    def _showing(self, numbers: dict[Input, int]) -> Run | None:
        """With only the faults that stay if the other sizes follow, since they may have to equal these."""
        choice = self.choice
        run = self.trial.reach(choice.holding(numbers)) if numbers else None
        if run is None or not run.witnesses:
            return None
        alike = [
            each
            for each in self.friendly.sizes
            if choice.number(each) == choice.size and self._leaves_block(each)
        ]
        other = choice.holding(dict.fromkeys(alike, min(numbers.values())) | numbers)
        return _keeping(run, [each for each in run.witnesses if self._has(other, each)])

    def _has(self, choice: Choice, witness: Witness) -> bool:
        run = self.trial.reach(choice)
        return run is not None and any(witness.key == each.key for each in run.witnesses)

    def _less(self, difference: int) -> dict[Input, int]:
        return {each: self.choice.number(each) - difference for each in self.counts}

    def _ragged(self) -> Run | None:
        """A grid that is rounded up shows that the code means to handle any count."""
        run, record = self._showing(self._less(_RAGGED)), self.friendly.record
        by_vectors = self.choice.holding(self._less(_RAGGED_BY_VECTORS))

        def counts(witness: Witness) -> bool:
            if isinstance(witness, Uncovered):  # The guard that the grid stops short of shows it too.
                return True
            # `n % b ? n / b + 1 : n / b` shows only in the run that it rounds up.
            is_as_large = witness.launch and record and witness.launch.grid == record.grid
            if not is_as_large and not all(division.rounds_up for division in self.divided):
                return False
            return all(is_whole(by_vectors, each) for each in self.divided) or self._has(by_vectors, witness)

        kept = run and _keeping(run, list(filter(counts, run.witnesses)))
        first = kept.witnesses[0] if kept else None
        # An odd size may leave one array room for the spare threads, and so hide their first overrun.
        other = self.trial.reach(by_vectors) if isinstance(first, OutOfBounds) and first.spare else None
        earlier = (
            [own for own in other.witnesses if own.key == first.key and own.place != first.place]
            if other and first
            else []
        )
        return (other and _keeping(other, earlier)) or kept

    def _at_limits(self) -> Run | None:
        """The host's own check names the first or the last size that it lets through."""
        for input, number in dict.fromkeys(limits(self.friendly.trace)):
            found = None
            if input in self.friendly.sizes and self.choice.number(input) < number <= SIZES[0] ** 2:
                found = self._overrun_at(input, number)
            elif input in self.counts and number == 0:
                found = self._empty(input)
            elif input in self.counts and number == 1 and all(each.rounds_up for each in self.divided):
                found = self._showing({input: 1})
                # Whatever else is ragged at 1 would be so at other sizes too, where it was excused.
                ragged = self.choice.holding(self._less(_RAGGED))
                found = found and _keeping(
                    found, [own for own in found.witnesses if not self._has(ragged, own)]
                )
            if found:
                return found
        return None

    def _overrun_at(self, input: Input, number: int) -> Run | None:
        run = self.trial.reach(self.choice.holding({input: number}))
        overruns = list(filter(overruns_array, run.witnesses)) if run else []
        return run and _keeping(run, [own for own in overruns if self.trial.counterexample(run, own) is run])

    def _empty(self, input: Input) -> Run | None:
        run = self.trial.search.reach(self.trial.goal, self.choice.holding({input: 0}))
        record = run.record if run else None
        if run is None or record is None or all(record.grid):
            return None
        record.has_fault = True
        return run._replace(witnesses=[EmptyGrid(record.place, input.name, launch=record)])

    def _less_than_a_block(self) -> Run | None:
        """The host makes the block smaller for a small count, as `min(n, 256)` does."""
        extent = self.arrival.block[0]
        if not isinstance(extent, Chosen) or not isinstance(extent, int):
            return None
        numbers = dict.fromkeys(free_sizes(self.choice, extent.term), WARP_SIZE)
        smaller = evaluate(extent.term, self.choice.holding(numbers).value)
        return self._showing(numbers) if len(numbers) == 1 and smaller == WARP_SIZE < extent else None

    def _past_caps(self) -> Run | None:
        """The host caps the grid or the block, so a loop takes the rest, and its rounds may race."""
        record = self.friendly.record
        if record is None or not kernel_code(self.trial.search.session, record.kernel).cooperates:
            return None
        extents = [
            each.term for each in (*self.arrival.grid, *self.arrival.block) if isinstance(each, Chosen)
        ]
        numbers = {
            input: 2 * cap
            for term in extents
            for input in free_sizes(self.choice, term)
            if (cap := self._cap(term, input))
        }
        run = self.trial.reach(self.choice.holding(numbers)) if numbers else None
        return run and _keeping(run, [own for own in run.witnesses if own.is_of_threads])

    def _cap(self, extent: Term, input: Input) -> int | None:
        """The size from which the extent grows no more, unless the friendly size is past it already."""
        sizes = [self.choice.number(input) << shift >> 1 for shift in range(_MAX_DOUBLINGS)]
        values = [evaluate(extent, self.choice.holding({input: size}).value) for size in sizes]
        first = values.index(values[-1]) if all(isinstance(value, int) for value in values) else 0
        return sizes[first] if 0 < first < len(sizes) - 2 else None

    def _huge(self) -> Run | None:
        """The count keeps 64 bits from its source to the kernel."""
        wide = [each for each in self.counts if each.type.size == 8]
        count = evaluate(self.divided[0].total, self.choice.value) if wide else None
        if not isinstance(count, int) or count <= 0 or self.friendly.steps > _CHEAP_STEPS:
            return None
        if not any(
            isinstance(own, Chosen) and own.term == self.divided[0].total for own in self.arrival.wide
        ):
            return None
        run = self.trial.reach(self.choice.holding({wide[0]: _HUGE // count * self.choice.number(wide[0])}))
        return run and _keeping(run, list(filter(_has_wrapped, run.witnesses)))


def _keeping(run: Run, witnesses: list[Witness]) -> Run | None:
    return run._replace(witnesses=witnesses) if witnesses else None


def _has_wrapped(witness: Witness) -> bool:
    """An index below an `int`'s range comes of an array that is larger than the machine's addresses."""
    return isinstance(witness, WrappedIndex) or (
        isinstance(witness, OutOfBounds) and -(1 << 31) <= witness.touch.offset // witness.touch.size < 0
    )
