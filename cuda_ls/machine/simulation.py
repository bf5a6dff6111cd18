"""Decides which runs to make of a file, and which of their witnesses count."""

import math
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine import launches, loops  # noqa: F401  With the intrinsics, they register what runs each node.
from cuda_ls.machine.checkers.lost_values import lost_values
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.exploring import explore, unlaunched
from cuda_ls.machine.host import run_entry, run_main
from cuda_ls.machine.intrinsics import atomics, numbers, storage, warps  # noqa: F401
from cuda_ls.machine.state import OpenLaunch, Process, Scenario, Session
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.witnesses import (
    Dim3,
    Misaligned,
    Outcome,
    OutOfBounds,
    Race,
    Uncovered,
    UnwrittenRead,
    Witness,
)

_PROGRAM_STEPS = 900_000
_STEPS_PER_KERNEL = 30_000
_FEW_KERNELS = 2
_LEAST_WHOLE_STEPS = 40_000
_MAX_INSTANCES = 2
"""Of one template, where sizes have to be chosen."""
_MAX_KERNELS = 100
"""More add nothing to the file's budget."""
_CHEAP_RUN_STEPS = 300_000
"""A program that has sizes of its own is run with other sizes too only if it costs no more."""
_MAX_ARGUMENTS = 9
_FRIENDLY = (1_024, 2_048, 4_096)
"""Multiples of any likely block, tile and vector, and different, so that swapped sizes show."""
_MODEST = (256, 128, 64)
_SMALL = [_MODEST, (32, 16, 8), (16, 8, 4), (2, 4, 1)]
"""For programs that refuse the friendly ones."""
_RAGGED = tuple(size - 3 for size in _FRIENDLY)


Kernels = Mapping[ir.Function, Callable[[], Dim3 | None]]
"""Each with a way to learn its block, should no run show it."""


def simulate(
    main: ir.Function | None,
    entries: list[tuple[ir.Function, list[ir.Function]]],
    kernels: Kernels,
    warps_keep_in_step: bool = False,
    poll: Callable[[], None] = lambda: None,
) -> Outcome:
    """Each of `entries` is a host function, with the kernels that it launches.

    It is run if `main` does not get to them. Those of `kernels` that no run gets to are run alone.
    """
    simulation = _Simulation(Session(_PROGRAM_STEPS, poll, warps_keep_in_step))
    session, definitions = simulation.session, len({kernel.site for kernel in kernels})
    session.whole_steps = max(
        session.whole_steps * _FEW_KERNELS // max(definitions, _FEW_KERNELS), _LEAST_WHOLE_STEPS
    )
    with np.errstate(all="ignore"):
        if main:
            simulation.run_program(main)
        # However much `main` has spent, the kernels that it did not get to have their share.
        session.steps_left = max(session.steps_left, 0) + _STEPS_PER_KERNEL * min(definitions, _MAX_KERNELS)
        for function, launched in entries:
            reached = {kernel.site for kernel in simulation.reached()}
            if (
                not reached.issuperset(kernel.site for kernel in launched)
                and simulation.session.steps_left > 0
            ):
                simulation.keep(run_entry(simulation.session, function))
        simulation.explore_rest(kernels)
    for function in simulation.session.functions:
        poll()
        if function.site:
            simulation.outcome.witnesses += lost_values(function.body(), function.is_kernel)
    return simulation.outcome


