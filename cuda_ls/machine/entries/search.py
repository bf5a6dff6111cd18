"""Finds inputs with which an entry point gets to a launch, and knows its numbers there.

A survey with every input unknown takes all ways, and notes the path to each launch. Each later run follows
one path. It tells which inputs the launch lacks, or which test the chosen ones fail, and the next mends that.
"""

from typing import NamedTuple

from cuda_ls.machine.arriving import rests_on
from cuda_ls.machine.contracts import Breach
from cuda_ls.machine.host import EntryPoint, run_entry
from cuda_ls.machine.inputs.choices import SIZES, Choice, flipped
from cuda_ls.machine.inputs.terms import Input, Open, in_order
from cuda_ls.machine.inputs.trace import Arrival, Goal, Trace
from cuda_ls.machine.process import Process, Session
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import LaunchRecord, OutOfBounds, Witness

_MAX_RUNS, _MAX_STEPS = 40, 60_000
_TESTS_TRIED = 3
"""The test to blame is among the last before the run strays, as `a && b` or a helper makes several."""
_BLOCKS = {1: 128, 2: 16, 3: 8}
"""For an input that is an extent of the block, by how many of them are open."""


class Run(NamedTuple):
    """One that got to its goal with numbers, or to a fault on the way."""

    trace: Trace
    record: LaunchRecord | None
    witnesses: list[Witness]
    has_asked_card: bool
    steps: int

    @property
    def choice(self) -> Choice:
        return self.trace.choice

    @property
    def sizes(self) -> list[Input]:
        """Those that it rests on."""
        arrival = self.trace.arrival
        inputs = rests_on(arrival) if arrival and self.record else in_order(self.choice.bound)
        return [each for each in inputs if each.usual is None]


class Search:
    def __init__(self, session: Session, entry: EntryPoint) -> None:
        self.session, self.entry = session, entry
        self.obstacle = ""
        """Why the last goal was not reached."""
        self._inputs: dict[object, Input] = {}

    def survey(self) -> Process:
        """If the run does not get past the constructor, the object's members are left open."""
        constructor = self.entry.constructor
        if constructor not in self.session.costly:
            process = run_entry(self.session, self.entry, self._inputs, Choice(), None)
            if constructor is None or process.launch_count:
                return process
            if process.is_exhausted:
                self.session.costly.add(constructor)
        self.entry = self.entry._replace(constructor=None)
        return self.survey()

    def reach(self, goal: Goal, start: Choice) -> Run | None:
        pending: list[tuple[Choice, frozenset[Input]]] = [(start, frozenset())]
        seen: list[Choice] = []
        self.obstacle = "no inputs were found that pass the checks before it"
        least = self.session.steps_left - _MAX_STEPS
        while pending and len(seen) < _MAX_RUNS and self.session.steps_left > least:
            choice, settled = pending.pop()
            if self.session.steps_left <= 0:
                self.obstacle = "the file's budget of steps is spent"
                break
            if choice not in seen:
                seen.append(choice)
                before = self.session.steps_left
                process = run_entry(self.session, self.entry, self._inputs, choice, goal)
                if run := _result(process, before - self.session.steps_left):
                    return run
                assert process.trace
                pending += self._mended(process.trace, settled)
        return None

    def _mended(self, trace: Trace, settled: frozenset[Input]) -> list[tuple[Choice, frozenset[Input]]]:
        """The most promising comes last."""
        choice, arrival = trace.choice, trace.arrival
        if trace.wants_smaller_sizes:
            return [(choice.resized(max(size for size in SIZES if size < choice.size)), frozenset())]
        if arrival and arrival.lacking:
            return [(self._with_inputs(choice, arrival), settled)]
        if arrival:
            self.obstacle = "its kernel, its grid or its block rests on code that is not followed"
            return []
        found = []
        kept = trace.kept + trace.required
        for test in trace.tests[: trace.strayed_at][-_TESTS_TRIED:]:
            if test not in kept and (changed := flipped(choice, test, kept, settled)):
                moved = {each for each, number in changed.pinned.items() if choice.pinned.get(each) != number}
                found.append((changed, settled | moved))
        return found

    def _with_inputs(self, choice: Choice, arrival: Arrival) -> Choice:
        """What a function of another file would tell is asked of it, and not chosen."""
        linked, bound = set(choice.linked), set(choice.bound)
        for input in in_order(arrival.lacking):
            source: Input | None = input
            while source and not source.callee:
                source = source.parent
            callee = source.callee if source else None
            if callee and callee not in choice.linked and self.session.linker.definition(callee):
                linked.add(callee)
            else:
                bound.add(input)
        unused, block = _copied(arrival.unused), _copied(arrival.block)
        extents = [each for each in block if each not in unused]
        pinned = {each: _BLOCKS[len(extents)] for each in extents if each.usual is None}
        pinned |= dict.fromkeys(unused, 1)
        return choice._replace(
            bound=frozenset(bound), linked=frozenset(linked), pinned={**pinned, **choice.pinned}
        )


def _copied(extents: list[Value]) -> list[Input]:
    return [extent.copy_of for extent in extents if isinstance(extent, Open) and extent.copy_of]


def _result(process: Process, steps: int) -> Run | None:
    trace = process.trace
    assert trace
    record = trace.arrival.record if trace.arrival else None
    witnesses = [
        witness
        for witness in process.outcome.witnesses
        if (record and witness.launch is record) or (not record and isinstance(witness, OutOfBounds | Breach))
    ]
    if record is None and (not witnesses or trace.wants_smaller_sizes):
        return None
    return Run(trace, record, witnesses, process.has_asked_card, steps)
