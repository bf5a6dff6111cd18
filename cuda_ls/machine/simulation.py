"""Simulates a file: `main`, then the launchers that it does not get to, then the kernels that are left."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set

import numpy as np

from cuda_ls.cuda.archs import Arch
from cuda_ls.ir import nodes as ir
from cuda_ls.machine import launches, loops  # noqa: F401  These two lines register what runs each node.
from cuda_ls.machine.checkers.lifetimes import returned_locals
from cuda_ls.machine.checkers.lost_values import lost_values
from cuda_ls.machine.entries.entering import MAX_INSTANCES, Entering, Spans, spans_of
from cuda_ls.machine.entries.search import Run, Search
from cuda_ls.machine.exploring import explore, explore_other_modes, unlaunched
from cuda_ls.machine.host import EntryPoint
from cuda_ls.machine.intrinsics import (  # noqa: F401
    async_copies,
    atomics,
    libraries,
    numbers,
    storage,
    streams,
    warps,
)
from cuda_ls.machine.kernels import refusal
from cuda_ls.machine.process import Linker, OpenLaunch, Process, Session
from cuda_ls.machine.scenarios import MainRuns
from cuda_ls.machine.tensors import operations  # noqa: F401
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.witnesses import Dim3, LaunchRecord, Misaligned, Outcome, OutOfBounds, Witness

_PROGRAM_STEPS = 900_000
_ENTRY_STEPS = 200_000
_STEPS_PER_KERNEL = 30_000
_MAX_KERNELS = 100
"""More add nothing to the file's budget."""
_MOST_WHOLE_STEPS, _LEAST_WHOLE_STEPS = 300_000, 40_000
"""For a launch whose blocks all run. A file with one or two kernels gets the most."""

Kernels = Mapping[ir.Function, Callable[[], Dim3 | None]]
"""Each with a way to learn its block, should no run show it."""