class _Simulation:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.outcome = Outcome()
        self.open_launches: dict[ir.Function, OpenLaunch] = {}
        self._runs: dict[Scenario, Process] = {}

    def reached(self) -> set[ir.Function]:
        return {record.kernel for record in self.outcome.launches} | self.open_launches.keys()

    def keep(self, process: Process, counts: Callable[[Witness], bool] = lambda _: True) -> None:
        self.outcome.launches += process.outcome.launches
        for launch in process.open_launches:
            known = self.open_launches.get(launch.record.kernel)
            if known is None or (launch.block and not known.block):
                self.open_launches[launch.record.kernel] = launch
        for witness in process.outcome.witnesses:
            if not counts(witness):
                if witness.launch:
                    witness.launch.has_fault, witness.launch.is_inconclusive = False, True
            elif not any(_is_same_cause(witness, other) for other in self.outcome.witnesses):
                self.outcome.witnesses.append(witness)

    def _run(self, main: ir.Function, scenario: Scenario) -> Process:
        if scenario not in self._runs:
            self._runs[scenario] = run_main(self.session, main, scenario)
        return self._runs[scenario]

    def _shows(self, main: ir.Function, scenario: Scenario, witness: Witness) -> bool:
        process = self._run(main, scenario._replace(focus=witness.launch.kernel if witness.launch else main))
        return any(witness.key == other.key for other in process.outcome.witnesses)

    def _keep_run(self, main: ir.Function, process: Process, counts: Callable[[Witness], bool]) -> None:
        other_card = process.scenario._replace(is_smaller_card=True)
        self.keep(
            process,
            lambda witness: (
                counts(witness)
                and (
                    isinstance(witness, Race)
                    or not process.has_asked_card
                    or self._shows(main, other_card, witness)
                )
            ),
        )

    def run_program(self, main: ir.Function) -> None:
        """With no arguments, then with unknown ones, and then with chosen ones if sizes come from them."""
        plain = self._run(main, Scenario())
        self._keep_run(main, plain, lambda _: True)
        if plain.is_exhausted or not self._reads_arguments(main):
            return
        is_cheap = _PROGRAM_STEPS - self.session.steps_left <= _CHEAP_RUN_STEPS
        for count in range(2, _MAX_ARGUMENTS + 1):
            process = self._run(main, Scenario(count))
            if (process.launch_count or process.is_exhausted) and not process.wants_arguments:
                self._keep_run(main, process, lambda _: True)
                if process.parsed_arguments and _needs_sizes(plain, process, is_cheap):
                    self._choose_sizes(main, count)
                if process.parsed_arguments or process.is_exhausted or not plain.launch_count or count > 2:
                    return

    def _reads_arguments(self, main: ir.Function) -> bool:
        body = function_facts(self.session, main).body
        nodes = ir.descendants(body.code)
        return any(isinstance(node, ir.Read) and node.variable in body.parameters for node in nodes)

    def _choose_sizes(self, main: ir.Function, count: int) -> None:
        for sizes in (_FRIENDLY, *_SMALL):
            process = self._run(main, Scenario(count, sizes))
            if any(record.blocks_run for record in process.outcome.launches) or process.open_launches:
                break
        self._keep_run(main, process, lambda witness: self._is_general(main, process, witness))
        if sizes is _FRIENDLY and not process.outcome.witnesses and not _is_exact(process):
            modest = self._run(main, Scenario(count, _MODEST))
            modest.outcome.launches = [w.launch for w in modest.outcome.witnesses if w.launch]
            self._keep_run(
                main, modest, lambda witness: self._is_unwritten_for_any_size(main, modest, witness)
            )
        if sizes is _FRIENDLY and not process.outcome.witnesses:
            ragged = self._run(main, Scenario(count, _RAGGED))
            ragged.outcome.launches = [w.launch for w in ragged.outcome.witnesses if w.launch]
            self._keep_run(main, ragged, lambda witness: self._is_rounded_up(main, process, witness))

    def _is_general(self, main: ir.Function, process: Process, witness: Witness) -> bool:
        """Whether a fault is more than a sign that the program is not meant for the chosen sizes."""
        scenario = process.scenario
        if scenario.numbers != _FRIENDLY:
            return self._holds_next_to(main, scenario, witness)
        others = [_larger(scenario)]
        array = witness.touch.storage if isinstance(witness, OutOfBounds) else None
        # An array of fixed size may set a limit, and one of several numbers may be a radius or a step.
        if (array and array.name) or len(process.chosen) > 1:
            others.append(scenario._replace(numbers=_SMALL[1]))
        return all(self._shows(main, other, witness) for other in others)

    def _holds_next_to(self, main: ir.Function, scenario: Scenario, witness: Witness) -> bool:
        """Of small sizes. They count if the program's own checks refused the larger ones."""
        has_own_checks = not self._run(main, scenario._replace(numbers=_FRIENDLY)).launch_count
        if not has_own_checks and not isinstance(witness, Race):
            return False
        # The second is for a number that is an exponent.
        neighbours = [
            tuple(2 * size for size in scenario.numbers),
            tuple(size - 2 for size in scenario.numbers),
        ]
        for sizes in neighbours:
            other = scenario._replace(numbers=sizes)
            if self._run(
                main, other._replace(focus=witness.launch.kernel if witness.launch else main)
            ).launch_count:
                return self._shows(main, other, witness)
        return False

    def _is_unwritten_for_any_size(self, main: ir.Function, process: Process, witness: Witness) -> bool:
        """A run that is small enough to keep all contents adds the faults that only contents show."""
        if not isinstance(witness, UnwrittenRead | Uncovered):
            return False
        others = [tuple(2 * size for size in _MODEST)] + [_SMALL[1]] * (len(process.chosen) > 1)
        return all(self._shows(main, process.scenario._replace(numbers=sizes), witness) for sizes in others)

    def _is_rounded_up(self, main: ir.Function, friendly: Process, witness: Witness) -> bool:
        """A ragged size counts where the grid follows the size, and is the same as for the next multiple."""
        record = witness.launch
        if not isinstance(witness, OutOfBounds) or record is None:
            return False

        def grids(process: Process) -> set[Dim3]:
            return {other.grid for other in process.outcome.launches if other.node is record.node}

        larger = grids(self._run(main, _larger(friendly.scenario)._replace(focus=record.kernel)))
        return record.grid in grids(friendly) and bool(larger) and record.grid not in larger

    def explore_rest(self, kernels: Kernels) -> None:
        ran = [record for record in self.outcome.launches if record.blocks_run]
        with_holes = {launch.record for launch in self.open_launches.values()}
        settled = {record.kernel for record in ran if record.has_fault or record not in with_holes}
        reached = self.reached()
        pending = [*self.open_launches.values(), *(unlaunched(k) for k in kernels if k not in reached)]
        # A block of one warp hides most races.
        pending.sort(key=lambda launch: launch.block is not None and math.prod(launch.block) <= WARP_SIZE)
        instances = Counter(kernel.site for kernel in settled)
        for launch in pending:
            kernel = launch.record.kernel
            if kernel not in settled and instances[kernel.site] < _MAX_INSTANCES:
                instances[kernel.site] += 1
                block = launch.block or kernels.get(kernel, lambda: None)()
                outcome = explore(self.session, launch._replace(block=block))
                self.outcome.launches += outcome.launches
                self.outcome.witnesses += outcome.witnesses


def _is_exact(process: Process) -> bool:
    return not process.memory.has_dropped_contents and all(
        record.blocks_run == math.prod(record.grid) for record in process.outcome.launches
    )


def _needs_sizes(plain: Process, with_arguments: Process, is_cheap: bool) -> bool:
    """Whether the arguments leave a launch open that is known without them, or that only they lead to."""
    opened = {launch.record.node for launch in with_arguments.open_launches}
    if not plain.launch_count:
        return bool(opened)
    return is_cheap and bool(opened - {launch.record.node for launch in plain.open_launches})


def _is_same_cause(first: Witness, second: Witness) -> bool:
    """An array that is too small or badly placed trips every kernel that it is given to."""
    if isinstance(first, OutOfBounds | Misaligned) and isinstance(second, type(first)):
        return first.key == second.key or first.touch.storage == second.touch.storage
    return first.key == second.key


def _larger(scenario: Scenario) -> Scenario:
    return scenario._replace(numbers=tuple(4 * size for size in scenario.numbers))
