"""Runs a launch with the inputs that were found, and keeps only faults that do not rest on their choice."""

from collections.abc import Iterator
from itertools import islice

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, Space
from cuda_ls.machine.entries.search import Run, Search
from cuda_ls.machine.inputs.choices import SIZES, Choice
from cuda_ls.machine.inputs.sizes import divisions, fixed, limits
from cuda_ls.machine.inputs.terms import Chosen, Input, as_input, inputs_in, resting_on
from cuda_ls.machine.inputs.trace import Goal
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.witnesses import (
    Collision,
    NullAccess,
    OutOfBounds,
    Race,
    Witness,
)

_MAX_VARIED = 10
"""With more inputs, some relation between them that the code does not state is too likely."""
_MAX_RETREATS = 2
_FEW = 4


class Trial:
    """Of one goal."""

    def __init__(self, search: Search, goal: Goal) -> None:
        self.search, self.goal = search, goal
        self._runs: list[tuple[Choice, Run | None]] = []

    def judged(self, run: Run) -> Run:
        """The run to show the user, with only the witnesses that count."""
        for _ in range(_MAX_RETREATS + 1):
            if not run.witnesses:
                return run
            if has_chosen_block(run):
                break
            others = [self.counterexample(run, witness) for witness in run.witnesses]
            if kept := [
                witness for witness, other in zip(run.witnesses, others, strict=True) if other is run
            ]:
                return run._replace(witnesses=kept)
            if others[0] is None:
                break
            run = others[0]
        if run.record:
            run.record.has_fault, run.record.is_inconclusive = False, True
        return run._replace(witnesses=[])

    def reach(self, choice: Choice) -> Run | None:
        """None if the code refuses these inputs, and so does not excuse a fault with them."""
        for earlier, run in self._runs:
            if earlier == choice:
                return run
        run = self.search.reach(self.goal, choice)
        run = run if run and (run.witnesses or (run.record and run.record.blocks_run)) else None
        self._runs.append((choice, run))
        return run

    def counterexample(self, run: Run, witness: Witness) -> Run | None:
        """A run that lacks the fault. The run itself if there is none, and None if that is not known."""
        inputs, arrival = run.sizes, run.trace.arrival
        if _may_be_of_lost_state(run, witness):
            return None
        is_varied = len(inputs) <= _MAX_VARIED and not (arrival and arrival.has_chosen_more)
        is_varied |= witness.is_of_threads
        for choice in islice(_variations(run, witness, inputs), None if is_varied else 1):
            other = self.reach(choice) if choice._replace(held=run.choice.held) != run.choice else None
            has_overflowed = other and other.witnesses and other.trace.is_too_large
            if other and not has_overflowed and not any(_is_same(witness, each) for each in other.witnesses):
                return other
        # An array whose size does not follow the count sets a limit on it.
        other = (
            self.reach(run.choice.holding(dict.fromkeys(_free(run), _FEW)))
            if _overruns_heap(witness)
            else None
        )
        if other and not other.witnesses:
            return other
        # The host's tables are indexed by such numbers as a device's, which are no sizes.
        is_varied &= run.record is not None or not overruns_array(witness)
        return run if is_varied and self.search.session.steps_left > 0 else None


def _free(run: Run) -> list[Input]:
    equal = fixed(run.trace)
    return [each for each in run.sizes if each not in equal and run.choice.number(each) > _FEW]


def _variations(run: Run, witness: Witness, inputs: list[Input]) -> Iterator[Choice]:
    """Those that are most likely to mend a fault come first."""
    choice = run.choice
    if witness.is_of_threads:
        yield choice.resized(choice.size // 4 if choice.size == SIZES[0] else choice.size * 4)
        return
    if isinstance(witness, Collision):  # Few threads hide it. But its array may be one that grows.
        yield from (choice.holding({each: choice.size**2}) for each in inputs)
        return
    # An array of fixed size must hold whatever the host's own check lets through.
    stated = _limited(run)
    inputs = [each for each in inputs if not (each in stated and overruns_array(witness))]
    grid = run.trace.arrival.grid if run.trace.arrival else []
    counts = resting_on(grid)
    # What is divided among blocks is meant to be large.
    divided = {each for division in divisions(choice, grid) for each in inputs_in(division.total)}
    free = [each for each in inputs if each not in choice.pinned]
    yield choice.holding({each: _FEW for each in free if each not in counts})
    yield choice.holding(dict.fromkeys(free, choice.size * 4))
    yield choice.holding({each: choice.size // 4 if each in divided else _FEW for each in free})
    if run.has_asked_card:
        yield choice._replace(is_smaller_card=True)
    for number in (1, choice.size * 8, WARP_SIZE, choice.size**2):
        for each in inputs:
            if number > choice.size or each not in divided:
                yield choice.holding({each: max(number, _FEW) if each in counts else number})


def _may_be_of_lost_state(run: Run, witness: Witness) -> bool:
    """What is null, empty or left unwritten here may be set up by code that this run did not follow."""
    if isinstance(witness, NullAccess):
        return witness.assigned is None and not _passes_null(run)
    if isinstance(witness, OutOfBounds) and witness.touch.storage and witness.touch.storage.size == 0:
        return True
    return not witness.is_of_threads and any(each.is_lost for each in run.sizes)


def _passes_null(run: Run) -> bool:
    arguments = run.record.node.arguments if run.record and run.record.node else []
    return any(isinstance(each, ir.Constant) and each.type == POINTER for each in arguments)


def _limited(run: Run) -> set[Input]:
    """Those that the host's tests keep from being larger."""
    below = {each for each, number in limits(run.trace) if run.choice.number(each) <= number}
    return below | fixed(run.trace)


def _is_same(first: Witness, second: Witness) -> bool:
    if isinstance(first, Race) and isinstance(second, Race) and not first.is_of_threads:
        # Strides that do not fit together make threads meet elsewhere when one of them changes.
        return first.key == second.key and first.second.offset == second.second.offset
    if isinstance(first, NullAccess) and isinstance(second, NullAccess):  # A chosen number is no pointer.
        return first.key == second.key and first.touch.offset == second.touch.offset
    return first.key == second.key


def _overruns_heap(witness: Witness) -> bool:
    storage = witness.touch.storage if isinstance(witness, OutOfBounds) else None
    return storage is not None and storage.space not in (Space.SHARED, Space.LOCAL)


def overruns_array(witness: Witness) -> bool:
    storage = witness.touch.storage if isinstance(witness, OutOfBounds) else None
    return storage is not None and bool(storage.name) and not storage.is_dynamic


def has_chosen_block(run: Run) -> bool:
    """The kernel may need a block that only its real callers know."""
    block = run.trace.arrival.block if run.trace.arrival else []
    inputs = [as_input(extent.term) for extent in block if isinstance(extent, Chosen)]
    stated = _limited(run)
    return any(each and each not in stated for each in inputs)
