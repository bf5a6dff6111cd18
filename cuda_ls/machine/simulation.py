"""Simulates a file: `main`, then the launchers that it does not get to, then the kernels that are left."""

import math
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from cuda_ls.cuda.archs import Arch
from cuda_ls.ir import nodes as ir
from cuda_ls.machine import launches, loops  # noqa: F401  These two lines register what runs each node.
from cuda_ls.machine.checkers.lost_values import lost_values
from cuda_ls.machine.exploring import explore, unlaunched
from cuda_ls.machine.host import run_entry
from cuda_ls.machine.intrinsics import atomics, numbers, storage, warps  # noqa: F401
from cuda_ls.machine.process import OpenLaunch, Process, Session
from cuda_ls.machine.scenarios import MainRuns
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.witnesses import Dim3, Misaligned, Outcome, OutOfBounds, Witness

_PROGRAM_STEPS = 900_000
_STEPS_PER_KERNEL = 30_000
_MAX_KERNELS = 100
"""More add nothing to the file's budget."""
_MOST_WHOLE_STEPS, _LEAST_WHOLE_STEPS = 300_000, 40_000
"""For a launch whose blocks all run. A file with one or two kernels gets the most."""
_MAX_INSTANCES = 2
"""Of one template, where sizes have to be chosen."""

Kernels = Mapping[ir.Function, Callable[[], Dim3 | None]]
"""Each with a way to learn its block, should no run show it."""


def simulate(
    main: ir.Function | None,
    entries: list[tuple[ir.Function, list[ir.Function]]],
    kernels: Kernels,
    archs: tuple[Arch, ...] = (),
    poll: Callable[[], None] = lambda: None,
) -> Outcome:
    """Each of `entries` is a host function, with the kernels that it launches."""
    definitions = len({kernel.site for kernel in kernels})
    whole_steps = max(2 * _MOST_WHOLE_STEPS // max(definitions, 2), _LEAST_WHOLE_STEPS)
    session = Session(_PROGRAM_STEPS, whole_steps, poll, archs)
    results = _Results()
    with np.errstate(all="ignore"):
        for process in MainRuns(session, main).counted() if main else ():
            results.add(process)
        # However much `main` has spent, the kernels that it did not get to have their share.
        session.steps_left = max(session.steps_left, 0) + _STEPS_PER_KERNEL * min(definitions, _MAX_KERNELS)
        for function, launched in entries:
            reached = {kernel.site for kernel in results.reached()}
            if session.steps_left > 0 and any(kernel.site not in reached for kernel in launched):
                results.add(run_entry(session, function))
        results.explore_rest(session, kernels)
    for function in session.functions:
        poll()
        if function.site:
            results.outcome.witnesses += lost_values(function.body(), function.is_kernel)
    return results.outcome


class _Results:
    def __init__(self) -> None:
        self.outcome = Outcome()
        self.open_launches: dict[ir.Function, OpenLaunch] = {}

    def reached(self) -> set[ir.Function]:
        return {record.kernel for record in self.outcome.launches} | self.open_launches.keys()

    def add(self, process: Process) -> None:
        self.outcome.launches += process.outcome.launches
        for launch in process.open_launches:
            known = self.open_launches.get(launch.record.kernel)
            if known is None or (launch.block and not known.block):
                self.open_launches[launch.record.kernel] = launch
        for witness in process.outcome.witnesses:
            if not any(_is_same_cause(witness, other) for other in self.outcome.witnesses):
                self.outcome.witnesses.append(witness)

    def explore_rest(self, session: Session, kernels: Kernels) -> None:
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
                outcome = explore(session, launch._replace(block=block))
                if outcome.launches[0].obstacle:
                    instances[kernel.site] = _MAX_INSTANCES  # The others would stop there too.
                self.outcome.launches += outcome.launches
                self.outcome.witnesses += outcome.witnesses


def _is_same_cause(first: Witness, second: Witness) -> bool:
    """An array that is too small or badly placed trips every kernel that it is given to."""
    if isinstance(first, OutOfBounds | Misaligned) and isinstance(second, type(first)):
        return first.key == second.key or first.touch.storage == second.touch.storage
    return first.key == second.key
