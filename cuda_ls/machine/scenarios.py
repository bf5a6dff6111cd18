"""Runs `main` for several command lines and cards, and keeps the witnesses that rest on none of them."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import cycle, repeat

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.code_facts import function_facts
from cuda_ls.machine.command_lines import FRIENDLY, CommandLine, Numbers, Role, Shape
from cuda_ls.machine.host import run_main
from cuda_ls.machine.process import Process, Scenario, Session
from cuda_ls.machine.witnesses import DivergentBarrier, OutOfBounds, Race, Uncovered, UnwrittenRead, Witness

_MAX_ARGUMENTS = 12
_CHEAP_RUN_STEPS = 300_000
"""A program that has sizes of its own is run with other sizes too only if it costs no more."""
_RERUN_STEPS, _ALL_RERUN_STEPS = 400_000, 1_500_000
"""Confirming has a budget of its own, as the run that showed the fault may have spent the file's."""
_RAGGED = 3
"""Less than a friendly size."""
_SMALL = tuple((size, size // 2, size // 4) for size in (32, 64, 128, 256, 512))
"""They fall where the friendly ones rise, in case one size must be the larger."""
_LARGE_SETTING, _SMALL_BLOCK = 64, 32


class MainRuns:
    def __init__(self, session: Session, main: ir.Function) -> None:
        self.session, self.main = session, main
        self._runs: dict[Scenario, Process] = {}
        self._input_steps, self._rerun_steps = session.input_steps, _ALL_RERUN_STEPS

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
                    yield from self._with_chosen_numbers(process)
                if process.parsed_arguments or process.is_exhausted or not plain.launch_count or count > 2:
                    return

    def _reads_arguments(self) -> bool:
        body = function_facts(self.session, self.main).body
        nodes = ir.descendants(body.code)
        return any(isinstance(node, ir.Read) and node.variable in body.parameters for node in nodes)

    def _with_chosen_numbers(self, survey: Process) -> Iterator[Process]:
        start = survey.scenario
        awaited = frozenset(launch.record.place.site for launch in survey.open_launches)
        line = CommandLine(
            len(survey.parsed_arguments), partial(self._run_host, start._replace(awaited=awaited))
        )
        if not line.numbers:
            yield self._with_host_faults(start)
            return
        friendly = self._run(start._replace(numbers=line.numbers))
        faulty = {witness.launch and witness.launch.node for witness in friendly.outcome.witnesses}
        yield self._confirmed(friendly.scenario, partial(self._holds_for_other_numbers, line, friendly))
        sizes = line.of(Role.SIZE)
        if not faulty and not _is_exact(friendly) and (numbers := line.modest()):
            modest = start._replace(numbers=numbers)
            yield self._only_faults(modest, partial(self._is_always_unwritten, line, modest))
        ragged = line.changed(Role.SIZE, (size - _RAGGED for size in sizes))
        up, down = _rounded(line, ragged)
        if (up | down) - faulty:
            counts = partial(_shows_ragged_end, up - faulty, down - faulty)
            yield self._only_faults(start._replace(numbers=ragged), counts)

    def _with_host_faults(self, start: Scenario) -> Process:
        """No numbers led to a launch. An overrun on the host that all sizes show may be why."""
        first, *others = (start._replace(numbers=sizes) for sizes in ((FRIENDLY,), _SMALL[-1], _SMALL[0]))
        return self._confirmed(first, lambda witness: all(self._shows(each, witness) for each in others))

    def _run(self, scenario: Scenario) -> Process:
        if scenario not in self._runs:
            self._runs[scenario] = run_main(self.session, self.main, scenario)
            self._runs[scenario].release()
        return self._runs[scenario]

    def _run_apart(self, scenario: Scenario, steps: int, input_steps: int) -> tuple[Process, int]:
        """On a budget of its own. Gives the steps that it took too."""
        session = self.session
        saved = session.steps_left, session.input_steps
        session.steps_left, session.input_steps = steps, input_steps
        process, spent = self._run(scenario), steps - session.steps_left
        session.steps_left, session.input_steps = saved
        return process, spent

    def _run_host(self, scenario: Scenario, numbers: Numbers) -> Process:
        process, spent = self._run_apart(scenario._replace(numbers=numbers), self._rerun_steps, 0)
        self._rerun_steps -= spent
        return process

    def _rerun(self, scenario: Scenario, witness: Witness) -> Process:
        focused = scenario._replace(focus=witness.launch.kernel if witness.launch else self.main)
        process, spent = self._run_apart(focused, min(self._rerun_steps, _RERUN_STEPS), self._input_steps)
        self._rerun_steps -= spent
        return process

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

    def _holds_for_other_numbers(self, line: CommandLine, friendly: Process, witness: Witness) -> bool:
        """Whether a fault is more than a sign that the program is not meant for the chosen numbers."""
        groups = [[line.scaled(4), line.scaled(2)]]
        if len(sizes := line.of(Role.SIZE)) == 1:  # It may be an exponent.
            groups[0].append(line.changed(Role.SIZE, [sizes[0] - 2]))
        # Other numbers merely hide a missing barrier.
        if not (isinstance(witness, Race) and witness.needs_barrier):
            groups += [[each] for each in line.raised_alone()]
            # A number may look idle because it acts through data, which the host alone does not compute.
            groups += [[line.changed(role, repeat(_LARGE_SETTING))] for role in (Role.SETTING, Role.IDLE)]
            groups.append(_smaller(line, witness))
        if not isinstance(witness, Race):  # No race comes of too few threads.
            blocks = [[factor * block for block in line.of(Role.BLOCK)] for factor in (4, 2)]
            groups.append([line.changed(Role.BLOCK, each) for each in blocks])
        return all(self._survives(line, friendly.scenario, group, witness) for group in groups)

    def _survives(
        self, line: CommandLine, start: Scenario, group: Iterable[Numbers], witness: Witness
    ) -> bool:
        """The first of the group decides that the program accepts, and that has no other fault in the way."""
        is_refused = True
        for numbers in group:
            if self._rerun_steps <= 0:
                return False
            plan, record = line.plan(numbers), witness.launch
            if numbers == start.numbers or not plan or (record and (record.node, record.kernel) not in plan):
                continue
            is_refused, scenario = False, start._replace(numbers=numbers)
            if self._shows(scenario, witness):
                return True
            if not self._rerun(scenario, witness).outcome.witnesses:
                return False
        return is_refused and self._rerun_steps > 0

    def _is_always_unwritten(self, line: CommandLine, modest: Scenario, witness: Witness) -> bool:
        """A run that is small enough to keep all contents adds the faults that only contents show."""
        if not isinstance(witness, UnwrittenRead | Uncovered):
            return False
        for numbers in filter(line.plan, line.doubled(modest.numbers)):
            larger = modest._replace(numbers=numbers)
            if self._shows(larger, witness):
                return self._survives(line, modest, [line.swapped(modest.numbers)], witness)
            if _is_exact(self._rerun(larger, witness)):  # Else it could not have shown.
                break
        return False


def _rounded(line: CommandLine, ragged: Numbers) -> tuple[set[ir.Launch | None], set[ir.Launch | None]]:
    """The launches whose grid follows the sizes: those that round a ragged one up, and those that do not."""
    friendly, less = line.plan(line.numbers), line.plan(ragged)
    larger = line.plan(line.scaled(4)) or line.plan(line.scaled(2))
    keys = friendly.keys() & less.keys() & larger.keys()
    following = [key for key in keys if friendly[key].grid != larger[key].grid]
    up = {key[0] for key in following if _rounds_up(friendly[key], less[key], larger[key])}
    return up, {key[0] for key in following} - up


def _rounds_up(friendly: Shape, ragged: Shape, larger: Shape) -> bool:
    """A product of ragged sizes is many blocks less, so there the grid is held against its array."""
    if ragged.grid == friendly.grid:
        return True
    if not (friendly.grid and ragged.grid and larger.grid) or friendly.grid[1:] != larger.grid[1:]:
        return False
    array, less, more = (max(shape.array_bytes, default=0) for shape in (friendly, ragged, larger))
    blocks = friendly.grid[0]
    is_proportional = blocks * more == larger.grid[0] * array
    return is_proportional and (ragged.grid[0] - 1) * array < blocks * less < ragged.grid[0] * array


def _shows_ragged_end(up: set[ir.Launch | None], down: set[ir.Launch | None], witness: Witness) -> bool:
    node = witness.launch.node if witness.launch else None
    if isinstance(witness, Uncovered):  # The guard that the grid stops short of shows that it is meant to.
        return node in down and witness.short_axis is not None
    is_of_guard = isinstance(witness, DivergentBarrier) and not witness.may_suit_block
    return node in up and (isinstance(witness, OutOfBounds) or is_of_guard)


def _smaller(line: CommandLine, witness: Witness) -> list[Numbers]:
    """An array of fixed size may set a limit, and so may one number for another."""
    array = witness.touch.storage if isinstance(witness, OutOfBounds) else None
    is_fixed = array is not None and bool(array.name) and not array.is_dynamic
    if not is_fixed and sum(role not in (Role.IDLE, Role.MODE) for role in line.roles) < 2:
        return []
    start = line.changed(Role.SETTING, repeat(1))
    start = line.changed(Role.BLOCK, (min(block // 2, _SMALL_BLOCK) for block in line.of(Role.BLOCK)), start)
    found = [line.changed(Role.SIZE, cycle(sizes), own) for sizes in _SMALL for own in (start, line.numbers)]
    if is_fixed:
        return found
    found = [numbers for numbers in found if not _has_fewer_axes(line, numbers, witness)]
    return [*found, line.swapped(line.numbers)]


def _has_fewer_axes(line: CommandLine, numbers: Numbers, witness: Witness) -> bool:
    """A grid that shrinks to one block hides all that goes wrong between blocks."""
    record = witness.launch
    shape = line.plan(numbers).get((record.node, record.kernel)) if record else None
    if record is None or shape is None or shape.grid is None:
        return False
    return any(small == 1 < large for small, large in zip(shape.grid, record.grid, strict=True))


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
