"""Runs `main` for several command lines and cards, and keeps the witnesses that rest on none of them."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.host import run_main
from cuda_ls.machine.process import Process, Scenario, Session
from cuda_ls.machine.witnesses import Dim3, OutOfBounds, Race, Uncovered, UnwrittenRead, Witness

_MAX_ARGUMENTS = 9
_CHEAP_RUN_STEPS = 300_000
"""A program that has sizes of its own is run with other sizes too only if it costs no more."""

Sizes = tuple[int, ...]
_FRIENDLY = (1_024, 2_048, 4_096)
"""Multiples of any likely block, tile and vector, and different, so that swapped sizes show."""
_RAGGED = tuple(size - 3 for size in _FRIENDLY)
_MODEST = (256, 128, 64)
_SMALL = (32, 16, 8)
_IF_REFUSED = (_MODEST, _SMALL, (16, 8, 4), (2, 4, 1))


class MainRuns:
    def __init__(self, session: Session, main: ir.Function) -> None:
        self.session, self.main = session, main
        self._runs: dict[Scenario, Process] = {}

    def counted(self) -> Iterator[Process]:
        """With no arguments, then with unknown ones, and then with chosen ones if sizes come from them."""
        before = self.session.steps_left
        yield (plain := self._confirmed(Scenario()))
        if plain.is_exhausted or not self._reads_arguments():
            return
        is_cheap = before - self.session.steps_left <= _CHEAP_RUN_STEPS
        for count in range(2, _MAX_ARGUMENTS + 1):
            process = self._run(Scenario(count))
            if (process.launch_count or process.is_exhausted) and not process.wants_arguments:
                yield self._confirmed(process.scenario)
                if process.parsed_arguments and _needs_sizes(plain, process, is_cheap):
                    yield from self._with_chosen_sizes(count)
                if process.parsed_arguments or process.is_exhausted or not plain.launch_count or count > 2:
                    return

    def _reads_arguments(self) -> bool:
        body = function_facts(self.session, self.main).body
        nodes = ir.descendants(body.code)
        return any(isinstance(node, ir.Read) and node.variable in body.parameters for node in nodes)

    def _with_chosen_sizes(self, count: int) -> Iterator[Process]:
        for sizes in (_FRIENDLY, *_IF_REFUSED):
            process = self._run(Scenario(count, sizes))
            if any(record.blocks_run for record in process.outcome.launches) or process.open_launches:
                break
        is_clean = not process.outcome.witnesses
        counts = self._holds_for_other_sizes if sizes is _FRIENDLY else self._holds_next_to
        yield self._confirmed(process.scenario, partial(counts, process))
        if sizes is _FRIENDLY and is_clean:
            if not _is_exact(process):
                yield self._only_faults(Scenario(count, _MODEST), partial(self._is_always_unwritten, process))
            yield self._only_faults(Scenario(count, _RAGGED), partial(self._is_rounded_up, process))

    def _run(self, scenario: Scenario) -> Process:
        if scenario not in self._runs:
            self._runs[scenario] = run_main(self.session, self.main, scenario)
            self._runs[scenario].release()
        return self._runs[scenario]

    def _rerun(self, scenario: Scenario, witness: Witness) -> Process:
        return self._run(scenario._replace(focus=witness.launch.kernel if witness.launch else self.main))

    def _shows(self, scenario: Scenario, witness: Witness) -> bool:
        return any(witness.key == other.key for other in self._rerun(scenario, witness).outcome.witnesses)

    def _confirmed(self, scenario: Scenario, counts: Callable[[Witness], bool] = lambda _: True) -> Process:
        """The run, less the witnesses that do not count or that another card would not have."""
        process, other_card = self._run(scenario), scenario._replace(is_smaller_card=True)
        for witness in list(process.outcome.witnesses):
            may_rest_on_card = process.has_asked_card and not isinstance(witness, Race)
            if not counts(witness) or (may_rest_on_card and not self._shows(other_card, witness)):
                process.outcome.witnesses.remove(witness)
                if witness.launch:
                    witness.launch.has_fault, witness.launch.is_inconclusive = False, True
        return process

    def _only_faults(self, scenario: Scenario, counts: Callable[[Witness], bool]) -> Process:
        """Of an extra run, whose other launches would tell the user nothing new."""
        process = self._confirmed(scenario, counts)
        process.outcome.launches = [record for record in process.outcome.launches if record.has_fault]
        return process

    def _holds_for_other_sizes(self, friendly: Process, witness: Witness) -> bool:
        """Whether a fault is more than a sign that the program is not meant for the chosen sizes."""
        others = [_scaled(_FRIENDLY, 4)]
        array = witness.touch.storage if isinstance(witness, OutOfBounds) else None
        # An array of fixed size may set a limit, and one of several numbers may be a radius or a step.
        if (array and array.name) or len(friendly.chosen) > 1:
            others.append(_SMALL)
        return all(self._shows(friendly.scenario._replace(numbers=sizes), witness) for sizes in others)

    def _holds_next_to(self, process: Process, witness: Witness) -> bool:
        """Of small sizes. They count if the program's own checks refused the larger ones."""
        scenario = process.scenario
        has_own_checks = not self._run(scenario._replace(numbers=_FRIENDLY)).launch_count
        if not has_own_checks and not isinstance(witness, Race):
            return False
        # The second is for a number that is an exponent.
        for sizes in (_scaled(scenario.numbers, 2), tuple(size - 2 for size in scenario.numbers)):
            if self._rerun(scenario._replace(numbers=sizes), witness).launch_count:
                return self._shows(scenario._replace(numbers=sizes), witness)
        return False

    def _is_always_unwritten(self, friendly: Process, witness: Witness) -> bool:
        """A run that is small enough to keep all contents adds the faults that only contents show."""
        others = [_scaled(_MODEST, 2), *([_SMALL] if len(friendly.chosen) > 1 else [])]
        return isinstance(witness, UnwrittenRead | Uncovered) and all(
            self._shows(friendly.scenario._replace(numbers=sizes), witness) for sizes in others
        )

    def _is_rounded_up(self, friendly: Process, witness: Witness) -> bool:
        """A ragged size counts where the grid follows the size, and is the same as for the next multiple."""
        record = witness.launch
        if not isinstance(witness, OutOfBounds) or record is None:
            return False

        def grids(process: Process) -> set[Dim3]:
            return {other.grid for other in process.outcome.launches if other.node is record.node}

        larger = grids(self._rerun(friendly.scenario._replace(numbers=_scaled(_FRIENDLY, 4)), witness))
        return record.grid in grids(friendly) and bool(larger) and record.grid not in larger


def _scaled(sizes: Sizes, factor: int) -> Sizes:
    return tuple(factor * size for size in sizes)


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
