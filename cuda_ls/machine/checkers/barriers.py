"""Finds a barrier that only some threads of a block reach."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.reach import assumptions, follows_data, is_sure, is_uniform
from cuda_ls.machine.state import Machine, Observer
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.uniformity import BLOCK, ROUND, SIZE
from cuda_ls.machine.values import Array, Mask, invert
from cuda_ls.machine.witnesses import DivergentBarrier, Parting, Place


class Barriers(Observer):
    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self.found: dict[ir.Site | None, DivergentBarrier] = {}
        """By the test at which the threads part."""

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        assert machine.launch
        machine.launch.barriers.add(site)
        place, absent = machine.place(site), self._absent(machine)
        if not is_opaque and absent is not None and is_sure(machine):
            self._parted_by_index(machine, place, absent)
        elif absent is not None and (absent & invert(machine.returned)).any():
            machine.has_own_order = True
        elif not is_opaque and not machine.is_summarising:
            self._parted_by_data(machine, place)

    def _absent(self, machine: Machine) -> Array | None:
        if machine.mask is True:
            return None
        waiting = np.asarray(machine.mask)
        has_waiting = waiting.reshape(-1, self.threads.per_block).any(axis=1).take(self.threads.slot)
        absent: Array = has_waiting & ~waiting
        # From sm_70 on, a barrier does not wait for threads that have returned.
        if not machine.process.session.barriers_miss_returned and machine.returned is not True:
            absent &= invert(machine.returned)
        return absent if absent.any() else None

    def _parted_by_index(self, machine: Machine, place: Place, absent: Array) -> None:
        lane = int(np.argmax(absent))
        first = lane - int(self.threads.rank[lane])
        present = first + int(np.argmax(np.asarray(machine.mask)[first:]))
        branch = _last_between(machine, present, lane)
        has_returned = _has(machine.returned, lane) and (branch is None or _returns(machine, branch))
        if has_returned and not machine.process.session.barriers_miss_returned:
            return
        parting = Parting.RETURN if has_returned else _parting(branch, place)
        threads = self.threads.thread(present), self.threads.thread(lane)
        test = branch.condition if branch else None
        witness = DivergentBarrier(place, parting, test.site if test else None, threads)
        witness.may_suit_block = bool(
            test and running_code(machine).sources(test) & (SIZE | BLOCK | ROUND) == SIZE
        )
        self._report(machine, witness)

    def _parted_by_data(self, machine: Machine, place: Place) -> None:
        doubts = [each for each in assumptions(machine) if not is_uniform(machine, each)]
        if not machine.process.session.barriers_miss_returned:
            doubts = [each for each in doubts if each.exit not in machine.final_labels]
        if doubts and all(follows_data(machine, each) for each in doubts):
            branch, exit = doubts[0].branch, doubts[0].exit
            if isinstance(branch, ir.If | ir.Loop) and branch.condition:
                parting = Parting.RETURN if exit in machine.final_labels else _parting(branch, place)
                self._report(machine, DivergentBarrier(place, parting, branch.condition.site, None))

    def _report(self, machine: Machine, witness: DivergentBarrier) -> None:
        first = self.found.setdefault(witness.test, witness)
        if first is witness:
            machine.report(witness)
        elif witness.place.site not in [place.site for place in (first.place, *first.others)]:
            first.others.append(witness.place)


def _has(lanes: Mask, lane: int) -> bool:
    return lanes if isinstance(lanes, bool) else bool(lanes[lane])


def _last_between(machine: Machine, present: int, absent: int) -> ir.If | ir.Loop | None:
    """The last branch at which two lanes went different ways."""
    steps = {
        node: step
        for node, (true, false, step) in machine.branchings.items()
        for mine, other in ((true, false), (false, true))
        if _has(mine, present) and _has(other, absent) and not _has(mine, absent)
    }
    return max(steps, key=steps.__getitem__, default=None)


def _returns(machine: Machine, branch: ir.If | ir.Loop) -> bool:
    """After a return in doubt, all lanes count as returned. These may really have."""
    return machine.returned is not True or any(
        isinstance(node, ir.Leave) and node.label in machine.final_labels for node in ir.descendants(branch)
    )


def _parting(branch: ir.If | ir.Loop | None, barrier: Place) -> Parting:
    if isinstance(branch, ir.Loop):
        return Parting.LOOP
    way = {barrier.site, *barrier.calls}
    is_inside = branch is None or any(node.site in way for node in ir.descendants(branch))
    return Parting.BRANCH if is_inside else Parting.JUMP
