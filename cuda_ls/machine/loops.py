"""Runs loops. A long one is cut to its first rounds and its last, and what is skipped counts as unknown."""

from cuda_ls.ir import nodes as ir
from cuda_ls.machine import doubt
from cuda_ls.machine.checkers.progress import check_progress
from cuda_ls.machine.code_facts import may_launch
from cuda_ls.machine.counting import Increments, advance, increments_since, remaining_rounds
from cuda_ls.machine.expressions import decide, overlap
from cuda_ls.machine.filling import fill
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.loop_facts import loop_facts
from cuda_ls.machine.state import Branching, Machine, OutOfSteps, Round, handles
from cuda_ls.machine.threads import MANY_LANES
from cuda_ls.machine.values import (
    NOT_INTEGER,
    UNKNOWN,
    Mask,
    Unknown,
    Value,
    base_of,
    bits_of,
    fingerprint,
    narrow,
    state_of,
    union,
    worst,
    wrap64,
)

_FIRST_ROUNDS = 2
"""Two rounds show a race between one round and the next."""
_FEW_ROUNDS = 2
"""Skipping so many would cost as much as running them."""
_MAX_PASSES = 3
_MAX_SKIPS = 3

# What a loop may cost before it is cut, in steps.
_SHORT_STEPS = 400
_INEXACT_KERNEL_STEPS = 3_000
"""Once blocks or rounds have been skipped, more rounds add little."""
_NEST_FACTOR = 4
_DATA_STEPS = 1_000
_LAUNCHING_STEPS = 12_000


@handles(ir.Loop)
def _loop(machine: Machine, node: ir.Loop) -> Value:
    machine.loops.append(node)
    guards, patience = len(machine.guards), machine.patience
    _Loop(machine, node).run()
    del machine.guards[guards:]
    machine.patience = patience
    machine.loops.pop()
    return 0


