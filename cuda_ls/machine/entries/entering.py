"""Runs each launch that an entry point leads to: first with friendly sizes, and later with others."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.entries.confirming import Trial, has_chosen_block
from cuda_ls.machine.entries.edges import Edges
from cuda_ls.machine.entries.search import Run, Search
from cuda_ls.machine.inputs.choices import Choice
from cuda_ls.machine.inputs.trace import Goal
from cuda_ls.machine.witnesses import LaunchRecord, Place

MAX_INSTANCES = 2
"""Of one template, where sizes have to be chosen."""
_MAX_TURNS = 6
"""Of the ways that lead one kernel to one launch."""

Spans = tuple[object, object]
"""Of a launch and of its kernel's name. A helper may launch many kernels from one place."""


def spans_of(launch: ir.Node, kernel: ir.Function | None) -> Spans:
    return launch.site and launch.site.span, kernel and kernel.site and kernel.site.span


class Entering:
    def __init__(self) -> None:
        self.missed: list[LaunchRecord] = []
        """The launches for which no inputs were found, each with the reason."""
        self._instances: dict[object, set[ir.Function | None]] = defaultdict(set)
        self._clean: list[tuple[Trial, Run]] = []

    def friendly_runs(self, search: Search, goals: list[Goal], done: Set[Spans]) -> Iterator[Run]:
        # A launch that a comment asks for has no function of the user's around it, and always runs.
        is_asked_for, start = search.entry.function.site is None, Choice()
        for goal in _in_turn(goals):
            spans = spans_of(goal.launch[0], goal.kernel)
            instances = set() if is_asked_for else self._instances[spans]
            if (
                (spans in done and not is_asked_for)
                or goal.kernel in instances
                or len(instances) == MAX_INSTANCES
            ):
                continue
            # What passed the checks for the last launch mostly does for this one too.
            first = search.reach(goal, start) or (search.reach(goal, Choice()) if start.bound else None)
            if first is None:
                self._note_missed(goal, search.obstacle)
                continue
            start, trial = first.choice, Trial(search, goal)
            run = trial.judged(first)
            instances.add(goal.kernel)
            if _is_clean(run):
                self._clean.append((trial, run))
            yield run

    def other_runs(self) -> Iterator[Run]:
        """Only those with a fault. The cheap ones come first, in case the steps run out."""
        for trial, friendly in sorted(self._clean, key=lambda pair: pair[1].steps):
            if run := Edges(trial, friendly).first_fault():
                yield run

    def _note_missed(self, goal: Goal, obstacle: str) -> None:
        node, calls = goal.launch
        if goal.kernel and isinstance(node, ir.Launch):
            place = Place(node.site, calls)
            self.missed.append(
                LaunchRecord(goal.kernel, node, place, (1, 1, 1), (1, 1, 1), obstacle=obstacle)
            )


def _is_clean(run: Run) -> bool:
    record, arrival = run.record, run.trace.arrival
    if record is None or arrival is None or run.witnesses or record.obstacle or record.is_inconclusive:
        return False
    return not arrival.has_chosen_more and not has_chosen_block(run)


def _in_turn(goals: list[Goal]) -> list[Goal]:
    """Each launch has a turn before any has a second."""
    turns: Counter[Spans] = Counter()
    numbered = []
    for goal in goals:
        turns[spans := spans_of(goal.launch[0], goal.kernel)] += 1
        numbered.append((turns[spans], goal))
    return [goal for turn, goal in sorted(numbered, key=lambda pair: pair[0]) if turn <= _MAX_TURNS]