def simulate(
    main: ir.Function | None,
    entries: Callable[[Callable[[Set[object]], bool]], Iterable[EntryPoint]],
    kernels: Kernels,
    linker: Linker,
    archs: tuple[Arch, ...] = (),
    poll: Callable[[], None] = lambda: None,
) -> Outcome:
    """`entries` is given a test of whether any of some launches is still to be reached."""
    definitions = len({kernel.site for kernel in kernels})
    whole_steps = max(2 * _MOST_WHOLE_STEPS // max(definitions, 2), _LEAST_WHOLE_STEPS)
    session = Session(_PROGRAM_STEPS, whole_steps, poll, archs, linker)
    results, entering = _Results(), Entering()
    with np.errstate(all="ignore"):
        for process in MainRuns(session, main).counted() if main else ():
            results.add(process)
        # However much `main` has spent, the launches and the kernels that it did not get to have their share.
        share = _STEPS_PER_KERNEL * min(definitions, _MAX_KERNELS)
        session.steps_left = min(max(session.steps_left, 0), _ENTRY_STEPS) + share
        for entry in entries(lambda targets: session.steps_left > 0 and results.lacks(targets)):
            if entry.function.name == "main" and entry.function is not main:
                for process in MainRuns(session, entry.function).counted():
                    results.add(process)
            search = Search(session, entry)
            results.add(survey := search.survey())
            goals = survey.trace.goals if survey.trace else []
            results.add_runs(entering.friendly_runs(search, goals, results.with_numbers()))
        session.steps_left = max(session.steps_left, share // 2)
        results.add_runs(entering.other_runs())
        session.steps_left = max(session.steps_left, share)
        results.explore_rest(session, kernels)
    results.outcome.launches[:0] = entering.missed
    results.outcome.witnesses += session.tensor_misuses.values()
    for function in session.functions:
        poll()
        if function.site and function.path == linker.path:
            results.outcome.witnesses += lost_values(function.body(), function.is_kernel)
            results.outcome.witnesses += returned_locals(function.body())
    return results.outcome


class _Results:
    def __init__(self) -> None:
        self.outcome = Outcome()
        self.open_launches: dict[ir.Function, OpenLaunch] = {}
        """The best known of each kernel."""
        self.all_open_launches: list[OpenLaunch] = []

    def reached(self) -> set[ir.Function]:
        return {record.kernel for record in self.outcome.launches} | self.open_launches.keys()

    def with_numbers(self) -> set[Spans]:
        with_holes = {launch.record for launch in self.all_open_launches}
        ran = [record for record in self.outcome.launches if record.blocks_run and record not in with_holes]
        return {spans_of(record.node, record.kernel) for record in ran if record.node}

    def lacks(self, targets: Set[object]) -> bool:
        return not targets <= {span for spans in self.with_numbers() for span in spans}

    def add_runs(self, runs: Iterable[Run]) -> None:
        for run in runs:
            self.outcome.launches += [run.record] if run.record else []
            self._add_witnesses(run.witnesses)

    def add(self, process: Process) -> None:
        self.outcome.launches += process.outcome.launches
        self.all_open_launches += process.open_launches
        for launch in process.open_launches:
            known = self.open_launches.get(launch.record.kernel)
            if known is None or (launch.block and not known.block):
                self.open_launches[launch.record.kernel] = launch
        self._add_witnesses(process.outcome.witnesses)

    def _add_witnesses(self, witnesses: list[Witness]) -> None:
        for witness in witnesses:
            if not any(_is_same_cause(witness, other) for other in self.outcome.witnesses):
                self.outcome.witnesses.append(witness)

    def explore_rest(self, session: Session, kernels: Kernels) -> None:
        ran = [record for record in self.outcome.launches if record.blocks_run]
        with_holes = {launch.record for launch in self.open_launches.values()}
        settled = {
            record.kernel
            for record in ran
            if record.has_fault or not (record in with_holes or _was_left_unclear(record))
        }
        # A launch that no card takes tells nothing about its kernel, nor about the block that is meant.
        refused = {record.kernel for record in self.outcome.launches if refusal(record)}
        refused -= {record.kernel for record in ran} | self.open_launches.keys()
        reached = self.reached() - refused
        pending = [*self.open_launches.values(), *(unlaunched(k) for k in kernels if k not in reached)]
        # A block of one warp hides most races.
        pending.sort(key=lambda launch: launch.block is not None and math.prod(launch.block) <= WARP_SIZE)
        instances = Counter(kernel.site for kernel in settled)
        for launch in pending:
            kernel = launch.record.kernel
            if kernel not in settled and instances[kernel.site] < MAX_INSTANCES:
                instances[kernel.site] += 1
                block = launch.block or (None if kernel in refused else kernels.get(kernel, lambda: None)())
                outcome = explore(session, launch._replace(block=block))
                if outcome.launches[0].obstacle:
                    instances[kernel.site] = MAX_INSTANCES  # The others would stop there too.
                self.outcome.launches += outcome.launches
                self.outcome.witnesses += outcome.witnesses
        self._add_witnesses(explore_other_modes(session, ran))


def _was_left_unclear(record: LaunchRecord) -> bool:
    """The inputs that were chosen may not suit it, and then they hide what one block would show."""
    return bool(record.chosen) and (
        record.is_inconclusive or bool(record.obstacle and not record.is_unfinished)
    )


def _is_same_cause(first: Witness, second: Witness) -> bool:
    """An array that is too small or badly placed trips every kernel that it is given to."""
    if isinstance(first, OutOfBounds | Misaligned) and isinstance(second, type(first)):
        storage = first.touch.storage
        return first.key == second.key or bool(
            storage and storage.size is not None and storage == second.touch.storage
        )
    return first.key == second.key


def simulate_alone(main: ir.Function) -> Outcome:
    """A program of one file, as far as its `main` gets."""
    return simulate(main, lambda _: (), {}, Linker(main.path))