class _Loop:
    def __init__(self, machine: Machine, node: ir.Loop) -> None:
        self.machine, self.node = machine, node
        self.facts = machine.process.session.fact(loop_facts, node)
        self.finished: Mask = False
        self.rounds = self.skips = self.count = 0
        """`rounds` starts again after a skip, and `count` does not."""
        self.skipped: int | None = 0
        self.is_estimated = False
        self.began = self.start_steps = machine.steps
        self.start_stores, self.start_indices = machine.known_stores, machine.index_stores
        self.launches_run = 0
        self.handles_data = not machine.width and not may_launch(machine.process.session, node)
        self.share = (machine.limit - machine.steps) * 2 // 3
        self.previous: dict[ir.Variable, Value] = {}
        """The registers at the start of the round before."""

    def run(self) -> None:
        machine, mask, guards = self.machine, self.machine.mask, len(self.machine.guards)
        if machine.patience is None and (self.handles_data or machine.width):
            machine.patience = self._is_patient
        if not self.node.tests_first:
            self._round()
        # Cutting each loop of a nest on its own would multiply their costs.
        if machine.is_summarising or (machine.patience and not machine.patience()):
            self._summarise_rest()
        while machine.mask is not False:
            machine.check_steps()
            del machine.guards[guards:]
            if self.rounds >= _FIRST_ROUNDS:
                self._cut_if_long()
            if self._test():
                self._round()
        machine.mask = narrow(mask, self.finished)
        machine.meter.left_loop(machine, self.skipped)

    def _test(self) -> bool:
        machine, condition = self.machine, self.node.condition
        if machine.mask is False:
            return False
        true, false = decide(machine, condition) if condition else (machine.mask, False)
        machine.branchings[self.node] = Branching(true, false, machine.steps)
        if overlap(true, false):
            # The host's first round is worth running as it is, for the launches in it.
            if not (machine.width or self.handles_data or machine.is_summarising or self.rounds):
                doubt.either(machine, [(true, self._round), (false, lambda: None)])
            elif machine.threads and not machine.is_summarising and running_code(machine).cooperates:
                self._rounds_in_doubt(true, false, _FIRST_ROUNDS)
            self._summarise_rest()
            return False
        self.finished, machine.mask = union(self.finished, false), true
        if true is not False and self.rounds and self.facts.deciding:
            check_progress(machine, self.node, self.facts.deciding, self.previous)
        return true is not False

    def _rounds_in_doubt(self, true: Mask, false: Mask, count: int) -> None:
        """Their indices are still known, which shows how the threads of a block work together."""
        machine, condition = self.machine, self.node.condition

        def go_on() -> None:
            self._round()
            if count > 1 and condition and machine.mask is not False and self._is_patient():
                self._rounds_in_doubt(*decide(machine, condition), count - 1)

        doubt.either(machine, [(true, go_on), (false, lambda: None)], self.node)

    def _round(self) -> None:
        machine, outer = self.machine, self.machine.rounds
        machine.rounds = (*outer, Round(self.node, self.began, self.count))
        self.previous, self.launches_run = (
            machine.frame.registers.copy(),
            len(machine.process.outcome.launches),
        )
        machine.meter.began_round(machine)
        machine.run(self.node.body)
        if self.node.step and machine.mask is not False:
            machine.run(self.node.step)
        if not self.count and self.facts.comparison and not machine.region and machine.mask is not False:
            for observer in machine.observers:
                observer.first_round(machine, self.node, self.previous)
        self.rounds, self.count = self.rounds + 1, self.count + 1
        machine.rounds = outer

    def _cut_if_long(self) -> None:
        machine = self.machine
        spent, allowance = machine.steps - self.start_steps, self._allowance()
        # Most loops end before it is worth working out how long they are.
        if spent <= (allowance if self.is_estimated else min(allowance, _SHORT_STEPS * machine.step_cost)):
            return
        self.is_estimated = True
        increments = increments_since(machine, self.facts, self.previous)
        test = self.facts.comparison
        remaining = remaining_rounds(machine, test, increments) if test and increments else None
        expected = spent + spent // self.rounds * (remaining or 0)
        is_filling = (
            self._is_before_launches() and machine.known_stores > self.start_stores and not self.skips
        )
        if (
            is_filling
            and remaining
            and expected > _DATA_STEPS
            and fill(machine, self.node, self.facts, increments, remaining)
        ):
            return
        is_nearly_done = remaining is not None and remaining <= _FEW_ROUNDS
        if expected <= allowance or (is_nearly_done and not self.skips):
            return
        self._prefer_sample()
        if remaining is None or self.skips == _MAX_SKIPS or self.handles_data:
            self._summarise_rest()
        elif remaining:
            self._skip(increments, remaining - 1)

    def _is_before_launches(self) -> bool:
        machine = self.machine
        return not machine.width and not machine.process.launch_count and not machine.is_summarising

    def _is_patient(self) -> bool:
        """Of the outermost loop of a nest, when an inner one starts."""
        machine = self.machine
        factor = _NEST_FACTOR if machine.width and not machine.is_exact else 1
        is_patient = machine.steps - self.start_steps <= factor * self._allowance()
        if not is_patient:
            self._prefer_sample()
        return is_patient

    def _prefer_sample(self) -> None:
        machine = self.machine
        if machine.threads and machine.width > MANY_LANES and machine.threads.is_whole_grid:
            raise OutOfSteps

    def _allowance(self) -> int:
        machine, session = self.machine, self.machine.process.session
        if machine.width:
            return self.share if machine.is_exact else min(self.share, _INEXACT_KERNEL_STEPS)
        if not self.handles_data:
            has_just_simulated = len(machine.process.outcome.launches) > self.launches_run
            return min(self.share, _LAUNCHING_STEPS if has_just_simulated else _SHORT_STEPS)
        if not self._is_before_launches() or machine.index_stores == self.start_indices:
            return min(self.share, _DATA_STEPS)
        # Making inputs has a budget of its own.
        fresh = max(machine.steps - max(self.start_steps, machine.charged), 0)
        session.input_steps -= fresh
        machine.limit += fresh
        machine.charged = machine.steps
        return machine.steps - self.start_steps + session.input_steps

    def _skip(self, increments: Increments, rounds: int) -> None:
        machine = self.machine
        self._summarise()
        advance(machine, increments, rounds)
        self.skips += 1
        self.skipped = (self.skipped or 0) + rounds
        self.rounds, self.start_steps, self.is_estimated = 0, machine.steps, False

    def _summarise_rest(self) -> None:
        machine = self.machine
        if machine.mask is not False:
            self.skipped = None
            self._summarise()
        if self.node.condition:
            self.finished = union(self.finished, machine.mask)
        machine.mask = False

    def _summarise(self) -> None:
        """Stands for any number of rounds: one runs in doubt, with all that the loop changes unknown."""
        machine = self.machine
        machine.is_exact = False
        if machine.launch:
            machine.launch.is_cut = True
        for observer in machine.observers if not machine.region else ():
            observer.cutting(machine, self.node)
        was_summarising, machine.is_summarising = machine.is_summarising, True
        for _ in range(_MAX_PASSES):
            before = self._knowledge()
            self._forget_assigned()
            doubt.either(machine, [(machine.mask, self._any_round), (machine.mask, lambda: None)])
            if self._knowledge() == before:
                break
        machine.is_summarising = was_summarising

    def _any_round(self) -> None:
        machine = self.machine
        machine.check_steps()
        if self.node.condition:
            machine.mask = decide(machine, self.node.condition)[0]
        if machine.mask is not False:
            self._round()

    def _forget_assigned(self) -> None:
        machine = self.machine
        for variable in self.facts.assigned:
            if variable in machine.frame.registers:
                old = machine.settle(machine.frame.registers[variable])
                base = base_of(old) if variable in self.facts.inductions else 0
                if not base:
                    machine.memory.escape([old])
                bits = fingerprint(wrap64(bits_of(old) + machine.process.fresh()))
                machine.assign(variable, Unknown(bits, worst(state_of(old), UNKNOWN), base))

    def _knowledge(self) -> tuple[int, int]:
        """It changes if a pass has made something in memory unknown, which the next may depend on."""
        known = sum(
            not isinstance(value, NOT_INTEGER)
            for cells in self.machine.locals
            for _, value in cells.contents.values()
        )
        return known, self.machine.memory.losses
